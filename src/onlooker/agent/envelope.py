"""What a recording shows of a robot: how far and how fast it was driven, and what each camera looks at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from onlooker.data.observations import View, all_vectors, read_vectors
from onlooker.errors import RobotError
from onlooker.learning.card import Card
from onlooker.recordings import Recording, Stream, resize
from onlooker.recordings.identity import spread

SLACK = 0.1  # of a joint's range, by which it may lie outside that at the start
STILL = 0.3  # of the widest range, which a joint that hardly moved is taken to have
FASTEST = 0.999  # the quantile of a command's changes that it may reach; a rarer jump may be a glitch
GLANCE, EPISODES, MOMENTS = (6, 6), 8, 4  # pixels that are kept of a picture, and of how many
CLEARLY = 0.75  # of the distance as they are plugged in, below which cameras fit better the other way round


@dataclass(frozen=True)
class Envelope:
    """Plain lists, so that it is saved as JSON. Ranges are (2, columns): the least and the greatest."""

    commands: list[list[float]]
    fastest: list[float]  # each command's change in one step
    states: list[list[float]]
    glances: dict[str, list[list[int]]]  # tiny pictures from each camera

    @classmethod
    def of(cls, recording: Recording, card: Card) -> "Envelope":
        commands = [read_vectors(episode, card.streams["action"]) for episode in recording]
        changes = abs(np.concatenate([np.diff(each, axis=0) for each in commands]))
        fastest = [np.quantile(each[each > 0], FASTEST) if each.any() else 0 for each in changes.T]
        some = [recording[int(position)] for position in spread(len(recording), EPISODES)]
        glances = {
            camera.name: [
                _glance(frame).tolist() for each in some for frame in each[camera.name][spread(len(each), MOMENTS)]
            ]
            for camera in card.cameras
        }
        ranges = [_range(values) for values in (np.concatenate(commands), all_vectors(recording, vectors_in(card)))]
        return cls(ranges[0], list(map(float, fastest)), ranges[1], glances)

    def allowed(self, command: np.ndarray, last: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        """The nearest command that is in range and, above all, no farther from the last than the recording moves.

        The columns that are `speeds` may always go towards 0.
        """
        (low, high), step = np.array(self.commands), np.array(self.fastest)
        step = np.where(speeds & (step == 0), np.maximum(-low, high) / 10, step)  # always cruising, it must still start
        least, most = last - step, last + step
        least[speeds], most[speeds] = least[speeds].clip(max=0), most[speeds].clip(min=0)
        return command.clip(low, high).clip(least, most)

    def check_state(self, state: np.ndarray, names: Sequence[str]) -> None:
        """A robot at rest has no speed, whatever the recording has."""
        (low, high), joints = np.array(self.states), np.array([not name.endswith(".vel") for name in names], bool)
        slack = SLACK * np.maximum(high - low, STILL * (high - low)[joints].max(initial=0))
        for column in np.flatnonzero(joints & ((state < low - slack) | (state > high + slack)))[:1]:
            raise RobotError(
                f"{names[column]} is at {state[column]:.4g}, but the recording has it from {low[column]:.4g} to "
                f"{high[column]:.4g}. Move the robot to where the recordings start. If it is there, its units or "
                "calibration differ from theirs, as with degrees against percent (use_degrees)."
            )

    def check_cameras(self, view: View) -> None:
        def distance(shown: str, recorded: str) -> float:
            return abs(np.array(self.glances[recorded]) - _glance(view[shown])).mean(1).min()

        for one, other in combinations(self.glances, 2):
            if distance(one, other) + distance(other, one) < CLEARLY * (distance(one, one) + distance(other, other)):
                raise RobotError(f"The cameras {one} and {other} look swapped. Exchange their plugs or their indices.")


def vectors_in(card: Card) -> list[Stream]:
    """Each stream of numbers that the agent reads."""
    read: Mapping[str, Stream] = {each.name: each for each in card.streams["observation"] + card.streams["state"]}
    return [stream for stream in read.values() if stream.kind != "picture"]


def _glance(picture: np.ndarray) -> np.ndarray:
    return resize(picture, GLANCE).ravel().astype(int)


def _range(values: np.ndarray) -> list[list[float]]:
    return [values.min(0).tolist(), values.max(0).tolist()]
