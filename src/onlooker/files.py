"""Writing files and folders so that a reader sees all of them or none."""

import itertools
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

DRAFT = re.compile(r"\.(\d{1,9})-[0-9a-f]{12}\.partial(\.[^.]*)?")  # begins with its process
ABANDONED_AFTER = 24 * 3600  # seconds without a change; the process that owns a draft may be on another machine


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a free path beside `target`; the file or folder made there becomes `target` in one rename.

    An existing file or empty folder is replaced. A folder with anything in it never is.
    """
    target = target.resolve()
    with scratch(target.parent, target.suffix) as draft:
        yield draft
        draft.replace(target)


@contextmanager
def scratch(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a free, hidden path. What is made there is deleted afterwards or, after a kill, by a later process."""
    folder.mkdir(parents=True, exist_ok=True)
    _sweep(folder)
    draft = folder / f".{os.getpid()}-{uuid.uuid4().hex[:12]}.partial{suffix}"
    try:
        yield draft
    finally:
        _delete(draft)


def abandoned(path: Path, seconds: float = ABANDONED_AFTER) -> bool:
    """Whether nothing in a file or folder has changed for so long."""
    try:
        return all(time.time() - each.lstat().st_mtime > seconds for each in [path, *path.rglob("*")])
    except FileNotFoundError:  # its owner is at work
        return False


def flush_to_disk(path: Path) -> None:
    """Make a file's contents survive a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def occupied(folder: Path) -> bool:
    """Whether anything but an empty folder is there."""
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def free_name(path: Path) -> Path:
    """`path` or, if that is taken, the first free one of `NAME-2`, `NAME-3`, …"""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@cache  # once a process, since a folder may hold very many files
def _sweep(folder: Path) -> None:
    import psutil  # not before, since every command imports this module

    for path in folder.glob(".*.partial*"):
        with suppress(OSError):  # another process may be sweeping too
            if (draft := DRAFT.fullmatch(path.name)) and not psutil.pid_exists(int(draft[1])) and abandoned(path):
                _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
