"""Walkthroughs in the three simulated particle worlds, judged by their exact geometry."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.worlds.particles import KEY, STEP, Particles, touches

HORIZON, QUERIES, SEEDS = 5, 500, (0, 1, 2)
LAYOUTS = "tunnels", "door-key", "rescaled-door-key"


def white_noise(world: Particles, seed: int, episodes: int = 500, steps: int = 100) -> onlooker.Recording:
    """Random walks with a new action at every step, as in the paper."""
    rng, walks = np.random.default_rng(seed), []
    world.reset(seed=seed)
    for _ in range(episodes):
        first = world.reset()[0]
        walks.append({"state": np.stack([first, *(world.step(move)[0] for move in rng.uniform(-1, 1, (steps, 2)))])})
    return onlooker.Recording.from_arrays(walks, fps=10)


def there_is_a_way(start: np.ndarray, goal: np.ndarray) -> bool:
    start_key, goal_key = start[2:].any(), goal[2:].any()
    if goal_key:
        return bool(start_key or start[1] > 0)
    return bool(not start_key and start[1] * goal[1] > 0)


def can_step(world: Particles, a: np.ndarray, b: np.ndarray) -> bool:
    world.holds_key = bool(a[2:].any())
    key_is_right = b[2:].any() == world.holds_key or (b[2:].any() and touches(a[:2], b[:2], KEY))
    return bool(key_is_right and abs(b - a)[:2].max() <= STEP * HORIZON and not touches(a[:2], b[:2], world.walls))


def is_right(world: Particles, start: np.ndarray, goal: np.ndarray, observations: Sequence[np.ndarray] | None) -> bool:
    if observations is None:
        return not there_is_a_way(start, goal)
    return all(can_step(world, a, b) for a, b in pairwise(observations))


def measure(data: Path | None) -> Iterator[Result]:
    for layout in LAYOUTS:
        world, shares, training, planning = Particles(layout), [], [], []
        for seed in SEEDS:
            planner, seconds = timed(onlooker.Planner.fit, white_noise(world, seed), horizon=HORIZON, seed=seed)
            right = 0
            for _ in range(QUERIES):
                start, goal = world.reset()[0], world.reset()[0]
                walkthrough, latency = timed(planner.plan, start, goal)
                right += is_right(world, start, goal, walkthrough and walkthrough.observations)
                planning.append(latency)
            shares.append(100 * right / QUERIES)
            training.append(seconds)
        yield Result(f"{layout}, right answers, worst seed", min(shares), "%", at_least=99)
        yield Result(f"{layout}, slowest training", max(training), "s", at_most=20)
        yield Result(f"{layout}, median plan", 1000 * np.median(planning), "ms", at_most=20)
