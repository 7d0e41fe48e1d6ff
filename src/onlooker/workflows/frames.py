"""Starts, goals and demonstrations as the command line names them."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from onlooker.data.observations import View, matching_key
from onlooker.errors import InputError, listed
from onlooker.imitation.pairing import as_film
from onlooker.recordings import Episode, Frames, Recording, Stream, read_picture

FRAME = re.compile(r"(.+):(-?\d+)")


def find_view(texts: Sequence[str], streams: Sequence[Stream], recording: Callable[[], Recording] | None) -> View:
    """Each text is `[STREAM=]FILE`, `[STREAM=]0.1,0.5`, or `EPISODE:STEP` of `recording`."""
    view: View = {}
    for text in texts:
        if (frame := FRAME.fullmatch(text)) and not Path(text).exists():
            if recording is None:
                raise InputError(
                    f"{text} names a frame as EPISODE:STEP. Say which recording it is in, with --recording."
                )
            view |= _recorded(recording(), frame[1], int(frame[2]), streams)
            continue
        key, _, value = text.partition("=") if "=" in text and not Path(text).exists() else ("", "", text)
        named = [stream for stream in streams if not key or matching_key(stream.name, [key])]
        if len(named) != 1:
            choices = listed(stream.name for stream in streams)
            raise InputError(
                f"Say which stream {text} is for, as in {streams[0].name}={value}. The streams: {choices}."
            )
        view[named[0].name] = read_picture(value) if named[0].kind == "picture" else _numbers(value, named[0])
    return view


def find_film(text: str, camera: Stream, recording: Callable[[], Recording] | None) -> Frames:
    """The text is a video, a folder of frames, or the id of an episode of `recording`."""
    if recording is None or Path(text).exists():
        return as_film(text, camera.name)
    if camera.name not in recording().cameras:
        raise InputError(
            f"There is no file {text}, and {recording().source} has no camera {camera.name!r}. Give a video."
        )
    return _episode(recording(), text)[camera.name]


def _numbers(text: str, stream: Stream) -> np.ndarray:
    try:
        return np.array([float(number) for number in text.split(",")])
    except ValueError:
        raise InputError(
            f"{stream.name!r} takes {stream.shape[0]} numbers with commas between, not {text!r}."
        ) from None


def _episode(recording: Recording, id: str) -> Episode:
    by_id = {episode.id: episode for episode in recording}
    if id not in by_id:
        raise InputError(f"{recording.source} has no episode {id!r}. Its episodes are: {listed(by_id)}.")
    return by_id[id]


def _recorded(recording: Recording, id: str, step: int, streams: Sequence[Stream]) -> View:
    episode = _episode(recording, id)
    if not -len(episode) <= step < len(episode):
        raise InputError(f"Episode {id} has steps 0 to {len(episode) - 1}, not {step}. The last is also -1.")
    return {stream.name: episode[stream.name][step] for stream in streams}
