"""What every method of imitation shares: it aligns the pairs, finds key frames, and then learns to draw them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from onlooker.data.film import Film
from onlooker.data.observations import all_vectors
from onlooker.imitation.alignment import Aligner
from onlooker.imitation.beats import BEATS, Pairs
from onlooker.imitation.keyframes import Keys, key_frames
from onlooker.imitation.lessons import Answer, Lessons, Question
from onlooker.imitation.scene import Scene
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.hand import HandFinder
from onlooker.learning.methods import Method, require_positive
from onlooker.recordings import Recording, fit_size
from onlooker.recordings.pictures import SIDE

LEAD = 1.2  # beats before a switch or the end at which it counts as reached


@dataclass(frozen=True)
class ImitationConfig:
    steps: int | None = None  # of the generator's training; by default from the recording's length
    hand_steps: int = 1000  # of learning to find the hand
    align_steps: int = 800

    def __post_init__(self) -> None:
        require_positive(self, "steps", "hand_steps", "align_steps")


class ImitationMethod(Method):
    """Subclass this to draw sub-goals your way, with `learn` and `draw`. Its config extends `ImitationConfig`."""

    Config: ClassVar[type] = ImitationConfig

    def __init__(self, config: Any, card: Card) -> None:
        super().__init__(config, card)
        [self.camera], [self.demo_camera] = card.streams["observation"], card.streams["demo"]
        self.shape, self.demo_shape = fit_size(self.camera.shape, SIDE), fit_size(self.demo_camera.shape, SIDE)
        self.hand, self.aligner = HandFinder(), Aligner()
        self.scene, self.demo_scene = Scene(), Scene()

    def learn(self, lessons: Lessons, device: torch.device) -> History:
        raise NotImplementedError

    def draw(self, question: Question) -> Answer:
        raise NotImplementedError

    def aim(self, question: Question) -> np.ndarray:
        """The hand's pose in each sub-goal. Override this if it can be had without drawing."""
        answer = self.draw(question)
        return self.hand.locate(answer.subgoals).numpy() if answer.poses is None else answer.poses

    def fit(self, recording: Recording, device: torch.device, demos: Any = None) -> History:
        pairs, commands, horizon = self._pairs(recording, demos), self._commands(recording), self.card.horizon
        options: dict[str, Any] = {"seed": self.card.seed, "device": device}
        self.scene.fit(pairs.film)
        self.demo_scene.fit(pairs.demos.film)
        self.hand.fit(pairs.film, torch.tensor(commands), horizon, steps=self.config.hand_steps, **options)
        poses = self.hand.locate(pairs.film)
        self.aligner.fit(pairs, poses, horizon, steps=self.config.align_steps, **options)
        history = self.learn(self._lessons(recording, pairs, poses), device)
        self.cpu()
        return history

    def lessons(self, recording: Recording, demos: Recording) -> Lessons:
        """Pairs, aligned and cut into key frames by what has been learned."""
        pairs = self._pairs(recording, demos)
        return self._lessons(recording, pairs, self.hand.locate(pairs.film))

    def _lessons(self, recording: Recording, pairs: Pairs, poses: Tensor) -> Lessons:
        film, (stages, paths) = pairs.film, self.aligner.align(pairs, poses, self.card.horizon)
        beats = [np.interp(own, np.arange(BEATS), path) for own, path in zip(pairs.beats, paths, strict=True)]
        keys = key_frames(
            film.timeline, poses[:, :2].numpy(), self._commands(recording), self.card.resolve_action_spec(recording)
        )
        subgoals = [_next_keys(*episode) for episode in zip(pairs.beats, keys, strict=True)]
        frames, done = film.timeline.first + np.concatenate(subgoals), np.concatenate(pairs.beats) > BEATS - 1 - LEAD
        return Lessons(film, pairs.demos, np.concatenate(beats), stages, poses.numpy(), frames, done)

    def _pairs(self, recording: Recording, demos: Recording) -> Pairs:
        film, shown = Film(recording, self.camera.name, self.shape), Film(demos, demos.cameras[0], self.demo_shape)
        return Pairs.of(recording, film, demos, shown)

    def _commands(self, recording: Recording) -> np.ndarray:
        return all_vectors(recording, self.card.streams["action"])


def _next_keys(beats: np.ndarray, keys: Keys) -> np.ndarray:
    """Each step's sub-goal. The next shows a little before a switch, so that the robot does not halt there."""
    reached = np.maximum.accumulate(beats[keys.steps] - LEAD * keys.sudden)
    return keys.steps.take(np.searchsorted(reached, beats, "right"), mode="clip")
