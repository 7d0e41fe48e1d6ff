"""A scripted operator, who steers from stop to stop with an unsteady hand and at a changing pace."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

WOBBLE = np.array([0.12, 0.12, 0.08, 0.0])  # in strides
PAUSE, LONGEST_PAUSE = 0.2, 8  # the chance at each stop, and in steps
PATIENCE = 60  # steps, for a stop that is out of reach


class Stop(NamedTuple):
    place: tuple[float, ...]
    grip: bool
    within: float  # strides


def operate(
    stops: Sequence[Stop],
    where: Callable[[], np.ndarray],
    stride: np.ndarray,
    rng: np.random.Generator,
    leisurely: bool,
) -> Iterator[np.ndarray]:
    """Speeds and a grip. Every stop takes at least one step. A `leisurely` operator is slower, and pauses."""
    for stop in stops:
        pace = rng.uniform(0.45, 0.9) if leisurely else rng.uniform(0.75, 1)
        for _ in range(PATIENCE):
            way = (stop.place - where()) / stride
            speeds = way / max(1, np.linalg.norm(way) / pace) + WOBBLE * rng.standard_normal(len(way))
            yield np.r_[speeds.clip(-1, 1), 2 * stop.grip - 1].astype(np.float32)
            if np.linalg.norm((stop.place - where()) / stride) < stop.within:
                break
        for _ in range(rng.integers(LONGEST_PAUSE) if leisurely and rng.random() < PAUSE else 0):
            yield np.r_[np.zeros(len(stride)), 2 * stop.grip - 1].astype(np.float32)
