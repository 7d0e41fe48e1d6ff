"""Active against random experiments in a domain that has only a TOML file: examples/waiter.py."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.result import Result
from examples.waiter import ROUTES, learn, legs_without_spill
from onlooker import Feasibility

SEEDS, TRIPS = range(10), (50, 100, 200, 400)


def true_chances(routes: np.ndarray, trials: int) -> np.ndarray:
    """That each route is dry after each leg."""
    legs = legs_without_spill(routes.repeat(trials, 0), np.random.default_rng(0)).reshape(-1, trials, 1)
    return (legs > np.arange(routes.shape[1])).mean(1)


def measure(_: Path | None) -> Iterator[Result]:
    routes = ROUTES.sample(3000, 4, np.random.default_rng(0))
    truth = true_chances(routes, 200)
    for strategy in "sequential", "random":
        scores = []
        for seed in SEEDS:
            model, rng = Feasibility(ROUTES, settings={"strategy": strategy}, seed=seed), np.random.default_rng(seed)
            for trips in TRIPS:
                learn(model, trips, rng)
                error = np.mean([abs(model.predict(routes[:, :legs]) - truth[:, legs - 1]) for legs in ROUTES.lengths])
                best = model.plan("speed")
                scores.append((100 * error, true_chances(best.steps[None], 1000)[0, -1] * best.reward))
        for trips, (error, speed) in zip(TRIPS, np.reshape(scores, (len(SEEDS), -1, 2)).mean(0), strict=True):
            yield Result(f"{strategy}, {trips} trips, error of the chances", error, "points")
            yield Result(f"{strategy}, {trips} trips, chance × summed speed of its plan", speed, "m/s")
