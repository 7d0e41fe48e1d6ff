"""`open`: from a path in any format to a recording."""

import math
import os
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from statistics import median_low
from typing import Literal

from onlooker.errors import InputError, listed, warn
from onlooker.progress import track
from onlooker.recordings.episode import Episode
from onlooker.recordings.formats import FORMATS, picture_folders, videos
from onlooker.recordings.formats.source import ASSUMED_FPS, Source, entries
from onlooker.recordings.hub import NAME, PREFIX, download, hub_name
from onlooker.recordings.recording import Recording, Skipped, check_rate
from onlooker.recordings.selection import check_streams, choose_episodes, choose_streams, split_names
from onlooker.recordings.timing import cut, rate_of, resample, same_rate

DATA_SUFFIXES = {".bag", ".db3", ".mcap", ".h5", ".hdf5", ".npz", ".parquet"}

Place = str | os.PathLike[str]
Split = float | Literal["gaps"]


def open(
    path: Place | Sequence[Place],
    *,
    streams: str | Iterable[str] | None = None,
    episodes: str | int | Iterable[str | int] | None = None,
    fps: float | None = None,
    split: float | str | None = None,
) -> Recording:
    """Open a recording in any format, a list of them as one, or "hf:owner/name" from the Hugging Face Hub.

    `streams` and `episodes` select by name and by id, as a list or as text such as "1,4,10-20". `fps` resamples,
    on earlier samples only. `split` cuts episodes into parts of so many seconds, or at "gaps" in time.
    Episodes that are missing or broken are left out with a warning, and listed in `Recording.skipped`.
    """
    fps = None if fps is None else check_rate(fps)
    cutting = None if split is None else _check_split(split)
    names = None if streams is None else split_names(streams, "streams")
    source = _all_of(paths := [path] if isinstance(path, str | os.PathLike) else list(path), fps)
    path = listed(map(str, paths), 3)
    ids = list(source.episodes)
    if episodes is not None:
        ids = choose_episodes(ids, split_names(episodes, "episodes"), path)
    loaded, skipped = _load(source, ids, names, path)

    # Gaps go first, since resampling would fill them.
    if cutting == "gaps":
        loaded = [part for episode in loaded for part in cut(episode, cutting)]
    loaded, fps = ([resample(episode, fps) for episode in loaded], fps) if fps else _at_one_rate(loaded, source, path)
    if isinstance(cutting, float):
        loaded = [part for episode in loaded for part in cut(episode, cutting)]
    return Recording(loaded, fps, source=str(path), skipped=skipped)


def _all_of(paths: list[Place], fps: float | None) -> Source:
    if not paths:
        raise InputError("The list of recordings is empty.")
    sources = [source.at_rate(fps) if fps else source for source in map(_recognise, paths)]
    if len(paths) == 1:
        return sources[0]
    names = [Path(os.path.abspath(path)).stem for path in paths]  # noqa: PTH100
    names = names if len(set(names)) == len(names) else [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return Source.joined(dict(zip(names, sources, strict=True)))


def _recognise(path: Place) -> Source:
    if name := hub_name(str(path)):
        path = download(name)
    try:
        if not str(path) or not (place := Path(path).expanduser()).exists():
            hint = f" For the Hugging Face Hub, write {PREFIX}{path}." if NAME.fullmatch(str(path)) else ""
            raise InputError(f"There is no recording at {str(path)!r}. Check the path.{hint}")
        for read in FORMATS.values():
            if source := read(Path(os.path.abspath(place))):  # noqa: PTH100, since a link keeps its own name
                _name_others(place, read)
                return source
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from error
    raise InputError(f"{path} is not a recording that can be read. Give {'; '.join(FORMATS)}.")


def _name_others(path: Path, read: object) -> None:
    """A folder is read in one format, and a preview or a plot may lie beside what was meant."""
    if path.is_dir() and read in (videos.read, picture_folders.read):
        others = entries(path, DATA_SUFFIXES | ({".csv"} if read is picture_folders.read else set()))
        if others:
            names = listed((each.name for each in others), 3)
            warn(f"{path} is read as videos or frames, without {names}. To read those, name them.")


def _load(
    source: Source, ids: Sequence[str], names: Sequence[str] | None, path: object
) -> tuple[list[Episode], list[Skipped]]:
    wanted = None if names is None else [name.casefold() for name in names]
    opened, reasons = [], {}
    for id in track(ids, "Opening episodes"):
        try:
            opened.append(source.episodes[id](wanted))
        except (InputError, OSError) as error:
            reasons[id] = str(error)
    streams, dropped = choose_streams(opened, names, path) if opened else ({}, {})
    if opened and not streams:
        raise InputError(f"{path} has no stream that can be read. {next(iter(dropped.values()), '')}")
    loaded = []
    for episode in opened:
        try:
            loaded.append(check_streams(episode, streams))
        except InputError as error:
            reasons[episode.id] = str(error)
    skipped = [Skipped(id, reasons[id]) for id in ids if id in reasons]
    if not loaded:
        first = f"No episode of {path} can be read. Episode {skipped[0].id}: " if len(ids) > 1 else ""
        raise InputError(first + skipped[0].reason)
    _summarise(f"Left out {len(dropped)} of the streams of {path}", dropped)
    _summarise(f"Skipped {len(skipped)} of the {len(ids)} episodes of {path}", dict(skipped))
    _summarise(f"Shortened episodes of {path}", {episode.id: episode.remark for episode in loaded if episode.remark})
    return loaded, skipped


def _at_one_rate(episodes: list[Episode], source: Source, path: object) -> tuple[list[Episode], float]:
    """The rate that the timestamps show, with the episodes that have another resampled to it."""
    rates = {episode.id: rate for episode in episodes if (rate := rate_of(episode.timestamps))}
    fps = median_low(rates.values()) if rates else source.fps or ASSUMED_FPS
    if source.fps and same_rate(fps, source.fps):
        fps = source.fps
    elif source.fps:
        warn(f"{path} declares {source.fps:g} fps, but its timestamps show {fps:.4g}, which is used.")
    odd = {id: f"It has {rate:.4g}." for id, rate in rates.items() if not same_rate(rate, fps)}
    _summarise(f"Resampled episodes of {path} to {fps:.4g} fps", odd)
    return [resample(episode, fps) if episode.id in odd else episode for episode in episodes], fps


def _check_split(split: float | str) -> Split:
    if split == "gaps":
        return "gaps"
    if isinstance(split, str) and split.replace(".", "", 1).isdecimal():
        split = float(split)
    if not isinstance(split, Real) or not 0 < float(split) < math.inf:
        raise InputError(f'split must be a positive number of seconds or "gaps", not {split!r}.')
    return float(split)


def _summarise(what: str, reasons: dict[str, str]) -> None:
    """One warning for any number of cases, with the reason for the first."""
    for name, reason in list(reasons.items())[:1]:
        which = f"{listed(reasons, most=8)}. For example, " if len(reasons) > 1 else ""
        warn(f"{what}: {which}{name}: {reason}")
