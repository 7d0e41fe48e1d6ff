"""Maximum entropy: a path's chance is proportional to the exponential of its reward."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from onlooker.errors import InputError
from onlooker.learning.methods import require_positive
from onlooker.learning.training import seeded
from onlooker.reward.avoidance import add_avoidance
from onlooker.reward.evidence import Evidence
from onlooker.reward.familiarity import add_familiarity
from onlooker.reward.linear import Linear, fit_linear
from onlooker.reward.method import Fit, RewardMethod
from onlooker.reward.neural import add_network
from onlooker.reward.offsets import Offsets
from onlooker.reward.trips import Trips

PRIOR = 10.0  # on each feature's part in a move's reward; it matters only where the paths leave a weight open
FEWEST = 5  # paths, of which some can be held out
MANY = 300  # paths, below which a free offset for each place has too little to go on
LARGEST = 500_000  # moves; in a larger world, more than the features would take minutes, so it must be asked for


@dataclass(frozen=True)
class MaxEntConfig:
    model: Literal["auto", "linear", "offsets", "familiarity", "avoidance", "neural"] = "auto"
    validation: float = 0.2  # the share of paths that judges the offsets' size, or stops the network
    iterations: int = 500  # at most, of each fit
    width: int = 32  # of the network's two hidden layers

    def __post_init__(self) -> None:
        require_positive(self, "iterations", "width")
        if not 0 < self.validation <= 0.5:
            raise InputError(f"The setting validation must be above 0 and at most 0.5, not {self.validation}.")


class MaxEnt(RewardMethod):
    name = "maxent"
    Config = MaxEntConfig

    def fit(self, evidence: Evidence, seed: int) -> Fit:
        config, model = self.config, self.config.model
        if model == "auto" and len(evidence) >= FEWEST and len(evidence.taken) <= LARGEST:
            model = "familiarity" if isinstance(evidence, Trips) and len(evidence) < MANY else "offsets"
        if model not in ("auto", "linear") and len(evidence) < FEWEST:
            raise InputError(f"The model {model} is judged on held-out paths, so it needs {FEWEST} or more.")
        if model == "neural" and not evidence.features.shape[1]:
            raise InputError("A neural reward needs features.")
        prior = np.inf if evidence.tolerance else PRIOR  # an occupancy is to be matched, and has no number of paths
        linear = Linear(evidence) if model == "linear" else Linear(evidence, constant=True, prior=prior)
        peak, settled = fit_linear(linear, config.iterations), True
        if model == "familiarity":
            settled = add_familiarity(peak.fit, evidence, PRIOR, config.iterations)
        elif model == "avoidance":
            add_avoidance(peak.fit, evidence, seed)
        elif model == "offsets":
            offsets = Offsets(evidence, linear, peak, config.iterations)
            settled = offsets.add_to(peak.fit, *self._split(evidence, seed), seed)
        elif model == "neural":
            with seeded(seed):
                settled = add_network(peak.fit, *self._split(evidence, seed), config.width, config.iterations)
        if not settled:
            peak.fit.trouble = (
                f"it was still gaining after {config.iterations} iterations. Raise the setting iterations"
            )
        return peak.fit

    def _split(self, evidence: Evidence, seed: int) -> tuple[Evidence, Evidence]:
        """Paths to learn from, and unseen ones."""
        order = np.random.default_rng(seed).permutation(len(evidence))
        held = max(1, round(self.config.validation * len(order)))
        return evidence.take(order[held:]), evidence.take(order[:held])
