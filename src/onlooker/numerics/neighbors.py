"""Exact nearest neighbours among points that lie along tracks."""

import numba
import numpy as np

BLOCK = 8  # coordinates added up between two looks at whether a candidate is already too far


def nearest_strangers(
    points: np.ndarray, times: np.ndarray, *, count: int, apart: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the `count` nearest of those whose time differs from its own by more than `apart`.

    Returns their positions and squared distances, each (points, count), nearest first; -1 and inf fill what is missing.
    """
    # Along principal axes the first few coordinates rule out most candidates.
    centred = points - points.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    turned = np.pad(centred @ axes, [(0, 0), (0, -points.shape[1] % BLOCK)]).astype(np.float32)
    order = np.argsort(turned[:, 0], kind="stable")
    blocks = np.ascontiguousarray(turned[order].reshape(len(points), -1, BLOCK).transpose(1, 0, 2))
    found, squares = _sweep(blocks, times[order].astype(np.int64), count, apart)
    undo = np.argsort(order)
    return np.where(found < 0, -1, order[found])[undo], squares[undo]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _sweep(blocks: np.ndarray, times: np.ndarray, count: int, apart: int) -> tuple[np.ndarray, np.ndarray]:
    """Scan outwards from each point, in the order of the first coordinate, until that alone is too far."""
    size = len(times)
    found, squares = np.full((size, count), -1), np.full((size, count), np.inf, np.float32)
    for point in range(size):
        worst = np.float32(np.inf)
        for offset in range(1, size):
            within_range = False
            for other in (point - offset, point + offset):
                if not 0 <= other < size or (blocks[0, point, 0] - blocks[0, other, 0]) ** 2 >= worst:
                    continue
                within_range = True
                square, block = np.float32(0), 0
                while square < worst and block < len(blocks):
                    for axis in range(BLOCK):
                        square += (blocks[block, point, axis] - blocks[block, other, axis]) ** 2
                    block += 1
                if square < worst and abs(times[point] - times[other]) > apart:
                    rank = count - 1
                    while rank > 0 and squares[point, rank - 1] > square:
                        squares[point, rank], found[point, rank] = squares[point, rank - 1], found[point, rank - 1]
                        rank -= 1
                    squares[point, rank], found[point, rank] = square, other
                    worst = squares[point, count - 1]
            if not within_range:
                break
    return found, squares
