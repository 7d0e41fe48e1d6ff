"""What a monitor says of one frame, and of a run."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from onlooker.monitoring.method import Cause, Reading
from onlooker.monitoring.vitals import FAULTS

CALM = 1.0  # seconds without an alarm that end an event
SIDES = ("top", "", "bottom"), ("left", "", "right")


@dataclass(frozen=True)
class Verdict(Reading):
    """A reading in units of the threshold: a score or a heat above 1 is an alarm."""

    @property
    def alarm(self) -> bool:
        return self.score > 1

    @property
    def where(self) -> tuple[float, float] | None:
        """The strangest place in the camera `stream`, across and down from 0 to 1; None if no place stands out."""
        heat = self.heat.get(self.stream)
        if heat is None or heat.max() <= 1.2 * np.median(heat):
            return None
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        return float((column + 0.5) / heat.shape[1]), float((row + 0.5) / heat.shape[0])

    def __str__(self) -> str:
        return describe(self.why, self.stream, self.where) if self.alarm else "normal"


@dataclass(frozen=True)
class Event:
    """Alarms less than a second apart. Times are seconds on the source's clock, and ends are included."""

    first: int
    last: int
    start: float
    end: float
    score: float  # the highest
    why: Cause
    stream: str
    where: tuple[float, float] | None  # at the highest score

    def __str__(self) -> str:
        return describe(self.why, self.stream, self.where)


@dataclass(frozen=True)
class Watch:
    """A run as the monitor saw it. The arrays have one entry a frame."""

    timestamps: np.ndarray
    scores: np.ndarray
    situations: np.ndarray  # -1 where the method names none
    heat: Mapping[str, np.ndarray]  # for each camera, (frames, rows, columns)
    events: list[Event]

    @property
    def alarms(self) -> np.ndarray:
        return self.scores > 1


class WatchLog:
    """Gathers the verdicts of a run as they come."""

    def __init__(self, keep_heat: bool = True) -> None:
        self.keep_heat = keep_heat
        self.times, self.scores, self.situations = array("d"), array("d"), array("i")
        self.heat: dict[str, list[np.ndarray]] = {}
        self.events: list[Event] = []

    def watch(self) -> Watch:
        heat = {camera: np.stack(np.broadcast_arrays(*maps)) for camera, maps in self.heat.items()}
        return Watch(np.array(self.times), np.array(self.scores), np.array(self.situations), heat, self.events)

    def add(self, time: float, verdict: Verdict) -> bool:
        """Note the next frame, and say whether an event begins with it."""
        step = len(self.times)
        self.times.append(time)
        self.scores.append(verdict.score)
        self.situations.append(-1 if verdict.situation is None else verdict.situation)
        for camera in verdict.heat if self.keep_heat else ():
            self.heat.setdefault(camera, []).append(verdict.heat[camera])
        if not verdict.alarm:
            return False
        new = Event(step, step, time, time, verdict.score, verdict.why, verdict.stream, verdict.where)
        if not self.events or (time - self.events[-1].end > CALM and step > self.events[-1].last + 1):
            self.events.append(new)
            return True
        old = self.events[-1]
        # A dead camera explains whatever else looked wrong.
        cause = max(old, new, key=lambda event: (event.why in FAULTS, event.score))
        self.events[-1] = replace(
            cause, first=old.first, start=old.start, last=step, end=time, score=max(old.score, new.score)
        )
        return False


def describe(why: Cause, stream: str, where: tuple[float, float] | None) -> str:
    if why in FAULTS:
        return f"{stream} is {why}"
    if why == "state":
        return f"unusual values in {stream}"
    return f"unusual {why} in {stream}" + (f", at the {place_name(where)}" if where else "")


def place_name(where: tuple[float, float]) -> str:
    return " ".join(names[int(3 * share)] for names, share in zip(SIDES, where[::-1], strict=True)).strip() or "centre"
