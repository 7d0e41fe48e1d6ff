"""The Bayesian view: a posterior over the weights, from a demonstrator who is noisily rational."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from onlooker.errors import InputError
from onlooker.learning.methods import require_positive
from onlooker.reward.evidence import Diverged, Evidence
from onlooker.reward.linear import Linear, fit_linear
from onlooker.reward.method import Fit, RewardMethod
from onlooker.reward.sampler import R_HAT, sample


@dataclass(frozen=True)
class BayesConfig:
    model: str = "linear"
    beta: float = 1.0  # rationality: the higher, the more surely the demonstrator takes what is best
    evidence: Literal["trajectories", "actions"] = "trajectories"  # ∝ exp(β × reward), or each ∝ exp(β × Q*)
    prior: float = 3.0  # the standard deviation of each feature's part in a typical move's reward
    effective: int = 300  # independent draws that are wanted
    draws: int = 10_000  # at most

    def __post_init__(self) -> None:
        require_positive(self, "beta", "prior", "effective", "draws")
        if self.model != "linear":
            raise InputError(f"The method bayesian needs the model linear, not {self.model!r}.")


class Bayesian(RewardMethod):
    name = "bayesian"
    Config = BayesConfig

    def fit(self, evidence: Evidence, seed: int) -> Fit:
        """Works with β × reward, which is all that the likelihood knows, and divides the weights by β at the end."""
        config, by_action = self.config, self.config.evidence == "actions"
        linear = Linear(evidence, prior=config.beta * config.prior, loss=evidence.action_loss if by_action else None)
        # A best path can change at once, so that likelihood has kinks, and its curvature shows only in longer steps.
        peak = fit_linear(linear, 100, nudge=0.05 if by_action else None)

        def loss(point: np.ndarray) -> float:
            position = peak.point.position + peak.root @ point
            rewards = linear.rewards(position)
            try:
                own = linear.loss(rewards)[0] if by_action else evidence.surprise(rewards)
            except Diverged:
                return np.inf
            return own + linear.penalty(position)[0]

        chains = sample(loss, len(peak.root), config.effective, config.draws, np.random.default_rng(seed))
        positions = peak.point.position + np.concatenate(chains.draws) @ peak.root.T
        draws, trouble = positions @ linear.to_weights.T / config.beta, None
        if chains.r_hat > R_HAT or chains.effective < config.effective:
            trouble = (
                f"the chains have R-hat {chains.r_hat:.3f} and are worth {chains.effective:.0f} independent draws. "
                "Raise the setting draws"
            )
        diagnostics = {"r_hat": chains.r_hat, "effective_draws": chains.effective, "acceptance": chains.acceptance}
        return Fit(
            linear.rewards(positions.mean(0)), draws.mean(0), draws=draws, trouble=trouble, diagnostics=diagnostics
        )
