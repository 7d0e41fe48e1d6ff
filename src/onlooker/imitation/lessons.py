"""Aligned pairs, as examples for a generator of sub-goals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onlooker.data.film import Film
from onlooker.imitation.beats import LOOK_AHEAD, Demonstrations, window

STAGE = 16  # numbers
SLIP = 2.0  # beats by which the alignment may be off


class Question(NamedTuple):
    """What a generator sees: a batch of each. Pictures are uint8."""

    demo: np.ndarray  # five frames, as `beats.window` lists them
    start: np.ndarray  # an earlier view, which shows what the arm now hides
    view: np.ndarray
    stage: np.ndarray  # the aligner's embedding of the view
    pose: np.ndarray  # of the hand in it


class Answer(NamedTuple):
    subgoals: np.ndarray  # uint8
    done: np.ndarray | None = None  # whether each view is the task's end; without it, the alignment decides
    poses: np.ndarray | None = None  # of the hand in the sub-goals, if known; without them, it is looked for


@dataclass(frozen=True)
class Lessons:
    film: Film  # the robot's
    demos: Demonstrations
    # The rest have a row for each frame of the film.
    beats: np.ndarray  # of the demonstration
    stages: np.ndarray
    poses: np.ndarray
    subgoals: np.ndarray  # the next key frame
    done: np.ndarray  # whether no work is left

    def ask(self, frames: np.ndarray, rng: np.random.Generator | None = None) -> Question:
        """With `rng`, timing is as loose as it may be on a robot."""
        timeline, beats, ahead = self.film.timeline, self.beats[frames], np.full(len(frames), LOOK_AHEAD)
        if rng:
            beats, ahead = rng.normal(beats, SLIP), ahead * rng.uniform(0.75, 1.25, len(frames))
        demo = self.demos[timeline.episode[frames, None], window(beats, ahead)]
        return Question(
            demo, self.film[timeline.first[frames]], self.film[frames], self.stages[frames], self.poses[frames]
        )
