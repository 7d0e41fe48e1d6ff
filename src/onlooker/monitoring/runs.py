"""Runs as users give them to a monitor: an episode, frames, or a dict of streams."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from onlooker.data.observations import Observation, matching_key, views_of
from onlooker.errors import InputError, listed, warn
from onlooker.learning.card import Card
from onlooker.recordings import Episode, Recording, Stream
from onlooker.recordings.timing import rate_of, same_rate

Frames = Episode | Mapping[str, Any] | Iterable[Observation]


def steps_of(frames: Frames, card: Card) -> Iterator[tuple[float, Observation]]:
    """Each step's time and observation. Frames that come one by one are passed on as they come."""
    if isinstance(frames, Iterator):
        return ((step / card.fps, frame) for step, frame in enumerate(frames))
    run = conformed(as_run(frames, card), card)
    return zip(run.timestamps.tolist(), views_of(run, list(run.streams.values())), strict=True)


def as_run(frames: Frames | Recording, card: Card) -> Episode:
    if isinstance(frames, Recording):
        if len(frames) != 1:
            raise InputError(f"{frames.source} has {len(frames)} episodes. Give one at a time, as in recording[0].")
        return frames[0]
    if isinstance(frames, Episode):
        return frames
    if isinstance(frames, str) or not isinstance(frames, Iterable):
        raise InputError(f"A run is an episode, frames or a dict of streams, not {frames!r}. See onlooker.open.")
    if isinstance(frames, Iterator):
        frames = list(frames)
    if isinstance(frames, list) and frames and isinstance(frames[0], Mapping):
        frames = {name: [step[name] for step in frames] for name in frames[0]}
    streams = frames if isinstance(frames, Mapping) else {card.streams["observation"][0].name: frames}
    return Recording.from_arrays([streams], card.fps)[0]


def renamed(run: Episode, seen: Sequence[Stream], felt: Sequence[Stream] = ()) -> Episode:
    """The run with these streams alone, under their names. Those that are `felt` may be missing."""
    cameras = [s.name for s in run.streams.values() if s.kind == "picture"]
    # A plain video has no name for its camera, so it serves any model that has only one.
    unnamed = "camera" if cameras == ["camera"] and sum(s.kind == "picture" for s in seen) == 1 else None
    contents = {}
    for stream in *seen, *felt:
        key = matching_key(stream.name, run.contents) or (unnamed if stream.kind == "picture" else None)
        if key is None and stream in seen:
            raise InputError(f"The model needs {stream.name!r}, but episode {run.id} has: {listed(run.contents)}.")
        if key is None and any(each.kind == "vector" and each not in seen for each in run.streams.values()):
            warn_of_missing_state(stream, run.contents)
        if key is not None:
            if not stream.fits(run.streams[key]):
                raise InputError(f"The model was trained on {stream}, but episode {run.id} has {run.streams[key]}.")
            contents[stream.name] = run.contents[key]
    return replace(run, contents=contents)


def conformed(run: Episode, card: Card) -> Episode:
    """The run with the monitor's streams, if it has the monitor's rate."""
    run = renamed(run, card.streams["observation"], card.streams["state"])
    if (rate := rate_of(run.timestamps)) and not same_rate(rate, card.fps):
        raise InputError(
            f"The monitor learned motion at {card.fps:g} fps, but episode {run.id} has {rate:.4g}. "
            f"Open it with fps={card.fps:g} (--fps)."
        )
    return run


def warn_of_missing_state(state: Stream, given: Iterable[str]) -> None:
    warn(f"The monitor cannot watch the joints: it knows them as {state.name!r}, but was given {listed(given)}.")
