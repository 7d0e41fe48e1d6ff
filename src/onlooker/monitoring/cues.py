"""The default monitor's cues: how each becomes one number a frame, and how they are weighed against one another."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onlooker.monitoring.method import Cause

CEILING = 2.5  # spreads above the typical peak, up to which a frame may score without setting any record
TAIL = 3.0  # spreads that the second highest of the normal runs reaches at most
HALFWAY = 0.35  # the log of the rise over the usual that scores half of that


@dataclass(frozen=True)
class Cue:
    why: Cause
    tolerance: float  # a distance that hardly matters, in the cue's own units
    wildness: float  # the log of how much one normal run may top the others; a glint does, a whole picture does not
    seconds: float = 0.0  # over which it is averaged
    map: str | None = None  # that shows where, if it is about one place
    finest: float = HALFWAY  # the least rise that may score as `HALFWAY` does, where normal runs hardly vary


PICTURE_CUES = {
    "patches": Cue("appearance", 1.0, 1.2, map="patches"),  # colour and texture that a place never had
    "pixels": Cue("appearance", 4.0, 1.0, map="pixels"),  # something that the most similar views lack
    "scene": Cue("appearance", 1.0, 0.15, 0.3, "pixels"),  # the same, over the whole picture
    "surprise": Cue("appearance", 0.3, 1.5, map="surprise"),  # a change that no motion explains
    "sharpness": Cue("appearance", 0.04, 0.4, 0.25),
    "horizon": Cue("appearance", 0.15, 0.3),  # at which heights the detail lies, which turning leaves alone
    "flow": Cue("motion", 0.04, 1.5, map="flow"),  # a motion that a place never had
    "speed": Cue("motion", 0.05, 0.8, map="speed", finest=0.02),  # faster than things move there
    "pace": Cue("motion", 1.0, 0.05, 0.3),  # more or less activity than goes with this view
    "stranger": Cue("appearance", 1.5, 1.2, map="stranger"),  # as pixels, but only where the similar views agree
}
VECTOR_CUES = {"pose": Cue("state", 0.05, 1.0), "velocity": Cue("state", 0.2, 1.0)}


class Norms(NamedTuple):
    """How the logarithm of each cue behaves in normal runs."""

    usual: np.ndarray  # in a frame
    peak: np.ndarray  # the typical highest of a run
    spread: np.ndarray  # by which runs top that
    halfway: np.ndarray

    @classmethod
    def of(cls, medians: np.ndarray, peaks: np.ndarray, cues: Iterable[Cue]) -> "Norms":
        """From each run's median and peak, (runs, cues). Wildness counts as one more run, so it matters with few."""
        tolerance, wildness, finest = np.transpose([(cue.tolerance, cue.wildness, cue.finest) for cue in cues])
        usual, peak = np.median(medians, axis=0), np.median(peaks, axis=0)
        excess = (peaks - peak).clip(0)
        second = np.sort(excess, axis=0)[-2:][0]
        believable = np.maximum(2 * second, wildness)  # one run alone cannot dull a cue
        squares = 2 * np.square(np.minimum(excess, believable)).sum(0) + wildness**2
        # However alike the normal runs are, a difference that a video codec could make must not set a record.
        spread = np.maximum(np.sqrt(squares / len(peaks)), np.log1p(tolerance / np.exp(peak)) / 3)
        # Nor may a cue with a few wild runs among many set a threshold that dulls all the others.
        spread = np.maximum(spread, second / TAIL)
        return cls(usual, peak, spread, np.clip(HALFWAY * (peak - usual) ** 2, finest, HALFWAY))

    def records(self, levels: np.ndarray) -> np.ndarray:
        """By how many spreads each cue tops a typical run. This gives every cue the same chance to alarm."""
        return (levels - self.peak) / self.spread

    def rises(self, levels: np.ndarray) -> np.ndarray:
        """Below records, the cue that has risen most counts: the one that normal frames predict best can rise most."""
        rise = (levels - self.usual).clip(0)
        return CEILING * rise / (self.halfway + rise)

    def each(self, levels: np.ndarray) -> np.ndarray:
        return np.maximum(self.records(levels), self.rises(levels))

    def scores(self, levels: np.ndarray) -> np.ndarray:
        return self.each(levels).max(-1)
