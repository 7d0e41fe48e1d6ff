"""Episodes of a LeRobot dataset, each found by its index and checked against its own files."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode, Vectors, fingerprint_of
from onlooker.recordings.formats.lerobot.alignment import Clip, frames_by_time, frames_of_own_video, starts_by_count
from onlooker.recordings.formats.lerobot.folder import Folder
from onlooker.recordings.formats.lerobot.metadata import read_entries, read_info
from onlooker.recordings.formats.lerobot.parquet import EmbeddedPictures, Steps
from onlooker.recordings.formats.source import Source, Wanted
from onlooker.recordings.frames import Frames
from onlooker.recordings.limits import check_length
from onlooker.recordings.timing import regular
from onlooker.recordings.video import Video

Opened = TypeVar("Opened")

READABLE = ("video", "image", "float", "double", "int", "uint", "bool")  # text and audio are not streams


def read(path: Path) -> Source | None:
    if not (path / "meta" / "info.json").exists():
        return None
    dataset = _Dataset(Folder(path))
    return Source({str(index): partial(dataset.episode, index) for index in dataset.entries}, dataset.info.fps)


class _Dataset:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.info = read_info(folder)
        self.entries = read_entries(folder, self.info)
        self._files: dict[Path, Any] = {}
        self._clips: dict[str, dict[tuple[int, ...], dict[int, Clip]]] = {}
        self._starts: dict[Path, dict[int, int]] = {}

    def episode(self, index: int, wanted: Wanted) -> Episode:
        steps = self._open(Steps, self.folder.find(self.info.data_path, **self._place(index, "data")))
        rows, entry = steps.rows(index), self.entries[index]
        if not len(rows) or len(rows) != entry.get("length", len(rows)):
            raise InputError(f"{steps.path} has {len(rows)} rows of episode {index}, not {entry.get('length')}.")
        check_length(len(rows), f"Episode {index}")
        times = steps.index["timestamp"][rows] if "timestamp" in steps.index else np.arange(len(rows)) / self.info.fps
        if not np.isfinite(times).all() or (np.diff(times) < 0).any():
            raise InputError(f"The timestamps of episode {index} in {steps.path} are missing or run backwards.")
        times = regular(times, self.info.fps)
        contents, absent = {}, {}
        for name, feature in self.info.features.items():
            if wanted is not None and name.casefold() not in wanted:
                absent[name] = "It was not asked for."
            elif feature.dtype.startswith(READABLE):
                try:
                    video = feature.dtype == "video"
                    contents[name] = self._camera(index, name, times) if video else self._column(steps, name, rows)
                except InputError as error:
                    absent[name] = str(error)
        tasks = entry.get("tasks") or []
        task = "; ".join(map(str, tasks)) if isinstance(tasks, list) else str(tasks)
        return Episode(str(index), times, contents, partial(self._fingerprint, index), task, absent)

    def _fingerprint(self, index: int) -> str:
        return fingerprint_of(self.episode(index, None).contents)

    def _column(self, steps: Steps, name: str, rows: np.ndarray) -> Frames | Vectors:
        feature = self.info.features[name]
        if steps.first_row.get(name) in (None, []):
            raise InputError(f"{steps.path} has no values of {name!r}.")
        if feature.dtype == "image":
            return Frames(EmbeddedPictures(steps, name, self.folder), rows)
        size = np.asarray(steps.first_row[name], object).size
        return Vectors(partial(steps.vectors, name, rows), size, feature.names if len(feature.names) == size else ())

    def _camera(self, index: int, name: str, times: np.ndarray) -> Frames:
        place = self._place(index, f"videos/{name}")
        video = self._open(Video, self.folder.find(self.info.video_path, video_key=name, **place))
        if not self.info.shared_files:
            return Frames(video, frames_of_own_video(video, times))
        clip = self._clip(index, name)
        clips = self._clips_by_file(name)[tuple(place.values())]
        if video.path not in self._starts:
            self._starts[video.path] = starts_by_count(video, clips, self.info.fps)
        if (start := self._starts[video.path].get(index)) is not None:
            return Frames(video, start + np.arange(len(times)))
        return Frames(video, frames_by_time(video, clip, times))

    def _clips_by_file(self, name: str) -> dict[tuple[int, ...], dict[int, Clip]]:
        if name not in self._clips:
            self._clips[name] = defaultdict(dict)
            for index in self.entries:
                with suppress(InputError):  # reported when that episode is opened
                    place = self._place(index, f"videos/{name}")
                    self._clips[name][tuple(place.values())][index] = self._clip(index, name)
        return self._clips[name]

    def _clip(self, index: int, name: str) -> Clip:
        start, end = (self._number(index, f"videos/{name}/{side}_timestamp") for side in ("from", "to"))
        return Clip(start, end, int(self._number(index, "length")))

    def _place(self, index: int, prefix: str) -> dict[str, int]:
        """The values for a path template."""
        if self.info.shared_files:
            return {key: int(self._number(index, f"{prefix}/{key}")) for key in ("chunk_index", "file_index")}
        return {"episode_index": index, "episode_chunk": index // self.info.chunk_size}

    def _number(self, index: int, key: str) -> float:
        value = self.entries[index].get(key)
        if not isinstance(value, int | float) or not np.isfinite(value):
            raise InputError(f"{self.folder.root / 'meta/episodes'} gives no {key} for episode {index}.")
        return value

    def _open(self, kind: Callable[[Path], Opened], path: Path) -> Opened:
        """Open a file once for all the episodes in it, even if that fails."""
        if path not in self._files:
            try:
                self._files[path] = kind(path)
            except InputError as error:
                self._files[path] = str(error)
        if isinstance(self._files[path], str):
            raise InputError(self._files[path])
        return self._files[path]
