"""What a monitor's method must do: score frames by the past alone, and say how runs that it never saw score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch

from onlooker.data.observations import View, views_of
from onlooker.errors import InputError
from onlooker.learning.methods import Method
from onlooker.progress import track
from onlooker.recordings import Episode, Recording, Stream

Cause = Literal["appearance", "motion", "state", "frozen", "black"]


@dataclass(frozen=True)
class Reading:
    """What a method makes of one frame."""

    score: float  # from 0 up; the higher, the stranger
    why: Cause  # what is strangest about the frame
    stream: str  # and in which stream
    heat: Mapping[str, np.ndarray] = field(default_factory=dict)  # a coarse map for each camera, in the score's units
    situation: int | None = None  # the known situation that fits the frame, if the method tells them apart


Watcher = Callable[[View], Reading]


class MonitorMethod(Method):
    """Subclass this to monitor in your own way: write `fit` and `watcher`."""

    def watcher(self) -> Watcher:
        """A function that is given the views of one run, in order. Pictures may have any size."""
        raise NotImplementedError

    def accept(self, runs: Recording, threshold: float, device: torch.device) -> None:
        """Learn to score these runs at or below `threshold`, so that no score of any run rises."""
        raise InputError(f"The method {self.name!r} cannot take in more runs. Fit it anew, with them.")

    def fit_and_rehearse(self, runs: Recording, wanted: int, device: torch.device) -> dict[int, np.ndarray]:
        """Fit, and return the scores of runs, by position, from a model that was not fitted on them.

        The rate that was asked for needs `wanted` such runs. At most half of the runs are set aside.
        """
        order = np.random.default_rng(self.card.seed).permutation(len(runs)).tolist()
        order.sort(key=lambda position: self.needs(runs[position]))
        aside, kept = np.split(order, [min(max(wanted, len(runs) // 5), len(runs) // 2)])
        self.card.history = self.fit(runs[np.sort(kept)], device) or {}
        self.eval().ready()
        return {int(position): self.scores(runs[position]) for position in track(aside, "Calibrating")}

    def rehearse(self, runs: Recording) -> dict[int, np.ndarray]:
        """The scores of new normal runs, for a new threshold. It may adapt to them, if none affects its own scores."""
        return {position: self.scores(run) for position, run in enumerate(track(runs, "Calibrating"))}

    def needs(self, run: Episode) -> bool:
        """Whether this run should be among the last to be set aside."""
        return False

    def scores(self, run: Episode) -> np.ndarray:
        """The score of every frame of a run. Override it if batches are faster."""
        return np.array([reading.score for reading in map(self.watcher(), views_of(run, self.streams))])

    @property
    def streams(self) -> list[Stream]:
        return self.card.streams["observation"] + self.card.streams["state"]
