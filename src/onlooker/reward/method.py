"""What every method of learning rewards is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from onlooker.learning.methods import Choice
from onlooker.reward.evidence import Evidence


@dataclass
class Fit:
    rewards: np.ndarray  # of each move
    weights: np.ndarray  # of each feature, in its own unit
    constant: float = 0.0  # that goes with the weights: the reward of a move besides its features
    covariance: np.ndarray | None = None  # of the weights
    draws: np.ndarray | None = None  # of the weights from their posterior, (draws, features)
    regions: np.ndarray | None = None  # of each node, if trips from and to different regions have rewards of their own
    regional: np.ndarray | None = None  # those, (from or to, regions, moves)
    trouble: str | None = None  # why it did not converge
    diagnostics: dict[str, Any] = field(default_factory=dict)  # fit for JSON


class RewardMethod(Choice):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config

    def fit(self, evidence: Evidence, seed: int) -> Fit:
        raise NotImplementedError
