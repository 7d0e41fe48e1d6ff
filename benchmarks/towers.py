"""The default model of feasibility on towers: regret, active against random, its planner, and their times."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.result import Result
from benchmarks.statics import Problems, Statics, block_sets
from benchmarks.timing import timed
from onlooker.feasibility import Feasibility, Stacking
from onlooker.feasibility.review import review

SEEDS = 0, 1, 2
WORLDS = {"sim": ("sim", Statics()), "real": ("real", Statics()), "tilted": ("sim", Statics(tilt=0.035, bevel=0.004))}
ABOVE_FLOOR = {100: 0.05, 400: 0.02}


def leads(data: Path) -> Iterator[Result]:
    """Both are so near the floor that three seeds cannot tell them apart."""
    for name, (blocks, statics) in WORLDS.items():
        known, unseen = block_sets(data, blocks)
        problems, means = Problems(unseen, statics, 30, 100_000), []
        for strategy, towers in ("sequential", 100), ("random", 400):
            models = [Feasibility(Stacking(known), settings={"strategy": strategy}, seed=seed) for seed in range(10)]
            for model in models:
                statics.teach(model, towers, np.random.default_rng(model.seed))
            means.append(np.mean([problems.regret(model.predict) for model in models]))
        yield Result(
            f"{name}, ten seeds, active after 100 against random after 400", means[0], "regret", None, means[1]
        )


def measure(data: Path) -> Iterator[Result]:
    for name, (blocks, statics) in WORLDS.items():
        known, unseen = block_sets(data, blocks)
        problems = Problems(unseen, statics, 30, 100_000)
        yield Result(f"{name}, floor", floor := problems.floor(), "regret")
        regrets: dict[tuple[str, int], list[float]] = {}
        rounds, enough, ratios, plans = [], [], [], []
        for seed in SEEDS:
            for strategy in "random", "sequential":
                model = Feasibility(Stacking(known), settings={"strategy": strategy}, seed=seed)
                rng = np.random.default_rng(seed)
                for towers in range(10, 401, 10):
                    seconds = timed(statics.teach, model, towers, rng)[1]
                    if towers in ABOVE_FLOOR:
                        regrets.setdefault((strategy, towers), []).append(problems.regret(model.predict))
            rounds.append(seconds)
            earlier = (model.knowing(model.outcomes.take(range(count))) for count in range(10, 401, 10))
            enough.append(next((each for each in earlier if review(each).enough), model))
            for _ in range(10):
                plan = partial(model.plan, "overhang", domain=Stacking(rng.permutation(unseen)[:5]))
                (searched, seconds), sampled = timed(plan), plan(planner="monte-carlo", samples=100_000)
                worth = [statics.chance(each.steps[None])[0] * each.reward for each in (searched, sampled)]
                ratios.append(worth[0] / worth[1])
                plans.append(seconds)
        for (strategy, towers), own in regrets.items():
            bound = floor + ABOVE_FLOOR[towers] if strategy == "sequential" else None
            yield Result(
                f"{name}, {strategy}, {towers} towers", np.mean(own), f"regret, from {np.round(own, 3)}", None, bound
            )
        stopped = np.mean([problems.regret(each.predict) for each in enough])
        yield Result(
            f"{name}, when status says enough", stopped, f"regret, at {[len(each.outcomes) for each in enough]}"
        )
        yield Result(f"{name}, the 40th round", max(rounds), "s", at_most=0.5)
        yield Result(f"{name}, a plan", np.median(plans), "s", at_most=0.1)
        yield Result(
            f"{name}, overhang against the best of 100,000", np.mean(ratios), f"× (least {min(ratios):.2f})", 1.25
        )
    yield from leads(data)
