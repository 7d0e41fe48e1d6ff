"""HDF5: a group for each episode (robomimic, LIBERO, Isaac Lab), one episode (ALOHA), or all end to end (D4RL)."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from onlooker.errors import InputError
from onlooker.recordings.formats.buffers import Buffer
from onlooker.recordings.formats.columns import explained, extra
from onlooker.recordings.formats.source import ASSUMED_FPS, Source, files_of
from onlooker.recordings.identity import Stamp, check_unchanged, digest, stamp

SUFFIXES = {".hdf5", ".h5"}
EPISODE = re.compile(r"(?:data/)?((?:(?:demo|episode|ep|traj|trajectory|run|trial)[_-]?)?\d+)/(.+)", re.I)
ALOHA_FPS = 50.0


@dataclass(frozen=True)
class _Array:
    """It holds no open file, since a folder may have thousands."""

    stamp: Stamp
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, rows: Any) -> np.ndarray:
        check_unchanged(Path(self.stamp[0]), self.stamp)
        return _opened(self.stamp)[self.name][rows]


def read(path: Path) -> Source | None:
    return Source.of_files(files_of(path, SUFFIXES), _file)


def _file(path: Path) -> Source:
    arrays, opened = dict[str, _Array](), stamp(path)

    def note(name: str, found: Any) -> None:
        if getattr(found, "shape", None) is not None:
            if found.external or found.is_virtual:
                raise InputError(f"{name} in {path} lies in other files. Copy it in, as h5repack does.")
            arrays[name] = _Array(opened, name, found.shape, found.dtype)

    with explained(path):
        (file := _opened(opened)).visititems(note)  # which follows no link
        about = dict(file.attrs) | (
            dict(file["data"].attrs) if any(name.startswith("data/") for name in arrays) else {}
        )
    aloha = "observations/qpos" in arrays
    buffer = partial(
        Buffer,
        path=path,
        stated_fps=about.get("fps", _setting(about, "env_args", "env_kwargs", "control_freq")),
        assumed_fps=ALOHA_FPS if aloha else ASSUMED_FPS,
        task=str(_setting(about, "problem_info", "language_instruction") or ""),
        swapped=aloha and bool(about.get("compress")),  # it hands RGB pictures to an encoder that takes them for BGR
    )
    groups: dict[str, dict[str, _Array]] = {}
    for name in natsorted(arrays):
        if found := EPISODE.fullmatch(name):
            groups.setdefault(found[1], {})[found[2]] = arrays[name]
    if not groups:
        flat = {name.removeprefix("data/").removeprefix("meta/"): array for name, array in arrays.items()}
        return buffer(flat, identity=digest(opened)).source()
    buffers = {id: buffer(own, identity=digest(opened, id)) for id, own in groups.items()}
    return Source.joined({id: each.source({id: (0, each.steps)}) for id, each in buffers.items()})


@lru_cache(maxsize=8)
def _opened(stamp: Stamp) -> Any:
    return extra("h5py", "hdf5", Path(stamp[0])).File(stamp[0], locking=False)


def _setting(about: dict[str, Any], name: str, *keys: str) -> Any:
    """A value inside an attribute of JSON."""
    with suppress(KeyError, TypeError, ValueError):
        value = json.loads(about[name])
        for key in keys:
            value = value[key]
        return value
    return None
