"""Pairs of a frame and a later one as its sub-goal: which to learn from, and their optical flow."""

import numpy as np
import torch
from torch import Tensor

from onlooker.data.film import Film
from onlooker.data.timeline import Timeline
from onlooker.learning.flow import coarse_flow
from onlooker.learning.threads import in_threads

FULL_HORIZON = 0.4  # extra share of pairs that are a whole horizon apart, since only they teach the last command
WITHIN_PAUSES = 0.5  # share kept of the pairs in which nothing moves


def draw_pairs(
    timeline: Timeline, moving: np.ndarray, horizon: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` distinct (start, end) frames, in order, 1 to `horizon` steps apart.

    A pair may begin in a pause only if it also ends there. Otherwise the controller would learn to wait before it
    moves, and a robot that asks anew at every step would wait for ever.
    """
    starts = rng.integers(len(timeline), size=4 * count)
    gaps = np.where(rng.random(len(starts)) < FULL_HORIZON, horizon, rng.integers(1, horizon + 1, len(starts)))
    ends = timeline.later(gaps, starts)
    moves = np.flatnonzero(moving)
    next_move = moves[np.searchsorted(moves, starts)]
    under_way = next_move - starts <= horizon // 6
    keep = (ends > starts) & (under_way | ((next_move >= ends) & (rng.random(len(starts)) < WITHIN_PAUSES)))
    keys = starts[keep] * (horizon + 1) + (ends - starts)[keep]
    keys = np.sort(keys[np.sort(np.unique(keys, return_index=True)[1])[:count]])
    starts, gaps = np.divmod(keys, horizon + 1)
    return starts, starts + gaps


def pair_flows(film: Film, starts: np.ndarray, ends: np.ndarray) -> Tensor:
    """The flattened optical flow of each pair."""

    def measure(pairs: np.ndarray) -> np.ndarray:
        return np.stack([coarse_flow(before, after).ravel() for before, after in film[pairs]])

    chunks = np.array_split(np.stack([starts, ends], 1), 1 + len(starts) // 500)
    return torch.from_numpy(np.vstack(in_threads(measure, chunks, f"Measuring motion in {film.camera}")))
