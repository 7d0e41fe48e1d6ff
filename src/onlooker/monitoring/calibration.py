"""From a false-alarm rate and the highest scores of normal runs to a conformal threshold."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from onlooker.errors import InputError, warn
from onlooker.recordings import Recording

HOURS = {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "hour": 1.0, "d": 24.0, "day": 24.0}
WRITTEN = re.compile(r"(\d+\.?\d*(?:e-?\d+)?|\.\d+) *(%|(?:/|per) *([a-z]+))?")
PIECES = 20  # that a long video is cut into, unless they would be too short or too long
SHORTEST, LONGEST = 2.0, 30.0  # seconds in a piece
FEWEST_FRAMES = 4  # in a piece
OUTLIER, FEWEST_WITNESSES = 2.5, 7  # a run is not normal if it scores so many times as high as all of so many others


@dataclass(frozen=True)
class Rate:
    """False alarms: the share of normal runs that have any or, if `hourly`, how many there are in an hour."""

    value: float
    hourly: bool = False

    @classmethod
    def of(cls, given: float | str) -> "Rate":
        rate = cls(float(given)) if isinstance(given, Real) else None
        if (match := WRITTEN.fullmatch(str(given).strip().lower())) and match[3] in (None, *HOURS):
            rate = cls(float(match[1]) / (100 if match[2] == "%" else HOURS.get(match[3], 1)), hourly=bool(match[3]))
        if rate is None or not 0 < rate.value < (math.inf if rate.hourly else 1):
            raise InputError(
                f"false_alarms cannot be {given!r}. Give a share of runs between 0 and 1, such as 0.05 or '5%', "
                "or a number over time, such as '1/h' or '2/day'."
            )
        return rate

    def share(self, seconds: float) -> float:
        """The share of runs of this length that may alarm."""
        return min(self.value * seconds / 3600, 0.5) if self.hourly else self.value

    def runs_needed(self, seconds: float) -> int:
        return math.ceil(1 / self.share(seconds) - 1e-9) - 1


@dataclass(frozen=True)
class Calibration:
    """A threshold, and the promise that comes with it for runs like those that it was set on."""

    threshold: float  # in the method's units
    false_alarms: float  # at most this share of normal runs alarms
    runs: int  # that it was set on
    seconds: float  # their mean length
    strangest: str = ""  # the moment in them that scored highest; if it is not normal, it has dulled the monitor
    asked: str = ""  # the rate that was asked for

    @classmethod
    def conformal(cls, peaks: np.ndarray, share: float, seconds: float) -> "Calibration":
        """A new run is as likely to hold any rank among the `peaks`, so it tops the k-th highest k times in n + 1.

        An infinite peak is a run that alarms whatever the threshold.
        """
        rank = min(max(math.floor(share * (len(peaks) + 1) + 1e-9), 1 + int(np.isinf(peaks).sum())), len(peaks))
        threshold = float(np.sort(np.nan_to_num(peaks, posinf=0) if np.isinf(peaks).all() else peaks)[-rank])
        return cls(max(threshold, 1e-9), rank / (len(peaks) + 1), len(peaks), seconds)

    @property
    def per_hour(self) -> float:
        return self.false_alarms * 3600 / self.seconds

    def __str__(self) -> str:
        return (
            f"at most {100 * self.false_alarms:.2g}% of normal runs of {self.seconds:.3g} s alarm "
            f"({self.per_hour:.3g} an hour), judging by {self.runs} such runs"
        )


def calibrate(runs: Recording, scores: Mapping[int, np.ndarray], faults: Mapping[int, str], rate: Rate) -> Calibration:
    """From the scores of runs that the model was not fitted on, and what is plainly wrong with any run.

    Such a run counts as an alarm. If it set the threshold, the monitor would be blind.
    """
    peaks = {position: float(each.max()) for position, each in scores.items()}
    top, *rest = sorted(peaks, key=peaks.__getitem__, reverse=True)
    moment = f"{runs[top].timestamps[scores[top].argmax()]:.1f} s"
    if len(rest) >= FEWEST_WITNESSES and peaks[top] > OUTLIER * peaks[rest[0]] > 0:
        faults = {top: f"at {moment} it is far stranger than any other", **faults}
    for position, fault in faults.items():
        warn(f"Episode {runs[position].id} of {runs.source} counts as an alarm: {fault}. Is it normal?")
    seconds = mean_seconds(runs)
    ranked = np.array([np.inf if position in faults else peak for position, peak in peaks.items()])
    found = Calibration.conformal(ranked, rate.share(seconds), seconds)
    return replace(found, strangest=f"episode {runs[top].id} at {moment}")


def mean_seconds(runs: Recording) -> float:
    return sum(map(len, runs)) / len(runs) / runs.fps


def runs_of(recording: Recording, rate: Rate) -> Recording:
    """The runs that the rate speaks of: the episodes, or even pieces if there is only one or the rate is hourly."""
    if len(recording) > 1 and not rate.hourly:
        return recording
    seconds = np.clip(sum(map(len, recording)) / recording.fps / PIECES, SHORTEST, LONGEST)
    frames = max(FEWEST_FRAMES, seconds * recording.fps)
    pieces = [
        episode.take(steps)
        for episode in recording
        for steps in np.array_split(np.arange(len(episode)), max(1, int(len(episode) / frames + 1e-9)))
    ]
    if len(pieces) < 2:
        raise InputError(
            f"{recording.source} has only {len(recording[0])} steps, too few to learn from some and calibrate on "
            f"others. Give at least two runs, or one of {math.ceil(2 * frames)} steps."
        )
    return Recording(pieces, recording.fps, source=recording.source)
