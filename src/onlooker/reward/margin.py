"""Maximum margin planning (Ratliff et al., 2006): each path should beat every other, by more the more they differ."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads its slow parts on first use

from onlooker.errors import InputError
from onlooker.learning.methods import require_positive
from onlooker.progress import track
from onlooker.reward.evidence import Evidence
from onlooker.reward.linear import Linear
from onlooker.reward.method import Fit, RewardMethod
from onlooker.reward.trips import Trips

LEAST_COST = 1e-3  # of a move, where the demonstrated ones cost 1 on average
FIRST_STEP, LAST_STEP = 0.3, 3e-4  # in that unit
PACE = 0.1  # at which earlier subgradients are forgotten
PROJECTIONS = 20  # at most, after a step
JUDGED = 1000  # paths that set the scale
STILL = 0.7  # the share of its last steps' length that a converged descent may get ahead


@dataclass(frozen=True)
class MarginConfig:
    model: str = "linear"
    iterations: int = 200
    margin: float = 0.1  # the share of its cost by which a move off the path is favoured; it shrinks with the steps
    batch: int = 200  # paths an iteration

    def __post_init__(self) -> None:
        require_positive(self, "iterations", "margin", "batch")
        if self.model != "linear" or self.margin >= 1:
            raise InputError("Maximum margin needs the model linear, and a margin below 1.")


class MaxMargin(RewardMethod):
    name = "max-margin"
    Config = MarginConfig

    def fit(self, evidence: Evidence, seed: int) -> Fit:
        if not isinstance(evidence, Trips):
            raise InputError(
                "Maximum margin compares paths in a graph or on a map. For an MDP, use maxent or bayesian."
            )
        config, linear, rng = self.config, Linear(evidence), np.random.default_rng(seed)
        # Holding the demonstrations' mean cost at 1 rules out the reward 0, which every path would satisfy.
        normal, position = -linear.pull_back(evidence.taken / evidence.taken.sum()), linear.costly()
        if not position @ normal > 0:
            raise InputError(
                "No weights give these paths a cost. Add a feature that every edge has, such as its length."
            )
        trail = [position / (position @ normal)]
        swings = np.eye(len(normal)) / len(normal)  # directions in which steps go to and fro count less, as in AdaGrad
        for step in track(np.geomspace(FIRST_STEP, LAST_STEP, config.iterations), "Searching"):
            batch = evidence.take(rng.permutation(len(evidence))[: config.batch])
            costs = (-linear.rewards(trail[-1])).clip(LEAST_COST)
            subgradient = -linear.pull_back(batch.hinge(costs, config.margin * step / FIRST_STEP)[1])
            subgradient = _across(subgradient, normal)
            if (size := np.linalg.norm(subgradient)) > 1e-9:
                swings += PACE * (np.outer(subgradient, subgradient) / size**2 - swings)
            spreads, axes = np.linalg.eigh(swings)
            direction = _across(axes @ (subgradient @ axes / np.sqrt(spreads.clip(1e-6))), normal)
            trail.append(_costing(linear, trail[-1] - step * direction / max(np.linalg.norm(direction), 1e-9), normal))
        last = np.array(trail[-max(10, len(trail) // 5) :])
        lengths = np.linalg.norm(np.diff(last, axis=0), axis=1).sum()
        moving = lengths > LAST_STEP and np.linalg.norm(last[-1] - last[0]) > STILL * lengths
        rewards = linear.rewards(trail[-1]).clip(max=-LEAST_COST)
        some = evidence.take(rng.permutation(len(evidence))[:JUDGED])
        scale = _likeliest_scale(some, rewards)
        trouble = f"the weights were still moving after {config.iterations} iterations. Raise the setting iterations"
        regret = some.hinge(-rewards, 0)[0] / max(1, some.taken.sum())
        return Fit(
            scale * rewards,
            scale * linear.to_weights @ trail[-1],
            trouble=trouble if moving and regret > 1e-9 else None,
            diagnostics={"regret": regret},
        )


def _likeliest_scale(trips: Trips, rewards: np.ndarray) -> float:
    """A margin leaves the scale open. This one gives paths a chance too."""

    def loss(log: float) -> float:
        return min(trips.surprise(np.exp(log) * rewards), 1e12 - 1e9 * log) + log**2 / 2  # diverged, it still slopes

    return np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-2, 9), options={"xatol": 0.01}).x)


def _across(vector: np.ndarray, normal: np.ndarray) -> np.ndarray:
    return vector - normal * (vector @ normal) / (normal @ normal)


def _costing(linear: Linear, position: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Moved, within the plane across `normal`, until no edge pays: a search needs costs."""
    for _ in range(PROJECTIONS):
        rewards = linear.rewards(position)
        if rewards[worst := rewards.argmax()] <= LEAST_COST:
            break
        slope = _across(linear.evidence.features[worst] @ linear.to_weights, normal)
        position = position - slope * rewards[worst] / max(slope @ slope, 1e-9)
    return position
