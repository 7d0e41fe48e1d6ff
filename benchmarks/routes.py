"""Rewards from real paths: Shanghai's taxis, and people on a campus."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import Reward
from onlooker.reward.tables import read_paths, read_world
from onlooker.workflows.routes import scores

SEEDS, FOLDS = (0, 1, 2), 3
RIVALS = [{"model": model} for model in ("linear", "neural", "familiarity", "offsets")] + [{"method": "max-margin"}]


def taxis(folder: Path) -> Iterator[Result]:
    roads = read_world(folder, None)
    train, test = (read_paths(folder / name, roads) for name in ("train.csv", "test.csv"))
    Reward.fit(roads, list(train.values())[:400])  # compiles
    for options in [{"seed": seed} for seed in SEEDS] + [each for each in RIVALS if each.get("model") != "offsets"]:
        reward, seconds = timed(Reward.fit, roads, train, **options)
        (surprise, exact, _), default = scores(reward, test), "seed" in options
        yield Result(f"taxis, {options}, surprise", surprise.value, "nats a step", at_most=0.18 if default else None)
        baseline = f"% (shortest path {100 * exact.baseline_value:.1f})"
        yield Result(f"taxis, {options}, exact routes", 100 * exact.value, baseline, at_least=50 if default else None)
        yield Result(f"taxis, {options}, fit", seconds, "s", at_most=5 if default else None)


def campus(folder: Path) -> Iterator[Result]:
    maps = {place.name: read_world(place, 0.1) for place in sorted(folder.iterdir()) if place.is_dir()}
    tracks = {name: list(read_paths(folder / name / "paths.csv", maps[name]).items()) for name in maps}
    for options in [{"seed": seed} for seed in SEEDS] + [each for each in RIVALS if each.get("model") != "familiarity"]:
        rows = []
        for name, own in tracks.items():
            folds = np.random.default_rng(options.get("seed", 0)).permutation(len(own)) % FOLDS
            for fold in range(FOLDS):
                seen, unseen = (
                    dict(own[each] for each in np.flatnonzero(part)) for part in (folds != fold, folds == fold)
                )
                reward, seconds = timed(Reward.fit, maps[name], seen, **options)
                surprise, distance = scores(reward, unseen)
                rows.append((distance.value, distance.baseline_value, surprise.value, seconds, len(unseen)))
        *values, counts = np.transpose(rows)
        distance, straight, surprise, seconds = np.average(values, 1, counts)
        by_map = (values[0] * counts).reshape(-1, FOLDS).sum(1) / counts.reshape(-1, FOLDS).sum(1)
        notes = f"m ({np.round(by_map, 2)} by map; straight {straight:.2f}; {surprise:.3f} nats; {seconds:.1f} s)"
        yield Result(f"campus, {options}", distance, notes, at_most=1.55 if "seed" in options else None)


def measure(data: Path) -> Iterator[Result]:
    yield from campus(data / "campus")
    yield from taxis(data / "shanghai")
