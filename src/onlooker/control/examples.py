"""Training any of the controller's networks on pairs of frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.timeline import Timeline
from onlooker.learning.checkpoints import History
from onlooker.learning.training import Objective, train
from onlooker.recordings.identity import digest

MOST_VALIDATED = 1500  # pairs
LOSSES: dict[str, Callable[..., Tensor]] = {
    "huber": partial(nn.functional.huber_loss, delta=0.5),
    "squared": nn.functional.mse_loss,
}

# From pairs, and whether to add noise, to (members, pairs, horizon, targets).
Predict = Callable[[np.ndarray, bool], Tensor]


@dataclass(frozen=True)
class Examples:
    """Pairs of frames, and what to predict for them: the targets from start to end, less the start's baseline."""

    timeline: Timeline
    starts: np.ndarray
    ends: np.ndarray
    targets: Tensor  # of every frame
    baselines: Tensor
    horizon: int
    seed: int

    def teach(
        self,
        network: nn.Module,
        predict: Predict,
        *,
        name: str,
        loss: str,
        steps: int,
        batch: int,
        learning_rate: float,
        weight_decay: float,
        validated: bool,
        identity: object,
    ) -> History:
        """If `validated`, the network's first member forgoes the held-out episodes and is judged on them."""
        held_out = self.timeline.held_out(self.seed)[self.ends] & validated
        unseen = np.flatnonzero(held_out)
        unseen = unseen[:: 1 + len(unseen) // MOST_VALIDATED]

        def error(pairs: np.ndarray) -> Tensor:
            predicted = predict(pairs, network.training)
            times, ends = self.starts[pairs, None] + np.arange(self.horizon), self.ends[pairs, None]
            wanted = self.targets[np.minimum(times, ends - 1)] - self.baselines[self.starts[pairs], None]
            by_step = (times < ends).astype(np.float32)
            by_step[:, -1] = self.horizon / 2  # the last is the command on arrival, however soon that is
            judged = (np.arange(len(predicted))[:, None] == 0) & held_out[pairs]
            weights = torch.tensor((judged != network.training)[..., None] * by_step, device=predicted.device)
            errors = LOSSES[loss](predicted, wanted.expand_as(predicted), reduction="none").mean(-1)
            return (errors * weights).sum() / weights.sum().clamp(min=1)

        return train(
            network,
            [Objective(name, error, network.parameters(), learning_rate, weight_decay)],
            lambda rng: rng.integers(len(self.starts), size=batch),
            steps=steps,
            seed=self.seed,
            identity=digest(self.targets.cpu().numpy(), self.starts, self.ends, identity),
            validate=partial(error, unseen) if len(unseen) else None,
            description=f"Training the controller ({name})",
        )
