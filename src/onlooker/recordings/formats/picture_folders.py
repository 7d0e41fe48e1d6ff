"""A folder of frames, or a folder with one such folder an episode."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode
from onlooker.recordings.formats.source import ASSUMED_FPS, Source, Wanted, entries
from onlooker.recordings.frames import Frames, FrameSource
from onlooker.recordings.identity import digest, spread, stamp
from onlooker.recordings.pictures import picture_size, read_picture

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


class PictureFiles(FrameSource):
    """One file a frame."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.size = picture_size(files[0], str(files[0]))
        for file in files[1:]:
            self._check(file, picture_size(file, str(file)))
        read_picture(files[-1])  # the one that an interrupted recording cuts off

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for row in rows:
            picture = read_picture(self.files[row])
            self._check(self.files[row], picture.shape[:2])
            yield picture

    def key(self, rows: np.ndarray) -> str:
        return digest([stamp(self.files[row]) for row in rows])

    def identity(self, rows: np.ndarray) -> str:
        return digest(len(rows), *(self.files[row].read_bytes() for row in rows[spread(len(rows))]))

    def _check(self, file: Path, size: tuple[int, ...]) -> None:
        if size != self.size:
            raise InputError(
                f"{file} is {size[1]}×{size[0]} pixels, but {self.files[0].name} is {self.size[1]}×{self.size[0]}. "
                "Keep only one camera's frames in a folder."
            )


def read(path: Path) -> Source | None:
    if not path.is_dir():
        return None
    folders = entries(path)
    own, nested = len(entries(path, SUFFIXES)), sum(len(entries(folder, SUFFIXES)) for folder in folders)
    if not own and not nested:
        return None
    # A cover picture beside the episodes, or thumbnails beneath the frames, must not decide.
    chosen = [path] if own >= nested else folders
    return Source({folder.name: partial(_episode, folder) for folder in chosen}, ASSUMED_FPS, timed=False)


def _episode(folder: Path, wanted: Wanted) -> Episode:
    if not (files := entries(folder, SUFFIXES)):
        raise InputError(f"{folder} has no pictures.")
    source, rows = PictureFiles(files), np.arange(len(files))
    return Episode(folder.name, rows / ASSUMED_FPS, {"camera": Frames(source, rows)}, partial(source.identity, rows))
