"""Simulated worlds for rewards: grids with smooth random features."""

import numpy as np
from scipy import ndimage, sparse

from onlooker import MDP, Graph

WAYS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])


def fields(side: int, count: int, rng: np.random.Generator, reach: float = 2.0) -> np.ndarray:
    """(cells, count), from 0 to 1, and alike within about `reach` cells."""
    values = ndimage.gaussian_filter(rng.normal(size=(side, side, count)), (reach, reach, 0)).reshape(side**2, count)
    return (values - values.min(0)) / np.ptp(values, axis=0)


def neighbours(side: int) -> np.ndarray:
    """(cells, 4); at a wall, the cell itself."""
    cells = np.indices((side, side), np.int32).reshape(2, -1).T
    return ((cells[:, None] + WAYS).clip(0, side - 1) @ (side, 1)).astype(np.int32)


def terrain(side: int, features: int, rng: np.random.Generator) -> Graph:
    """An edge has its length, 1, and the fields of the cell that it enters."""
    sources, targets = np.arange(side**2, dtype=np.int32).repeat(4), neighbours(side).ravel()
    sources, targets = sources[sources != targets], targets[sources != targets]
    return Graph(sources, targets, np.c_[np.ones(side**2), fields(side, features - 1, rng)][targets])


def slippery(side: int, rng: np.random.Generator) -> tuple[MDP, np.ndarray]:
    """A fifth of all moves go a random way. Returns the world and its true reward."""
    chances, features = 0.8 * np.eye(4) + 0.05, fields(side, 8, rng)
    rows, columns = np.arange(4 * side**2).repeat(4), neighbours(side).repeat(4, 0).ravel()
    transitions = sparse.csr_array((np.tile(chances.ravel(), side**2), (rows, columns)))
    return MDP(transitions, features, horizon=2 * side), features @ rng.normal(size=8)


def visits(mdp: MDP, rewards: np.ndarray) -> np.ndarray:
    """To each state in an episode, under the soft policy for these rewards of states."""
    counts, mass = np.zeros((mdp.actions, mdp.states)), mdp.initial
    for *_, policy in mdp.stages(np.tile(rewards, mdp.actions)):
        mass = mdp.advance(policy, mass, counts)
    return counts.sum(0)
