"""Episodes made from arrays in memory."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.recordings.episode import Episode, Vectors, fingerprint_of
from onlooker.recordings.frames import Frames, FrameSource
from onlooker.recordings.identity import digest
from onlooker.recordings.limits import check_length
from onlooker.recordings.pictures import Size, as_picture, white_level

NARROWEST_GREY_PICTURE = 8  # narrower tables of numbers, such as (points, xyz), are vectors


class ArraySource(FrameSource):
    """Pictures that the caller holds. They are converted one at a time, and never written to disk."""

    def __init__(self, pictures: np.ndarray | Sequence[np.ndarray]) -> None:
        self.pictures = pictures
        # One scale serves the whole episode, or a dark frame in 0–255 would be taken for one in 0–1.
        self.white = white_level(pictures) if isinstance(pictures, np.ndarray) else max(map(white_level, pictures))
        height, width, _ = as_picture(pictures[0], white=self.white).shape
        self.size = height, width

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (as_picture(self.pictures[row], white=self.white) for row in rows)

    def key(self, rows: np.ndarray) -> str:
        return digest(self.white, *(self.pictures[row] for row in rows))

    def resized(self, rows: np.ndarray, size: Size) -> np.ndarray:
        whole = self.pictures
        ready = isinstance(whole, np.ndarray) and whole.dtype == np.uint8 and whole.shape[1:] == (*size, 3)
        if ready and np.array_equal(rows, np.arange(len(whole))):
            return np.asarray(whole)
        out = np.empty((len(rows), *size, 3), np.uint8)
        self.fill(out, rows)
        return out


def episode_from_arrays(streams: Mapping[str, Any], id: str, fps: float) -> Episode:
    """Check one episode's arrays and wrap them, copying only vectors that are not float32."""
    if not isinstance(streams, Mapping) or not streams or not all(isinstance(name, str) for name in streams):
        raise InputError(f'Episode {id} must be a dict of named streams, such as {{"camera": frames}}.')
    contents = {}
    for name, values in streams.items():
        try:
            contents[name] = _content(values)
        except InputError as error:
            raise InputError(f"Stream {name!r} of episode {id}: {error}") from None
    lengths = {name: len(values) for name, values in streams.items()}
    if len(set(lengths.values())) > 1:
        counts = listed(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"The streams of episode {id} differ in length: {counts}. Give each one value a step.")
    return Episode(id, np.arange(max(lengths.values())) / fps, contents, partial(fingerprint_of, contents))


def _content(values: Any) -> Frames | Vectors:
    if isinstance(values, Frames):
        return values
    if isinstance(values, list | tuple) and values and is_picture(np.asarray(values[0]).shape):
        pictures = [_numbers(picture) for picture in values]
        if len(shapes := {f"{picture.dtype} {picture.shape}" for picture in pictures}) > 1:
            raise InputError(f"Its frames differ: {listed(sorted(shapes))}. Give them one size and type.")
        return Frames(ArraySource(pictures), np.arange(len(pictures)))
    array = _numbers(values)
    check_length(len(array) if array.ndim and array.size else 0, "It")
    if is_picture(array.shape[1:]):
        return Frames(ArraySource(array), np.arange(len(array)))
    if array.ndim == 3 and array.dtype == np.uint8:
        raise InputError(f"Its shape {array.shape} is that of one picture. Give (steps, height, width, 3).")
    return Vectors.of(array.reshape(len(array), -1))


def is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) > 2 or (len(shape) == 2 and min(shape) >= NARROWEST_GREY_PICTURE)


def _numbers(values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("Its steps differ in shape. Give every step the same number of values.") from None
    if array.dtype.kind not in "buif":
        raise InputError(f"It holds {array.dtype.name} values. Give numbers or pictures.")
    return array
