"""`method="chunks"`: one network that predicts a chunk of actions, with a sub-goal or without.

Where all episodes of a task make the same moves in the same order, they are aligned, and the network is told the
phase. That removes the ambiguity of timing, so a small ensemble regresses the chunk. Elsewhere several chunks are
plausible and their mean is not, so the network samples one by flow matching.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from onlooker.control.chunk_config import FLOW, REGRESSION, ChunksConfig, Preset
from onlooker.control.chunk_dataset import ChunkDataset, find_neighbors, select_moving_frames
from onlooker.control.chunk_network import ChunkNetwork, Inputs
from onlooker.control.controller import ControlMethod, Source
from onlooker.data.observations import View, all_vectors
from onlooker.data.phases import align_phases
from onlooker.data.timeline import Timeline
from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.networks import reserve
from onlooker.learning.training import Objective, train
from onlooker.numerics import regression
from onlooker.perception.encoders import ENCODERS, Encoders
from onlooker.perception.sequences import encode_disturbed_copies, measure_jitter, track_episodes
from onlooker.recordings import Recording
from onlooker.recordings.identity import digest

CHUNK_SECONDS = 1.6
MIN_CHUNK_STEPS, MAX_CHUNK_STEPS = 8, 48
PROJECTION_SIZE = 32  # features of a camera, for the encoders that are not `objects`
MIN_EXPLAINED_VARIANCE = 0.5  # by the phase, for the episodes to count as aligned
MAX_JITTER = 0.55  # fraction of a feature's standard deviation; a noisier feature would only identify the frame
INFORMATION_PENALTY = 0.04  # relative to the action loss, and divided by the number of episodes
DISTURBED_FRAME_BUDGET = 12_000
DENOISING_STEP_COUNT = 4
WARM_START = 0.3  # weight of the previous chunk in the initial noise


class ChunkModel(ControlMethod):
    name, Config = "chunks", ChunksConfig
    config: ChunksConfig

    is_aligned: Tensor
    takes_subgoals: Tensor
    feature_mean: Tensor
    feature_gain: Tensor
    vector_mean: Tensor
    vector_scale: Tensor
    target_mean: Tensor
    anchors: Tensor  # (vectors, targets): a position is predicted as an offset from its state column
    chunk_scale: Tensor  # (targets + 1,); the last is the phase's
    max_offsets: Tensor  # (chunk steps, targets): the largest recorded offset from the anchor
    state_guess: Tensor  # weights from the sub-goal's encoding of an observation to the vectors

    def __init__(self, config: ChunksConfig, card: Card) -> None:
        super().__init__(config, card)
        self.encoders = Encoders(card.cameras, PROJECTION_SIZE, ENCODERS[config.encoder])
        self.vector_streams = [stream for stream in card.inputs if stream.kind == "vector"]
        # A sub-goal is the cameras' features and then the observed vectors, which precede the state.
        sizes = {name: encoder.size for name, encoder in self.encoders.cameras.items()}
        sizes |= {each.name: each.shape[0] for each in card.streams["observation"] if each.kind == "vector"}
        self.subgoal_names = list(sizes)
        self.subgoal_streams = torch.arange(len(sizes)).repeat_interleave(torch.tensor(list(sizes.values())))
        reserve(self, "is_aligned", "takes_subgoals", "feature_mean", "feature_gain", "vector_mean", "vector_scale")
        reserve(self, "target_mean", "anchors", "chunk_scale", "max_offsets", "state_guess")

    @property
    def preset(self) -> Preset:
        return REGRESSION if self.is_aligned else FLOW

    @property
    def chunk_steps(self) -> int:
        return len(self.max_offsets)

    @property
    def execution_steps(self) -> int:
        return min(self.chunk_steps, self.config.execution_steps or max(1, round(self.chunk_steps / 4)))

    @property
    def commands_positions(self) -> bool:
        return bool(self.card.get_action_spec().get_mask("position").any())

    def build(self) -> None:
        other_size = len(self.vector_mean) + len(self.card.tasks)
        if self.takes_subgoals:
            other_size += len(self.subgoal_names) + len(self.subgoal_streams)
        self.network = ChunkNetwork(
            self.encoders.size,
            other_size,
            self.chunk_steps * len(self.chunk_scale),
            members=self.preset.members,
            width=self.config.width or self.preset.width,
            depth=self.preset.depth,
        )

    def ready(self) -> None:
        self.encode_images({camera.name: np.zeros(camera.shape, np.uint8) for camera in self.card.cameras})  # compile

    def fit(self, recording: Recording, device: torch.device, takes_subgoals: bool = True) -> History:
        self.takes_subgoals = torch.tensor(takes_subgoals)
        dataset = self._prepare_dataset(recording, device)
        self.build()
        preset, network = self.preset, self.network.to(device)
        steps = self.config.steps or np.clip(preset.steps_per_frame * len(dataset), preset.min_steps, preset.max_steps)
        loss = partial(self._compute_loss, dataset, self.chunk_scale.to(device), INFORMATION_PENALTY / len(recording))
        learning_rate = self.config.learning_rate or preset.learning_rate
        history = train(
            network,
            [Objective("actions", loss, network.parameters(), learning_rate, weight_decay=0.05, betas=(0.9, 0.99))],
            lambda rng: torch.from_numpy(rng.integers(len(dataset), size=(preset.members, preset.batch_size))).to(
                device
            ),
            steps=max(1, round(self.config.training_scale * steps)),
            seed=self.card.seed,
            identity=digest(dataset.features.cpu().numpy(), dataset.targets.cpu().numpy(), self.config),
            description="Training the policy",
        )
        self.cpu()
        return history

    def _prepare_dataset(self, recording: Recording, device: torch.device) -> ChunkDataset:
        """Fit the encoders and every normalization."""
        timeline, spec = Timeline.of(map(len, recording)), self.card.get_action_spec()
        raw_vectors = all_vectors(recording, self.vector_streams)
        actions = all_vectors(recording, self.card.streams["action"])
        chunk_steps = self._choose_chunk_steps(recording)
        is_velocity = spec.get_mask("velocity", "choice")
        frames = select_moving_frames(timeline, raw_vectors, actions, is_velocity, self.card.horizon, chunk_steps)
        kept = Timeline(timeline.episode[frames])
        if np.ptp(np.c_[raw_vectors, actions], axis=0).max() == 0:
            raise InputError(
                f"Nothing moves in {recording.source}, so there is nothing to learn. Try `onlooker inspect`."
            )
        task_indices = np.array(
            [self.card.tasks.index(episode.task) if self.card.tasks else 0 for episode in recording]
        )
        phases = self._fit_phases(np.split(actions[frames], kept.starts[1:]), task_indices)
        features = self._fit_features(recording, timeline)[frames]

        vectors, targets = torch.tensor(raw_vectors[frames]), self.commands.fit(recording)[frames]
        vector_std = vectors.std(0, correction=0) if self.vector_streams else torch.zeros(0)
        self.vector_mean = vectors.mean(0)
        self.vector_scale = torch.where(vector_std > 0, vector_std + 0.05 * vector_std.median(), torch.inf)
        vectors = (vectors - self.vector_mean) / self.vector_scale
        self.target_mean = targets.mean(0)
        self.anchors = self.commands.fit_anchors(vectors, targets, self.vector_streams)
        subgoals = torch.cat([features[:, 0], vectors], 1)[:, : len(self.subgoal_streams)]
        self.state_guess = regression.ridge(subgoals, vectors)
        position_indices = spec.find_state_indices(self.vector_streams)[spec.get_mask("position")]
        neighbors = find_neighbors(subgoals, torch.tensor(kept.episode)) if self.takes_subgoals else None
        tensors = {
            "features": features,
            "vectors": vectors,
            "targets": targets - self.target_mean,
            "tasks": torch.tensor(task_indices[kept.episode, None] == np.arange(len(self.card.tasks))).float(),
            "phases": phases,
            "first": torch.tensor(kept.first),
            "last": torch.tensor(kept.last),
            "anchors": self.anchors,
            "is_position": torch.tensor(np.isin(np.arange(vectors.shape[1]), position_indices)),
            "subgoals": subgoals if self.takes_subgoals else None,
            "subgoal_streams": self.subgoal_streams,
            "neighbors": neighbors,
        }
        on_device: dict[str, Any] = {name: each if each is None else each.to(device) for name, each in tensors.items()}
        dataset = ChunkDataset(**on_device, chunk_steps=chunk_steps)
        self._fit_chunk_scale(dataset)
        return dataset

    def _choose_chunk_steps(self, recording: Recording) -> int:
        steps = np.clip(round(CHUNK_SECONDS * recording.fps), MIN_CHUNK_STEPS, MAX_CHUNK_STEPS)
        steps = min(steps, np.median([len(episode) for episode in recording]) // 2)
        return max(self.card.horizon if self.takes_subgoals else 1, self.config.chunk_steps or int(steps))

    def _fit_phases(self, actions: list[np.ndarray], task_indices: np.ndarray) -> Tensor | None:
        """The phase (frames, 1) within each task, if the head is a regression."""
        phases: dict[int, np.ndarray] = {}
        explained = 0.0
        for task_index in np.unique(task_indices):
            indices = np.flatnonzero(task_indices == task_index).tolist()
            task_phases, task_explained = align_phases([actions[index] for index in indices])
            phases |= zip(indices, task_phases, strict=True)
            explained += task_explained * len(indices) / len(actions)
        is_aligned = explained > MIN_EXPLAINED_VARIANCE if self.config.head == "auto" else self.config.head != "flow"
        self.is_aligned = torch.tensor(is_aligned)
        joined = np.concatenate([phases[index] for index in range(len(actions))], dtype=np.float32)
        return torch.from_numpy(joined)[:, None] if is_aligned else None

    def _fit_features(self, recording: Recording, timeline: Timeline) -> Tensor:
        """Standardized camera features (frames, copies, size)."""
        features = self.encoders.fit(recording)[:, None]
        is_reliable = measure_jitter(features[:, 0], timeline) < MAX_JITTER
        if self.is_aligned and self.card.cameras:
            copy_count = int(np.clip(DISTURBED_FRAME_BUDGET // len(timeline), 1, 2))
            features = torch.cat([features, encode_disturbed_copies(self.encoders, recording, copy_count)], 1)
        features = track_episodes(self.encoders, features, timeline)
        self.feature_mean = features[:, 0].mean(0)
        self.feature_gain = self.encoders.gain * is_reliable
        return features.sub_(self.feature_mean).mul_(self.feature_gain)

    def _fit_chunk_scale(self, dataset: ChunkDataset) -> None:
        frames = torch.arange(0, len(dataset), 1 + len(dataset) // 50_000, device=dataset.first.device)
        phase = dataset.targets[frames, :1] if dataset.phases is None else dataset.phases[frames]
        chunks = dataset.get_chunks(frames, dataset.vectors[frames], phase)[0].cpu()
        scale = chunks.square().mean((0, 1)).sqrt()
        self.chunk_scale = scale + 0.02 * scale[:-1].min() + 1e-6
        self.chunk_scale[-1] = scale[-1] + 1e-3
        self.max_offsets = chunks[..., :-1].abs().amax(0)

    def _compute_loss(self, dataset: ChunkDataset, scale: Tensor, information_penalty: float, frames: Tensor) -> Tensor:
        inputs, chunks, weights, phase = dataset.sample(frames)
        clean = (chunks / scale).flatten(2)
        if dataset.phases is None:
            time = torch.rand_like(clean[..., :1])
            predicted, _ = self.network(self.network.embed(inputs), torch.randn_like(clean).lerp(clean, time), time)
            return ((predicted - clean).abs().view(chunks.shape).mean(-1) * weights).mean()
        condition = self.network.embed(inputs._replace(features=self.network.apply_bottleneck(inputs.features)))
        predicted, predicted_phase = self.network(condition)
        is_unknown = inputs.phase.isnan()
        action_loss = ((predicted - clean).abs().view(chunks.shape).mean(-1) * weights * ~is_unknown).mean()
        phase_loss = ((predicted_phase - phase).abs() * is_unknown).mean()
        information_loss = information_penalty * action_loss.detach() * self.network.measure_information()
        return action_loss + 3 * phase_loss + information_loss

    def encode_images(self, view: View) -> Tensor:
        """The features (size,) of the cameras in `view`; NaN for a camera that it lacks."""
        images = {name: value for name, value in view.items() if name in self.encoders.cameras}
        return self.encoders.encode(self.encoders.prepare(images))[0]

    def encode_context(self, task_index: int | None, subgoal: View | None) -> Tensor:
        """The context (size,) for a task of `card.tasks`, or else for a sub-goal, which may lack some streams."""
        task = (torch.arange(len(self.card.tasks)) == (-1 if task_index is None else task_index)).float()
        if not self.takes_subgoals:
            return task
        subgoal = subgoal or {}
        is_given = torch.tensor([name in subgoal for name in self.subgoal_names])
        values = self._standardize(self.encode_images(subgoal), subgoal)[: len(self.subgoal_streams)]
        return torch.cat([task, is_given, values.nan_to_num()])

    def predict(
        self,
        features: Tensor,
        view: View,
        context: Tensor,
        generator: torch.Generator,
        phase: float | None = None,
        previous: Tensor | None = None,
        sample_count: int = 1,
    ) -> Tensor:
        """One chunk (chunk steps, targets + 1) in the recording's units. The last column is the phase after each step.

        Args:
            features: From `encode_images`.
            view: Holds the vector streams. A missing state is estimated.
            context: From `encode_context`.
            generator: The source of the flow's noise.
            phase: The present phase. By default it is estimated from the observation.
            previous: What is left of the previous chunk. The flow starts near it, and so keeps to the same mode.
            sample_count: Of this many samples from the flow, the one that moves farthest is chosen.
        """
        features, vectors = self._standardize(features, view).split([len(features), len(self.vector_mean)])
        if vectors.isnan().any():
            observed = torch.cat([features, vectors])[: len(self.subgoal_streams)]
            vectors = vectors.where(~vectors.isnan(), regression.predict(observed, self.state_guess))
        rows = (features, vectors, torch.tensor([torch.nan]), context)
        inputs = Inputs(*(each.expand(self.network.members, 1, -1) for each in rows))
        if self.is_aligned:
            inputs = inputs._replace(features=self.network.apply_bottleneck(inputs.features))
            if phase is None:
                phase = float(self.network(self.network.embed(inputs))[1].median().clamp(0, 1))
            outputs, _ = self.network(self.network.embed(inputs._replace(phase=torch.full_like(inputs.phase, phase))))
        baseline = torch.cat([self.target_mean + vectors @ self.anchors, torch.tensor([phase or 0.0])])
        if not self.is_aligned:
            noise = torch.randn(sample_count, self.chunk_steps, len(baseline), generator=generator)
            if previous is not None:
                noise[:, : len(previous)] += WARM_START * (previous - baseline) / self.chunk_scale
            samples = self.network.sample(self.network.embed(inputs), noise.flatten(1), DENOISING_STEP_COUNT)
            outputs = samples[None, samples.square().sum(1).argmax()]
        offsets = outputs.mean(0).view(self.chunk_steps, -1) * self.chunk_scale
        offsets[:, :-1].clamp_(-self.max_offsets, self.max_offsets)
        chunk = baseline + offsets
        chunk[:, -1].clamp_(0, 1)
        return chunk

    def act(self, view: View, subgoal: View, state: View, source: Source) -> Tensor:
        generator = torch.Generator().manual_seed(self.card.seed)
        chunk = self.predict(self.encode_images(view), view | state, self.encode_context(None, subgoal), generator)
        return self.commands.decode(chunk[: self.card.horizon, :-1])

    def measure_pose(self, features: Tensor, view: View) -> Tensor:
        """The standardized vectors or, without any, the standardized features."""
        values = self._standardize(features, view)
        return values[len(features) :] if self.vector_streams else values

    def _standardize(self, features: Tensor, view: View) -> Tensor:
        """The features and then the vectors; NaN for a stream that is missing."""
        parts = [view.get(each.name, np.full(each.shape, np.nan)) for each in self.vector_streams]
        vectors = torch.from_numpy(np.concatenate([np.zeros(0), *parts], dtype=np.float32))
        return torch.cat(
            [(features - self.feature_mean) * self.feature_gain, (vectors - self.vector_mean) / self.vector_scale]
        )
