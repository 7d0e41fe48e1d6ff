"""The statistics that LeRobot normalises with, for an episode and for a whole dataset."""

from collections.abc import Sequence

import numpy as np

from onlooker.recordings.frames import Frames
from onlooker.recordings.identity import spread

Statistics = dict[str, np.ndarray]

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
SAMPLED_FRAMES = 16
SAMPLED_SIDE = 32  # pixels


def of_vectors(values: np.ndarray) -> Statistics:
    """For (steps, size): one value a column. Values that are not finite are passed over."""
    columns = [column[np.isfinite(column)] for column in values.T.astype(np.float64)]
    columns = [column if len(column) else np.zeros(1) for column in columns]
    low, high, *quantiles = np.transpose([np.quantile(column, [0, 1, *QUANTILES.values()]) for column in columns])
    mean, std = np.transpose([(column.mean(), column.std()) for column in columns])
    moments = {"min": low, "max": high, "mean": mean, "std": std, "count": np.array([len(values)])}
    return moments | dict(zip(QUANTILES, quantiles, strict=True))


def of_pictures(frames: Frames) -> Statistics:
    """From a sample of pixels: one value in 0–1 a colour, shaped (3, 1, 1)."""
    stride = max(1, min(frames.shape[1:3]) // SAMPLED_SIDE)
    pixels = [picture[::stride, ::stride].reshape(-1, 3) for picture in frames[spread(len(frames), SAMPLED_FRAMES)]]
    colours = {key: value.reshape(-1, 1, 1) for key, value in of_vectors(np.concatenate(pixels) / 255).items()}
    return colours | {"count": np.array([len(frames)])}


def combined(parts: Sequence[Statistics]) -> Statistics:
    """The statistics of all episodes. Quantiles are averaged over episodes, which only approximates them."""
    stacked = {key: np.stack([part[key] for part in parts]) for key in parts[0]}
    counts = stacked["count"][:, 0]
    whole = {key: np.average(values, axis=0, weights=counts) for key, values in stacked.items()}
    variances = stacked["std"] ** 2 + (stacked["mean"] - whole["mean"]) ** 2
    return whole | {
        "min": stacked["min"].min(axis=0),
        "max": stacked["max"].max(axis=0),
        "std": np.sqrt(np.average(variances, axis=0, weights=counts)),
        "count": counts.sum(keepdims=True),
    }
