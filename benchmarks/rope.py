"""Walkthroughs between unseen shapes of a real rope, from the motion capture of its 13 points."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed

QUERIES, SEEDS = 500, (0, 1, 2)
SLACK = 0.028  # metres by which a segment may differ from its mean length
SHORT_HORIZON = 2  # steps, against the default of 10
STRAIGHT_VIEWS = 10


def lengths(shapes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(shapes, axis=-2), axis=-1)


def moves(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Of the point that moves farthest."""
    return np.linalg.norm(after - before, axis=-1).max(-1)


def is_valid(observations: np.ndarray, recorded: np.ndarray, horizon: int) -> bool:
    """Every shape between the ends is a whole rope, and no step is larger than 99% of recorded ones."""
    shapes = np.reshape(observations, (-1, *recorded.shape[2:]))
    whole = (abs(lengths(shapes[1:-1]) - lengths(recorded).mean((0, 1))) <= SLACK).all()
    reach = np.percentile(moves(recorded[:, :-horizon], recorded[:, horizon:]), 99)
    return bool(whole and moves(shapes[:-1], shapes[1:]).max() <= reach)


def share_valid(answers: Sequence[np.ndarray], recorded: np.ndarray, horizon: int) -> float:
    """Of all questions, so that "no way" counts as wrong."""
    return 100 * sum(is_valid(each, recorded, horizon) for each in answers) / QUERIES


def read(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The clips to learn from, and the unseen shapes as vectors."""
    with np.load(data / "rope.npz") as file:
        return file["train"], file["test"].reshape(-1, file["test"][0, 0].size)


def recording_of(clips: np.ndarray) -> onlooker.Recording:
    return onlooker.Recording.from_arrays([{"rope": clip.reshape(len(clip), -1)} for clip in clips], fps=20)


def answer(planner: onlooker.Planner, questions: np.ndarray) -> list[np.ndarray]:
    return [np.stack(each.observations) for pair in questions if (each := planner.plan(*pair))]


def measure(data: Path) -> Iterator[Result]:
    seen, unseen = read(data)
    for seed in SEEDS:
        questions = np.random.default_rng(seed).choice(unseen, (QUERIES, 2))
        for horizon in SHORT_HORIZON, None:
            options = {"horizon": horizon, "method": "causal-infogan", "seed": seed}
            planner, took = timed(onlooker.Planner.fit, recording_of(seen), **options)
            answers, name = answer(planner, questions), f"seed {seed}, horizon {planner.horizon}"
            valid = share_valid(answers, seen, planner.horizon)
            yield Result(f"{name}, valid", valid, "%", at_least=97)
            yield Result(f"{name}, no way", 100 - 100 * len(answers) / QUERIES, "%")
            yield Result(f"{name}, imagined shapes in a walkthrough", np.mean([len(each) - 2 for each in answers]), "")
            yield Result(f"{name}, valid with no shape between", share_valid(questions, seen, planner.horizon), "%")
            yield Result(f"{name}, training", took, "s")
        straight = [np.linspace(*pair, STRAIGHT_VIEWS) for pair in questions]
        yield Result(f"seed {seed}, valid by straight interpolation", share_valid(straight, seen, planner.horizon), "%")
