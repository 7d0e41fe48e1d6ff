"""Faults that spoil learning without breaking a file: black or frozen cameras, and values that are not numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from onlooker.errors import InputError
from onlooker.progress import track
from onlooker.recordings.episode import Episode
from onlooker.recordings.pictures import fit_size
from onlooker.recordings.recording import Recording

SIDE = 64  # pixels at which pictures are examined
BLACK = 16  # no pixel of a black picture is brighter
STILL = 4  # no pixel of a still picture changes more; compression alone changes some a little
SHORTEST_BLACK = 0.25  # seconds; cameras often start with a black frame or two
SHORTEST_FREEZE = 1.0  # seconds
JUMP = 1.5  # times the largest of the changes that follow
LIVELY = 0.5  # the mean change of a pixel between pictures of a moving scene
MOVING = 0.25  # the share of its usual speed above which a stream counts as moving


@dataclass(frozen=True)
class Fault:
    """Something wrong with one stream of one episode."""

    episode: str
    stream: str
    kind: Literal["black", "frozen", "nan", "unreadable"]
    description: str


def find_faults(recording: Recording) -> list[Fault]:
    """Examine every step of every stream."""
    return [fault for episode in track(recording, "Checking episodes") for fault in _faults(episode, recording.fps)]


def _faults(episode: Episode, fps: float) -> Iterator[Fault]:
    values = {}
    for name, described in episode.streams.items():
        try:
            camera = described.kind == "picture"
            values[name] = episode.pictures(name, fit_size(described.shape, SIDE)) if camera else episode[name]
        except InputError as error:
            yield Fault(episode.id, name, "unreadable", str(error))
    for name, stream in values.items():
        if stream.ndim == 2:
            if bad := _stretches(~np.isfinite(stream).all(axis=1)):
                yield Fault(episode.id, name, "nan", f"NaN or infinite {_during(bad, episode)}")
            continue
        black = stream.max(axis=(1, 2, 3)) <= BLACK
        if dark := [(a, b) for a, b in _stretches(black) if b - a >= min(SHORTEST_BLACK * fps, len(episode))]:
            yield Fault(episode.id, name, "black", f"black {_during(dark, episode)}")
        others = [other for key, other in values.items() if key != name]
        if frozen := [(a, b) for a, b in _still(stream, fps) if not black[a] and _is_frozen(stream, others, a, b)]:
            yield Fault(episode.id, name, "frozen", f"frozen {_during(frozen, episode)}")


def _still(pictures: np.ndarray, fps: float) -> Iterator[tuple[int, int]]:
    """The long stretches in which every picture looks like the stretch's first."""
    start = 0
    for step in range(1, len(pictures) + 1):
        if step == len(pictures) or cv2.norm(pictures[step], pictures[start], cv2.NORM_INF) > STILL:
            if step - start >= max(SHORTEST_FREEZE * fps, 4):
                yield start, step
            start = step


def _is_frozen(pictures: np.ndarray, others: list[np.ndarray], start: int, stop: int) -> bool:
    """Whether a still stretch is the camera's fault, and not a pause."""
    moving = [_moves(other, start, stop) for other in others]
    if stop - start == len(pictures):
        return any(moving) or not others
    if stop == len(pictures):
        return bool(moving) and all(moving)
    # The world goes on behind a frozen picture, which therefore ends with a jump; a pause ends gently.
    jump, *after = _changes(pictures[stop - 1 : stop + 10])
    # Steady commands say nothing about motion, so a scene that goes on changing is a witness too.
    return bool(after and jump > JUMP * max(after) and (any(moving) or np.median(after) > LIVELY))


def _moves(stream: np.ndarray, start: int, stop: int) -> bool:
    """Whether a stream changes in this stretch about as much as it does when it is active."""
    if stream.ndim > 2:
        return cv2.norm(stream[start], stream[(start + stop) // 2], cv2.NORM_INF) > 8 * STILL
    lag = max(1, (stop - start) // 4)  # over several steps, motion adds up and sensor noise does not
    changes = np.nan_to_num(np.abs(stream[lag:] - stream[:-lag]), posinf=0).sum(axis=1)
    return bool(np.median(changes[start : stop - lag]) > MOVING * np.quantile(changes, 0.9))


def _changes(pictures: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(pictures.astype(np.int16), axis=0)).mean(axis=(1, 2, 3))


def _stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _during(stretches: list[tuple[int, int]], episode: Episode) -> str:
    steps, first = sum(stop - start for start, stop in stretches), stretches[0][0]
    if steps == len(episode):
        return "throughout"
    return f"in {steps} of {len(episode)} steps, first at step {first} ({episode.timestamps[first]:.1f} s)"
