"""The default model: a step works if each of its conditions holds, and each is a small network with a known posterior.

The hidden layers are fixed, so Newton's method fits the rest in milliseconds, and the same outcomes always give the
same model. The members of the ensemble are draws from the Laplace approximation.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.feasibility.domain import Domain
from onlooker.feasibility.method import FeasibilityConfig, FeasibilityMethod, Standardise
from onlooker.feasibility.outcomes import Outcomes
from onlooker.feasibility.posterior import Evidence, Prior, fit_posterior, holds
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import require_positive

EXPLORING = 0.3  # share of the experiments
CONTRAST = 3  # steps that must have worked, and as many failed, before any experiment is chosen
KNOTS = (-1.0, -0.3, 0.3, 1.0)  # where a feature's effect may bend, in standard deviations
# What is expected before any outcome, in probits for a standard deviation of a feature. Outcomes can overrule it.
STEEPNESS = 4.0  # of a margin
SWAY, SWAY_BESIDE_MARGINS = 0.5, 0.15  # of any other feature
SAFE = 3.0  # the probit of a step whose margins hold


@dataclass(frozen=True)
class ConditionsConfig(FeasibilityConfig):
    members: int = 24
    initial: int = 0
    candidates: int = 3000
    knobs: bool = True
    width: int = 64  # hidden units that mix a step's features; margins have a quarter as many

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "width")


class Condition(nn.Module):
    """From features to the probit of one kind of condition, for every member."""

    hidden: Tensor
    offsets: Tensor
    heads: Tensor

    def __init__(self, examples: np.ndarray, knots: tuple[float, ...], width: int, members: int) -> None:
        super().__init__()
        self.standardise, self.size = Standardise(examples), examples.shape[-1]
        each, bends = torch.eye(self.size), torch.tensor(knots)
        # A unit that mixes few features finds their interplay from fewer outcomes than one that mixes all.
        few = torch.rand(self.size, width).argsort(0).argsort(0) < torch.randint(2, 5, (width,))
        mixes = nn.functional.normalize(torch.randn(self.size, width) * few, dim=0)
        self.register_buffer("hidden", torch.cat([(each[..., None] * bends.sign()).flatten(1), mixes], 1))
        self.register_buffer("offsets", -torch.cat([bends.abs().repeat(self.size), torch.rand(width)]))
        self.register_buffer("heads", torch.zeros(1 + self.size + len(self.offsets), members))
        # Weights of one group share their prior variance: the constant, each slope, each feature's bends, the mixes.
        sizes = [1] * (1 + self.size) + [len(knots)] * self.size + [width]
        self.groups = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))

    def basis(self, features: np.ndarray) -> Tensor:
        values = self.standardise(features)
        return torch.cat([torch.ones_like(values[..., :1]), values, (values @ self.hidden + self.offsets).relu()], -1)

    def forward(self, features: np.ndarray) -> Tensor:
        """`basis(features) @ heads`, without the copy."""
        values = self.standardise(features).flatten(0, -2)
        probits = torch.addmm(self.heads[0], values, self.heads[1 : 1 + self.size])
        probits.addmm_(torch.addmm(self.offsets, values, self.hidden).relu_(), self.heads[1 + self.size :])
        return probits.unflatten(0, features.shape[:-1])


class Conditions(FeasibilityMethod):
    name = "conditions"
    Config = ConditionsConfig

    def __init__(self, config: ConditionsConfig, domain: Domain) -> None:
        super().__init__(config, domain)
        plans = domain.examples()
        beginnings = [plans[:, :length] for length in range(1, plans.shape[1] + 1)]
        features = np.concatenate([domain.features(each) for each in beginnings])
        margins = np.concatenate([domain.margins(each) for each in beginnings], 1)
        self.step = Condition(features, KNOTS, config.width, config.members)
        self.margin = Condition(margins, (), max(1, config.width // 4), config.members) if margins.size else None
        if self.margin:
            self.margin.standardise.mean[0] = 0  # so that, before any outcome, a margin of 0 is the limit
            self.margin.hidden[0] = 0

    def blind_share(self, outcomes: Outcomes) -> float:
        """Without margins to go by, doubt is greatest at the extremes, and would hide an island in the middle."""
        own = 0.0 if self.margin else EXPLORING if outcomes.rarer() >= CONTRAST else 1.0
        return max(own, super().blind_share(outcomes))

    def forward(self, plans: np.ndarray) -> Tensor:
        chances = holds(self.step(self.domain.features(plans)))
        if self.margin and (margins := self.domain.margins(plans)).size:
            chances *= holds(self.margin(margins)).prod(1)
        return chances

    def fit(self, outcomes: Outcomes, seed: int, device: torch.device) -> History:
        device = torch.device("cpu") if device.type == "mps" else device  # which has no float64
        kinds = [self.step, self.margin] if self.margin else [self.step]
        bases: list[list[Tensor]] = [[torch.zeros(0, len(kind.heads))] for kind in kinds]
        owners: list[list[Tensor]] = [[torch.zeros(0, dtype=torch.long)] for _ in kinds]
        worked: list[bool] = []
        for plans, labels in outcomes.steps():
            described = self.domain.features(plans)[:, None], self.domain.margins(plans)
            for kind, features, basis, owner in zip(kinds, described, bases, owners, strict=False):
                basis.append(kind.basis(features).flatten(0, 1))
                owner.append(len(worked) + torch.arange(len(plans)).repeat_interleave(features.shape[1]))
            worked += labels.tolist()
        evidence = Evidence(
            [torch.cat(basis).to(device, torch.float64) for basis in bases],
            [torch.cat(owner).to(device) for owner in owners],
            torch.tensor(worked, dtype=torch.bool, device=device),
        )
        mean, root, losses = fit_posterior(evidence, self._prior(device))
        # Draws come in opposite pairs, so that the ensemble's middle is the best fit.
        draws = torch.randn(len(mean), self.config.members, generator=torch.Generator().manual_seed(seed)).double()
        draws[:, 1::2] = -draws[:, :-1:2]
        heads = (mean.cpu()[:, None] + root.cpu() @ draws).float()
        for kind, own in zip(kinds, heads.split([len(kind.heads) for kind in kinds]), strict=True):
            kind.heads = own.clone()
        return {"step": list(range(1, len(losses) + 1)), "loss": losses}

    def _prior(self, device: torch.device) -> Prior:
        """Where there are margins, they are expected to explain most failures."""
        groups, mean = self.step.groups, torch.zeros(len(self.step.groups))
        scale = 1 / groups.bincount()[groups].sqrt() * (SWAY_BESIDE_MARGINS if self.margin else SWAY)
        mean[0], scale[0] = (SAFE if self.margin else 0.0), 1.0
        if self.margin:
            own = self.margin.groups
            own_mean, own_scale = torch.zeros(len(own)), SWAY_BESIDE_MARGINS / own.bincount()[own].sqrt()
            own_mean[1], own_scale[:2] = STEEPNESS, torch.tensor([1.0, STEEPNESS])
            groups = torch.cat([groups, own + groups.max() + 1])
            mean, scale = torch.cat([mean, own_mean]), torch.cat([scale, own_scale])
        return Prior(mean.to(device, torch.float64), scale.to(device, torch.float64), groups.to(device))
