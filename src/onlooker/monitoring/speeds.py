"""How fast things move in each cell of the picture, when they move at all: an ellipse in the plane of velocities."""

import numpy as np
from scipy.ndimage import gaussian_filter

EMPHASIS = 1.5  # the power of its speed by which a motion counts, so that stillness does not
GLITCHES = 0.001  # the share of all motions that are too fast to believe
QUIET = 0.02  # a cell with this share of the mean motion is taken to be half still
SLOWEST = 0.002  # squared pixels a frame that any cell allows
SIDEWAYS = 0.05  # of the squared speed, which is allowed in every direction


def ellipses_of(flows: np.ndarray) -> np.ndarray:
    """From flows (frames, rows, columns, 2), each cell's inverse covariance (rows, columns, 2, 2)."""
    speeds = np.linalg.norm(flows, axis=-1) + 1e-9
    believed = np.minimum(speeds, np.quantile(speeds, 1 - GLITCHES))
    flows, weights = flows * (believed / speeds)[..., None], believed**EMPHASIS
    moments = gaussian_filter(np.einsum("nrca,nrcb->rcab", flows * weights[..., None], flows), (1, 1, 0, 0))
    totals = gaussian_filter(weights.sum(0), 1)
    covariances = moments / (totals + QUIET * totals.mean())[..., None, None]
    margin = SLOWEST + SIDEWAYS * np.trace(covariances, axis1=2, axis2=3)
    return np.linalg.inv(covariances + margin[..., None, None] * np.eye(2)).astype(np.float32)


def relative_speeds(flows: np.ndarray, ellipses: np.ndarray) -> np.ndarray:
    """Each cell's speed over that of the most lenient of several sets of ellipses: (frames, rows, columns)."""
    return np.sqrt(np.einsum("nrca,ercab,nrcb->enrc", flows, ellipses, flows).min(0).clip(0))
