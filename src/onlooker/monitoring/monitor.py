"""The monitor's public interface, whatever its method."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from onlooker.data.observations import Observation
from onlooker.errors import InputError, warn
from onlooker.learning.card import Card, Seen
from onlooker.learning.devices import choose_device
from onlooker.learning.methods import choose_method
from onlooker.learning.model import Model, Packed, prefixed, under
from onlooker.learning.roles import Names, observation_streams, state_streams
from onlooker.learning.threads import in_threads
from onlooker.learning.training import seeded
from onlooker.monitoring import vitals
from onlooker.monitoring.calibration import Calibration, Rate, calibrate, mean_seconds, runs_of
from onlooker.monitoring.ending import Ending
from onlooker.monitoring.guard import Guard
from onlooker.monitoring.method import MonitorMethod
from onlooker.monitoring.runs import Frames, as_run, conformed, renamed, steps_of
from onlooker.monitoring.verdicts import Verdict, Watch, WatchLog
from onlooker.recordings import Recording


class Monitor(Model[MonitorMethod]):
    """Learns what normal runs look like, and raises an alarm at anything else. A score above 1 is an alarm."""

    kind, family = "Monitor", MonitorMethod

    calibration: Calibration
    limits: dict[str, vitals.Limits]  # for each camera
    ending: Ending | None = None  # none if it was saved before 0.5.0

    @classmethod
    def fit(
        cls,
        recording: Recording,
        *,
        observation: Names = None,
        state: Names | Literal[False] = None,
        false_alarms: float | str = 0.05,
        method: Any = "memory",
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """Learn from normal runs. `false_alarms` is the share of such runs that may alarm, or a rate such as "1/h"."""
        rate, (kind, config) = Rate.of(false_alarms), choose_method(cls.family, method, settings)
        seen = observation_streams(recording, observation)
        felt = state_streams(recording, state, taken=seen)
        card = Card.of(recording, seed=seed, horizon=1, observation=seen, state=[s for s in felt if s not in seen])
        runs = runs_of(recording, rate)
        with seeded(card.seed):
            fitted: Any = kind(config, card)
            awake, pulses = _examined(runs, card)
            wanted = rate.runs_needed(mean_seconds(runs))
            rehearsal = fitted.fit_and_rehearse(awake, wanted, choose_device(device))
        monitor = cls(fitted)
        faults: dict[int, str] = {}
        monitor.limits = {}
        for camera in monitor.cameras:
            monitor.limits[camera], own = vitals.Limits.of(pulses[camera], runs.fps)
            faults |= {run: f"{camera} is {fault} for far longer than in any other" for run, fault in own.items()}
        monitor._calibrate(recording, awake, rehearsal, faults, false_alarms)
        monitor.ending = Ending.of(recording, fitted.streams)
        return monitor

    @property
    def false_alarms(self) -> float:
        """The share of normal runs that alarm, at most. `calibration` has more."""
        return self.calibration.false_alarms

    @property
    def cameras(self) -> list[str]:
        return [camera.name for camera in self.card.cameras]

    def reset(self, *, awake: bool = False) -> None:
        """Begin a new run for `step`. Unless it is `awake`, its cameras may be black for a moment."""
        self._live = self._guard()
        self._live.waking *= not awake

    def step(self, observation: Observation, state: Observation = None) -> Verdict:
        """Judge the next frame of a run. The joint state may also be one of the streams of a dict `observation`."""
        return self._live(observation, state)

    def watch(self, frames: Frames) -> Watch:
        """Judge a whole run: an episode, frames, or a dict of streams. A live run in progress is left alone."""
        log = WatchLog()
        for time, _, verdict in self.follow(frames):
            log.add(time, verdict)
        return log.watch()

    def follow(self, frames: Frames) -> Iterator[tuple[float, Observation, Verdict]]:
        """As `watch`, but yield each frame's time, observation and verdict as it comes."""
        guard = self._guard()
        return ((time, each, guard(each)) for time, each in steps_of(frames, self.card))

    def accept(self, runs: Recording | Frames, *, device: str | None = None) -> None:
        """Take one run, or a recording of them, as normal from now on. No score of any run rises."""
        if not isinstance(runs, Recording):
            runs = Recording([as_run(runs, self.card)], self.card.fps)
        own = Recording([conformed(run, self.card) for run in runs], self.card.fps, source=runs.source)
        awake, pulses = _examined(own, self.card)
        with seeded(self.card.seed), torch.enable_grad():
            self.method.accept(awake, self.calibration.threshold, choose_device(device))
        self.method.eval().requires_grad_(False).ready()
        self._allow(pulses)
        self.card.episodes += map(Seen.of, runs)
        self.reset()

    def recalibrate(self, runs: Recording, false_alarms: float | str | None = None) -> None:
        """Set the threshold anew, by good runs that are driven as those to come will be, such as a policy's own.

        It keeps what it has learned, and leaves out any run that it learned from.
        """
        rate = Rate.of(false_alarms := false_alarms or self.calibration.asked or round(self.false_alarms, 4))
        if not (unseen := runs[self.card.unseen(runs)]):
            raise InputError(f"The monitor has learned from every run of {runs.source}. Give it new ones.")
        streams = self.method.streams
        own = Recording([renamed(conformed(run, self.card), streams) for run in unseen], runs.fps, source=runs.source)
        awake, pulses = _examined(runs_of(own, rate), self.card)
        ending, rehearsal = Ending.of(own, streams), self.method.rehearse(awake)
        self._allow(pulses)
        self._calibrate(own, awake, rehearsal, {}, false_alarms)
        if self.ending and self.ending.accuracy > ending.accuracy:
            ending = replace(self.ending, longest=ending.longest, longest_pause=ending.longest_pause)
        self.ending = ending

    def pack(self) -> Packed:
        description, tensors = super().pack()
        limits = {camera: each._asdict() for camera, each in self.limits.items()}
        if self.ending:
            description["ending"], own = self.ending.pack()
            tensors |= prefixed("ending", own)
        return description | {"calibration": asdict(self.calibration), "limits": limits}, tensors

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        monitor = super().unpack(description, {name: each for name, each in tensors.items() if "/" not in name})
        if "ending" in description:
            monitor.ending = Ending.unpack(description["ending"], under("ending", tensors))
        monitor.calibration = Calibration(**description["calibration"])
        monitor.limits = {camera: vitals.Limits(**each) for camera, each in description["limits"].items()}
        monitor.reset()
        return monitor

    def _calibrate(
        self,
        given: Recording,
        runs: Recording,
        scores: Mapping[int, np.ndarray],
        faults: Mapping[int, str],
        false_alarms: float | str,
    ) -> None:
        self.calibration = replace(
            calibrate(runs, scores, faults, rate := Rate.of(false_alarms)), asked=str(false_alarms)
        )
        if len(runs) > len(given) and not rate.hourly:
            warn(f"{given.source} is one run, so it was cut into pieces: {self.calibration}. Try '1/h' instead.")
        elif self.false_alarms > rate.share(self.calibration.seconds) + 1e-9:
            warn(
                f"{given.source} does not support false_alarms={false_alarms}. At the strictest threshold that "
                f"it allows, {self.calibration}. Record more for a lower rate."
            )
        self.reset()

    def _allow(self, pulses: Mapping[str, list[np.ndarray]]) -> None:
        self.limits = {name: reduce(vitals.Limits.allowing, pulses[name], self.limits[name]) for name in self.limits}

    def _guard(self) -> Guard:
        return Guard(self.method, self.calibration.threshold, self.limits)


def _examined(runs: Recording, card: Card) -> tuple[Recording, dict[str, list[np.ndarray]]]:
    """The runs without the black frames with which a camera may start, and each camera's pulses in each run."""
    cameras = [camera.name for camera in card.cameras]
    pulses = {name: in_threads(vitals.pulses, [run[name] for run in runs], f"Checking {name}") for name in cameras}
    awake = []
    for position, run in enumerate(runs):
        dark = sum((each[position][:, 0] for each in pulses.values()), np.zeros(len(run)))
        first = np.append(dark[: min(vitals.grace(runs.fps), len(run) - 1)] > 0, False).argmin()
        awake.append(run.take(np.arange(first, len(run))))
    return Recording(awake, runs.fps, source=runs.source), pulses
