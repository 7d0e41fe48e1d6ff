"""Observations as users give them, checked and turned into views: one array a stream."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.recordings import Episode, Recording, Stream, as_picture

Observation = Any  # a picture, a vector, or a dict of them by stream name
View = dict[str, np.ndarray]


def read_view(observation: Observation, streams: Sequence[Stream], what: str, *, partial: bool = False) -> View:
    """The part of `observation` that belongs to `streams`. With `partial`, any one of them is enough."""
    names = [stream.name for stream in streams]
    if not isinstance(observation, Mapping):
        if len(streams) > 1:
            raise InputError(f"The model has several streams, so give the {what} as a dict with: {listed(names)}.")
        observation = {names[0]: observation}
    keys = {name: key for name in names if (key := matching_key(name, observation)) is not None}
    missing = [name for name in names if name not in keys]
    if missing and not (partial and keys):
        raise InputError(f"The {what} lacks {listed(missing)}. It has: {listed(map(str, observation))}.")
    return {each.name: _checked(observation[keys[each.name]], each, what) for each in streams if each.name in keys}


def streams_of(observation: Any, name: str = "") -> dict[str, np.ndarray]:
    """An observation as named arrays. Nested keys are joined with dots; a lone array is `camera` or `state`."""
    if isinstance(observation, Mapping):
        parts = (streams_of(part, f"{name}.{key}".lstrip(".")) for key, part in observation.items())
        return {key: value for part in parts for key, value in part.items()}
    array = np.array(observation)
    return {name or "camera": array} if array.ndim == 3 else {name or "state": array.ravel()}


def stack(steps: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """From a dict a step to an array a stream."""
    return {name: np.stack([step[name] for step in steps]) for name in steps[0]}


def matching_key(name: str, given: Iterable[str]) -> str | None:
    """`name` itself, or else the key that is its end: `top` stands for `observation.images.top`."""
    return max((key for key in given if key == name or name.endswith(f".{key}")), key=len, default=None)


def as_observation(view: View, streams: Sequence[Stream]) -> Observation:
    """A view as users get it: a bare array if the model has one stream."""
    return view if len(streams) > 1 else view[streams[0].name]


def read_vectors(episode: Episode, streams: Sequence[Stream]) -> np.ndarray:
    """These vector streams of an episode side by side, (steps, size)."""
    for stream in streams:
        if len(bad := np.flatnonzero(~np.isfinite(episode[stream.name]).all(1))):
            raise InputError(
                f"Episode {episode.id} has NaN or infinity in {stream.name!r} at step {bad[0]}. "
                "Repair it, or leave the episode out with episodes= (--episodes)."
            )
    return np.hstack([np.zeros((len(episode), 0), np.float32), *(episode[stream.name] for stream in streams)])


def all_vectors(recording: Recording, streams: Sequence[Stream]) -> np.ndarray:
    """`read_vectors` of every episode, one below the other."""
    return np.vstack([read_vectors(episode, streams) for episode in recording])


def views_of(run: Episode, streams: Sequence[Stream]) -> Iterator[View]:
    """The steps of a run, decoded one at a time."""
    names = [stream.name for stream in streams]
    values = (run[each.name] if each.kind == "picture" else read_vectors(run, [each]) for each in streams)
    return (dict(zip(names, step, strict=True)) for step in zip(*values, strict=True))


def _checked(value: Any, stream: Stream, what: str) -> np.ndarray:
    if stream.kind == "picture":
        return np.ascontiguousarray(as_picture(value))
    try:
        vector = np.array(value, np.float32).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"{stream.name!r} in the {what} must be {stream.shape[0]} numbers: {error}") from error
    if vector.shape != stream.shape:
        raise InputError(f"{stream.name!r} in the {what} must be {stream.shape[0]} numbers, not {np.shape(value)}.")
    if not np.isfinite(vector).all():
        raise InputError(f"{stream.name!r} in the {what} has NaN or infinity: {vector}.")
    return vector
