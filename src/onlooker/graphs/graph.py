"""A sparse directed graph, and the cheapest paths through it."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from onlooker.errors import InputError

SPARSEST = 1_000_000  # unused node numbers; with more, the numbers are taken as names


class Graph:
    """Edge `i` leads from node `sources[i]` to node `targets[i]` and has `features[i]`, named by `columns`.

    Nodes count from 0. If they are given as text, or as numbers with huge gaps, `names` says what each is called.
    """

    def __init__(
        self,
        sources: ArrayLike,
        targets: ArrayLike,
        features: ArrayLike | None = None,
        *,
        nodes: int = 0,
        columns: Sequence[str] | None = None,
        names: list[Any] | None = None,
    ) -> None:
        sources, targets = np.asarray(sources), np.asarray(targets)
        if sources.ndim != 1 or sources.shape != targets.shape:
            raise InputError(f"sources and targets need one node an edge, not shapes {sources.shape}, {targets.shape}.")
        ends, self.names = np.stack([sources, targets]), names
        if ends.size and ends.dtype.kind not in "UOT" and (ends.dtype.kind not in "iu" or ends.min() < 0):
            raise InputError("Nodes must be whole numbers from 0 up, or text.")
        if ends.size and (ends.dtype.kind in "UOT" or ends.max() > max(nodes, ends.size + SPARSEST)):
            found, ends = np.unique(ends.astype(str) if ends.dtype == object else ends, return_inverse=True)
            self.names = found.tolist()
        self.features = None if features is None else np.asarray(features, float)
        if self.features is not None and self.features.shape[:1] != sources.shape:
            raise InputError(f"features needs a row for each of {len(sources)} edges, not shape {self.features.shape}.")
        self.columns = columns
        self.positions: np.ndarray | None = None  # (nodes, 2), for drawing
        self.sources, self.targets = ends.astype(np.int32)
        self.nodes = max(nodes, int(ends.max()) + 1 if ends.size else 0)

    @cached_property
    def outgoing(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`offsets, edges, heads`: node `n` has the edges in `edges[offsets[n] : offsets[n + 1]]`, to those heads."""
        return self._adjacency(self.sources, self.targets)

    @cached_property
    def incoming(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._adjacency(self.targets, self.sources)

    def numbers(self, nodes: Iterable[Any]) -> np.ndarray:
        """The number of each node, given as users give them. -1 if there is no such node."""
        if self.names is not None:
            return np.array([self._numbers.get(str(node), -1) for node in nodes], int)
        given = np.asarray(nodes)
        if given.dtype.kind not in "iuf":
            given = np.array([int(node) if str(node).isdecimal() and len(str(node)) < 18 else -1 for node in given])
        return np.where((given >= 0) & (given < self.nodes) & (given % 1 == 0), given, -1).astype(int)

    def named(self, numbers: Iterable[int]) -> list[Any]:
        """The inverse of `numbers`."""
        return [int(number) if self.names is None else self.names[number] for number in numbers]

    def cheapest_path(
        self, costs: np.ndarray, starts: Mapping[int, float], goals: Mapping[int, float]
    ) -> list[int] | None:
        """The nodes of the cheapest path from any start to any goal, or None if there is no path.

        `costs` has one value an edge, none negative. `starts` and `goals` give the price of entering and leaving there.
        """
        if np.shape(costs) != self.sources.shape or (costs.size and not costs.min() >= 0):
            raise InputError(f"costs needs a value of 0 or more for each of {len(self.sources)} edges.")
        entry, leaving = np.full((2, self.nodes), np.inf)
        for prices, ends in (entry, starts), (leaving, goals):
            for node, price in ends.items():
                if not 0 <= node < self.nodes:
                    raise InputError(f"There is no node {node} in a graph of {self.nodes} nodes.")
                prices[node] = price
        last, arrivals = search(*self.outgoing, costs, entry, leaving)
        return None if last < 0 else [*self.sources[follow(arrivals, self.sources, last)[::-1]].tolist(), last]

    def costs_to(self, costs: np.ndarray, goal: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Each node's least cost of first reaching the goal, and the edge to take (or -1).

        Costs may be negative. None if a cycle then pays.
        """
        spent, never = np.full((2, self.nodes), np.inf)
        spent[goal] = 0
        offsets, edges, _ = self.outgoing
        own = edges[offsets[goal] : offsets[goal + 1]]
        if costs.min(initial=0) < 0:  # or a way that leaves the goal again might pay
            costs = costs.copy()
            costs[own] = np.inf
        last, edges = search(*self.incoming, costs, spent, never)
        return None if last == ENDLESS else (spent, edges)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {str(name): number for number, name in enumerate(self.names or ())}

    def _adjacency(self, tails: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        edges = np.argsort(tails, kind="stable").astype(np.int32)
        return np.r_[0, np.bincount(tails, minlength=self.nodes).cumsum()].astype(np.int32), edges, heads[edges]


NOWHERE, ENDLESS = -1, -2


@numba.njit(cache=True, nogil=True)
def search(
    offsets: np.ndarray, edges: np.ndarray, heads: np.ndarray, costs: np.ndarray, spent: np.ndarray, leaving: np.ndarray
) -> tuple[int, np.ndarray]:
    """Dijkstra's, lowering `spent` in place: the best node to leave at, and the edge by which each was reached.

    A node is visited again if a negative cost improves it.
    """
    arrivals, parents = np.full(len(spent), -1, np.int32), np.full(len(spent), -1, np.int32)
    hops = np.zeros(len(spent), np.int32)
    frontier = [(spent[node], node) for node in np.flatnonzero(spent < np.inf)]
    heapq.heapify(frontier)
    best, last = np.inf, NOWHERE
    while frontier:
        cost, node = heapq.heappop(frontier)
        if cost >= best:
            break
        if cost > spent[node]:
            continue
        if hops[node] >= len(spent):
            return ENDLESS, arrivals
        if cost + leaving[node] < best:
            best, last = cost + leaving[node], int(node)
        for slot in range(offsets[node], offsets[node + 1]):
            head, total = heads[slot], cost + costs[edges[slot]]
            if total < spent[head]:
                if head == parents[node]:  # going there and back pays: the commonest such cycle, found at once
                    return ENDLESS, arrivals
                spent[head], arrivals[head], parents[head], hops[head] = total, edges[slot], node, hops[node] + 1
                heapq.heappush(frontier, (total, np.int64(head)))
    return last, arrivals


@numba.njit(cache=True, nogil=True)
def follow(edges: np.ndarray, ends: np.ndarray, node: int) -> np.ndarray:
    """The edges from `node` to the root of a tree in which node `n` has the edge `edges[n]`, to `ends` of that."""
    taken = []
    while edges[node] >= 0:
        taken.append(edges[node])
        node = ends[edges[node]]
    return np.array(taken, np.int32)
