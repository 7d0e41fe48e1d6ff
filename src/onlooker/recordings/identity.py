"""Short names for contents and for the state of a file, from which cache keys and fingerprints are made."""

import hashlib
from pathlib import Path

import numpy as np

from onlooker.errors import InputError

Stamp = tuple[str, int, int, int]


def digest(*parts: object) -> str:
    """32 hex digits that depend on every part: arrays and bytes by content, the rest by `repr`."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype.str}{part.shape}".encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(part if isinstance(part, bytes) else repr(part).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()[:32]


def stamp(path: Path) -> Stamp:
    """A value that changes when the file does, even if its modification time is put back."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Restore it.") from error
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_unchanged(path: Path, opened: Stamp) -> None:
    """Refuse to read a file by positions that were noted before it was rewritten."""
    if stamp(path)[:3] != opened[:3]:  # a new link or permission is no change
        raise InputError(f"{path} has changed since it was opened. Open the recording again.")


def spread(length: int, count: int = 16) -> np.ndarray:
    """Up to `count` evenly spaced positions in a sequence, with its first and last."""
    return np.linspace(0, length - 1, min(length, count)).round().astype(int)
