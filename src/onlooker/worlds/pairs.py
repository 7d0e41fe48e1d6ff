"""Pairs of a person's demonstration and the robot's own episode of the same task."""

from collections.abc import Iterable, Iterator

import gymnasium
import numpy as np

from onlooker.errors import InputError
from onlooker.worlds.demonstrator import run_expert

Pair = tuple[dict[str, np.ndarray], np.ndarray]  # the robot's streams, and the demonstration's pictures


def demonstrated(env: gymnasium.Env, seeds: Iterable[int]) -> Iterator[Pair]:
    """A pair for each seed. The environment gives `info["demo"]`, and has a method `expert_actions(rng)`."""
    for seed in seeds:
        observation, info = env.reset(seed=seed, options={"demo": True})
        if "demo" not in info:
            raise InputError("This world has no demonstrator. Use tabletop-chores, tabletop-place or tabletop-pour.")
        yield run_expert(env, observation, seed), info["demo"]
