"""One run of a `ChunkModel`: from a stream of observations to a continuous stream of actions."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from onlooker.control.chunks import ChunkModel
from onlooker.data.observations import View

CROSSFADE_WEIGHT = 0.06  # of the previous chunk, after `execution_steps` of the next
STALL_CHUNK_COUNT = 5
STALL_DISTANCE = 0.1  # standard deviations; a robot that stays within this for so many chunks has stalled
STALL_SAMPLE_COUNT = 6


class ChunkExecutor:
    """Predicts a chunk every `execution_steps`, and fades from the previous chunk into it.

    It also carries what a single observation lacks: the phase, and where hidden objects were last seen.
    Once the robot has stalled, it takes the largest of several sampled moves.
    """

    def __init__(self, model: ChunkModel, seed: int, task_index: int | None = None) -> None:
        self.model = model
        self.task_index = task_index
        self.generator = torch.Generator().manual_seed(seed)
        self.features: Tensor | None = None
        self.chunk: Tensor | None = None
        self.actions = np.zeros((0, 0), np.float32)  # the chunk, decoded
        self.poses: deque[Tensor] = deque(maxlen=STALL_CHUNK_COUNT)
        self.step = 0  # actions of the chunk that have been sent

    @property
    def is_due(self) -> bool:
        """Whether the next call of `act` predicts a chunk, and so reads its sub-goal."""
        return self.chunk is None or self.step == self.model.execution_steps

    @torch.inference_mode()
    def act(self, view: View, subgoal: View | None = None) -> np.ndarray:
        """The next action (action size,), in the recording's units and range."""
        features = self.model.encode_images(view)
        self.features = features if self.features is None else self.model.encoders.track(features, self.features)
        if self.is_due:
            self._predict_chunk(self.features, view, subgoal)
        self.step += 1
        return self.actions[self.step - 1].copy()

    def _predict_chunk(self, features: Tensor, view: View, subgoal: View | None) -> None:
        model = self.model
        context = model.encode_context(self.task_index, subgoal)
        self.poses.append(model.measure_pose(features, view))
        if self.chunk is None:
            chunk = model.predict(features, view, context, self.generator)
        else:
            phase, remainder = float(self.chunk[self.step - 1, -1]), self.chunk[self.step :]
            is_stalled = torch.stack(list(self.poses)).std(0, correction=0).norm() < STALL_DISTANCE
            sample_count = STALL_SAMPLE_COUNT if is_stalled else 1
            chunk = model.predict(features, view, context, self.generator, phase, remainder, sample_count)
            weights = CROSSFADE_WEIGHT ** (torch.arange(1, len(remainder) + 1) / model.execution_steps)
            chunk[: len(remainder)].lerp_(remainder, weights[:, None])
        self.chunk, self.step = chunk, 0
        self.actions = model.commands.allowed(model.commands.decode(chunk[:, :-1])).numpy()
