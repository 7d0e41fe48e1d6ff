"""What the recording's commands are like: their range, and which of them are choices rather than amounts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.action_spec import ActionKind, has_discrete_values
from onlooker.data.observations import all_vectors
from onlooker.data.timeline import Timeline
from onlooker.learning.card import Card
from onlooker.learning.networks import reserve
from onlooker.recordings import Recording, Stream


class Commands(nn.Module):
    """Turns commands into targets for regression, and back. A choice becomes one indicator for each of its values."""

    low: Tensor
    high: Tensor
    usual_change: Tensor  # of each column over a few steps
    column: Tensor  # of each target
    value: Tensor  # that each target indicates; NaN for an amount

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        reserve(self, "low", "high", "usual_change", "column", "value")

    def fit(self, recording: Recording) -> Tensor:
        """Fit to the recording, and return the targets (frames, targets) of all its commands."""
        actions = torch.tensor(all_vectors(recording, self.card.streams["action"]))
        self.low, self.high = actions.aminmax(dim=0)
        self.usual_change = (actions[Timeline.of(map(len, recording)).later(5)] - actions).square().mean(0).sqrt()
        values = []
        for column, spec in zip(actions.T, self.card.get_action_spec(), strict=True):
            is_discrete = spec.kind == "choice" or (spec.kind == "gripper" and has_discrete_values(column.numpy()))
            values.append(column.unique() if is_discrete else torch.tensor([torch.nan]))
        self.value = torch.cat(values)
        self.column = torch.arange(len(values)).repeat_interleave(torch.tensor([len(each) for each in values]))
        spread = actions[:, self.column]
        return torch.where(self.value.isnan(), spread, (spread == self.value).float())

    def get_target_mask(self, *kinds: ActionKind) -> Tensor:
        """Whether each target is an amount, in a column with one of `kinds`."""
        return torch.tensor(self.card.get_action_spec().get_mask(*kinds))[self.column] & self.value.isnan()

    def fit_anchors(self, states: Tensor, targets: Tensor, streams: Sequence[Stream]) -> Tensor:
        """Least squares weights (state columns, targets) from each position's state column to its target.

        `states` (frames, state columns) holds the vector streams among `streams`, scaled in any way.
        """
        weights = torch.zeros(states.shape[1], targets.shape[1])
        state_indices = self.card.get_action_spec().find_state_indices(streams)
        for target_index, state_index in enumerate(state_indices[self.column.numpy()]):
            if state_index >= 0 and self.value[target_index].isnan():
                covariance = torch.stack([states[:, state_index], targets[:, target_index]]).cov()
                weights[state_index, target_index] = covariance[0, 1] / (covariance[0, 0] + 1e-12)
        return weights

    def decode(self, targets: Tensor) -> Tensor:
        """Commands (steps, size) from predicted targets: for a choice, its likeliest value."""
        actions = torch.empty(len(targets), len(self.low))
        actions[:, self.column] = targets
        for column, own in self._choices():
            actions[:, column] = self.value[own][targets[:, own].argmax(1)]
        return actions

    def allowed(self, actions: Tensor) -> Tensor:
        return actions.clamp(self.low, self.high)

    def shake(self, actions: Tensor, strength: float, rng: np.random.Generator, gently: bool) -> Tensor:
        """Move amounts by `strength` times their usual change, and redraw choices with that chance.

        `gently` builds the move up over the steps and leaves choices alone, so that an arm neither jerks nor lets go.
        """
        offset = strength * self.usual_change * torch.tensor(rng.standard_normal(len(self.low), np.float32))
        shaken = actions + offset * (torch.arange(1, len(actions) + 1)[:, None] / len(actions) if gently else 1)
        for column, own in self._choices():
            redraw = not gently and rng.random() < strength
            shaken[:, column] = rng.choice(self.value[own].tolist()) if redraw else actions[:, column]
        return self.allowed(shaken)

    def _choices(self) -> list[tuple[int, Tensor]]:
        return [(column, self.column == column) for column in set(self.column[~self.value.isnan()].tolist())]
