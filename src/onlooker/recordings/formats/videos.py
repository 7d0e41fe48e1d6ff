"""A video or a folder of videos. A CSV of the same name beside a video gives its other streams."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode, Vectors
from onlooker.recordings.formats.source import Source, Wanted, entries
from onlooker.recordings.frames import Frames
from onlooker.recordings.table import read_columns
from onlooker.recordings.timing import NOTICEABLE, latest, pop_times
from onlooker.recordings.video import SUFFIXES, Video


def read(path: Path) -> Source | None:
    folder = path if path.is_dir() else path.parent
    videos = entries(path, SUFFIXES) if path.is_dir() else [path] if path.suffix.lower() in SUFFIXES else []
    if path.is_dir():
        videos = [video for video in videos if video.suffix.lower() != ".gif"]  # there it is only a preview
    if not videos:
        return None
    tables = {table.stem.casefold(): table for table in entries(folder, {".csv"})}
    stems = Counter(video.stem for video in videos)
    spellings: dict[str, str] = {}  # "Throttle" in one table is "throttle" in another
    episodes = {}
    for video in videos:
        id = video.stem if stems[video.stem] == 1 else video.name
        episodes[id] = partial(_episode, id, video, tables.get(video.stem.casefold()), spellings)
    return Source(episodes)


def _episode(id: str, path: Path, table: Path | None, spellings: dict[str, str], wanted: Wanted) -> Episode:
    video = Video(path)
    rows = np.arange(len(video))
    episode = Episode(id, video.times, {"camera": Frames(video, rows)}, partial(video.identity, rows))
    if table is None or (wanted is not None and set(wanted) == {"camera"}):
        return episode
    columns = {spellings.setdefault(name.casefold(), name): values for name, values in read_columns(table).items()}
    if "camera" in columns:
        raise InputError(f"{table} has a column called 'camera', which is the video's name. Rename it.")
    return _join(episode, columns, table)


def _join(episode: Episode, columns: dict[str, np.ndarray], table: Path) -> Episode:
    count = max(map(len, columns.values()), default=0)
    times = pop_times(columns, table)
    rows, remark = np.arange(count), ""
    if times is not None and not (count == len(episode) and _is_row_a_frame(times, episode.timestamps)):
        if not _shares_clock(times, episode.timestamps):
            raise InputError(
                f"The times in {table} run from {times[0]:.12g} to {times[-1]:.12g} s, but the video lasts "
                f"{episode.span[1]:.4g} s. Count seconds from the video's start, or give one row a frame."
            )
        rows = latest(times, episode.timestamps)
        # A last sample holds for as long as any other did, and no longer.
        covered = (rows >= 0) & (episode.timestamps <= times[-1] + np.diff(times).max(initial=0) + 1e-6)
        if not covered.any():
            raise InputError(f"The times in {table} cover no frame. Count seconds from the video's start.")
        if (lost := episode.span[1] * (1 - covered.mean())) > NOTICEABLE:
            remark = f"{table.name} does not cover {lost:.1f} s of its video, which is left out."
        episode, rows = episode.take(np.flatnonzero(covered)), rows[covered]
    elif count != len(episode):
        raise InputError(
            f"{table} has {count} rows for {len(episode)} frames. Give one row a frame, or a column 'time' with "
            "seconds from the video's start."
        )
    vectors = {name: Vectors.of(values[rows, None], (name,)) for name, values in columns.items()}
    return replace(episode, contents={**episode.contents, **vectors}, remark=remark)


def _is_row_a_frame(times: np.ndarray, frames: np.ndarray) -> bool:
    """For as many rows as frames: whether the times are the frames' own, rounded, or come from another clock."""
    rounded = any(
        np.allclose(times, frames, rtol=0, atol=0.5001 * 10.0**-digits)
        and np.allclose(times, times.round(digits), rtol=0, atol=1e-9)
        for digits in range(2, 7)
    )
    other_pace = abs(np.ptp(times) - np.ptp(frames)) > 2 * np.ptp(frames) / len(frames)
    return bool(rounded or other_pace or not _shares_clock(times, frames))


def _shares_clock(times: np.ndarray, frames: np.ndarray) -> bool:
    """False for dates, and for milliseconds or step numbers that the header does not declare."""
    return bool(times[0] <= frames[-1] and times[-1] >= 0 and np.ptp(times) <= 5 * frames[-1] + 1)
