"""`method="hazards"`: steps fail where they meet one of a few hazards, among very many things that are harmless.

A domain's features say how much of each thing a step meets, from 0 up. Each thing has a rate of failure with a gamma
prior of tiny shape: it is almost surely safe, yet one failure is enough to make it suspect. A domain's
`suspicion`, if it has one, multiplies that shape for each thing.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import gammaincinv
from torch import Tensor

from onlooker.errors import InputError
from onlooker.feasibility.domain import Domain
from onlooker.feasibility.method import FeasibilityConfig, FeasibilityMethod
from onlooker.feasibility.outcomes import Outcomes
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import require_positive

SWEEPS = 20  # of Gibbs sampling over which thing caused each failure


@dataclass(frozen=True)
class HazardsConfig(FeasibilityConfig):
    members: int = 512
    initial: int = 0
    rarity: float = 0.002  # the prior's shape: about the share of things that are hazards
    exposure: float = 0.25  # its rate: how much of a hazard a step can meet before it usually fails

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "rarity", "exposure")


class Hazards(FeasibilityMethod):
    name, Config = "hazards", HazardsConfig
    rates: Tensor  # (things, members)

    def __init__(self, config: HazardsConfig, domain: Domain) -> None:
        super().__init__(config, domain)
        if (features := domain.features(domain.examples())).min() < 0:
            raise InputError("The method hazards needs a domain whose features are amounts, from 0 up.")
        self.register_buffer("rates", torch.zeros(features.shape[1], config.members))

    def forward(self, plans: np.ndarray) -> Tensor:
        return (-torch.tensor(self.domain.features(plans), dtype=torch.float32) @ self.rates).exp()

    def fit(self, outcomes: Outcomes, seed: int, device: torch.device) -> History:
        (things, members), rng = self.rates.shape, np.random.default_rng(seed)
        exposure, failures = np.full(things, self.config.exposure), []
        for plans, worked in outcomes.steps():
            met = self.domain.features(plans)
            exposure += np.where(worked, 1, 0.5) @ met  # a step fails halfway, on average
            failures += [each for each in met[~worked] if each.any()]
        blamed, causes = np.zeros((things, members), int), np.zeros((len(failures), members), int)
        everyone, suspicion = np.arange(members), getattr(self.domain, "suspicion", np.ones(things))
        rarities = self.config.rarity * 2 ** np.log2(suspicion).round()[:, None]  # few kinds keep the draws quick
        for sweep in range(SWEEPS):
            for met, cause in zip(failures, causes, strict=True):
                blamed[cause, everyone] -= sweep > 0
                suspects = np.flatnonzero(met)
                odds = (met / exposure)[suspects, None] * (rarities[suspects] + blamed[suspects])
                cause[:] = suspects[(odds / rng.exponential(size=odds.shape)).argmax(0)]
                blamed[cause, everyone] += 1
        # Each member takes another quantile, so that even a rare hazard has its due share of the members.
        shapes, shape_of = np.unique(rarities + blamed, return_inverse=True)
        draws = gammaincinv(shapes[:, None], (everyone + 0.5) / members)
        ranks = rng.permuted(np.tile(everyone, (things, 1)), axis=1)
        self.rates = torch.tensor(draws[shape_of, ranks] / exposure[:, None], dtype=torch.float32)
        return {}
