"""Arrays that are costly to make, kept on disk and mapped into memory."""

import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
import pyarrow as pa
from numpy.typing import DTypeLike

from onlooker.errors import InputError, OnlookerError
from onlooker.files import staged
from onlooker.recordings.identity import digest

DEFAULT_GB = 10.0
SUFFIX = ".onlooker"
OURS = re.compile(r"[0-9a-f]{32}\.onlooker")
SMALL = 1 << 16  # bytes; smaller arrays are copied, since a process may hold only so many maps

_room: dict[tuple[Path, int], int] = {}  # bytes that may be added before the folder is measured again


def cache_folder() -> Path:
    """The folder that ONLOOKER_CACHE names, or else the user's cache folder. It is made if need be."""
    folder = Path(os.environ.get("ONLOOKER_CACHE") or platformdirs.user_cache_dir("onlooker")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(folder, error) from error
    return folder


def cached_array(key: str, shape: Sequence[int], dtype: DTypeLike, fill: Callable[[np.ndarray], None]) -> np.ndarray:
    """The read-only array stored under `key`. If there is none, `fill` writes it into an array of zeros.

    `key` must change whenever the contents would. The result stays valid after its file is evicted.
    """
    shape, dtype = tuple(int(side) for side in shape), np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.zeros(shape, dtype)
    path = cache_folder() / (digest(key, shape, dtype.str) + SUFFIX)
    if (contents := _map(path, size)) is None:
        _make_room(path.parent, size)
        with staged(path) as draft:
            mapped = _reserve(draft, size)
            fill(np.asarray(mapped).view(dtype).reshape(shape))
            mapped.flush()
            del mapped  # Windows cannot rename a mapped file
        if (contents := _map(path, size)) is None:
            raise OnlookerError(f"Another process emptied the cache at {path.parent}. Raise ONLOOKER_CACHE_GB.")
    return np.frombuffer(contents, dtype).reshape(shape)


def _map(path: Path, size: int) -> memoryview | None:
    """A file's bytes, unless it is missing or cut short. Unlike NumPy's maps, Arrow's hold no file descriptor."""
    try:
        with pa.memory_map(str(path)) as file:
            contents = file.read() if size < SMALL else file.read_buffer()
    except FileNotFoundError:
        return None
    with suppress(OSError):
        os.utime(path)  # eviction goes by this time
    return memoryview(contents).toreadonly() if len(contents) == size else None


def _reserve(path: Path, size: int) -> np.memmap:
    try:
        path.touch(mode=0o600)
        if sys.platform == "linux":  # where writing to a map on a full disk would kill the process
            with path.open("rb+") as file:
                os.posix_fallocate(file.fileno(), 0, size)
        return np.memmap(path, np.uint8, "r+", shape=(size,))
    except OSError as error:
        raise _unusable(path.parent, error) from error


def _make_room(folder: Path, size: int) -> None:
    cap = _cap()
    if size > cap:
        raise InputError(
            f"One array of {size / 1e9:.3g} GB does not fit the cache of {cap / 1e9:.3g} GB. "
            "Raise ONLOOKER_CACHE_GB, or lower the recording's rate with fps."
        )
    if _room.get((folder, cap), 0) < size:
        # Freeing a share of the cap at a time keeps the number of scans small.
        _room[folder, cap] = min(cap, size + cap // 20)
        _evict(folder, keep=cap - _room[folder, cap])
    _room[folder, cap] -= size


def _evict(folder: Path, keep: int) -> None:
    """Delete the arrays that were used longest ago, until `keep` bytes remain."""
    arrays = []
    for path in folder.iterdir():
        with suppress(OSError):  # another process may be evicting too
            if OURS.fullmatch(path.name):
                status = path.stat()
                arrays.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(arrays, reverse=True):
        keep -= size
        if keep < 0:
            with suppress(OSError):
                path.unlink()


def _cap() -> int:
    text = os.environ.get("ONLOOKER_CACHE_GB") or DEFAULT_GB
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return int(float(text) * 1e9)
    raise InputError(f"ONLOOKER_CACHE_GB is {text!r}. Set it to a positive number of gigabytes, such as 10.")


def _unusable(folder: Path, error: OSError) -> OnlookerError:
    return OnlookerError(
        f"The cache at {folder} cannot be written ({error.strerror}). Set ONLOOKER_CACHE to a folder with free space."
    )
