"""Table 2 of Kurutach et al. (2018): planning over learned states in the particle worlds, against three clusterings.

A clustering plans as in the paper: through the centroids of clusters, along the transitions that the recording shows.
Its number of clusters and its threshold are chosen with the true judge, on other questions than those scored.
Causal InfoGAN gets no such help.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.neighbors import KNeighborsClassifier

import onlooker
from benchmarks.particles import HORIZON, LAYOUTS, QUERIES, SEEDS, is_right, white_noise
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.worlds.particles import Particles

PAPER = dict(zip(LAYOUTS, (98, 98, 97), strict=True))
COUNTS, THRESHOLDS = (8, 16, 32, 64, 128), (0.0, 0.01, 0.05)
WINDOW, SAMPLE = 5, 4000

Labeller = Callable[[np.ndarray], np.ndarray]
Plan = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray] | None]


def k_means(walks: np.ndarray, count: int, seed: int) -> Labeller:
    return KMeans(count, random_state=seed).fit(np.vstack(walks)).predict


def temporal_k_means(walks: np.ndarray, count: int, seed: int) -> Labeller:
    """A window's summed distance to a centroid is least where its mean's is (Baram et al., 2016)."""
    return k_means(uniform_filter1d(walks, WINDOW, axis=1), count, seed)


def spectral(walks: np.ndarray, count: int, seed: int) -> Labeller:
    sample = np.random.default_rng(seed).choice(np.vstack(walks), SAMPLE, replace=False)
    clustering = SpectralClustering(count, affinity="nearest_neighbors", n_init=1, random_state=seed)
    return KNeighborsClassifier(1).fit(sample, clustering.fit_predict(sample)).predict


def through_centroids(walks: np.ndarray, label: Labeller, threshold: float) -> Plan:
    points = np.vstack(walks)
    labels = label(points)
    centroids = {each: points[labels == each].mean(0) for each in np.unique(labels)}
    steps, counts = labels.reshape(walks.shape[:2]), np.zeros((labels.max() + 1,) * 2)
    np.add.at(counts, (steps[:, :-1], steps[:, 1:]), steps[:, :-1] != steps[:, 1:])
    chances = counts / counts.sum(1, keepdims=True).clip(1)
    edges = np.nonzero(chances > threshold)
    graph = onlooker.Graph(*edges, nodes=len(counts))

    def plan(start: np.ndarray, goal: np.ndarray) -> Sequence[np.ndarray] | None:
        first, last = label(np.stack([start, goal])).tolist()
        path = graph.cheapest_path(1 / chances[edges], {first: 0.0}, {last: 0.0})
        return None if path is None else [start, *(centroids[each] for each in path), goal]

    return plan


def imagined(planner: onlooker.Planner, start: np.ndarray, goal: np.ndarray) -> Sequence[np.ndarray] | None:
    return (walkthrough := planner.plan(start, goal)) and walkthrough.observations


def score(world: Particles, questions: np.ndarray, plan: Plan) -> float:
    return 100 * np.mean([is_right(world, start, goal, plan(start, goal)) for start, goal in questions])


def measure(data: Path | None) -> Iterator[Result]:
    for layout in LAYOUTS:
        world, scores, seconds = Particles(layout), {}, []
        for seed in SEEDS:
            recording = white_noise(world, seed)
            questions = np.array([[world.reset()[0], world.reset()[0]] for _ in range(QUERIES + 100)])
            test, validation = questions[:QUERIES], questions[QUERIES:]
            for name, settings in ("default", {}), ("binary", {"system": "binary"}):
                options = {"horizon": HORIZON, "method": "causal-infogan", "settings": settings, "seed": seed}
                planner, took = timed(onlooker.Planner.fit, recording, **options)
                name = f"Causal InfoGAN, {name} ({planner.config.system})"
                scores.setdefault(name, []).append(score(world, test, partial(imagined, planner)))
                seconds.append(took)
            walks = np.stack([episode["state"] for episode in recording])
            for cluster in k_means, temporal_k_means, spectral:
                labellers = [cluster(walks, count, seed) for count in COUNTS]
                plans = [through_centroids(walks, *choice) for choice in product(labellers, THRESHOLDS)]
                best = max(plans, key=partial(score, world, validation))
                scores.setdefault(cluster.__name__, []).append(score(world, test, best))
        for name, each in scores.items():
            target = PAPER[layout] if "default" in name else None
            yield Result(f"{layout}, {name}, median of {np.round(each, 1)}", np.median(each), "%", at_least=target)
        yield Result(f"{layout}, slowest training", max(seconds), "s", at_most=180)
