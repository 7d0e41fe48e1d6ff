"""What a format's reader hands over, and what readers share."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode

ASSUMED_FPS = 30.0  # where a format states no rate

Wanted = Collection[str] | None  # the streams that the user asked for, in lower case; None means all
Episodes = Mapping[str, Callable[[Wanted], Episode]]


@dataclass(frozen=True)
class Source:
    """The episodes that a path promises, by id and in order.

    Each is a function that checks the episode's files and returns it, or raises `InputError` with the reason to
    skip it. It need not open streams that are not wanted, but names them in `Episode.absent`.
    """

    episodes: Episodes
    fps: float | None = None  # as declared; the timestamps have the last word
    timed: bool = True  # without a clock of its own, `fps=` states the rate and does not resample
    untimed: Collection[str] = ()  # the episodes that have no clock, where others have

    def at_rate(self, fps: float) -> "Source":
        """With this clock in place of any that was only assumed."""
        assumed = {id: self.episodes[id] for id in self._assumed}
        own = _changed(assumed, lambda _, each: replace(each, timestamps=np.arange(len(each)) / fps))
        return Source({**self.episodes, **own}, self.fps if self.timed else fps)

    @property
    def _assumed(self) -> Collection[str]:
        return self.untimed if self.timed else self.episodes

    @classmethod
    def joined(cls, sources: Mapping[str, "Source"]) -> "Source":
        """Several as one, in which an episode's id is NAME/ID, or NAME if it is alone there."""
        episodes, untimed = dict[str, Callable[[Wanted], Episode]](), []
        for name, source in sources.items():
            ids = {id: f"{name}/{id}" if len(source.episodes) > 1 else name for id in source.episodes}
            episodes |= {ids[id]: read for id, read in source.episodes.items()}
            untimed += [ids[id] for id in source._assumed]
        rates = {each.fps for each in sources.values()} - {None}
        fps = rates.pop() if len(rates) == 1 else None
        return cls(_changed(episodes, lambda id, each: replace(each, id=id)), fps, untimed=untimed)

    @classmethod
    def of_files(cls, files: Sequence[Path], read: Callable[[Path], "Source"]) -> "Source | None":
        """Files of one kind. One that holds a single episode gives it its name, and a broken one is skipped."""
        sources = {}
        for file in files:
            try:
                sources[file.stem if file.stem not in sources else file.name] = read(file)
            except InputError as error:
                sources[file.name] = cls({"": partial(_refuse, error)}, timed=False)
        if len(sources) == 1 and len((only := next(iter(sources.values()))).episodes) > 1:
            return only
        return cls.joined(sources) if sources else None


def _changed(episodes: Episodes, change: Callable[[str, Episode], Episode]) -> Episodes:
    def read(id: str, wanted: Wanted) -> Episode:
        return change(id, episodes[id](wanted))

    return {id: partial(read, id) for id in episodes}


def _refuse(error: InputError, _: Wanted) -> Episode:
    raise error


def files_of(path: Path, suffixes: Collection[str]) -> list[Path]:
    """The file itself or a folder's files, with these suffixes."""
    return entries(path, suffixes) if path.is_dir() else [path] * (path.suffix.lower() in suffixes)


def entries(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """A folder's files with these suffixes, or else its subfolders, in natural order and without hidden ones."""
    visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__MACOSX"))]
    if suffixes is None:
        return natsorted((path for path in visible if path.is_dir()), lambda path: path.name, alg=ns.IGNORECASE)
    files = [path for path in visible if path.suffix.lower() in suffixes and not path.is_dir()]
    seconds = all(path.stem.replace(".", "", 1).isdecimal() for path in files)  # 1.25.png comes before 1.5.png
    return natsorted(files, lambda path: path.stem, alg=ns.FLOAT if seconds else ns.IGNORECASE)
