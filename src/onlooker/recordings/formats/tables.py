"""CSV and Parquet tables with a row for each step, alone or in a folder."""

import re
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode, Vectors
from onlooker.recordings.formats.columns import episode_of
from onlooker.recordings.formats.lerobot.parquet import explained, numbers_of
from onlooker.recordings.formats.source import ASSUMED_FPS, Source, Wanted, files_of
from onlooker.recordings.table import read_columns
from onlooker.recordings.timing import TIME, from_start, pop_times

EPISODE = re.compile(r"(episode|ep|run|demo|trajectory|traj)([ _]?(id|idx|index|number))?", re.I)
STEP = re.compile(r"(step|frame)([ _]?(id|idx|index))?", re.I)
BOOKKEEPING = re.compile(r"index|task_index|__index_level_\d+__", re.I)
NUMBERED = re.compile(r"(.+?)[ _.\[](\d+)\]?")  # action_0, action 0 or action[0]
DOTTED = re.compile(r"((?:observation\.)?[^.]+)\.(.+)")  # action.elbow.pos


def read(path: Path) -> Source | None:
    spellings: dict[str, str] = {}  # "Action" in one table is "action" in another
    return Source.of_files(files_of(path, {".csv", ".tsv", ".parquet"}), partial(_table, spellings=spellings))


def _table(path: Path, spellings: dict[str, str]) -> Source:
    own, absent = _parquet(path) if path.suffix.lower() == ".parquet" else (read_columns(path, EPISODE, TIME), {})
    columns = {
        spellings.setdefault(name.casefold(), name): own[name] for name in own if not BOOKKEEPING.fullmatch(name)
    }
    if len(marks := [name for name in columns if EPISODE.fullmatch(name)]) > 1:
        raise InputError(f"{path} has two episode columns, {marks[0]!r} and {marks[1]!r}. Rename one.")
    labels = columns.pop(marks[0]) if marks else np.full(len(next(iter(own.values()), [])), "0")
    if (labels == "").any():
        raise InputError(f"Data row {np.argmax(labels == '') + 1} of {path} names no episode. Fill it in.")
    counters = [columns.pop(name) for name in list(columns) if STEP.fullmatch(name)]
    timed = any(map(TIME.fullmatch, columns))
    if counters and not timed:  # it orders the rows as a clock would
        columns["time"] = counters[0]
    ids, first, counts = np.unique(labels, return_index=True, return_counts=True)
    rows = np.split(labels.argsort(kind="stable"), counts.cumsum()[:-1])

    def episode(id: str, rows: np.ndarray, _: Wanted) -> Episode:
        part = {name: values[rows] for name, values in columns.items()}
        times = pop_times(part, path, runs=True)
        times = from_start(times) if timed else np.arange(len(rows)) / ASSUMED_FPS
        return episode_of(id, times, _streams(part), absent=absent)

    episodes = {str(ids[at]): partial(episode, str(ids[at]), rows[at]) for at in first.argsort()}
    return Source(episodes, None if timed else ASSUMED_FPS, timed)


def _streams(columns: dict[str, np.ndarray]) -> dict[str, Vectors]:
    """Columns that differ only in a number, or in what follows a dot, make one stream."""
    parts = {name: NUMBERED.fullmatch(name) or DOTTED.fullmatch(name) for name in columns if columns[name].ndim == 1}
    stems = Counter(part[1].casefold() for part in parts.values() if part)
    groups: dict[str, list[tuple[float, str]]] = {}
    for position, name in enumerate(columns):
        if (part := parts.get(name)) and stems[part[1].casefold()] > 1:
            groups.setdefault(part[1].casefold(), []).append((int(part[2]) if part[2].isdecimal() else position, name))
        else:
            groups.setdefault(name.casefold(), []).append((position, name))
    streams = {}
    for stem, group in groups.items():
        names = tuple(name for _, name in sorted(group))
        values = np.column_stack([columns[name] for name in names])
        streams[names[0][: len(stem)]] = Vectors.of(values, names if len(names) == values.shape[1] else ())
    return streams


def _parquet(path: Path) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Its columns, and why some are left out."""
    columns, absent = {}, {}
    with explained(path), pq.ParquetFile(path) as file:
        table = file.read()
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
    for name, column in zip(table.column_names, table.columns, strict=True):
        kind = column.type
        while hasattr(kind, "value_type"):
            kind = kind.value_type
        if EPISODE.fullmatch(name):
            columns[name] = np.array(column.cast(pa.string()).fill_null("").to_pylist(), str)
        elif TIME.fullmatch(name):
            columns[name] = column.to_numpy()
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            try:
                values = numbers_of(column, np.float64, path, name)
                columns[name] = values[:, 0] if kind == column.type else values
            except InputError as error:
                absent[name] = str(error)
        elif not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
            absent[name] = f"It holds {column.type}, and not numbers."
    return columns, absent
