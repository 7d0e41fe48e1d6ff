"""The edges between recorded views.

A view leads to the next one of its own episode. It also leads to the view *after* a look-alike from another time:
where the robot could do that there, it can do it here. So every edge ends with a recorded move, and what the recordings
never undo stays one-way.
"""

from typing import NamedTuple

import numpy as np

from onlooker.data.timeline import Timeline

CANDIDATES = 12


class Links(NamedTuple):
    sources: np.ndarray
    look_alikes: np.ndarray
    squares: np.ndarray  # their squared distances
    nearest: np.ndarray  # for every node, the distance to the nearest from another time


def find_links(positions: np.ndarray, nodes: Timeline, horizon: int) -> Links:
    """Pairs of nodes where two tracks pass closest, each among the other's nearest."""
    found, squares = nodes.strangers(positions, horizon, CANDIDATES)
    a, b, square = np.repeat(np.arange(len(nodes)), CANDIDATES), found.ravel(), squares.ravel()
    keep = (b >= 0) & (square <= squares[b, -1])
    a, b, square = a[keep], b[keep], square[keep]
    # Without this, a chain of slightly earlier look-alikes would lead back in time.
    for fixed, sliding in (0, 1), (1, 0):
        for shift in -1, 1:
            here, there = (a, b)[fixed], (a, b)[sliding]
            beside = (there + shift).clip(nodes.first[there], nodes.last[there])
            keep = (beside == there) | (square <= squared_distances(positions, here, beside))
            a, b, square = a[keep], b[keep], square[keep]
    return Links(a, b, square, np.sqrt(squares[:, 0]))


def squared_distances(positions: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    chunks = np.array_split(np.stack([a, b]), 1 + len(a) // 10_000, axis=1)
    return np.concatenate([np.square(positions[i] - positions[j]).sum(1) for i, j in chunks])
