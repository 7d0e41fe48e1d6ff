"""Episodes from named arrays that share their first dimension, as HDF5, zarr, NumPy and Parquet files hold them."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError, OnlookerError, needing
from onlooker.recordings.arrays import is_picture
from onlooker.recordings.episode import Episode, Vectors, fingerprint_of
from onlooker.recordings.frames import Frames, FrameSource
from onlooker.recordings.identity import digest, spread
from onlooker.recordings.limits import check_length, check_size
from onlooker.recordings.pictures import as_picture, decode_picture, white_level

Read = Callable[[np.ndarray], np.ndarray]  # the values at these rows, which rise

BLOCK = 1 << 25  # numbers of pictures that are read at once
WIDEST = 100_000  # numbers in a step of a vector stream
LARGEST_FILE = 1 << 27  # bytes of one picture
FARTHEST = 8000  # millimetres that show as white
SIGNATURES = b"\xff\xd8\xff", b"\x89PNG"


def extra(module: str, name: str, path: Path) -> Any:
    with needing(name, f"Reading {path}"):
        return import_module(module)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Libraries raise anything at a damaged file."""
    try:
        yield
    except OnlookerError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} cannot be read ({type(error).__name__}: {error}). Is it cut off or damaged?"
        ) from error


def depth_picture(depths: np.ndarray) -> np.ndarray:
    """Whole or large numbers are millimetres, and others metres. Black is near or unknown."""
    known = np.nan_to_num(depths.astype(np.float32), posinf=0, neginf=0)
    return as_picture(known if depths.dtype.kind in "iu" or np.median(known) > 100 else 1000 * known, white=FARTHEST)


class StoredPictures(FrameSource):
    """Rows that are pictures, or the bytes of picture files."""

    def __init__(self, read: Read, count: int, name: str, path: Path, identity: str, swapped: bool = False) -> None:
        """`swapped` files hold blue where red belongs."""
        self._read, self.name, self.contents, self.order = read, f"{name} in {path}", identity, -1 if swapped else 1
        sample = read(spread(count, 4))
        self.encoded, self.depth = _is_encoded(sample[0]), "depth" in name.lower() and sample.dtype != np.uint8
        # One scale serves them all, or a dark frame in 0–255 would be taken for one in 0–1.
        self.white = None if self.encoded or self.depth else white_level(sample)
        self.size = self._picture(sample[0], 0).shape[:2]

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for block in np.array_split(rows, 1 + len(rows) * 3 * self.size[0] * self.size[1] // BLOCK):
            rising, order = np.unique(block, return_inverse=True)
            values = self._read(rising) if len(block) else block
            for position, row in zip(order, block, strict=True):
                if (picture := self._picture(values[position], row)).shape[:2] != self.size:
                    raise InputError(f"Frame {row} of {self.name} differs in size from the first. Resize them.")
                yield picture

    def key(self, rows: np.ndarray) -> str:
        return digest(self.contents, self.name, rows)

    def _picture(self, value: Any, row: int) -> np.ndarray:
        if self.encoded:
            return decode_picture(BytesIO(bytes(value)), f"Frame {row} of {self.name}")[..., :: self.order].copy()
        return depth_picture(value) if self.depth else np.array(as_picture(value, white=self.white))


def content_of(
    name: str, path: Path, shape: tuple[int, ...], dtype: np.dtype, read: Read, identity: str, swapped: bool
) -> Frames | Vectors:
    """A stream of every row."""
    check_length(shape[0], place := f"{name} in {path}")
    rows, size = np.arange(shape[0]), math.prod(shape[1:])
    if pictorial := is_picture(shape[1:]):
        check_size(sorted(shape[1:])[-2], max(shape[1:]), place)
    could_be_file = (dtype.kind in "OS" or dtype == np.uint8) and size <= LARGEST_FILE
    if pictorial or (could_be_file and _is_encoded(read(rows[:1])[0])):
        return Frames(StoredPictures(read, shape[0], name, path, identity, swapped), rows)
    if dtype.kind not in "buif" or not 0 < size <= WIDEST:
        raise InputError(f"{place} holds {dtype.name} of the shape {shape}, which is neither a picture nor a vector.")
    return Vectors(partial(_vectors, read, rows), size)


def _vectors(read: Read, rows: np.ndarray) -> np.ndarray:
    return np.asarray(read(rows), np.float32).reshape(len(rows), -1)


def contents_of(makers: Mapping[str, Callable[[], Any]]) -> tuple[dict[str, Any], dict[str, str]]:
    """The streams that can be made, and why the others cannot."""
    contents, absent = {}, {}
    for name, make in makers.items():
        try:
            contents[name] = make()
        except InputError as error:
            absent[name] = str(error)
    return contents, absent


def episode_of(id: str, times: np.ndarray, contents: Mapping[str, Frames | Vectors], **more: Any) -> Episode:
    check_length(len(times), f"Episode {id}")
    return Episode(id, times, contents, partial(fingerprint_of, contents), **more)


def _is_encoded(value: Any) -> bool:
    flat = isinstance(value, bytes) or (np.ndim(value) == 1 and np.asarray(value).dtype == np.uint8)
    return flat and bytes(value[:4]).startswith(SIGNATURES)
