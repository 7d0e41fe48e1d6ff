"""What a dataset's `meta` folder promises."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow.parquet as pq

from onlooker.errors import InputError, warn
from onlooker.recordings.formats.lerobot.folder import Folder
from onlooker.recordings.formats.lerobot.parquet import explained

BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")

Entry = dict[str, Any]  # one episode's row in the metadata


@dataclass(frozen=True)
class Feature:
    """A declared stream. Shapes are taken from the data, since declared ones are often channels-first or wrong."""

    dtype: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Info:
    """The parts of meta/info.json that reading needs."""

    shared_files: bool  # from v3.0 on, a file holds many episodes
    fps: float
    chunk_size: int
    data_path: str
    video_path: str
    features: dict[str, Feature]


def read_info(folder: Folder) -> Info:
    path = folder.file("meta/info.json")
    try:
        raw = json.loads(path.read_bytes())
        version = str(raw["codebase_version"])
        if not version.lstrip("v").startswith(("2.", "3.")):
            raise ValueError(f"its version is {version}, and v2.0, v2.1 and v3.0 are read")
        if not 0 < float(raw["fps"]) < math.inf:
            raise ValueError(f"its fps is {raw['fps']}")
        features = {
            name: Feature(str(feature["dtype"]), tuple(_names(feature.get("names"))))
            for name, feature in raw["features"].items()
            if name not in BOOKKEEPING
        }
        return Info(
            shared_files=version.lstrip("v").startswith("3."),
            fps=float(raw["fps"]),
            chunk_size=int(raw.get("chunks_size") or 1000),
            data_path=str(raw["data_path"]),
            video_path=str(raw.get("video_path")),
            features=features,
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} cannot be used: {cause}. Correct it, or fetch the dataset again.") from error


def read_entries(folder: Folder, info: Info) -> dict[int, Entry]:
    """Each episode's row, by its index. A damaged part of the list loses only its own episodes."""
    damaged: list[str] = []
    rows = _parquet_rows(folder, damaged) if info.shared_files else _json_rows(folder, damaged)
    entries: dict[int, Entry] = {}
    for row in rows:
        if not isinstance(row, dict) or not isinstance(index := row.get("episode_index"), int):
            damaged.append(f"A row in {folder.root / 'meta'} has no episode_index.")
        elif entries.setdefault(index, row) != row:
            raise InputError(f"{folder.root / 'meta'} describes episode {index} in two ways. Remove the wrong row.")
    if not entries:
        cause = damaged[0] if damaged else "Its meta/episodes is missing or empty; fetch or record it again."
        raise InputError(f"{folder.root} lists no episodes. {cause}")
    if damaged:
        warn(f"Part of the list of episodes was left out. {damaged[0]}")
    return dict(sorted(entries.items()))


def _json_rows(folder: Folder, damaged: list[str]) -> Iterator[Any]:
    path = folder.file("meta/episodes.jsonl")
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            if line.strip():
                yield json.loads(line)
        except ValueError:
            damaged.append(f"Line {number} of {path} is not JSON.")


def _parquet_rows(folder: Folder, damaged: list[str]) -> Iterator[Any]:
    for found in sorted(folder.root.glob("meta/episodes/*/[!.]*.parquet")):
        try:
            with explained(found), pq.ParquetFile(folder.file(found)) as file:
                yield from file.read([name for name in file.schema_arrow.names if name[:6] != "stats/"]).to_pylist()
        except InputError as error:
            damaged.append(str(error))


def _names(declared: Any) -> Iterator[str]:
    """Column names, which come as a list, a list in a list, or {"motors": [...]}."""
    if isinstance(declared, dict):
        by_position = all(isinstance(value, int) for value in declared.values())
        declared = sorted(declared, key=declared.__getitem__) if by_position else list(declared.values())
    if isinstance(declared, list):
        for each in declared:
            yield from _names(each)
    elif declared is not None:
        yield str(declared)
