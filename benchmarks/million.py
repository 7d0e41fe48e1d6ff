"""A reward on a grid of a million cells with one goal, each fit in a process of its own."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.grids import terrain
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import Graph, Reward

TRUTH = [-1.5, -1.0, -2.0, -0.5]


def walks(graph: Graph, goal: int, rng: np.random.Generator) -> list[list[int]]:
    starts = rng.integers(graph.nodes, size=50)
    towards = Reward.given(graph, TRUTH).router.towards(starts[0], goal)
    return [[start, *graph.targets[towards.sample(start, rng)]] for start in starts]


def fit(seed: int, side: int) -> tuple[np.ndarray, float, float]:
    """The weights, the seconds, and the process's peak memory in GB."""
    rng = np.random.default_rng(seed)
    graph = terrain(side, len(TRUTH), rng)
    reward, seconds = timed(Reward.fit, graph, walks(graph, rng.integers(graph.nodes), rng))
    return reward.weights, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def measure(_: Path | None) -> Iterator[Result]:
    for seed, side in (0, 150), (0, 1000), (1, 1000), (2, 1000):  # the first compiles
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            weights, seconds, memory = process.submit(fit, seed, side).result()
        yield Result(f"{side**2:,} cells, seed {seed}", seconds, f"s (weights {weights.round(2)})", at_most=40)
        yield Result(f"{side**2:,} cells, seed {seed}, peak memory", memory, "GB", at_most=1)
