"""One run as a monitor follows it: the method's score in units of the threshold, overruled by a dead camera."""

from collections.abc import Mapping

import numpy as np
import torch

from onlooker.data.observations import Observation, View, matching_key, read_view
from onlooker.monitoring.method import MonitorMethod
from onlooker.monitoring.runs import warn_of_missing_state
from onlooker.monitoring.verdicts import Verdict
from onlooker.monitoring.vitals import Limits, Pulse, Spells, grace

DEAD = 2.0  # the most that a dead camera scores by itself


class Guard:
    def __init__(self, method: MonitorMethod, threshold: float, limits: Mapping[str, Limits]) -> None:
        self.card, self.watcher, self.threshold, self.limits = method.card, method.watcher(), threshold, dict(limits)
        self.vitals = {camera: (Pulse(), Spells(each.quiet)) for camera, each in limits.items()}
        self.waking = grace(self.card.fps)  # frames for which a camera may yet start black

    def __call__(self, observation: Observation, state: Observation = None) -> Verdict:
        view = self._view(observation, state)
        spells = {camera: count(*pulse(view[camera])) for camera, (pulse, count) in self.vitals.items()}
        if self.waking and (dark := [camera for camera in spells if spells[camera][0]]):
            self.waking -= 1
            return Verdict(0.0, "black", dark[0], {camera: np.zeros((1, 1), np.float32) for camera in spells})
        self.waking = 0
        with torch.no_grad():
            reading = self.watcher(view)
        score, why, stream = float(reading.score) / self.threshold, reading.why, reading.stream
        heat = {camera: each / self.threshold for camera, each in reading.heat.items()}
        for camera, own in spells.items():
            overdue = float((own / self.limits[camera][1:]).max())
            # A black picture needs no waiting for, once it is known to be unusual.
            if overdue > 1 or (own[0] and score > 1 and stream == camera):
                score, why, stream = max(score, min(overdue, DEAD)), "black" if own[0] else "frozen", camera
                heat |= {camera: np.full_like(heat[camera], score)} if camera in heat else {}
        return Verdict(score, why, stream, heat, reading.situation)

    def _view(self, observation: Observation, state: Observation) -> View:
        seen, felt = self.card.streams["observation"], self.card.streams["state"]
        view = read_view(observation, seen, "observation")
        if felt and state is None and isinstance(observation, Mapping):
            if any(matching_key(stream.name, observation) for stream in felt):
                state = observation
            elif len(observation) > len(seen):
                warn_of_missing_state(felt[0], observation)
        return view | read_view(state, felt, "state") if felt and state is not None else view
