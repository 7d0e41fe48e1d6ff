"""How well scores tell abnormal frames from normal ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from onlooker.errors import InputError


@dataclass(frozen=True)
class Roc:
    """The shares of normal and of abnormal frames that score at least each threshold, from the highest down."""

    false_positives: np.ndarray
    true_positives: np.ndarray
    thresholds: np.ndarray

    @property
    def auroc(self) -> float:
        return float(np.trapezoid(self.true_positives, self.false_positives))

    @property
    def eer(self) -> float:
        """The equal error rate: where as large a share of abnormal frames is missed as of normal ones is flagged."""
        return float(np.interp(1, self.false_positives + self.true_positives, self.false_positives))


def roc(abnormal: ArrayLike, scores: ArrayLike) -> Roc:
    flags, values = np.asarray(abnormal, bool), np.asarray(scores, float)
    if flags.shape != values.shape or flags.ndim != 1:
        raise InputError(f"Give one label and one score a frame, not {flags.shape} and {values.shape}.")
    if flags.all() or not flags.any():
        raise InputError(f"All frames are {'ab' * bool(flags.any())}normal, but a ROC curve needs some of each kind.")
    negated, groups = np.unique(-values, return_inverse=True)
    false, true = (np.r_[0, np.bincount(groups, kind).cumsum() / kind.sum()] for kind in (~flags, flags))
    return Roc(false, true, np.r_[np.inf, -negated])
