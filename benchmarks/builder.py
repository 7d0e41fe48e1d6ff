"""Towers of unseen blocks, built by the simulated arm: the learned model against an analytic and a simulated one."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.result import Result
from benchmarks.statics import Statics, block_sets
from onlooker.feasibility import Feasibility, Stacking
from onlooker.feasibility.model import SAMPLES
from onlooker.feasibility.search import Chance, Problem, cross_entropy, monte_carlo
from onlooker.feasibility.stacking import OBJECTIVES
from onlooker.workflows.towers import Bench
from onlooker.worlds.towers.builder import ASTRAY, SITE

SEEDS, EXPERIMENTS, PROBLEMS = (0, 1, 2), 200, 20


def simulated(noise: float, trials: int) -> Chance:
    def chance(towers: np.ndarray) -> np.ndarray:
        built = Statics(noise).standing(towers.repeat(trials, 0), np.random.default_rng(0)).reshape(-1, trials, 1)
        return (built > np.arange(towers.shape[1])).mean(1)

    return chance


def likeliest_noise(model: Feasibility) -> float:
    """The placement error that explains the arm's experiments best."""
    towers, placed = np.array(model.outcomes.plans), np.array(model.outcomes.succeeded)

    def likelihood(noise: float) -> float:
        built = Statics(noise).standing(towers.repeat(1000, 0), np.random.default_rng(0)).reshape(len(towers), -1)
        return np.log((built == placed[:, None]).mean(1) + 1e-3).sum()

    return max(np.arange(0.001, 0.008, 0.00025), key=likelihood)


def stands(bench: Bench, tower: np.ndarray) -> tuple[bool, bool]:
    """By the blocks' true positions two seconds after the last is placed, and by the robot's own look."""
    seen = bench.build(tower).ending == "stands"
    bench.world.send([(bench.builder.angles, 2.0)], bench.world.pose[-1])
    wanted = np.c_[SITE + tower[:, 7:], tower[:, 6].cumsum() - tower[:, 6] / 2]
    errors = abs(bench.world.positions()[bench.domain.identify(tower)[0]] - wanted)
    return bool((errors < (ASTRAY, ASTRAY, 0.002)).all()), seen


def measure(data: Path) -> Iterator[Result]:
    known, unseen = (Stacking(blocks) for blocks in block_sets(data, "real"))
    for seed in SEEDS:
        model = Feasibility(known, seed=seed)
        endings = Counter(build.ending for build in Bench(known, seed).teach(model, EXPERIMENTS))
        yield Result(f"seed {seed}, experiments that stood", endings["stands"], f"of {dict(endings)}")
        yield Result(f"seed {seed}, tuned noise", 1000 * (noise := likeliest_noise(model)), "mm")
        rivals = {
            "noisy simulation": (simulated(noise, 200), cross_entropy, SAMPLES),
            "analytic": (simulated(0, 1), cross_entropy, SAMPLES),
            "analytic, Monte Carlo planner": (simulated(0, 1), monte_carlo, 10_000),
        }
        earned = {}
        for name in "learned", *rivals:
            bench, draws, results = Bench(unseen, seed), np.random.default_rng(seed), []
            for _ in range(PROBLEMS):
                five = Stacking(draws.permutation(unseen.blocks)[:5])
                for objective in OBJECTIVES.values():
                    if name == "learned":
                        plan = model.plan(objective, domain=five)
                    else:
                        chance, planner, samples = rivals[name]
                        plan = planner(
                            Problem(five, five.lengths, chance, objective), samples, np.random.default_rng(0)
                        )
                    results.append((*stands(bench, plan.steps), plan.reward, plan.chance))
            stood, seen, rewards, chances = np.transpose(results)
            earned[name] = (stood * rewards).reshape(PROBLEMS, -1).mean(0)
            notes = (
                f"% ({chances.mean():.0%} forecast; {(stood != seen).sum()} misjudged; rewards {earned[name].round(4)})"
            )
            yield Result(f"seed {seed}, {name}, standing", 100 * stood.mean(), notes, 90 if name == "learned" else None)
        for name in rivals:
            ratio = (earned[name] / earned["learned"]).mean() ** -1
            yield Result(f"seed {seed}, reward against {name}", ratio, "×", 0.95 if name == "noisy simulation" else 1)
