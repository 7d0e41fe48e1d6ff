"""Offsets for single places, on top of a linear reward. Unseen paths say how large they may be."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from onlooker.reward.evidence import Evidence, Loss
from onlooker.reward.linear import Linear, Peak
from onlooker.reward.method import Fit
from onlooker.reward.optimiser import descend

SPREADS = 0.01, 0.1, 0.25, 0.6, 1.5  # of the offsets, tried in turn while unseen paths gain
REGIONAL = 0.65  # the spread of a region's own offsets
PILOT = 8  # regions that must gain, on the whole, before the others are tried
ROUGH, FINE, ROUGHEST = 1e-4, 1e-5, 2e-3  # nats a step that 3 iterations must gain: in trials, at last, in a region
CURVATURE = 0.3  # of the loss, about, for each time that a move was made


class Found(NamedTuple):
    position: np.ndarray
    rewards: np.ndarray
    settled: bool


class Offsets:
    def __init__(self, evidence: Evidence, linear: Linear, peak: Peak, iterations: int) -> None:
        self.evidence, self.linear, self.peak, self.iterations = evidence, linear, peak, iterations
        self.places: Any = evidence.places()
        self.back, self.squares = self.places.T.tocsr(), self.places.power(2).T

    def add_to(self, fit: Fit, seen: Evidence, unseen: Evidence, seed: int) -> bool:
        """Refine the fit as far as that helps with unseen paths, and say whether the last descent converged."""
        everything, base = self.evidence, fit.rewards
        best, spread, trial = np.inf, 0.0, Found(self._nothing(), base, True)
        for wider in SPREADS:
            tried = self._fit(seen, base, wider, trial.position, ROUGH)
            if (score := unseen.surprise(tried.rewards)) >= best:
                break
            best, spread, trial = score, wider, tried
        fit.diagnostics |= {"offsets": spread, "regions": 1}
        _, fit.rewards, settled = self._fit(everything, base, spread, trial.position, FINE)
        if (regions := everything.regions(seed)) is not None:

            def by_region(evidence: Evidence, shared: np.ndarray) -> Iterator[np.ndarray]:
                return (self._fit(part, shared, REGIONAL, None, ROUGHEST).rewards for part in evidence.split(regions))

            own = zip(unseen.split(regions), by_region(seen, trial.rewards), strict=True)
            gains = (part.surprise(trial.rewards) - part.surprise(rewards) for part, rewards in own)
            if (first := sum(islice(gains, PILOT))) > 0 and first + sum(gains) > 0:
                fit.regions = regions
                fit.regional = np.reshape([*by_region(everything, fit.rewards)], (2, -1, len(base)))
                fit.diagnostics["regions"] = fit.regional.shape[1]
        return settled

    def _nothing(self) -> np.ndarray:
        return np.zeros(len(self.peak.root) + self.places.shape[1])

    def _fit(self, evidence: Evidence, base: np.ndarray, spread: float, start: np.ndarray | None, gain: float) -> Found:
        """The parameters are a change to the linear weights (kept at 0 without a `start`), and then the offsets."""
        size, root = len(self.peak.root), self.peak.root * (start is not None)
        precision = np.r_[np.full(size, 1e-3), np.full(self.places.shape[1], spread**-2)]
        taken = evidence.taken
        units = (precision + np.r_[np.ones(size), CURVATURE * (self.squares @ taken)]) ** -0.5

        def rewards(position: np.ndarray) -> np.ndarray:
            return base + self.linear.rewards(root @ position[:size]) + self.places @ position[size:]

        def loss(scaled: np.ndarray, ceiling: float) -> Loss:
            position = units * scaled
            value, gradient = evidence.loss(rewards(position), ceiling)
            pull = np.r_[self.linear.pull_back(gradient) @ root, self.back @ gradient]
            return value + precision @ position**2 / 2, units * (pull + precision * position)

        if not len(evidence):
            return Found(self._nothing(), base, True)
        values, worthwhile = [], gain * taken.sum()
        for point in islice(descend(loss, self._nothing() if start is None else start / units), self.iterations + 1):
            values.append(point.value)
            if len(values) > 3 and values[-4] - point.value < worthwhile:
                break
        return Found(units * point.position, rewards(units * point.position), len(values) <= self.iterations)
