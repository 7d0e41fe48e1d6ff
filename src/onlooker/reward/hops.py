"""Paths as the edges that they took. A hop is a pair of nodes, which several edges may join."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from onlooker.errors import InputError
from onlooker.graphs import Graph


class Hops(NamedTuple):
    starts: np.ndarray  # of each path
    goals: np.ndarray
    uses: Any  # sparse (paths, hops)
    edges: np.ndarray  # those of the first hop, then those of the second, …
    hop_of: np.ndarray  # each of them
    cut: int  # paths that went on after they had arrived


def find_hops(graph: Graph, paths: Sequence[Any], labels: Sequence[str]) -> Hops:
    """Each path ends when it first reaches its last node. Staying at a node is no step, unless an edge says so."""
    lengths = np.array([len(path) if np.ndim(path) == 1 else 0 for path in paths], int)
    if not lengths.all():
        raise InputError(f"Path {labels[int(lengths.argmin())]} must be a list of one or more nodes.")
    given = np.concatenate([np.zeros(0, int), *paths]) if graph.names is None else [n for p in paths for n in p]
    nodes, owners, firsts = graph.numbers(given), np.arange(len(paths)).repeat(lengths), lengths.cumsum() - lengths
    for at in np.flatnonzero(nodes < 0)[:1].tolist():
        position = at - firsts[owners[at]]
        raise InputError(
            f"Path {labels[owners[at]]} has the node {given[at]} at position {position}; the graph has not."
        )
    goals = nodes[firsts + lengths - 1]
    arrivals = np.r_[0, (nodes == goals[owners]).cumsum()]
    arrived = arrivals[1:] > arrivals[firsts][owners]
    steps, cut = np.flatnonzero(~arrived), len(np.unique(owners[arrived & (nodes != goals[owners])]))

    keys = graph.sources.astype(np.int64) * graph.nodes + graph.targets
    order, wanted = keys.argsort(kind="stable"), nodes[steps] * graph.nodes + nodes[steps + 1]
    low, high = (keys.searchsorted(wanted, side, order) for side in ("left", "right"))
    for at in steps[(low == high) & (nodes[steps] != nodes[steps + 1])][:1].tolist():
        position = at - firsts[owners[at]]
        raise InputError(
            f"Path {labels[owners[at]]} goes from {given[at]} to {given[at + 1]} in step {position + 1}, "
            "but the graph has no such edge. Mend the path, or add the edge: each goes one way only."
        )
    real = high > low
    lows, first, hops = np.unique(low[real], return_index=True, return_inverse=True)
    sizes = high[real][first] - lows
    hop_of = np.arange(len(lows)).repeat(sizes)
    edges = order[(lows - sizes.cumsum() + sizes)[hop_of] + np.arange(sizes.sum())]
    uses = sparse.csr_array((np.ones(len(hops)), (owners[steps[real]], hops)), (len(paths), len(lows)))
    return Hops(nodes[firsts], goals, uses, edges, hop_of, cut)
