"""The interface of the latent planning systems of Table 1."""

from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.scenes import Scenes

Error = Callable[[Tensor], Tensor]  # how badly each of some states draws an observation


class LatentSystem(nn.Module):
    """A prior P(s), transitions T(s′|s), the posterior Q(s|o) and a planner. States are rows of `size` numbers."""

    def __init__(self, size: int, scenes: Scenes, config: CausalConfig) -> None:
        super().__init__()
        self.size, self.config = size, config

    def prime(self, footage: Footage, seed: int) -> None:
        """Before the warm-up: find a good place to start from."""

    def settle(self, footage: Footage) -> None:
        """After training: measure what planning needs."""

    def kinds(self, footage: Footage, pairs: np.ndarray) -> Tensor:
        """A number for each recorded pair (2, n). The generator studies every kind alike, however rare."""
        raise NotImplementedError

    def prior(self, count: int) -> Tensor:
        raise NotImplementedError

    def waypoints(self, states: Tensor) -> Tensor:
        """As many states that plans between these would pass through."""
        return self.prior(len(states))

    def transit(self, states: Tensor) -> Tensor:
        """Draw s′ from T(s′|s), reparametrised so that gradients reach T."""
        raise NotImplementedError

    def entropy(self, states: Tensor) -> Tensor:
        """H(s, s′), given states drawn from the prior."""
        raise NotImplementedError

    def penalty(self, states: Tensor) -> Tensor | float:
        """What the system adds to equation 5."""
        return 0.0

    def log_posterior(self, states: Tensor, codes: Tensor) -> Tensor:
        """ln Q(s|o), one value a row."""
        raise NotImplementedError

    def encode(self, codes: Tensor) -> Tensor:
        """The states that Q finds likeliest."""
        raise NotImplementedError

    def inconsistency(self, pairs: Tensor) -> Tensor:
        """Of recorded codes (2, n, size): how unlikely T finds their states' moves, and how far those are from P."""
        raise NotImplementedError

    def search(self, error: Error, guess: Tensor | None) -> Tensor:
        """The state (1, size) of least error, near the state of the codes `guess` if there are any (section 4.2).

        Without a guess, the rows after the first may hold others that fit about as well.
        """
        raise NotImplementedError

    def route(self, start: Tensor, goal: Tensor) -> Tensor | None:
        """The states from `start` (1, size) to any row of `goal`, both included, or None if there is no way."""
        raise NotImplementedError

    def locate(self, codes: Tensor) -> Tensor:
        """Points in a space where a horizon usually covers 1."""
        raise NotImplementedError
