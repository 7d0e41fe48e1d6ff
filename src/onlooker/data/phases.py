"""The phase of each frame: how far its episode has progressed through the sequence that the episodes share."""

from collections.abc import Sequence

import numba
import numpy as np
import torch

from onlooker.recordings.identity import spread

MAX_LENGTH = 240  # samples of an episode that are aligned
MAX_TEMPLATE_EPISODES = 60
ITERATION_COUNT = 5
WARP_PENALTY = 0.09  # for a step along one sequence alone, per dimension, in standard deviations


def align_phases(sequences: Sequence[np.ndarray]) -> tuple[list[np.ndarray], float]:
    """Align `sequences`, each (steps, columns), to their average by dynamic time warping.

    Returns:
        The phase of each step, from 0 to 1, and the fraction of the variance of the values and their slopes that the
        phase explains. It is near 1 if all sequences make the same moves in the same order.
    """
    stride = max(1.0, float(np.median([len(each) for each in sequences])) / MAX_LENGTH)
    steps = [spread(len(each), min(4 * MAX_LENGTH, max(2, round(len(each) / stride)))) for each in sequences]
    signals = _standardize([each[indices].astype(float) for each, indices in zip(sequences, steps, strict=True)])
    template = _average_sequences([signals[index] for index in spread(len(signals), MAX_TEMPLATE_EPISODES)])

    phases, residuals = [], []
    for sequence, indices, signal in zip(sequences, steps, signals, strict=True):
        path = _warp(signal, template)
        matches = _smooth(_average_by_index(path[:, 0], path[:, 1:]), 1.5)[:, 0]
        phases.append(np.interp(np.arange(len(sequence)), indices, matches / max(1, len(template) - 1)))
        residuals.append(signal - template[matches.round().astype(int)])
    unexplained = np.vstack(residuals).var(0).sum() / (np.vstack(signals).var(0).sum() + 1e-12)
    return phases, float(1 - unexplained)


def _standardize(sequences: list[np.ndarray]) -> list[np.ndarray]:
    """Values beside their slopes. A column that hardly varies is not scaled up to the others."""

    def scale_columns(parts: list[np.ndarray]) -> list[np.ndarray]:
        std = np.vstack(parts).std(0)
        return [part / (std + 0.3 * np.median(std) + 1e-9) for part in parts]

    slopes = [_smooth(each, 2, order=1) for each in sequences]
    return [np.hstack(pair) for pair in zip(scale_columns(sequences), scale_columns(slopes), strict=True)]


def _average_sequences(signals: list[np.ndarray]) -> np.ndarray:
    """Barycenter averaging. The result is retimed so that each part takes as long as it does on average."""
    length = int(np.median([len(each) for each in signals]))
    template = np.mean([each[np.linspace(0, len(each) - 1, length).astype(int)] for each in signals], axis=0)
    for _ in range(ITERATION_COUNT):
        paths = [_warp(each, template) for each in signals]
        matched = [np.c_[path[:, 0], each[path[:, 0]]] for each, path in zip(signals, paths, strict=True)]
        times, *columns = np.mean(list(map(_average_by_index, (path[:, 1] for path in paths), matched)), axis=0).T
        template = np.stack([np.interp(np.linspace(times[0], times[-1], length), times, each) for each in columns], 1)
    return template


def _average_by_index(indices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean of the `rows` for each value of the sorted, gapless `indices`."""
    counts = np.bincount(indices)
    return np.add.reduceat(rows, counts.cumsum() - counts) / counts[:, None]


def _smooth(values: np.ndarray, sigma: float, order: int = 0) -> np.ndarray:
    """A Gaussian filter, or its derivative, along the rows."""
    from scipy.ndimage import gaussian_filter1d  # imported here, since it would slow the start of every command

    return gaussian_filter1d(values, sigma, axis=0, order=order, mode="nearest")


def _warp(signal: np.ndarray, template: np.ndarray) -> np.ndarray:
    return find_warping_path(
        torch.cdist(torch.from_numpy(signal), torch.from_numpy(template)).numpy(), WARP_PENALTY * signal.shape[1] ** 0.5
    )


@numba.njit(cache=True, nogil=True)
def find_warping_path(costs: np.ndarray, penalty: float) -> np.ndarray:
    """The cheapest monotonic path (length, 2) between the corners of `costs`. A sideways step adds `penalty`."""
    row_count, column_count = costs.shape
    totals = np.full((row_count + 1, column_count + 1), np.inf)
    totals[0, 0] = 0
    for row in range(row_count):
        for column in range(column_count):
            sideways = min(totals[row, column + 1], totals[row + 1, column]) + penalty
            totals[row + 1, column + 1] = costs[row, column] + min(totals[row, column], sideways)
    path = []
    row, column = row_count, column_count
    while row > 0 and column > 0:
        path.append((row - 1, column - 1))
        above, left = totals[row - 1, column] + penalty, totals[row, column - 1] + penalty
        if totals[row - 1, column - 1] <= min(above, left):
            row, column = row - 1, column - 1
        elif above <= left:
            row -= 1
        else:
            column -= 1
    return np.array(path[::-1])
