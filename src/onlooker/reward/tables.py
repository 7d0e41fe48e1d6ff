"""Worlds and paths from a folder of CSV files."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsort_key, natsorted

from onlooker.errors import InputError, warn
from onlooker.graphs import Graph
from onlooker.recordings.headed import Headed
from onlooker.recordings.pictures import read_picture
from onlooker.recordings.table import MISSING, NUMBER, Row
from onlooker.reward.maps import Map

SOURCE, TARGET = ("source", "from", "src", "u"), ("target", "to", "dst", "v")
PATH, NODE = ("path", "pathid", "trip", "tripid", "track", "trackid", "route", "id"), ("node", "nodeid")
STEP, TIME = ("step", "frame", "seq", "sequence", "order"), ("time", "timestamp", "t")
NOT_FEATURES = "", "id", "edge", "edgeid", "linkid", "wayid", "fid", "osmid", "key", "index", "name", "unnamed0"
WITH_UNIT = re.compile(r"[$€£]\s*\d.*|-?\d+([.,]\d+\s*|\s+)[a-z%€/]{1,5}")
MOST_WORDS = 30  # in a column that becomes a feature for each
LARGEST_FILE = 200_000_000  # bytes


def find(folder: Path, *names: str) -> Path | None:
    """The first of these files that the folder has, in any letter case."""
    present = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return next((present[name] for name in names if name in present), None)


def read_world(folder: Path, resolution: float | None) -> Graph | Map:
    if edges := find(folder, "edges.csv"):
        if resolution is not None:
            raise InputError(f"{folder} has edges.csv, so it is a graph and needs no resolution.")
        return read_graph(edges, find(folder, "nodes.csv"))
    if not (picture := find(folder, "map.png", "map.jpg", "map.jpeg")):
        raise InputError(f"A reward needs a folder with edges.csv, map.png or map.jpg, and {folder} has none of them.")
    if resolution is None:
        raise InputError(f"Say how large a pixel of {picture} is in the tracks' unit, as in --resolution 0.1.")
    return Map(read_picture(picture), resolution)


def read_graph(path: Path, nodes: Path | None = None) -> Graph:
    """A row an edge. Each other column is a feature; one of a few words becomes a feature for each word."""
    table = _table(path, [SOURCE, TARGET], "source,target,length")
    rows, ends = table.rows(), [table.column(*SOURCE), table.column(*TARGET)]
    if not rows:
        raise InputError(f"{path} has no edges.")
    features = {}
    for column, name in enumerate(table.header.cells):
        cells = [row.cell(column) for row in rows]
        if column in ends or table.names[column] in NOT_FEATURES or not any(cells):
            continue
        table.column(name)  # refuses a second of that name
        numeric = sum(bool(NUMBER.fullmatch(cell) or WITH_UNIT.fullmatch(cell)) for cell in cells)
        if 2 * numeric >= sum(cell not in MISSING for cell in cells):
            features[name] = np.array([table.number(row, column) for row in rows])
        elif len(words := sorted(set(cells) - MISSING)) <= MOST_WORDS:
            features |= {f"{name}={word}": np.equal(cells, word) for word in words}
        else:
            warn(f"The column {name!r} of {path} has more than {MOST_WORDS} different words, so it is left out.")
    ids = np.array([_ids(table, rows, end) for end in ends])
    whole = all(re.fullmatch(r"0|[1-9]\d{0,17}", each, re.ASCII) for each in np.unique(ids).tolist())
    values = np.reshape(list(features.values()), (len(features), len(rows))).T
    names, (sources, targets) = np.unique(ids.astype(int) if whole else ids, return_inverse=True)
    graph = Graph(sources, targets, values, columns=list(features), names=names.tolist())
    spellings: dict[str, str] = {}
    for name in map(str, names):
        if (twin := spellings.setdefault(name.casefold(), name)) != name:
            warn(f"{path} has both {twin!r} and {name!r}. They count as different nodes.")
            break
    if nodes:
        graph.positions = _positions(nodes, graph)
    return graph


def read_paths(path: Path, world: Graph | Map) -> dict[str, Any]:
    """A row a node or point, in the order of a column such as step if there is one."""
    on_map = isinstance(world, Map)
    table = _table(path, [PATH, *([("x",), ("y",)] if on_map else [NODE])], "path,x,y" if on_map else "path,node")
    rows = table.rows()
    if not rows:
        raise InputError(f"{path} has no paths.")
    groups: dict[str, list[Row]] = {}
    for label, row in zip(_ids(table, rows, table.column(*PATH)), rows, strict=True):
        groups.setdefault(label, []).append(row)
    node, steps, times = table.column(*NODE), table.column(*STEP), table.column(*TIME)
    ordered = {label: _in_order(table, groups[label], steps, times) for label in natsorted(groups)}
    return {
        label: np.array(_points(table, own) if on_map else _ids(table, own, node)) for label, own in ordered.items()
    }


def _in_order(table: Headed, rows: list[Row], steps: int | None, times: int | None) -> list[Row]:
    """Steps may come in any order. Times must run one way, or they might be durations."""
    if steps is not None:
        rows = sorted(rows, key=lambda row: table.number(row, steps))
        if repeated := [row for last, row in pairwise(rows) if table.number(last, steps) == table.number(row, steps)]:
            raise table.refuse(repeated[0], steps, "Its path has that step already; give each path its own name.")
    elif times is not None:
        moments = [
            table.number(row, times) if NUMBER.fullmatch(row.cell(times)) else natsort_key(row.cell(times))
            for row in rows
        ]
        if len(set(map(type, moments))) == 1 and moments == sorted(moments):
            return rows
        if len(set(map(type, moments))) == 1 and moments == sorted(moments, reverse=True):
            return rows[::-1]
        raise table.refuse(rows[0], times, "Its path's times go to and fro. Sort the rows, or add a column step.")
    return rows


def _table(path: Path, needed: list[tuple[str, ...]], example: str) -> Headed:
    if path.is_file() and path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE // 10**6} MB. Pass it to the library as arrays.")
    return Headed.read(path, lambda names: all({*each} & {*names} for each in needed), f"names such as {example}.")


def _ids(table: Headed, rows: list[Row], column: Any) -> list[str]:
    """As text, and without the .0 that a table of floats gives whole numbers."""
    ids = [unicodedata.normalize("NFKC", table.text(row, column)) for row in rows]
    if not all(ids):
        raise table.refuse(rows[ids.index("")], column, "Fill it in.")
    return [re.sub(r"^(\d+)[.,]0+$", r"\1", each) if each[-1] == "0" else each for each in ids]


def _points(table: Headed, rows: list[Row]) -> list[Any]:
    columns = [table.column(name) or 0 for name in "xy"]
    return [[table.number(row, column) for column in columns] for row in rows]


def _positions(path: Path, graph: Graph) -> np.ndarray:
    table = _table(path, [(*NODE, "id"), ("x",), ("y",)], "node,x,y")
    rows, positions = table.rows(), np.full((graph.nodes + 1, 2), np.nan)  # the last for nodes without edges
    positions[graph.numbers(_ids(table, rows, table.column(*NODE, "id")))] = np.reshape(_points(table, rows), (-1, 2))
    if len(missing := [end for end in np.union1d(graph.sources, graph.targets) if np.isnan(positions[end, 0])]):
        raise InputError(f"{path} has no position for the node {graph.named(missing)[0]}. Add it.")
    return positions[:-1]
