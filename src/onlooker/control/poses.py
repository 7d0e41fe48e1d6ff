"""The recorded commands that stand for a pose, and their use when a sub-goal is itself a recorded view.

A network that answers "how far from here" lets small errors add up, until the robot is in a pose that was never
recorded. For a recorded sub-goal the right pose is known, and the answer can be bent to end there.
"""

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.timeline import Timeline
from onlooker.errors import InputError
from onlooker.learning.networks import reserve


class Poses(nn.Module):
    columns: Tensor  # of the targets that are positions
    values: Tensor  # (frames, columns)
    bounds: Tensor  # each episode's first frame, and then the number of frames

    def __init__(self) -> None:
        super().__init__()
        reserve(self, "columns", "values", "bounds")

    def fit(self, targets: Tensor, is_position: Tensor, timeline: Timeline) -> None:
        """Keep the columns of `targets` (frames, targets) that `is_position` selects."""
        self.columns = torch.nonzero(is_position)[:, 0]
        self.values = targets[:, self.columns]
        self.bounds = torch.tensor(np.r_[timeline.starts, len(timeline)])

    def bend(self, targets: Tensor, episode: int, step: int) -> Tensor:
        """Targets (horizon, size), changed more and more so that they end with the command that led to this frame."""
        if not (0 <= episode < len(self.bounds) - 1 and 0 <= step < self.bounds[episode + 1] - self.bounds[episode]):
            raise InputError(f"The controller was not trained on a step {step} of an episode at position {episode}.")
        miss = self.values[self.bounds[episode] + max(step - 1, 0)] - targets[-1, self.columns]
        share = (2 * torch.arange(1, len(targets) + 1) / len(targets)).clamp(max=1)
        return targets.index_add(1, self.columns, share[:, None] * miss)
