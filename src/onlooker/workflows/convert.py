"""Any recording as a LeRobot v3.0 dataset."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError
from onlooker.learning.roles import Names, action_streams, state_streams
from onlooker.progress import track
from onlooker.recordings import Recording, Stream, write_lerobot
from onlooker.recordings.timing import resample


def convert(recording: Recording, folder: Path, *, action: Names = None, state: Names = None) -> dict[str, list[str]]:
    """Write it at the nearest whole rate, as LeRobot needs. Returns the streams that each new one is made of."""
    fps, groups = max(1, round(recording.fps)), _groups(recording, action, state)

    def episodes() -> Iterator[dict[str, Any]]:
        for episode in track(recording, "Converting"):
            # Times that merely jitter would make resampling drop some steps and repeat others.
            steps = np.diff(episode.timestamps) * fps
            regular = (abs(steps - 1) < 0.5).all() and abs(steps.sum() - len(steps)) <= 0.02 * len(steps)
            even = episode if regular else resample(episode, fps)
            yield {
                name: even[own[0].name] if len(own) == 1 else np.hstack([even[each.name] for each in own])
                for name, own in groups.items()
            }

    columns = {
        name: [c for each in own for c in each.columns] for name, own in groups.items() if all(s.columns for s in own)
    }
    write_lerobot(folder, episodes(), fps=fps, task=[episode.task for episode in recording], columns=columns)
    return {name: [each.name for each in own] for name, own in groups.items()}


def _groups(recording: Recording, action: Names, state: Names) -> dict[str, list[Stream]]:
    """LeRobot's policies look for `action`, `observation.state` and `observation.images.…`."""
    commands: list[Stream] = []
    with suppress(*[InputError] * (action is None)):
        commands = action_streams(recording, action)
    groups = {"action": commands, "observation.state": state_streams(recording, state, taken=commands)}
    groups = {name: own for name, own in groups.items() if own}
    for stream in recording.streams.values():
        if not any(stream in own for own in groups.values()):
            name = re.sub(r"[^\w.]+", "_", stream.name).strip("_.")
            if not name.startswith(("observation.", "next.")):
                name = f"observation.{'images.' * (stream.kind == 'picture')}{name}"
            if name in groups:
                raise InputError(
                    f"{stream.name} and {groups[name][0].name} would both be {name}. Choose with --streams."
                )
            groups[name] = [stream]
    return groups
