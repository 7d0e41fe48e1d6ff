"""The feasibility paper's comparisons: regret against towers for each strategy and network, and taller towers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.result import Result
from benchmarks.statics import Problems, Statics, block_sets
from benchmarks.timing import timed
from onlooker.feasibility import Feasibility, Stacking

SEEDS, BUILT, HEIGHTS = (0, 1, 2), (100, 200, 400), (5, 6, 7, 10)
STRATEGIES = "sequential", "incremental", "greedy", "complete", "random"
LEARNERS = [
    *[(network, "sequential", True) for network in ("tgn", "fcgn", "lstm")],
    *[("tgn", strategy, True) for strategy in ("incremental", "greedy", "random")],
    *[("tgn", strategy, False) for strategy in ("complete", "random")],
    *[("conditions", strategy, True) for strategy in STRATEGIES],
]


def balanced(blocks: np.ndarray, height: int, statics: Statics, count: int = 1000) -> np.ndarray:
    """Towers that stand, and as many that fall. Hardly any tall random tower stands, so all are near the limit."""
    domain = Stacking(blocks, height)
    towers = domain.build(*domain.knobs(200 * count, height, np.random.default_rng(height)))
    stands = statics.stands(towers)
    return np.concatenate([towers[stands][:count], towers[~stands][:count]])


def measure(data: Path) -> Iterator[Result]:
    (known, unseen), statics = block_sets(data, "sim"), Statics()
    problems, tall = Problems(unseen, statics, 10, 10_000), [balanced(unseen, each, statics) for each in HEIGHTS]
    yield Result("floor", problems.floor(), "regret")
    for method, strategy, per_step in LEARNERS:
        name, regrets, accuracies, seconds = f"{method}, {strategy}{', whole plans' * (not per_step)}", [], [], 0.0
        settings = {"strategy": strategy} | ({} if per_step else {"per_step": False})
        for seed in SEEDS:
            model, rng = (
                Feasibility(Stacking(known), method=method, settings=settings, seed=seed),
                np.random.default_rng(seed),
            )
            for towers in BUILT:
                seconds += timed(statics.teach, model, towers, rng)[1]
                regrets.append(problems.regret(model.predict))
            accuracies.append([np.mean((model.predict(each) > 0.5) == statics.stands(each)) for each in tall])
        for towers, regret in zip(BUILT, np.reshape(regrets, (len(SEEDS), -1)).T, strict=True):
            yield Result(f"{name}, after {towers} towers", regret.mean(), f"regret, from {regret.round(3)}")
        for height, accuracy in zip(HEIGHTS, np.mean(accuracies, 0), strict=True):
            yield Result(f"{name}, towers of {height}", 100 * accuracy, "% right")
        yield Result(f"{name}, a round", seconds / len(SEEDS) / (BUILT[-1] / 10), "s")
