"""One Parquet file of steps: its episodes, its vectors, and pictures that are embedded in it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from onlooker.errors import InputError
from onlooker.recordings.formats.lerobot.folder import Folder
from onlooker.recordings.frames import FrameSource
from onlooker.recordings.identity import check_unchanged, digest, stamp
from onlooker.recordings.pictures import decode_picture, picture_size


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is cut off or damaged, as by an interrupted recording. Replace it.") from error


class Steps:
    """A data file. Opening reads only which episode and time each row has, and the first row of the rest."""

    def __init__(self, path: Path) -> None:
        self.path, self.stamp = path, stamp(path)
        with explained(path), pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            if "episode_index" not in file.schema_arrow.names or not file.metadata.num_rows:
                raise InputError(f"{path} has no rows with an episode_index. Replace it.")
            self.first_row: dict[str, Any] = next(file.iter_batches(1, use_threads=False)).to_pylist()[0]
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            names = [name for name in ("episode_index", "frame_index", "timestamp") if name in self.first_row]
            table = file.read(names, use_threads=False)
            self.index = {name: numbers_of(table[name], np.float64, path, name)[:, 0] for name in names}
        self.group_starts = np.cumsum([0, *sizes])
        episodes = self.index["episode_index"]
        self._order = np.lexsort((self.index.get("frame_index", np.arange(len(episodes))), episodes))
        self._episodes = episodes[self._order]

    def rows(self, episode: int) -> np.ndarray:
        """The rows of one episode, in the order of its frames."""
        return self._order[slice(*np.searchsorted(self._episodes, [episode, episode + 1]))]

    def vectors(self, name: str, rows: np.ndarray) -> np.ndarray:
        check_unchanged(self.path, self.stamp)
        return _whole_column(self, name)[rows]

    def cell(self, name: str, row: int) -> Any:
        group = int(np.searchsorted(self.group_starts, row, "right")) - 1
        with explained(self.path):
            return _row_group(self, name, group)[int(row - self.group_starts[group])].as_py()


class EmbeddedPictures(FrameSource):
    """A column whose cells hold a picture file's bytes, or else its path in the dataset."""

    def __init__(self, steps: Steps, name: str, folder: Folder) -> None:
        self.steps, self.name, self.folder = steps, name, folder
        self.size = picture_size(self._file(steps.first_row[name]), f"{name!r} in {steps.path}")

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        check_unchanged(self.steps.path, self.steps.stamp)
        for row in rows:
            place = f"{self.name!r} in row {row} of {self.steps.path}"
            picture = decode_picture(self._file(self.steps.cell(self.name, row)), place)
            if picture.shape[:2] != self.size:
                raise InputError(f"{place} differs in size from the first picture. Resize them to one size.")
            yield picture

    def key(self, rows: np.ndarray) -> str:
        linked = isinstance(self._file(self.steps.first_row[self.name]), Path)
        files = [self._file(self.steps.cell(self.name, row)) for row in rows] if linked else []
        return digest(self.steps.stamp, self.name, rows, [stamp(file) for file in files if isinstance(file, Path)])

    def _file(self, cell: Any) -> Path | io.BytesIO:
        if isinstance(cell, dict) and (cell.get("bytes") or cell.get("path")):
            return io.BytesIO(cell["bytes"]) if cell.get("bytes") else self.folder.file(cell["path"])
        raise InputError(f"{self.name!r} in {self.steps.path} has a row without a picture. Replace the file.")


# Neighbouring episodes share a file, so the last few reads are kept.
@lru_cache(maxsize=16)
def _whole_column(steps: Steps, name: str) -> np.ndarray:
    with explained(steps.path), pq.ParquetFile(steps.path) as file:
        return numbers_of(file.read([name], use_threads=False)[name], np.float32, steps.path, name)


@lru_cache(maxsize=3)
def _row_group(steps: Steps, name: str, group: int) -> pa.ChunkedArray:
    with pq.ParquetFile(steps.path) as file:
        return file.read_row_group(group, [name])[name]


def numbers_of(column: pa.ChunkedArray, dtype: type, path: Path, name: str) -> np.ndarray:
    """A column of numbers, or of lists of them nested to any depth, as (rows, size)."""
    values = column.combine_chunks()
    values = getattr(values, "storage", values)
    while hasattr(values, "flatten") and not pa.types.is_struct(values.type):
        if values.null_count or len(pc.unique(pc.list_value_length(values))) > 1:
            raise InputError(f"The rows of {name!r} in {path} differ in size. Leave it out with streams.")
        values = values.flatten()
    return np.asarray(values.cast(pa.float64(), safe=False), dtype).reshape(len(column), -1)
