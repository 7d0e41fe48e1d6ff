"""Offsets from a few paths: places where nobody went cost more, by one weight that the paths decide.

Each path is explained by where the others went. With its own steps included, it would only confirm itself.
"""

import numpy as np

from onlooker.reward.evidence import Evidence, Likelihood, Loss
from onlooker.reward.linear import Linear, fit_linear
from onlooker.reward.method import Fit

GROUPS = 6
HALF = 0.3  # the use, against that along a typical path, at which a place is half familiar


class Groups(Likelihood):
    """The demonstrations in groups, each in a copy of the world with one more feature: how strange each move is."""

    def __init__(self, evidence: Evidence) -> None:
        self.safe, self.spreading, count = evidence.safe, evidence.places(), min(GROUPS, len(evidence))
        self.extents = evidence.extents()
        self.parts = [evidence.take(np.arange(first, len(evidence), count)) for first in range(count)]
        strange = [self.strangeness(evidence.taken - part.taken) for part in self.parts]
        self.features = np.concatenate([np.c_[evidence.features, each] for each in strange])
        self.taken = np.concatenate([part.taken for part in self.parts])

    def strangeness(self, taken: np.ndarray) -> np.ndarray:
        """From 0 on a beaten track to 1 off all of them, times the move's extent."""
        use = (self.spreading @ (self.spreading.T @ taken)).clip(0) / self.extents
        typical = max(use @ taken, 1e-9) / max(taken.sum(), 1e-9)
        return self.extents * HALF / (HALF + use / typical)

    def loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        own = zip(self.parts, np.split(rewards, len(self.parts)), strict=True)
        values, gradients = zip(*(part.loss(each, ceiling) for part, each in own), strict=True)
        return sum(values), np.concatenate(gradients)


def add_familiarity(fit: Fit, evidence: Evidence, prior: float, iterations: int) -> bool:
    """Refine the fit, and say whether that converged."""
    groups = Groups(evidence)
    joint = fit_linear(Linear(groups, constant=True, prior=prior), iterations).fit
    rewards = np.c_[evidence.features, groups.strangeness(evidence.taken)] @ joint.weights + joint.constant
    if joint.weights[-1] < 0 and np.isfinite(evidence.surprise(rewards)):
        fit.rewards, fit.diagnostics["familiarity"] = rewards, -float(joint.weights[-1])
    return joint.trouble is None
