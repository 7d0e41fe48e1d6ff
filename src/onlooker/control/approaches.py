"""The examples of `servo`: a frame, a recorded or a drawn sub-goal, and the commands that followed."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from onlooker.data.film import Film
from onlooker.learning.change import changes
from onlooker.learning.sketches import Sketches

FARTHEST = 3  # horizons to a recorded sub-goal


class Batch(NamedTuple):
    starts: np.ndarray  # frames
    hands: Tensor  # (batch, 2, POSE), at the start and in the sub-goal
    steps: np.ndarray  # (batch, horizon): the frames whose commands are wanted


class Approaches:
    """A robot that learned to wait would wait for ever, so pauses are skipped. An episode's last frame teaches rest."""

    def __init__(
        self,
        film: Film,
        poses: Tensor,
        targets: Tensor,
        scale: Tensor,
        horizon: int,
        sketches: Sketches | None,
        drawn: float,
    ) -> None:
        self.timeline, self.poses, self.horizon, self.sketches = film.timeline, poses, horizon, sketches
        moves = np.concatenate([np.r_[changes(each)[1:], 1] for each in film.episodes]) > 0
        self.busy = np.flatnonzero(moves | ((targets - targets.roll(1, 0)).abs() > scale).any(1).numpy())
        self.drawn = drawn if sketches else 0
        if sketches:
            self.usable = np.flatnonzero(np.isin(sketches.frames, self.busy))
            self.poses = torch.cat([poses, torch.tensor(sketches.poses)])

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        timeline, drawn = self.timeline, round(self.drawn * count)
        starts = rng.choice(self.busy, count - drawn)
        ends = timeline.later(rng.integers(FARTHEST * self.horizon, size=len(starts)) + 1, starts)
        lasts = ends - (ends < timeline.last[ends])  # of the frames whose commands lead there
        if self.sketches:  # a drawn sub-goal is a key frame, which the robot passes without a halt
            chosen = rng.choice(self.usable, drawn)
            frames = self.sketches.frames[chosen]
            starts, lasts = np.r_[starts, frames], np.r_[lasts, timeline.last[frames]]
            ends = np.r_[ends, len(timeline) + chosen]  # their poses follow those of the frames
        steps = self.busy.take(np.searchsorted(self.busy, starts)[:, None] + np.arange(self.horizon), mode="clip")
        return Batch(starts, self.poses[np.stack([starts, ends], 1)], np.minimum(steps, lasts[:, None]))
