"""Rewards in simulated worlds: time on slippery grids, the truth of intervals, and maximum margin's routes."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.grids import slippery, terrain, visits
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import Graph, Reward

SEEDS, PROBLEMS = (0, 1, 2), 200


def times() -> Iterator[Result]:
    for side, most in (8, None), (32, None), (64, 1), (256, 45):  # the first compiles
        runs = []
        for seed in SEEDS:
            mdp, truth = slippery(side, np.random.default_rng(seed))
            shown = visits(mdp, truth)
            reward, seconds = timed(Reward.fit, mdp, occupancy=shown)
            runs.append((seconds, abs(visits(mdp, reward.rewards[:, 0]) - shown).max()))
        seconds, errors = np.transpose(runs)
        yield Result(
            f"slippery grid of {side}, the slowest seed", seconds.max(), f"s, of {seconds.round(3)}", None, most
        )
        yield Result(f"slippery grid of {side}, occupancy error", errors.max(), "", at_most=1e-3)


def true_weights(rng: np.random.Generator, count: int) -> np.ndarray:
    return -np.r_[rng.uniform(1.4, 2.2), rng.uniform(0, 3, count - 1)]


def ends(graph: Graph, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    return [rng.choice(graph.nodes, 2, replace=False) for _ in range(count)]


def noisy_steps(truth: Reward, start: int, goal: int, rng: np.random.Generator) -> list[int]:
    """Each step by exp(Q*)."""
    graph, path = truth.world, [start]
    q = truth.rewards - graph.costs_to(-truth.rewards, goal)[0][graph.targets]
    while path[-1] != goal:
        options = np.flatnonzero(graph.sources == path[-1])
        path.append(graph.targets[options[(q[options] + rng.gumbel(size=len(options))).argmax()]])
    return path


def coverage() -> Iterator[Result]:
    for evidence in "trajectories", "actions":
        held, converged = [], 0
        for problem in range(PROBLEMS):
            rng = np.random.default_rng(problem)
            truth = Reward.given(graph := terrain(8, 3, rng), true_weights(rng, 3))
            trips = [(start, 63) for start in rng.integers(63, size=30)]
            if evidence == "actions":
                paths = [noisy_steps(truth, *trip, rng) for trip in trips]
            else:
                paths = [truth.sample(*trip, 1, seed=rng.integers(2**32))[0] for trip in trips]
            reward = Reward.fit(graph, paths, method="bayesian", settings={"evidence": evidence}, seed=problem)
            low, high = reward.intervals(0.9).T
            held.append((low <= truth.weights) & (truth.weights <= high))
            converged += reward.converged
        notes = f"% ({np.round(100 * np.mean(held, 0), 1)} by weight; {converged} converged)"
        yield Result(f"90% intervals from {evidence} that hold the truth", 100 * np.mean(held), notes, 85, 95)


def margins() -> Iterator[Result]:
    for count in 30, 300:
        shares = []
        for seed in range(10):
            rng = np.random.default_rng(seed)
            truth = Reward.given(graph := terrain(32, 5, rng), true_weights(rng, 5))
            reward = Reward.fit(graph, [truth.route(*trip) for trip in ends(graph, count, rng)], method="max-margin")
            earns = dict(
                zip(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True), truth.rewards, strict=True)
            )
            worths = [
                [sum(map(earns.get, pairwise(each.route(*trip)))) for each in (reward, truth)]
                for trip in ends(graph, 500, rng)
            ]
            shares.append(100 * np.isclose(*np.transpose(worths), rtol=1e-12, atol=0).mean())
        yield Result(
            f"maximum margin from {count} paths, unseen routes that are optimal",
            np.mean(shares),
            f"% (least {min(shares):.1f})",
            99 if count > 30 else None,
        )


def measure(_: Path | None) -> Iterator[Result]:
    yield from margins()
    yield from coverage()
    yield from times()
