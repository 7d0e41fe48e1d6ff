"""The layout of the MIME dataset (Sharma et al., 2018): `<task>/<id>/`, with a person's video and the robot's."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode, Vectors
from onlooker.recordings.formats.source import Source, Wanted, entries
from onlooker.recordings.frames import Frames
from onlooker.recordings.table import read_text
from onlooker.recordings.video import Video

ROBOT, PERSON = "rd_kinect_rgb", "hd_kinect_rgb"
JOINTS, GRIPPERS = "joint_angles.txt", ("left_gripper", "right_gripper")


def read(path: Path) -> Source | None:
    """The whole dataset, one task, or one pair."""
    folders = [path] if path.is_dir() else []
    for depth in range(3):
        if any((folder / f"{ROBOT}.mp4").exists() for folder in folders):
            ids = (f"{folder.parent.name}/{folder.name}" if depth == 2 else folder.name for folder in folders)
            return Source({id: partial(_episode, id, folder) for id, folder in zip(ids, folders, strict=True)})
        folders = [inner for folder in folders for inner in entries(folder)] if depth < 2 else []
    return None


def _episode(id: str, folder: Path, wanted: Wanted) -> Episode:
    """The files have no common clock, so each is stretched over the robot's video."""

    def stretched(count: int) -> np.ndarray:
        return np.linspace(0, count - 1, len(video)).astype(int)

    def present(name: str) -> Path:
        if not (folder / name).exists():
            raise InputError(f"{folder} has no {name}.")
        return folder / name

    video = Video(present(f"{ROBOT}.mp4"))
    contents: dict[str, Frames | Vectors] = {ROBOT: Frames(video, rows := np.arange(len(video)))}
    absent = dict.fromkeys([PERSON, "state", "action"], "It was not asked for.")
    if wanted is None or PERSON in wanted:
        person = Video(present(f"{PERSON}.mp4"))
        contents[PERSON] = Frames(person, stretched(len(person)))
    if wanted is None or {"state", "action"} & set(wanted):
        columns = _joints(present(JOINTS))
        columns |= {name: _numbers(file) for name in GRIPPERS if (file := folder / f"{name}.txt").exists()}
        state = np.stack([values[stretched(len(values))] for values in columns.values()], 1)
        contents["state"] = Vectors.of(state, tuple(columns))
        # The robot was led by hand, so its next pose stands for the command.
        contents["action"] = Vectors.of(np.vstack([state[1:], state[-1:]]), tuple(columns))
    absent = {name: why for name, why in absent.items() if name not in contents}
    return Episode(id, video.times, contents, partial(video.identity, rows), task=folder.parent.name, absent=absent)


def _joints(path: Path) -> dict[str, np.ndarray]:
    """Each line is a Python dict of angles by name. Shorter ones, which a gripper sends between them, are left out."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if line.strip():
                rows.append({name: float(angle) for name, angle in json.loads(line.replace("'", '"')).items()})
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise InputError(f"Line {number} of {path} is not a dict of angles, such as {{'left_s0': 0.5}}.") from None
    if not (fullest := max(rows, key=len, default={})):
        raise InputError(f"{path} has no joint angles.")
    rows = [row for row in rows if row.keys() == fullest.keys()]
    return {name: np.array([row[name] for row in rows]) for name in sorted(fullest)}


def _numbers(path: Path) -> np.ndarray:
    try:
        if len(numbers := np.array(read_text(path).split(), float)):
            return numbers
    except ValueError:
        pass
    raise InputError(f"{path} must have one number a line.")
