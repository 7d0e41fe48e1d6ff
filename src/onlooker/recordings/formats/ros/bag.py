"""One bag's messages, whichever way they are stored."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.formats.columns import explained, extra
from onlooker.recordings.formats.source import entries
from onlooker.recordings.identity import Stamp, check_unchanged, stamp

SUFFIXES = {".bag", ".db3", ".mcap"}
METADATA = "metadata.yaml"
SKIPPED = 30  # messages that are quicker to read past than to seek past

_lock = threading.RLock()  # a reader has one position


def is_folder_of_one(path: Path) -> bool:
    """Whether this is a ROS 2 bag, whose folder may hold it in several files."""
    return (path / METADATA).is_file() and b"rosbag2_bagfile_information" in (path / METADATA).read_bytes()


class Bag:
    def __init__(self, path: Path) -> None:
        self.path, self.promised = path, 0
        self.files = entries(path, SUFFIXES | {".zstd"}) if path.is_dir() else [path]
        if not self.files:
            raise InputError(f"{path} has {METADATA}, but no .db3 or .mcap file. Restore it.")
        self.stamps, self.packed = tuple(map(stamp, self.files)), False
        if path.is_dir():
            about = (path / METADATA).read_text(encoding="utf-8", errors="replace")
            self.promised = int(found[1]) if (found := re.search(r"^  message_count: (\d+)", about, re.M)) else 0
            self.packed = bool(re.search(r"compression_mode: *['\"]?(file|message)", about, re.I))

    @contextmanager
    def reading(self) -> Iterator[Any]:
        """The folder's own reader silently skips topics whose settings differ in its two records, so it comes last."""
        with _lock, explained(self.path):
            for file, opened in zip(self.files, self.stamps, strict=True):
                check_unchanged(file, opened)
            yield _reader((self.path,) if self.packed else tuple(self.files), self.stamps)

    def check_whole(self, reader: Any) -> None:
        if (count := reader.message_count) < self.promised:
            raise InputError(
                f"{self.path} holds {count} of the {self.promised} messages in {METADATA}. A file is lost."
            )

    def messages(self, topic: str, times: np.ndarray, rows: np.ndarray) -> list[Any]:
        """These of a topic's messages, which arrived at `times`. The rows rise."""
        found = []
        with self.reading() as reader:
            connections = [each for each in reader.connections if each.topic == topic]
            for run in np.split(rows, np.flatnonzero(np.diff(rows) > SKIPPED) + 1):
                start, stop, wanted = int(times[run[0]]), int(times[run[-1]]) + 1, set(run.tolist())
                arrivals = enumerate(reader.messages(connections, start, stop), int(times.searchsorted(start)))
                found += [
                    decode(reader, raw, connection.msgtype) for row, (connection, _, raw) in arrivals if row in wanted
                ]
        return found


def decode(reader: Any, raw: bytes, kind: str) -> Any:
    """As the reader does, but some drivers pad their messages, and it would refuse those."""
    store = reader.typestore
    definition = store.get_msgdef(kind)
    if not reader.is2:
        return definition.deserialize_ros1(raw, 0, definition.cls, store)[0]
    parse = definition.deserialize_cdr_le if raw[1] & 1 else definition.deserialize_cdr_be
    return parse(raw[4:], 0, definition.cls, store)[0]


@lru_cache(maxsize=4)
def _reader(paths: tuple[Path, ...], _: tuple[Stamp, ...]) -> Any:
    bags, types = (extra(f"rosbags.{module}", "ros", paths[0]) for module in ("highlevel", "typesys"))
    reader = bags.AnyReader(list(paths), default_typestore=types.get_typestore(types.Stores.LATEST))
    reader.open()
    return reader
