"""What a method of learning rewards needs of demonstrations, in whichever world they were given."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from onlooker.errors import InputError

MOST_FEATURES = 200

Loss = tuple[float, np.ndarray]  # in nats, and its gradient by each reward


class Diverged(InputError):
    def __init__(self) -> None:
        super().__init__("Under this reward, paths can circle at so little cost that their chances have no sum.")


class Likelihood(ABC):
    """A reward is one number for each move: an edge of a graph, or a state's action."""

    features: np.ndarray  # (moves, features)
    taken: np.ndarray  # about how often the demonstrations made each move
    safe: float  # a reward for every move under which the loss is finite
    tolerance = 0.0  # a fit may stop once `error` is smaller

    @abstractmethod
    def loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        """The negative log-likelihood under maximum entropy. It may raise `Diverged` for a loss above `ceiling`."""

    def error(self, gradient: np.ndarray) -> float:
        """How far the expected visits are from the demonstrated ones, where that is the aim."""
        return np.inf


class Evidence(Likelihood):
    @abstractmethod
    def __len__(self) -> int:
        """The number of demonstrations."""

    @abstractmethod
    def take(self, positions: np.ndarray) -> Self:
        """Only these demonstrations."""

    @abstractmethod
    def action_loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        """Like `loss`, if each action is chosen by exp(Q) and Q assumes the best actions from then on."""

    @abstractmethod
    def log_likelihoods(self, rewards: np.ndarray) -> np.ndarray:
        """One for each demonstration."""

    def surprise(self, rewards: np.ndarray) -> float:
        """`loss` without its gradient, and infinite where it diverges."""
        try:
            return -self.log_likelihoods(rewards).sum()
        except Diverged:
            return np.inf

    def regions(self, seed: int) -> np.ndarray | None:
        """A region for each node, if there are enough demonstrations to tell them apart by their ends."""
        return None

    def split(self, regions: np.ndarray) -> list[Self]:
        """The demonstrations that start in each region, and then those that end in each."""
        raise NotImplementedError

    def extents(self) -> np.ndarray:
        """How long each move is, against the others."""
        return np.ones(len(self.taken))

    @abstractmethod
    def places(self) -> Any:
        """A sparse matrix (moves, places), which spreads an offset for each place over the moves there."""


def checked_features(features: np.ndarray | None, moves: int) -> np.ndarray:
    features = np.zeros((moves, 0)) if features is None else features[:, None] if features.ndim == 1 else features
    if features.ndim != 2 or features.shape[1] > MOST_FEATURES:
        raise InputError(f"Give up to {MOST_FEATURES} features, a column each, not the shape {features.shape}.")
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise InputError(f"Feature {column} is {features[row, column]} in row {row}. Give it a value.")
    return features
