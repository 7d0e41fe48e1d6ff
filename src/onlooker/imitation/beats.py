"""Beats: moments of a film that have about equal change between them, whatever its pace and its pauses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from onlooker.data.film import Film
from onlooker.errors import InputError
from onlooker.learning.change import changes
from onlooker.progress import track
from onlooker.recordings import Recording

BEATS = 32
LOOK_AHEAD = 8  # beats: the paper's k


@dataclass(frozen=True)
class Demonstrations:
    """Indexed like an array of pictures (pairs, BEATS, ...), which are fetched only then."""

    film: Film
    frames: np.ndarray  # (pairs, BEATS)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.film[self.frames[index]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.film[frames] for frames in self.frames)


@dataclass(frozen=True)
class Pairs:
    film: Film  # the robot's
    beats: list[np.ndarray]  # of each step of each of the robot's episodes
    frames: np.ndarray  # (pairs, BEATS), of the robot's film
    demos: Demonstrations

    @classmethod
    def of(cls, recording: Recording, film: Film, demos: Recording, shown: Film) -> "Pairs":
        beats, shown_beats = _beats(recording, film), _beats(demos, shown)
        return cls(
            film, beats, _frames_on_beats(film, beats), Demonstrations(shown, _frames_on_beats(shown, shown_beats))
        )


def _frames_on_beats(film: Film, beats: list[np.ndarray]) -> np.ndarray:
    return np.stack([steps_on_beats(each) for each in beats]) + film.timeline.starts[:, None]


def _beats(recording: Recording, film: Film) -> list[np.ndarray]:
    beats = [beat_of_each(pictures) for pictures in track(film.episodes, f"Timing {film.camera}")]
    if still := [episode.id for episode, own in zip(recording, beats, strict=True) if not own.any()]:
        raise InputError(f"Nothing moves in episode {still[0]} of {recording.source}. Leave it out, with its partner.")
    return beats


def beat_of_each(pictures: np.ndarray) -> np.ndarray:
    """For each picture, from 0 to `BEATS` - 1. All are 0 if nothing moves."""
    work = np.sqrt(changes(pictures)).cumsum()  # pixels that change grow more slowly than the way covered
    return (BEATS - 1) * work / max(work[-1], 1)


def steps_on_beats(beats: np.ndarray) -> np.ndarray:
    """The picture nearest to each whole beat."""
    return abs(beats[:, None] - np.arange(BEATS)).argmin(0)


def window(beat: np.ndarray, look_ahead: np.ndarray | int = LOOK_AHEAD) -> np.ndarray:
    """(..., 5): the beats that a generator sees, which are the first, t, t + k, t + 2k and the last."""
    beats = np.broadcast_arrays(0, beat, beat + look_ahead, beat + 2 * look_ahead, BEATS)
    return np.stack(beats, -1).round().clip(0, BEATS - 1).astype(int)
