"""NumPy's .npz, as OGBench saves it."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from onlooker.errors import InputError, listed, warn
from onlooker.recordings.formats.buffers import Buffer
from onlooker.recordings.formats.columns import explained
from onlooker.recordings.formats.source import Source, files_of
from onlooker.recordings.identity import digest, stamp


def read(path: Path) -> Source | None:
    return Source.of_files(files_of(path, {".npz"}), _file)


def _file(path: Path) -> Source:
    arrays = {}
    with explained(path), np.load(path, allow_pickle=False) as saved:
        for name in saved:
            with suppress(ValueError):
                arrays[name] = saved[name]
        if refused := [name for name in saved if name not in arrays]:
            message = f"{listed(refused)} in {path} is pickled or damaged, and is not read."
            if not arrays:
                raise InputError(message)
            warn(message)
    return Buffer(arrays, path, digest(stamp(path))).source()
