"""Whether a camera is alive. Whatever the method, it must not stay black or frozen for longer than is normal."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from onlooker.monitoring.method import Cause
from onlooker.recordings.health import BLACK

FAULTS: tuple[Cause, ...] = "black", "frozen"
GRACE = 0.4  # seconds that any camera may take
MARGIN = 2  # times the longest spell in the normal runs
ECHOES = 3  # earlier frames that a frozen picture may repeat; a video codec alternates between a few renderings
KEYFRAME = 4  # frames that a frozen spell loses at a lone change, which may be the codec's
QUIETEST = 0.1  # grey levels; no greater mean change counts as frozen
SAMPLED = 128  # pixels along the longer side


def grace(fps: float) -> int:
    return max(2, round(GRACE * fps))


class Pulse:
    """For each frame of a run: whether it is black, and how much it differs from those just before."""

    def __init__(self) -> None:
        self.recent: deque[np.ndarray] = deque(maxlen=ECHOES)

    def __call__(self, picture: np.ndarray) -> tuple[bool, float]:
        # Pixels are picked and not averaged, which keeps the noise by which a live sensor shows itself.
        stride = max(1, max(picture.shape) // SAMPLED)
        picked = picture[::stride, ::stride].copy()
        changes = [cv2.norm(picked, each, cv2.NORM_L1) for each in self.recent if each.shape == picked.shape]
        self.recent.append(picked)
        return bool(picked.max() <= BLACK), min(changes, default=np.inf) / picked.size


class Spells:
    """Counts for how many frames a camera has been black, and frozen."""

    def __init__(self, quiet: float) -> None:
        self.quiet, self.black, self.frozen, self.changed = quiet, 0, 0, True

    def __call__(self, black: bool, change: float) -> np.ndarray:
        self.black = self.black + 1 if black else 0
        if change <= self.quiet:
            self.frozen += 1
        else:
            self.frozen = 0 if self.changed else max(0, self.frozen - KEYFRAME)
        self.changed = change > self.quiet
        return np.array([self.black, self.frozen])


class Limits(NamedTuple):
    """What one camera is allowed."""

    quiet: float  # the mean change of a pixel up to which a picture counts as repeated
    black: int  # frames
    frozen: int

    @classmethod
    def of(cls, runs: Sequence[np.ndarray], fps: float) -> tuple["Limits", dict[int, Cause]]:
        """From the pulses of normal runs. A run that the others' limits do not allow sets none, and is named."""
        changes = np.concatenate([run[:, 1] for run in runs]).clip(max=255)
        quiet = float(min(QUIETEST, np.quantile(changes, 0.05) / 3))
        longest = np.array([_longest(run, quiet) for run in runs])
        faulty = longest > np.maximum(MARGIN * np.sort(longest, axis=0)[-2], grace(fps))
        allowed = np.maximum(MARGIN * np.where(faulty, 0, longest).max(0), grace(fps))
        return cls(quiet, *allowed.tolist()), {int(run): FAULTS[fault] for run, fault in np.argwhere(faulty)[::-1]}

    def allowing(self, run: np.ndarray) -> "Limits":
        return Limits(self.quiet, *np.maximum(self[1:], MARGIN * _longest(run, self.quiet)).tolist())


def pulses(pictures: Iterable[np.ndarray]) -> np.ndarray:
    return np.array(list(map(Pulse(), pictures)), float)


def _longest(run: np.ndarray, quiet: float) -> np.ndarray:
    spells = Spells(quiet)
    return np.max([spells(*pulse) for pulse in run.tolist()], axis=0)
