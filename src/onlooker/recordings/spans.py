"""Labelled spans of a recording, from a CSV file as people type or export it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.recordings.episode import Episode
from onlooker.recordings.headed import Headed
from onlooker.recordings.recording import Recording
from onlooker.recordings.table import GROUPED, Row, is_comment
from onlooker.recordings.video import SUFFIXES

EPISODE = ("episode", "episodeid", "episodeindex", "clip", "video", "run", "file", "id")
KIND = ("label", "class", "type", "status", "abnormal", "anomaly", "anomalous", "isabnormal", "isanomaly")
NORMAL = ("normal", "ok", "good", "no", "0")  # under such a name
BOUNDS = [  # the names of two columns, and whether they count frames
    *[(f"start{unit}", f"end{unit}", False) for unit in ("", "s", "time", "seconds")],
    *[(f"{first}frame", f"{last}frame", True) for first, last in (("first", "last"), ("start", "end"))],
]
TIME = re.compile(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
ROUNDING = 5e-4  # seconds; times are often written to the millisecond


@dataclass(frozen=True)
class Span:
    """Both ends are included. Frames count from 0, and seconds are on the source's clock."""

    episode: str
    start: float
    end: float
    in_frames: bool = False
    origin: str = "A span"  # for messages


def read_spans(path: Path) -> list[Span]:
    """One span a row, under `episode` and either `start`, `end` or `first_frame`, `last_frame`."""
    wanted = "start and end (in seconds) or first_frame and last_frame. Begin it with a line such as: episode,start,end"
    table = Headed.read(path, _bounds, wanted)
    names, (start, end, in_frames) = table.names, _bounds(table.names) or BOUNDS[0]
    columns = next((names.index(name) for name in EPISODE if name in names), None), names.index(start), names.index(end)
    kinds = [column for column, name in enumerate(names) if name in KIND]
    return [
        _span(row, table, columns, in_frames)
        for row in table.below
        if (TIME.fullmatch(row.cell(columns[2])) or not is_comment(row))
        and not any(row.cell(column) in NORMAL for column in kinds)
    ]


def _bounds(names: list[str]) -> tuple[str, str, bool] | None:
    return next((each for each in BOUNDS if {*each[:2]} <= {*names}), None)


def _span(row: Row, table: Headed, columns: tuple[int | None, int, int], in_frames: bool) -> Span:
    table.check_width(row)
    origin = table.origin(row)
    bounds = []
    for column in columns[1:]:
        cell = row.cell(column).removesuffix("s").strip()
        whole = not in_frames or re.fullmatch(r"\d+([.,]0{1,2})?", cell)
        if not (whole and TIME.fullmatch(cell.replace(",", "."))) or GROUPED.fullmatch(cell):
            example = "a frame number such as 1250" if in_frames else "seconds such as 75.5 or 1:15.5"
            raise table.refuse(row, column, f"Write {example}.")
        parts = cell.replace(",", ".").split(":")
        bounds.append(sum(float(part) * 60**power for power, part in enumerate(reversed(parts))))
    if not bounds[0] <= bounds[1] < math.inf:
        raise InputError(f"{origin} ends before it starts. Swap or correct its bounds.")
    named = "" if columns[0] is None or columns[0] >= len(row.cells) else row.cells[columns[0]]
    return Span(named, bounds[0], bounds[1], in_frames, origin)


def flags_of(spans: list[Span], recording: Recording) -> list[np.ndarray]:
    """For each episode, whether each step lies in a span. A span that fits nowhere is a mistake."""
    flags = [np.zeros(len(episode), bool) for episode in recording]
    ids = [episode.id for episode in recording]
    spellings: dict[str, list[int]] = {"": [0]} if len(ids) == 1 else {}
    for position, id in enumerate(ids):
        spellings.setdefault(_plain(id), []).append(position)
    exact = {id: [position] for position, id in enumerate(ids)}
    for span in spans:
        found = exact.get(span.episode) or spellings.get(_plain(span.episode), [])
        if len(found) != 1:
            raise InputError(
                f"{span.origin} names episode {span.episode!r}, but {recording.source} has: {listed(ids)}."
            )
        flags[found[0]] |= _inside(span, recording[found[0]])
    return flags


def _inside(span: Span, episode: Episode) -> np.ndarray:
    clock = np.arange(len(episode)) if span.in_frames else episode.timestamps
    inside = (span.start - ROUNDING <= clock) & (clock <= span.end + ROUNDING)
    if not inside.any():
        raise InputError(
            f"{span.origin} holds no frame of episode {episode.id}, which runs from {clock[0]:g} to {clock[-1]:g} "
            f"{'frames' if span.in_frames else 'seconds'}. Correct it, or its columns' names."
        )
    return inside


def _plain(id: str) -> str:
    """Without what a person or a spreadsheet may change: letter case, a video's suffix, leading zeros."""
    name = id.casefold().removeprefix("'")
    return re.sub(r"^0+(?=\d+$)", "", name.removesuffix(suffix) if (suffix := Path(name).suffix) in SUFFIXES else name)
