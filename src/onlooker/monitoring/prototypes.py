"""Choosing a few points that stand for many, and measuring against them. Each cell of a grid has its own points."""

import numba
import numpy as np

_compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


@_compiled
def farthest_first(points: np.ndarray, count: int) -> np.ndarray:
    """Greedy k-centres of points (cells, numbers, points): the positions (cells, count) of those chosen.

    Each next one is the farthest from all before it, so what is rare is kept and what is common is kept once.
    """
    chosen = np.zeros((len(points), min(count, points.shape[2])), np.int64)
    squares, least = np.empty((2, points.shape[2]), np.float32)
    for cell in range(len(points)):
        least[:] = np.inf
        for rank in range(1, chosen.shape[1]):
            _squares(points[cell], points[cell, :, chosen[cell, rank - 1]], squares)
            for point in range(len(least)):
                least[point] = min(least[point], squares[point])
            bits = least.view(np.int32)
            worst = _largest(bits)
            while bits[chosen[cell, rank]] != worst:
                chosen[cell, rank] += 1
    return chosen


@_compiled
def nearest_distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From queries (frames, cells, numbers) to the nearest of points (cells, numbers, points): (frames, cells)."""
    least = np.empty(queries.shape[:2], np.int32)
    squares = np.empty(points.shape[2], np.float32)
    bits = squares.view(np.int32)
    for cell in range(len(points)):
        for frame in range(len(queries)):
            _squares(points[cell], queries[frame, cell], squares)
            least[frame, cell] = _smallest(bits)
    return np.sqrt(least.view(np.float32))


@_compiled
def similar_points(queries: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    """For queries (frames, numbers), the positions (frames, count) of the nearest of points (numbers, points)."""
    found = np.empty((len(queries), count), np.int64)
    squares = np.empty(points.shape[1], np.float32)
    for frame in range(len(queries)):
        _squares(points, queries[frame], squares)
        for rank in range(count):
            found[frame, rank] = squares.argmin()
            squares[found[frame, rank]] = np.inf
    return found


@_compiled
def match_pixels(pictures: np.ndarray, remembered: np.ndarray, choices: np.ndarray, squares: np.ndarray) -> None:
    """Lower `squares` to each pixel's difference from the most similar one within a pixel, in any chosen picture.

    `pictures` are (frames, 3, height, width), `remembered` ones have a border of one pixel, and `choices` is
    (frames, positions in `remembered`).
    """
    frames, _, height, width = pictures.shape
    stride = width + 2
    length = (height - 1) * stride + width  # rows end to end make one long loop, which vectorises
    own, least = np.zeros((3, height * stride), np.int32), np.zeros(height * stride, np.int32)
    for frame in range(frames):
        own.reshape(3, height, stride)[:, :, :width] = pictures[frame]
        least.reshape(height, stride)[:, :width] = squares[frame]
        for choice in choices[frame]:
            other = remembered[choice].reshape(3, -1)
            for shift in range(9):
                start = shift // 3 * stride + shift % 3
                red, green, blue = other[0, start:], other[1, start:], other[2, start:]
                for at in range(length):
                    r, g = np.int32(own[0, at] - red[at]), np.int32(own[1, at] - green[at])
                    b = np.int32(own[2, at] - blue[at])
                    y = np.int32(r + g + b)
                    u, v = np.int32(6 * r - 2 * y), np.int32(6 * b - 2 * y)  # three times `senses.OPPONENT`
                    least[at] = min(least[at], np.int32(y * y + u * u + v * v))
        squares[frame] = least.reshape(height, stride)[:, :width]


@_compiled
def worst_spots(squares: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """From what `match_pixels` left: the worst mean distance of 3 × 3 pixels in each cell, and the mean of all."""
    frames, height, width = squares.shape
    spots, means = np.zeros((frames, height // cell, width // cell), np.float32), np.zeros((frames, 1, 1), np.float32)
    for frame in range(frames):
        apart = np.sqrt(squares[frame].astype(np.float32)) / np.float32(3)
        means[frame] = apart.mean()
        for y in range(height):
            sums = apart[max(y - 1, 0)] + apart[y] + apart[min(y + 1, height - 1)]
            for x in range(width):
                spot = (sums[max(x - 1, 0)] + sums[x] + sums[min(x + 1, width - 1)]) / 9
                spots[frame, y // cell, x // cell] = max(spots[frame, y // cell, x // cell], spot)
    return spots, means


@numba.njit(inline="always")
def _squares(points: np.ndarray, query: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for number in range(len(query)):
        value = query[number]
        for point in range(len(out)):
            out[point] += (points[number, point] - value) ** 2


# The bits of floats from 0 up sort as whole numbers do, and only loops over those vectorise.
@numba.njit(inline="always")
def _smallest(bits: np.ndarray) -> int:
    found = bits[0]
    for position in range(len(bits)):
        found = min(found, bits[position])
    return found


@numba.njit(inline="always")
def _largest(bits: np.ndarray) -> int:
    found = bits[0]
    for position in range(len(bits)):
        found = max(found, bits[position])
    return found
