"""The imitator's public interface, whatever its method."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch

from onlooker.data.action_spec import ActionOverrides, infer_action_spec
from onlooker.data.observations import Observation
from onlooker.errors import InputError
from onlooker.imitation.guide import Guide, Subgoal
from onlooker.imitation.method import ImitationMethod
from onlooker.imitation.pairing import Demo, Demos, as_film, pair
from onlooker.learning.card import Card
from onlooker.learning.devices import mixed_precision
from onlooker.learning.model import Model
from onlooker.learning.roles import (
    ACTION,
    STATE,
    Names,
    action_streams,
    choose_horizon,
    observation_streams,
    steadiest_camera,
)
from onlooker.learning.sketches import Sketches
from onlooker.progress import track
from onlooker.recordings import Recording

SHORTEST = 4  # steps of an episode
MOST_SKETCHES, CHUNK = 20_000, 32


class Imitator(Model[ImitationMethod]):
    """The goal generator of Sharma et al. (2019, section 3.1): from a person's video to what the robot should see."""

    kind, family = "Imitator", ImitationMethod

    @classmethod
    def fit(
        cls,
        recording: Recording,
        demos: Demos,
        *,
        observation: Names = None,
        action: Names = None,
        action_spec: ActionOverrides = None,
        method: Any = "sketch",
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """`demos[i]` shows the task of `recording[i]`; see `pair`. Commands help, but a recording may have none."""
        recording, demos = pair(recording, demos)
        if short := [episode.id for episode in recording if len(episode) < SHORTEST]:
            raise InputError(f"Episode {short[0]} of {recording.source} has under {SHORTEST} steps. Leave it out.")
        commanded = action is not None or any(map(ACTION.search, recording.vectors))
        card = Card.of(
            recording,
            seed=seed,
            horizon=choose_horizon(recording, None),
            observation=[steadiest_camera(recording, observation_streams(recording, observation), "An imitator")],
            action=action_streams(recording, action) if commanded else [],
            demo=list(demos.streams.values()),
        )
        if commanded:
            inputs = card.streams["observation"] + [
                recording.streams[name] for name in recording.vectors if STATE.fullmatch(name)
            ]
            card.action_spec = infer_action_spec(recording, card.streams["action"], inputs, action_spec)
        return cls._fit(recording, card, method, settings, device, demos=demos)

    def follow(self, demo: Demo) -> Guide:
        """A guide whose `step(observation)` gives the next sub-goal."""
        return Guide(self.method, as_film(demo, self.method.demo_camera.name))

    def imagine(self, demo: Demo, start: Observation) -> list[Subgoal]:
        """The sub-goals from this view to the end, as if the robot reached each exactly. Errors add up."""
        guide = self.follow(demo)
        subgoals = [guide.step(start)]
        while not subgoals[-1].done and (len(subgoals) < 3 or subgoals[-1].progress > subgoals[-3].progress):
            subgoals.append(guide.step(subgoals[-1].picture, jumped=True))
        return subgoals

    def sketch(self, recording: Recording, demos: Demos) -> Sketches:
        """Sub-goals for frames of these pairs, for `Controller.fit`."""
        lessons, rng = self.method.lessons(*pair(recording, demos)), np.random.default_rng(self.card.seed)
        frames = np.sort(rng.permutation(len(lessons.film))[:MOST_SKETCHES])
        chunks = track(np.array_split(frames, 1 + len(frames) // CHUNK), "Sketching sub-goals")
        with torch.no_grad(), mixed_precision(torch.device("cpu")):
            poses = np.vstack([self.method.aim(lessons.ask(chunk, rng)) for chunk in chunks])
        return Sketches(frames, poses, self.method.camera.name, self.method.hand)
