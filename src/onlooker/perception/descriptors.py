"""The gist of a small picture: its colours and how busy it is, blurred so that a small shift is a small change."""

from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor

EDGE_WEIGHT = 6.0  # fingers and other thin things hardly change a region's colour, but they do make it busy
BLUR = 1.0  # cells of 2 × 2 pixels


def gist(pictures: np.ndarray) -> Tensor:
    """(n, 4, height / 2, width / 2) from uint8 pictures (n, height, width, 3); full brightness is 1."""
    frozen = np.ascontiguousarray(pictures).view()
    frozen.flags.writeable = False  # so that one compiled version serves the cache and live pictures
    return blurred(torch.from_numpy(_cells(frozen)))


def blurred(cells: Tensor) -> Tensor:
    return _blur(cells.shape[2]).to(cells) @ (cells @ _blur(cells.shape[3]).to(cells).T)


@cache
def _blur(size: int) -> Tensor:
    distances = (torch.arange(size)[:, None] - torch.arange(size)) / BLUR
    weights = (-distances.square() / 2).exp() * (distances.abs() <= 3)
    return weights / weights.sum(1, keepdim=True)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _cells(pictures: np.ndarray) -> np.ndarray:
    count, height, width, _ = pictures.shape
    cells = np.zeros((count, 4, (height + 1) // 2, (width + 1) // 2), np.float32)
    grey = np.empty((height, width), np.float32)
    for n in range(count):
        for y in range(height):
            for x in range(width):
                total = np.float32(0)
                for channel in range(3):
                    value = pictures[n, y, x, channel] * np.float32(1 / (4 * 255))
                    cells[n, channel, y >> 1, x >> 1] += value
                    total += value
                grey[y, x] = total
        for y in range(height):
            above, below = grey[max(y - 1, 0)], grey[min(y + 1, height - 1)]
            for x in range(width):
                across = grey[y, min(x + 1, width - 1)] - grey[y, max(x - 1, 0)]
                slope = np.sqrt(across**2 + (below[x] - above[x]) ** 2)
                cells[n, 3, y >> 1, x >> 1] += slope * np.float32(EDGE_WEIGHT / 6)  # three colours, two pixels apart
    return cells
