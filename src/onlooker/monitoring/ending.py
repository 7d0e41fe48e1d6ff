"""How normal runs end, by which a policy that never stops by itself can be told to have finished, or to be stuck."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from onlooker.data.observations import View, read_vectors
from onlooker.learning.model import Packed, prefixed, under
from onlooker.learning.threads import in_threads
from onlooker.perception.descriptors import gist
from onlooker.recordings import Episode, Recording, Stream, fit_size, resize
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE

RUNS, MOMENTS, FOLDS = 60, 24, 5  # that are learned from, at most
EARLY, LATE = 0.75, 0.98  # shares of a run's work, up to which it is not finished, and from which it is
RIDGE = 0.3
STILL = 0.08  # a smaller change, in units of a stream's spread, is none
USABLE = 0.6  # the share of unseen runs that it must judge rightly, from start to end


def look(stream: Stream, value: np.ndarray) -> np.ndarray:
    if stream.kind == "vector":
        return value
    return gist(resize(value, fit_size(stream.shape, SIDE))[None]).numpy().ravel()


@dataclass(frozen=True)
class Ending:
    """A linear judge of what a run shows now, what has changed since its start, and where its joints have been."""

    units: dict[str, np.ndarray]  # each stream's spread
    weights: np.ndarray  # the last is the constant
    accuracy: float  # the share of unseen runs whose end it knew, and that it never took for finished early
    longest: float  # seconds that a run took
    longest_pause: float

    @classmethod
    def of(cls, runs: Recording, streams: Sequence[Stream]) -> Self:
        some = [runs[int(position)] for position in spread(len(runs), RUNS)]
        looks = in_threads(lambda run: _looks(run, streams), some, "Learning how runs end")
        units = {stream.name: _unit(stream, np.vstack([each[stream.name] for each in looks])) for stream in streams}
        rows, labels, pauses = [], [], [0.0]
        for run, own in zip(some, looks, strict=True):
            steps = spread(len(run), MOMENTS)
            scaled = {name: values / units[name] for name, values in own.items()}
            moments = {s.name: scaled[s.name] if s.kind == "picture" else scaled[s.name][steps] for s in streams}
            changes = np.max([np.linalg.norm(np.diff(each, axis=0), axis=1) for each in moments.values()], axis=0)
            pauses.append(np.diff(np.r_[0, steps[1:][changes > STILL], len(run)]).max() / runs.fps)
            work = np.r_[0, np.square(changes).cumsum()] / max(np.square(changes).sum(), 1e-9)
            described = {s.name: _described(s, scaled[s.name], steps) for s in streams}
            clear = (work <= EARLY) | (work >= LATE)
            # Going through the motions is not enough: the last row has the joints of the end, and the first pictures.
            in_vain = np.hstack([described[s.name][0 if s.kind == "picture" else -1] for s in streams])
            seen = any(stream.kind == "picture" for stream in streams)
            rows.append(np.vstack([np.hstack(list(described.values()))[clear], *[in_vain] * seen]))
            labels.append(np.r_[work[clear] >= LATE, [False] * seen].astype(bool))
        return cls(units, *_regress(rows, labels), max(map(len, runs)) / runs.fps, float(max(pauses)))

    @property
    def usable(self) -> bool:
        return self.accuracy >= USABLE

    def pack(self) -> Packed:
        numbers = {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        units = {name: torch.tensor(unit) for name, unit in self.units.items()}
        return numbers, {"weights": torch.tensor(self.weights)} | prefixed("units", units)

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        units = {name: unit.numpy() for name, unit in under("units", tensors).items()}
        return cls(units, tensors["weights"].numpy(), **description)


class Course:
    """One run as it goes on."""

    def __init__(self, ending: Ending, streams: Sequence[Stream]) -> None:
        self.ending, self.streams = ending, streams
        self.past: View = {}  # of each stream, rows that stand for all so far, the first and the latest among them
        self.resting: View = {}  # where it came to rest
        self.still = 0  # steps since then

    def scaled(self, view: View) -> View:
        return {s.name: look(s, view[s.name]) / self.ending.units[s.name] for s in self.streams if s.name in view}

    def step(self, view: View) -> View:
        now = self.scaled(view)
        for name, value in now.items():
            past = self.past.get(name, value[None])
            self.past[name] = np.stack([past[0], past.min(0), past.max(0), value])
        if self.resting and all(np.linalg.norm(now[name] - self.resting[name]) <= STILL for name in now):
            self.still += 1
        else:
            self.resting, self.still = now, 0
        return now

    @property
    def looks_finished(self) -> bool:
        described = [_described(stream, self.past[stream.name], np.array([-1]))[-1] for stream in self.streams]
        return self.ending.usable and bool(np.r_[*described, 1] @ self.ending.weights > 0.5)


def _looks(run: Episode, streams: Sequence[Stream]) -> View:
    """Vectors at every step, and pictures at a few."""
    return {
        each.name: np.array([look(each, picture) for picture in run[each.name][spread(len(run), MOMENTS)]])
        if each.kind == "picture"
        else read_vectors(run, [each])
        for each in streams
    }


def _unit(stream: Stream, looks: np.ndarray) -> np.ndarray:
    spreads = looks.std(0)
    unit = (
        np.linalg.norm(spreads) if stream.kind == "picture" else (spreads + 0.1 * spreads.mean()) * len(spreads) ** 0.5
    )
    return np.where(unit > 1e-6, unit, 1).astype(np.float32)


def _described(stream: Stream, looks: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A row for each of a camera's looks, or for these steps of a vector's."""
    if stream.kind == "picture":
        change = abs(looks - looks[0])
        return np.c_[looks, change, np.linalg.norm(change, axis=1)]
    return np.c_[looks, np.maximum.accumulate(looks) - looks, looks - np.minimum.accumulate(looks)][steps]


def _regress(rows: list[np.ndarray], labels: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """Ridge regression on each run's rows: the weights, and their accuracy by cross-validation."""
    runs, finished = np.arange(len(rows)).repeat(list(map(len, rows))), np.concatenate(labels)
    centred = np.vstack(rows, dtype=np.float32)
    centred -= (mean := centred.mean(0))
    gram, targets = (centred @ centred.T).astype(float), finished - finished.mean()

    def duals(own: np.ndarray) -> np.ndarray:
        return np.linalg.solve(gram[np.ix_(own, own)] + RIDGE * np.eye(own.sum()), targets[own])

    judged = np.zeros(len(runs), bool)
    for fold in range(FOLDS * (len(rows) >= FOLDS)):
        unseen = runs % FOLDS == fold
        judged[unseen] = gram[np.ix_(unseen, ~unseen)] @ duals(~unseen) + finished.mean() > 0.5
    right = [
        (judged & finished)[own].any() and not (judged & ~finished)[own].any() for own in runs == np.c_[: len(rows)]
    ]
    weights = duals(np.ones(len(runs), bool)).astype(np.float32) @ centred
    return np.r_[weights, finished.mean() - mean @ weights].astype(np.float32), float(np.mean(right))
