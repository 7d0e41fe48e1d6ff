"""Towers of rigid blocks that are placed with Gaussian errors, and the regret of a model that plans them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.feasibility import Feasibility, Stacking
from onlooker.feasibility.stacking import OBJECTIVES

TRIALS = 1000  # that estimate the chance of a chosen tower


def block_sets(data: Path, name: str) -> list[np.ndarray]:
    """The paper's blocks for training, and those for testing."""
    paths = (data / "blocks" / f"{name}_{part}.csv" for part in ("train", "eval"))
    return [np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 8)) for path in paths]


@dataclass(frozen=True)
class Statics:
    noise: float = 0.003  # of each placement, in m
    tilt: float = 0.0  # of the table along y, in radians
    bevel: float = 0.0  # taken off each edge, in m

    def standing(self, towers: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """How many blocks of each tower are placed before it falls. Without `rng`, placed exactly."""
        middles = towers[..., 7:] + (0 if rng is None else self.noise * rng.standard_normal(towers[..., 7:].shape))
        upright = np.ones(towers.shape[:2], bool)
        for support in range(towers.shape[1] - 1):
            above = towers[:, support + 1 :]
            centres = middles[:, support + 1 :] + above[..., 1:3] - middles[:, support, None]
            centres[..., 1] += self.tilt * (above[..., 6].cumsum(1) - above[..., 6] / 2 + above[..., 3])
            loads = (above[..., :1] * centres).cumsum(1) / above[..., :1].cumsum(1)
            upright[:, support + 1 :] &= (abs(loads) <= towers[:, support, None, 4:6] / 2 - self.bevel).all(2)
        return upright.cumprod(1).sum(1)

    def stands(self, towers: np.ndarray) -> np.ndarray:
        return self.standing(towers) == towers.shape[1]

    def chance(self, towers: np.ndarray, trials: int = TRIALS, seed: int = 0) -> np.ndarray:
        """By simulation. Towers that fall even when they are placed exactly get 0."""
        rng, chances, sound = np.random.default_rng(seed), np.zeros(len(towers)), self.stands(towers)
        built = self.standing(towers[sound].repeat(trials, 0), rng)
        chances[sound] = (built == towers.shape[1]).reshape(-1, trials).mean(1)
        return chances

    def teach(self, model: Feasibility, towers: int, rng: np.random.Generator) -> None:
        """Build what the model asks for, ten at a time, until it has seen so many towers."""
        while len(model.outcomes) < towers:
            plans = model.ask(10)
            model.tell(plans, [self.standing(plan[None], rng)[0] for plan in plans])


class Problems:
    """Sets of five blocks, each with random towers to choose from."""

    def __init__(self, blocks: np.ndarray, statics: Statics, count: int, towers: int, seed: int = 0) -> None:
        rng, self.statics = np.random.default_rng(seed), statics
        self.pools = [Stacking(rng.permutation(blocks)[:5]).sample(towers, 5, rng) for _ in range(count)]
        self.rewards = [np.array([objective(pool) for objective in OBJECTIVES.values()]) for pool in self.pools]
        self.best = [own[:, statics.stands(pool)].max(1) for pool, own in zip(self.pools, self.rewards, strict=True)]

    def regret(self, predict: Callable[[np.ndarray], np.ndarray]) -> float:
        """The mean, over problems and objectives, of 1 - expected reward / the most that an exact builder could get."""
        regrets = []
        for pool, rewards, best in zip(self.pools, self.rewards, self.best, strict=True):
            chosen = (predict(pool) * rewards).argmax(1)
            regrets.append(1 - self.statics.chance(pool[chosen], seed=1) * rewards[:, chosen].diagonal() / best)
        return float(np.mean(regrets))

    def floor(self) -> float:
        """The regret of a planner that knows the physics and the noise."""
        return self.regret(lambda pool: self.statics.chance(pool, 200))
