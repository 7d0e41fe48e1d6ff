"""Writing episodes as a LeRobot v3.0 dataset."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from onlooker.errors import InputError, listed
from onlooker.files import occupied, staged
from onlooker.recordings.arrays import episode_from_arrays
from onlooker.recordings.encoding import FOR_LEARNING, Encoder
from onlooker.recordings.episode import Episode, Stream
from onlooker.recordings.formats.lerobot import layout, statistics
from onlooker.recordings.formats.lerobot.metadata import BOOKKEEPING
from onlooker.recordings.recording import check_rate


def write_lerobot(
    folder: str | os.PathLike[str],
    episodes: Iterable[Mapping[str, Any]],
    *,
    fps: float,
    task: str | Sequence[str] = "",
    robot_type: str | None = None,
    columns: Mapping[str, Sequence[str]] | None = None,
) -> Path:
    """Write one dict of arrays an episode, as `Recording.from_arrays` takes them, holding one at a time.

    `task` may be one for each episode. `columns` names the values of vector streams.
    The folder appears whole or not at all.
    """
    folder, fps = Path(folder), check_rate(fps)
    if occupied(folder):
        raise InputError(f"{folder} already exists and is not empty. Choose another folder, or remove it.")
    checked = (episode_from_arrays(streams, str(index), fps) for index, streams in enumerate(episodes))
    if (first := next(checked, None)) is None:
        raise InputError(f"There are no episodes to write to {folder}.")
    _check_names(first.streams, columns or {})
    try:
        with staged(folder) as draft:
            with closing(_Writer(draft, first.streams, fps)) as writer:
                for episode in chain([first], checked):
                    writer.add(episode, task if isinstance(task, str) else task[len(writer.entries)])
            info = layout.info(first.streams, columns or {}, fps, robot_type, len(writer.entries), writer.frames)
            writer.write_metadata(info)
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error}). Choose another folder, or free some space.") from error
    return folder


class _Writer:
    """Appends episodes to one table and one video a camera, and starts new files when one has grown large."""

    def __init__(self, root: Path, streams: dict[str, Stream], fps: float) -> None:
        self.root, self.streams, self.fps = root, streams, fps
        self.tasks: dict[str, int] = {}
        self.entries: list[dict[str, Any]] = []
        self.statistics: list[dict[str, statistics.Statistics]] = []
        self.frames, self.file_number = 0, -1
        self.open_files = ExitStack()
        self.paths: list[Path] = []

    def add(self, episode: Episode, task: str) -> None:
        if episode.streams != self.streams:
            raise InputError(
                f"Episode {episode.id} has {_shapes(episode.streams)}, but episode 0 has {_shapes(self.streams)}. "
                "Give every episode the same streams and sizes."
            )
        values = self._values(episode, self.tasks.setdefault(task, len(self.tasks)))
        table = pa.table({name: _column(column) for name, column in values.items()})
        if not self.paths or any(path.exists() and path.stat().st_size > layout.FILE_MB * 2**20 for path in self.paths):
            self._start_files(table.schema)
        self.table.write_table(table, row_group_size=len(episode))
        measured = {name: statistics.of_vectors(column) for name, column in values.items()}
        entry = {"episode_index": len(self.entries), "tasks": [task], "length": len(episode)}
        entry |= _prefixed("data", self.place)
        entry |= {"dataset_from_index": self.frames, "dataset_to_index": self.frames + len(episode)}
        for name, encoder in self.encoders.items():
            start = encoder.count / self.fps
            for picture in episode[name]:
                encoder.add(picture)
            times = {"from_timestamp": start, "to_timestamp": encoder.count / self.fps}
            entry |= _prefixed(f"videos/{name}", self.place | times)
            measured[name] = statistics.of_pictures(episode[name])
        for name, each in measured.items():
            entry |= _prefixed(f"stats/{name}", _lists(each))
        self.entries.append(entry | _prefixed("meta/episodes", {"chunk_index": 0, "file_index": 0}))
        self.statistics.append(measured)
        self.frames += len(episode)

    def close(self) -> None:
        self.open_files.close()

    def write_metadata(self, info: dict[str, Any]) -> None:
        whole = {name: statistics.combined([each[name] for each in self.statistics]) for name in self.statistics[0]}
        self._path("meta/info.json").write_text(json.dumps(info | {"total_tasks": len(self.tasks)}, indent=4))
        self._path("meta/stats.json").write_text(json.dumps({name: _lists(whole[name]) for name in whole}, indent=4))
        pq.write_table(layout.tasks(list(self.tasks)), self._path("meta/tasks.parquet"))
        pq.write_table(pa.Table.from_pylist(self.entries), self._path(layout.EPISODES_PATH))

    def _values(self, episode: Episode, task: int) -> dict[str, np.ndarray]:
        """Every column of the table, as (steps, size)."""
        steps = np.arange(len(episode), dtype=np.int64)[:, None]
        return {name: episode[name] for name, stream in self.streams.items() if stream.kind == "vector"} | {
            "timestamp": (steps / self.fps).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full_like(steps, len(self.entries)),
            "index": self.frames + steps,
            "task_index": np.full_like(steps, task),
        }

    def _start_files(self, schema: pa.Schema) -> None:
        self.close()
        self.file_number += 1
        chunk, file = divmod(self.file_number, layout.FILES_A_CHUNK)
        self.place: dict[str, Any] = {"chunk_index": chunk, "file_index": file}
        self.paths = [self._path(layout.DATA_PATH.format(**self.place))]
        self.table = self.open_files.enter_context(pq.ParquetWriter(self.paths[0], schema))
        self.encoders: dict[str, Encoder] = {}
        for name, stream in self.streams.items():
            if stream.kind == "picture":
                self.paths.append(self._path(layout.VIDEO_PATH.format(video_key=name, **self.place)))
                encoder = Encoder(self.paths[-1], (stream.shape[0], stream.shape[1]), self.fps, FOR_LEARNING)
                self.encoders[name] = self.open_files.enter_context(closing(encoder))

    def _path(self, name: str) -> Path:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name


def _check_names(streams: dict[str, Stream], columns: Mapping[str, Sequence[str]]) -> None:
    for name in streams:
        if name in BOOKKEEPING or not re.fullmatch(r"\w[^/\\:\0]*", name):
            raise InputError(f"LeRobot reserves the name {name!r}, or cannot use it in a path. Rename that stream.")
    sizes = {name: stream.shape[0] for name, stream in streams.items() if stream.kind == "vector"}
    for name, names in columns.items():
        if sizes.get(name) != len(names):
            have = listed(f"{vector} of {size}" for vector, size in sizes.items())
            raise InputError(f"columns gives {len(names)} names for {name!r}, but the vectors are: {have}.")


def _column(values: np.ndarray) -> pa.Array:
    """LeRobot stores a vector of one value as a plain number."""
    flat = pa.array(values.ravel())
    return flat if values.shape[1] == 1 else pa.FixedSizeListArray.from_arrays(flat, values.shape[1])


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{key}": value for key, value in values.items()}


def _lists(arrays: statistics.Statistics) -> dict[str, Any]:
    return {key: array.tolist() for key, array in arrays.items()}


def _shapes(streams: dict[str, Stream]) -> str:
    return listed(f"{name} {stream.shape}" for name, stream in streams.items())
