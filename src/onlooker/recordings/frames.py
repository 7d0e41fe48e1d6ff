"""One camera's pictures in one episode, decoded only when they are asked for."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from onlooker.recordings.cache import cached_array
from onlooker.recordings.identity import digest, spread
from onlooker.recordings.limits import check_size
from onlooker.recordings.pictures import Size, resize


class FrameSource(ABC):
    """Where pictures are stored: a video, a folder, a table's column or an array."""

    size: Size

    @abstractmethod
    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the pictures at these positions."""

    @abstractmethod
    def key(self, rows: np.ndarray) -> str:
        """A name that changes whenever those pictures would."""

    def identity(self, rows: np.ndarray) -> str:
        """A cheap name for those pictures that does not depend on where they are stored."""
        return digest(len(rows), *self.read(rows[spread(len(rows))]))

    def resized(self, rows: np.ndarray, size: Size) -> np.ndarray:
        """Those pictures at `size`, decoded once and then served from the cache."""
        key = f"pictures {self.key(rows)}"
        return cached_array(key, (len(rows), *size, 3), np.uint8, lambda out: self.fill(out, rows))

    def fill(self, out: np.ndarray, rows: np.ndarray) -> None:
        """Write those pictures into `out`, at its size."""
        for step, picture in enumerate(self.read(rows)):
            out[step] = resize(picture, (out.shape[1], out.shape[2]))


class Frames(Sequence[np.ndarray]):
    """A lazy array of pictures (steps, height, width, 3). A slice or a list of steps is lazy too."""

    ndim = 4
    dtype = np.dtype(np.uint8)

    def __init__(self, source: FrameSource, rows: np.ndarray) -> None:
        self.source, self.rows = source, rows

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self), *self.source.size, 3

    @property
    def key(self) -> str:
        """A name that changes whenever these pictures would."""
        return digest(self.source.key(self.rows), self.shape)

    def resized(self, size: Size) -> np.ndarray:
        """All pictures as one array (steps, *size, 3)."""
        check_size(*size, "The requested picture")
        return self.source.resized(self.rows, (int(size[0]), int(size[1])))

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Frames": ...
    def __getitem__(self, index: Any) -> "np.ndarray | Frames":
        if isinstance(index, tuple):
            raise TypeError("Frames are indexed by step only. Take a frame, or np.asarray(frames), first.")
        if isinstance(index, slice) or np.ndim(index):
            return Frames(self.source, self.rows[index])
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no frame {index} among {len(self)}.")
        [picture] = self.source.read(self.rows[[operator.index(index)]])
        return picture

    def __iter__(self) -> Iterator[np.ndarray]:
        return self.source.read(self.rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        out = np.empty(self.shape, np.uint8)
        self.source.fill(out, self.rows)
        return np.asarray(out, dtype)

    def __repr__(self) -> str:
        return f"Frames{self.shape}"
