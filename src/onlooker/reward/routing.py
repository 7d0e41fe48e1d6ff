"""Using a reward in a graph or on a map: routes, and the chances of paths."""

from typing import Any

import numpy as np

from onlooker.errors import InputError
from onlooker.graphs import Graph
from onlooker.graphs.graph import follow
from onlooker.reward.evidence import Diverged
from onlooker.reward.maps import Map
from onlooker.reward.method import Fit
from onlooker.reward.partition import Partition, Towards
from onlooker.reward.trips import Trips

REMEMBERED = 20_000_000  # nodes, over all the goals whose best routes are kept


def graph_of(world: Any) -> Graph:
    if not isinstance(world, Graph | Map):
        raise InputError(f"Give an onlooker.Graph, Map or MDP, not a {type(world).__name__}.")
    if not len((graph := world.graph if isinstance(world, Map) else world).sources):
        raise InputError("The graph has no edges.")
    return graph


class Router:
    def __init__(self, world: Graph | Map, fit: Fit) -> None:
        self.map, self.fit, self.graph = world if isinstance(world, Map) else None, fit, graph_of(world)
        self.partition = Partition(self.graph)
        self.regions = np.zeros(self.graph.nodes, np.int8) if fit.regions is None else fit.regions
        self._trees: dict[tuple[int, int], np.ndarray] = {}

    def rewards(self, origin: int, destination: int) -> np.ndarray:
        """Of each edge, for trips between these regions."""
        regional = self.fit.regional
        return self.fit.rewards if regional is None else (regional[0, origin] + regional[1, destination]) / 2

    def log_likelihoods(self, trips: Trips) -> np.ndarray:
        logs, ends = np.zeros(len(trips)), self.regions[np.c_[trips.starts, trips.goals]]
        pairs, groups = np.unique(ends, axis=0, return_inverse=True)
        for group, pair in enumerate(pairs):
            own = np.flatnonzero(groups == group)
            logs[own] = trips.log_likelihoods(self.rewards(*pair), own)
        return logs

    def route(self, start: Any, goal: Any) -> Any:
        first, last = self.node(start), self.node(goal)
        edges = self._typical_edges(first, last) if self.map else self._best_edges(self.regions[first], last)
        if first != last and edges[first] < 0:
            return None
        return self._shown(first, follow(edges, self.graph.targets, first), start, goal)

    def sample(self, start: Any, goal: Any, count: int, rng: np.random.Generator) -> list[Any]:
        first = self.node(start)
        towards = self.towards(first, self.node(goal))
        count = count if np.isfinite(towards.values[first]) else 0
        return [self._shown(first, towards.sample(first, rng), start, goal) for _ in range(count)]

    def towards(self, start: int, goal: int) -> Towards:
        return Towards(self.partition, self.rewards(*self.regions[[start, goal]]), goal, np.array([start]))

    def node(self, place: Any) -> int:
        if self.map:
            return self.map.cell_at(place)
        if np.ndim(place) or (number := self.graph.numbers([place])[0]) < 0:
            raise InputError(f"The graph has no node {place}.")
        return int(number)

    def _shown(self, first: int, edges: Any, start: Any, goal: Any) -> Any:
        nodes = [first, *self.graph.targets[edges].tolist()]
        return self.map.track(nodes, start, goal) if self.map else self.graph.named(nodes)

    def _best_edges(self, origin: int, goal: int) -> np.ndarray:
        if (origin, goal) not in self._trees:
            if len(self._trees) * self.graph.nodes > REMEMBERED:
                self._trees.clear()
            self._trees[origin, goal] = self._tree(-self.rewards(origin, self.regions[goal]), goal)
        return self._trees[origin, goal]

    def _typical_edges(self, start: int, goal: int) -> np.ndarray:
        """A grid has countless ways that are about as good. This one keeps to the middle of them."""
        graph, counts = self.graph, np.zeros(len(self.graph.sources))
        self.towards(start, goal).count(np.array([start]), counts)
        visits = np.bincount(graph.targets, counts, graph.nodes)
        return self._tree(-np.log(visits.clip(1e-300, 0.99))[graph.targets], goal)

    def _tree(self, costs: np.ndarray, goal: int) -> np.ndarray:
        if not (found := self.graph.costs_to(costs, goal)):
            raise Diverged
        return found[1]
