"""Which streams of a recording are the observation, the state and the action, and how far a model looks ahead."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from onlooker.data.film import Film
from onlooker.errors import InputError, listed, whole_number
from onlooker.recordings import Recording, Stream, fit_size
from onlooker.recordings.formats.mime import PERSON
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE

Names = str | Sequence[str] | None

ACTION = re.compile(r"(?<![a-z])(actions?|cmd|commands?)(?![a-z])", re.IGNORECASE)
DRIVING = re.compile(r"(.*[^a-z])?(throttle|steer|steering|angle|brake)", re.IGNORECASE)
STATE = re.compile(r"(observation\.|observations/|obs/)?(state|qpos)|/joint_states", re.IGNORECASE)


def observation_streams(recording: Recording, names: Names, taken: Sequence[Stream] = ()) -> list[Stream]:
    """The streams named; by default every camera or, without any, the one vector that is not a command."""
    if names is None:
        others = [
            name for name in recording.vectors if not ACTION.search(name) and recording.streams[name] not in taken
        ]
        own = [name for name in recording.cameras if name != PERSON]  # MIME's demonstrator is no view of the robot
        names = (
            own
            or recording.cameras
            or _only([name for name in others if STATE.fullmatch(name)] or others, "observation")
        )
    return _streams(recording, names, "observation")


def steadiest_camera(recording: Recording, streams: Sequence[Stream], user: str) -> Stream:
    """The one whose pictures change least, such as a fixed camera beside one on the wrist."""
    cameras = [stream for stream in streams if stream.kind == "picture"]
    if not cameras:
        raise InputError(f"{user} needs a camera, and there is none among: {listed(each.name for each in streams)}.")

    def unrest(camera: Stream) -> float:
        pictures = Film(recording[spread(len(recording), 4)], camera.name, fit_size(camera.shape, SIDE)).sample(64)
        return float(np.median(pictures.std(0)) / pictures.std()) if pictures.std(0).max() > 0 else np.inf

    return min(cameras, key=unrest) if len(cameras) > 1 else cameras[0]


def action_streams(recording: Recording, names: Names) -> list[Stream]:
    """The streams named; by default the one that is called an action, or a car's throttle and steering."""
    if names is None:
        called = [name for name in recording.vectors if ACTION.search(name)]
        driving = [name for name in recording.vectors if DRIVING.fullmatch(name)]
        if called:
            names = _only([name for name in called if name.lower() in ("action", "actions")] or called, "action")
        elif driving == recording.vectors and any("throttle" in name.lower() for name in driving):
            names = driving
        else:
            raise InputError(
                f"No stream of {recording.source} is called an action. Name the commands with action= (--action), "
                f"or train only a planner. The vector streams are: {listed(recording.vectors)}."
            )
    return _streams(recording, names, "action", vectors_only=True)


def state_streams(recording: Recording, names: Names | Literal[False], taken: Sequence[Stream]) -> list[Stream]:
    """The streams named, or none for False; by default the one that is called the state, if it has no other role."""
    if names is None:
        called = [name for name in recording.vectors if STATE.fullmatch(name) and recording.streams[name] not in taken]
        names = _only(called, "state") if called else False
    return [] if names is False else _streams(recording, names, "state", vectors_only=True)


def choose_horizon(recording: Recording, horizon: int | None) -> int:
    """By default half a second but at least five steps, unless that is over a quarter of the usual episode."""
    lengths = [len(episode) for episode in recording]
    if horizon is None:
        horizon = max(1, min(max(5, round(recording.fps / 2)), int(np.median(lengths)) // 4))
    if max(lengths) <= whole_number("horizon", horizon, 1):
        raise InputError(
            f"A horizon of {horizon} needs longer episodes, but the longest in {recording.source} has "
            f"{max(lengths)} steps. Lower the horizon or record for longer."
        )
    return int(horizon)


def _only(candidates: list[str], role: str) -> list[str]:
    if len(candidates) != 1:
        raise InputError(f"Say which stream is the {role}, with {role}= (--{role}). Candidates: {listed(candidates)}.")
    return candidates


def _streams(recording: Recording, names: str | Sequence[str], role: str, vectors_only: bool = False) -> list[Stream]:
    allowed = recording.vectors if vectors_only else list(recording.streams)
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in names or [""]:
        if name not in allowed:
            raise InputError(
                f"{recording.source} has no stream {name!r} to be the {role}. Choose from: {listed(allowed)}."
            )
    return [recording.streams[name] for name in names]
