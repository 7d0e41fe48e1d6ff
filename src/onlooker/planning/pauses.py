"""A planner learns from movement alone."""

from collections.abc import Iterable

import numpy as np

from onlooker.data.timeline import Timeline
from onlooker.errors import InputError
from onlooker.recordings import Recording


def without_pauses(recording: Recording, looks: Iterable[np.ndarray], horizon: int) -> tuple[np.ndarray, Timeline]:
    """The frames that are followed by change, and their own timeline."""
    frames = Timeline.of(map(len, recording))
    moving = np.flatnonzero(frames.moving(looks, horizon))
    timeline = Timeline(frames.episode[moving])
    if timeline.step.max() < 2:
        raise InputError(f"Nothing moves in {recording.source}, so there is nothing to plan. Try `onlooker inspect`.")
    return moving, timeline
