"""How far apart two tracks are."""

import numpy as np
import scipy  # which loads its slow parts on first use


def evenly(track: np.ndarray, spacing: float) -> np.ndarray:
    """Points along the track, its ends among them, at most `spacing` apart."""
    along = np.r_[0, np.hypot(*np.diff(track, axis=0).T).cumsum()]
    marks = np.linspace(0, along[-1], 2 + int(along[-1] / spacing))
    return np.transpose([np.interp(marks, along, each) for each in track.T])


def modified_hausdorff(first: np.ndarray, second: np.ndarray, spacing: float) -> float:
    """The larger of the mean distances from each track to the other (Dubuisson and Jain, 1994)."""
    ours, theirs = evenly(first, spacing), evenly(second, spacing)
    return float(
        max(scipy.spatial.KDTree(ours).query(theirs)[0].mean(), scipy.spatial.KDTree(theirs).query(ours)[0].mean())
    )
