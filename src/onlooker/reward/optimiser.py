"""L-BFGS that backs off where the loss does not exist."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from onlooker.reward.evidence import Diverged, Loss

MEMORY, BACK_OFFS = 30, 30

Function = Callable[[np.ndarray, float], Loss]  # of a point, and of a value above which it need not be exact


class Point(NamedTuple):
    position: np.ndarray
    value: float
    gradient: np.ndarray
    remaining: float  # about how much lower the minimum lies


def descend(function: Function, position: np.ndarray) -> Iterator[Point]:
    """Ever lower points, until none is found."""
    value, gradient = function(position, np.inf)
    pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    while True:
        direction = -_inverse_hessian_times(gradient, pairs)
        slope = gradient @ direction
        yield Point(position, value, gradient, -slope / 2)
        step = 1.0 if pairs else min(1.0, 1 / np.sqrt(-slope + 1e-300))
        for _ in range(BACK_OFFS):
            try:
                new_value, new_gradient = function(position + step * direction, value)
            except Diverged:
                step /= 3
                continue
            if new_value < value + 1e-4 * step * slope:
                break
            if -step * slope < 1e-13 * abs(value) or not slope:
                return
            step *= np.clip(-step * slope / (2 * (new_value - value - step * slope)), 0.1, 0.5)
        else:
            return
        if (change := new_gradient - gradient) @ direction > 0:
            pairs.append((step * direction, change))
        position, value, gradient = position + step * direction, new_value, new_gradient


def hessian(function: Function, point: Point, step: float) -> np.ndarray:
    """By differences of the gradient."""

    def column(nudge: np.ndarray) -> np.ndarray:
        try:
            return (function(point.position + nudge, np.inf)[1] - point.gradient) / step
        except Diverged:
            return (point.gradient - function(point.position - nudge, np.inf)[1]) / step

    columns = np.array([column(nudge) for nudge in step * np.eye(len(point.position))])
    return (columns + columns.T) / 2


def _inverse_hessian_times(vector: np.ndarray, pairs: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    vector, shares = vector.copy(), []
    for step, change in reversed(pairs):
        shares.append(step @ vector / (step @ change))
        vector -= shares[-1] * change
    if pairs:
        vector *= pairs[-1][0] @ pairs[-1][1] / (pairs[-1][1] @ pairs[-1][1])
    for (step, change), share in zip(pairs, reversed(shares), strict=True):
        vector += (share - change @ vector / (step @ change)) * step
    return vector
