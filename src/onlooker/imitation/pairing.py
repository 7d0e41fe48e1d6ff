"""Which demonstration goes with which of the robot's episodes."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from onlooker import recordings
from onlooker.data.observations import matching_key
from onlooker.errors import InputError, listed, warn
from onlooker.learning.roles import steadiest_camera
from onlooker.recordings import Episode, Frames, Recording
from onlooker.recordings.formats.mime import PERSON

Demos = Any  # a recording, a path, the name of one of the robot recording's cameras, or a list of demonstrations
Demo = Any  # pictures (steps, height, width, 3), an episode, a dict of streams, or the path of a video


def pair(recording: Recording, demos: Demos) -> tuple[Recording, Recording]:
    """The robot's episodes that have a demonstration, and those demonstrations, in the same order.

    Two recordings from files are matched by their episodes' names, and episodes without a partner are named in a
    warning. Anything else is matched by position.
    """
    if isinstance(demos, str) and (camera := _camera_called(demos, recording)):
        others = [name for name in recording.streams if name != camera]
        return _only(recording, others), _only(recording, [camera])
    if isinstance(demos, str) and not os.path.lexists(os.path.expanduser(demos)):  # noqa: PTH111
        raise InputError(f"{demos!r} is neither a path nor a camera. The cameras are: {listed(recording.cameras)}.")
    demos = as_recording(demos)
    if "arrays" not in (recording.source, demos.source) and (matched := _by_name(recording, demos)):
        return matched
    if len(demos) != len(recording):
        raise InputError(
            f"{recording.source} has {len(recording)} episodes ({listed(_ids(recording), 3)}), but there are "
            f"{len(demos)} demonstrations ({listed(_ids(demos), 3)}). Give one for each, or give partners one name."
        )
    if "arrays" not in (recording.source, demos.source):
        warn(f"The names differ, so episodes are paired in order: {recording[0].id} with {demos[0].id}, and so on.")
    return recording, demos


def as_recording(demos: Demos, camera: str = PERSON) -> Recording:
    """Demonstrations as a recording with one camera. Of several, that is the one so named, or else the steadiest."""
    if isinstance(demos, str | os.PathLike):
        demos = recordings.open(demos)
    elif not isinstance(demos, Recording):
        if not isinstance(demos, Iterable) or isinstance(demos, Mapping):
            raise InputError(f"Give the demonstrations as a recording, a path or a list, not {type(demos).__name__}.")
        demos = Recording.from_arrays(map(_streams, demos))
    if camera not in demos.cameras:
        camera = steadiest_camera(demos, list(demos.streams.values()), "A demonstration").name
        if len(demos.cameras) > 1:
            warn(f"Of the cameras in {demos.source}, {camera} is taken to show the demonstration.")
    return _only(demos, [camera])


def as_film(demo: Demo, camera: str) -> Frames:
    demos = as_recording([demo], camera)
    return demos[0][demos.cameras[0]]


def _streams(demo: Demo) -> Mapping[str, Any]:
    if isinstance(demo, str | os.PathLike | Recording):
        if len(opened := demo if isinstance(demo, Recording) else recordings.open(demo)) > 1:
            raise InputError(f"{opened.source} holds {len(opened)} episodes. Give one demonstration, such as a video.")
        demo = opened[0]
    if isinstance(demo, Episode):
        return {name: demo[name] for name in demo.streams}
    return demo if isinstance(demo, Mapping) else {"camera": demo}


def _by_name(recording: Recording, demos: Recording) -> tuple[Recording, Recording] | None:
    """By whole names or, if that matches more, by the numbers in them, so that 7 goes with demo_007."""

    def matches(naming: Callable[[str], object]) -> list[tuple[int, int]]:
        own, shown = _positions(recording, naming), _positions(demos, naming)
        return [(own[name], shown[name]) for name in own if name in shown]

    if not (matched := max(matches(str.casefold), matches(_numbers), key=len)):
        return None
    sides = list(zip((recording, demos), zip(*matched, strict=True), strict=True))
    alone = [sorted(set(range(len(each))) - set(positions)) for each, positions in sides]
    names = [
        f"{listed(each[at].id for at in own)} of {each.source}"
        for (each, _), own in zip(sides, alone, strict=True)
        if own
    ]
    if sorted(alone) == [[0], [len(matched)]] and _numbers(recording[0].id) and _numbers(demos[0].id):
        raise InputError(
            f"The numbers of the episodes and of the demonstrations may be offset by one: {' and '.join(names)} have "
            "no partner. Give partners the same name, or leave these out."
        )
    if names:
        warn(f"Left out for lack of a partner: {'; '.join(names)}.")
    return recording[list(sides[0][1])], demos[list(sides[1][1])]


def _positions(recording: Recording, naming: Callable[[str], object]) -> dict[object, int]:
    """Of the episodes whose name is theirs alone."""
    names = [naming(id) for id in _ids(recording)]
    counts = Counter(names)
    return {name: position for position, name in enumerate(names) if name and counts[name] == 1}


def _numbers(id: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,30}", id)))


def _ids(recording: Recording) -> list[str]:
    return [episode.id for episode in recording]


def _camera_called(name: str, recording: Recording) -> str | None:
    return next((each for each in recording.cameras if matching_key(each, [name])), None)


def _only(recording: Recording, streams: list[str]) -> Recording:
    episodes = (episode.only(streams) for episode in recording)
    return Recording(episodes, recording.fps, source=recording.source, skipped=recording.skipped)
