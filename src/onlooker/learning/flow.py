"""Optical flow between two small pictures."""

import math
import threading

import cv2
import numpy as np

from onlooker.recordings import fit_size

GRID = 8  # cells along the longer side
SMALLEST = 32  # pixels; DIS needs room for its pyramid

_local = threading.local()  # one estimator cannot serve two threads


def flow_size(shape: tuple[int, int]) -> int:
    """How many numbers `coarse_flow` gives for pictures of this height and width."""
    return 2 * math.prod(fit_size(shape, GRID))


def coarse_flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far each cell of `before` has moved in `after`: (rows, columns, 2), right and down, in pixels."""
    flow = dense_flow(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (before, after)))
    return cv2.resize(flow, fit_size(before.shape, GRID)[::-1], interpolation=cv2.INTER_AREA)


def dense_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far each pixel of the grey picture `first` has moved in `second`. Sides are stretched to `SMALLEST`."""
    if not hasattr(_local, "estimator"):
        _local.estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        _local.estimator.setFinestScale(0)
        _local.estimator.setGradientDescentIterations(8)
    size = max(first.shape[1], SMALLEST), max(first.shape[0], SMALLEST)
    return _local.estimator.calc(cv2.resize(first, size), cv2.resize(second, size), None)
