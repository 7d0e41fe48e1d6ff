"""Training examples for `ChunkNetwork`: a recording without its pauses, as tensors on the training device."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from onlooker.control.chunk_network import Inputs
from onlooker.data.timeline import Timeline
from onlooker.learning.odometry import odometry

STATE_NOISE = 0.5  # standard deviations, on average
PHASE_NOISE = 0.012
FRAME_JITTER = 0.065  # fraction of the episode by which the images may be early or late
UNKNOWN_PHASE_FRACTION = 0.1
SUBGOAL_FRACTION = 0.3
NEIGHBOR_CANDIDATE_COUNT = 6000


def select_moving_frames(
    timeline: Timeline, states: np.ndarray, actions: np.ndarray, is_velocity: np.ndarray, horizon: int, hold_steps: int
) -> np.ndarray:
    """The frames in which the robot moves, and up to `hold_steps` of each episode's final rest.

    A policy that learned from a pause would wait there, and would see the same observation for ever.
    """
    pose = odometry(actions, is_velocity, timeline)
    pose[:, ~is_velocity] = actions[:, ~is_velocity]
    is_moving = timeline.moving([states, pose / (pose.std(0) + 0.3 * np.median(pose.std(0)) + 1e-9)], horizon)
    frames = np.arange(len(timeline))
    latest_move = np.maximum.accumulate(np.where(is_moving & timeline.followed, frames, -1))
    is_final_rest = frames > latest_move[timeline.last]
    return np.flatnonzero(is_moving | (is_final_rest & (timeline.last - frames < hold_steps)))


def find_neighbors(points: Tensor, episodes: Tensor) -> Tensor:
    """For each row of `points`, the index of a near row from another episode."""
    candidates = torch.randperm(len(points))[:NEIGHBOR_CANDIDATE_COUNT]
    nearest = []
    for rows in torch.arange(len(points)).split(2000):
        distances = torch.cdist(points[rows], points[candidates])
        nearest.append(distances.masked_fill_(episodes[rows, None] == episodes[candidates], torch.inf).argmin(1))
    return candidates[torch.cat(nearest)]


class Batch(NamedTuple):
    inputs: Inputs
    chunks: Tensor  # (members, batch, steps, targets + 1): relative to the inputs; the last column is the phase
    weights: Tensor  # (members, batch, steps): 0 beyond the episode's end
    phase: Tensor  # (members, batch, 1), without noise


@dataclass(frozen=True)
class ChunkDataset:
    """Each tensor has a row for each frame, unless its comment gives another shape."""

    features: Tensor  # (frames, copies, size): copy 0 is undisturbed
    vectors: Tensor
    targets: Tensor
    tasks: Tensor  # one-hot
    phases: Tensor | None  # (frames, 1), if the episodes are aligned
    first: Tensor  # the first frame of the episode
    last: Tensor
    anchors: Tensor  # (vectors, targets)
    is_position: Tensor  # (vectors,): whether a position command controls it
    subgoals: Tensor | None  # each frame as a sub-goal
    subgoal_streams: Tensor  # (sub-goal size,): the index of each column's stream
    neighbors: Tensor | None
    chunk_steps: int

    def __len__(self) -> int:
        return len(self.targets)

    def get_chunks(self, frames: Tensor, vectors: Tensor, phase: Tensor) -> tuple[Tensor, Tensor]:
        """The chunks that start at `frames`, relative to `vectors` and `phase`, and their weights."""
        steps = frames[..., None] + torch.arange(self.chunk_steps, device=frames.device)
        last = self.last[frames][..., None]
        offsets = self.targets[steps.minimum(last)] - (vectors[..., None] * self.anchors).sum(-2)[..., None, :]
        if self.phases is None:
            phase_offsets = torch.zeros_like(offsets[..., :1])
        else:
            phase_offsets = self.phases[(steps + 1).minimum(last)] - phase[..., None]
        return torch.cat([offsets, phase_offsets], -1), (steps <= last).float()

    def sample(self, frames: Tensor) -> Batch:
        """Augmented examples for `frames` (members, batch)."""
        if self.phases is None:
            features, vectors = self.features[frames, 0], self.vectors[frames]
            true_phase = phase = given_phase = torch.full_like(self.targets[frames, :1], torch.nan)
        else:
            is_unknown = _draw_uniform(frames) < UNKNOWN_PHASE_FRACTION
            # The phase is unknown after a reset, which usually comes at the start of the task.
            frames = torch.where(is_unknown & (_draw_uniform(frames) < 0.3), self.first[frames], frames)
            features, vectors = self._augment_observations(frames)
            true_phase = self.phases[frames]
            phase = true_phase + PHASE_NOISE * torch.randn_like(true_phase)
            given_phase = phase.masked_fill(is_unknown[..., None], torch.nan)
        inputs = Inputs(features, vectors, given_phase, self._sample_context(frames))
        return Batch(inputs, *self.get_chunks(frames, vectors, phase), true_phase)

    def _augment_observations(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """A position target holds wherever the robot is, so its state gets noise, and the images a time offset.

        The network then relies on the phase and on objects at rest. A velocity corrects the present error, and needs
        exact observations.
        """
        first, last = self.first[frames], self.last[frames]
        jitter = (
            FRAME_JITTER * self.is_position.any() * (last - first) * torch.randn(frames.shape, device=frames.device)
        )
        copies = torch.randint_like(frames, self.features.shape[1])
        features = self.features[(frames + jitter.round().long()).clamp(first, last), copies]
        vectors = self.vectors[frames]
        noise = 2 * STATE_NOISE * _draw_uniform(frames)[..., None] * torch.randn_like(vectors)
        return features, vectors + self.is_position * noise

    def _sample_context(self, frames: Tensor) -> Tensor:
        if self.subgoals is None or self.neighbors is None:
            return self.tasks[frames]
        # A plan consists of frames from other episodes, so half of the sub-goals do too.
        sources = torch.where(_draw_uniform(frames) < 0.5, frames, self.neighbors[frames])
        subgoal_frames = (sources + 1 + torch.randint_like(frames, self.chunk_steps)).minimum(self.last[sources])
        has_subgoal = (_draw_uniform(frames) < SUBGOAL_FRACTION)[..., None]
        stream_count = int(self.subgoal_streams[-1]) + 1
        is_given = has_subgoal & (torch.rand(*frames.shape, stream_count, device=frames.device) < 0.9)
        subgoals = self.subgoals[subgoal_frames] * is_given[..., self.subgoal_streams]
        return torch.cat([self.tasks[frames] * ~has_subgoal, is_given, subgoals], -1)


def _draw_uniform(like: Tensor) -> Tensor:
    return torch.rand(like.shape, device=like.device)
