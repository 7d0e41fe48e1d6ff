"""The partition function of maximum entropy: Z(start, goal), the sum of exp(reward) over every path between them.

A path ends when it first arrives. Z is infinite if going round in circles costs too little, which raises `Diverged`.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from onlooker.graphs import Graph
from onlooker.reward import sweeps, triangular
from onlooker.reward.evidence import Diverged

WIDEST, MOST_NODES = 1000, 200_000  # of a graph whose LU factors are small: its bandwidth, and its size
HUBS = 50
NODES_A_GOAL, WORK_A_GOAL = 20_000, 700  # up to which a factorisation is quicker than sweeps for each goal
GOALS_AT_ONCE = 64
SMALLEST = 1e-250  # below which a sum of products has lost terms
TOLERANCE, PASSES, REPEATS = 1e-10, 300, 30


class Partition:
    """Chooses the way to Z that suits the graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def factorable(self) -> bool:
        graph = self.graph
        if graph.nodes > MOST_NODES:
            return False
        degrees = np.bincount(np.r_[graph.sources, graph.targets], minlength=graph.nodes)
        hubs = degrees > np.sort(degrees)[-min(HUBS + 1, graph.nodes)]  # each adds just a row and a column
        tails, heads = (ends[~hubs[graph.sources] & ~hubs[graph.targets]] for ends in (graph.sources, graph.targets))
        links = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (graph.nodes,) * 2)
        places = np.argsort(reverse_cuthill_mckee(links))
        return abs(places[tails] - places[heads]).max(initial=0) <= WIDEST

    def factors_for(self, goals: int, nodes: int) -> bool:
        """Whether one factorisation of so many nodes is quicker than sweeps for each of the goals."""
        return self.factorable and nodes <= NODES_A_GOAL * goals and self._ordering[1] <= WORK_A_GOAL * goals

    @cached_property
    def _ordering(self) -> tuple[np.ndarray, float]:
        """A number for each node that keeps the factors sparse, and the work that they then take for each edge."""
        graph = self.graph
        weights = np.full(len(graph.sources), 0.5 / len(graph.sources))
        factors = _factorise(weights, graph.sources, graph.targets, graph.nodes)
        return factors.perm_c, np.square(np.diff(factors.L.indptr), dtype=float).sum() / len(weights)

    def __call__(
        self, rewards: np.ndarray, starts: np.ndarray, goals: np.ndarray, counted: bool = True, ceiling: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """ln Z for each trip and, if `counted`, how often all trips together are expected to take each edge.

        Once the sum of ln Z is sure to pass `ceiling`, it counts as diverged.
        """
        targets, groups = np.unique(goals, return_inverse=True)
        shared = self.factors_for(len(targets), self.graph.nodes)
        if shared and (found := self._shared(rewards, starts, targets, groups, counted)):
            return found
        logs, counts = np.zeros(len(starts)), np.zeros(len(rewards))
        for group, goal in enumerate(targets.tolist()):
            own = groups == group
            towards = Towards(self, rewards, goal, starts[own], ceiling if len(targets) == 1 else np.inf)
            logs[own] = towards.values[starts[own]]
            if counted:
                towards.count(starts[own], counts)
        return logs, counts

    def _shared(
        self, rewards: np.ndarray, starts: np.ndarray, goals: np.ndarray, groups: np.ndarray, counted: bool
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """With G the inverse of I - exp(rewards), Z is G[start, goal] / G[goal, goal]. None if G is not sound."""
        graph, weights, order = self.graph, np.exp(rewards.clip(max=100)), self._ordering[0]
        tails, heads = order[graph.sources], order[graph.targets]
        if rewards.max() > 100 or not (factors := _factorise(weights, tails, heads, graph.nodes, "NATURAL")):
            return None
        logs, counts, places = np.zeros(len(starts)), np.zeros(len(rewards)), factors.perm_c[order]
        triangles = factors.L, factors.U
        for first in range(0, len(goals), GOALS_AT_ONCE):
            own = places[goals[first : first + GOALS_AT_ONCE]]
            trips = np.flatnonzero(groups // GOALS_AT_ONCE == first // GOALS_AT_ONCE)
            rows, columns = places[starts[trips]], groups[trips] - first
            after, before = np.zeros((2, graph.nodes, len(own)))
            after[own, np.arange(len(own))] = 1
            triangular.solve(triangles, after)
            at_start, at_goal = after[rows, columns], after[own[columns], columns]
            if not (at_start.min() > SMALLEST and after.max() < 1 / SMALLEST):
                return None
            logs[trips] = np.log(at_start / at_goal)
            if counted:
                np.add.at(before, (rows, columns), 1 / at_start)
                np.add.at(before, (own[columns], columns), -1 / at_goal)
                triangular.solve(triangles, before, transposed=True)
                counts += triangular.row_products(before, places[graph.sources], after, places[graph.targets])
        return logs, weights * counts


class Towards:
    """Soft values and the policy for one goal. Sums are kept relative to the values, so none underflows."""

    def __init__(
        self,
        partition: Partition,
        rewards: np.ndarray,
        goal: int,
        starts: np.ndarray,
        ceiling: float = np.inf,
    ) -> None:
        """Only the nodes on the way from `starts` get a value."""
        graph = partition.graph
        offsets, edges, heads = graph.outgoing
        least = _least_costs(graph, rewards, goal, starts)
        others = np.flatnonzero(np.isfinite(least) & (np.arange(graph.nodes) != goal))
        order, self._places = np.r_[goal, others[least[others].argsort()]], np.full(graph.nodes, -1, np.int32)
        self._places[order] = np.arange(len(order))
        self._offsets, self.edges, self._heads = sweeps.renumbered(offsets, edges, heads, order, self._places)
        self._rewards, self._values = rewards, -least[order]
        self._direct = partition.factors_for(1, len(order))
        del least, others, order  # a large graph needs the room
        watched = self._places[starts]
        self._solve(watched[watched >= 0], ceiling)
        self.values = np.where(self._places >= 0, self._values[self._places], -np.inf)
        self.policy = self._weights()  # the chance of each of `edges`, from its source

    def count(self, starts: np.ndarray, counts: np.ndarray) -> None:
        """Add how often trips from these starts are expected to take each edge."""
        mass = np.bincount(self._places[starts], minlength=len(self._values)).astype(float)
        if self._direct and (factors := _factorise(self.policy, self._tails, self._heads, len(mass))):
            visits = factors.solve(mass, "T")
        else:
            visits = sweeps.flow(self._offsets, self._heads, self.policy, mass, TOLERANCE / 1000)
        sweeps.share_out(self._offsets, self.edges, self.policy, visits, counts)

    def sample(self, start: int, rng: np.random.Generator) -> list[int]:
        """The edges of a random path."""
        place, taken = self._places[start], []
        while place:
            chances = self.policy[self._offsets[place] : self._offsets[place + 1]].cumsum()
            slot = self._offsets[place] + chances.searchsorted(rng.random() * chances[-1])
            taken.append(self.edges[slot])
            place = self._heads[slot]
        return taken

    @property
    def _tails(self) -> np.ndarray:
        return np.arange(len(self._values), dtype=np.int32).repeat(np.diff(self._offsets))

    def _weights(self) -> np.ndarray:
        return sweeps.relative(self._offsets, self.edges, self._heads, self._rewards, self._values)

    def _solve(self, watched: np.ndarray, ceiling: float) -> None:
        """Values only ever rise from those of the best paths, so each stage is a lower bound."""
        scaled = None
        for _ in range(PASSES):
            if scaled is None:
                sweeps.log_sweep(self._offsets, self.edges, self._heads, self._rewards, self._values)
                weights, scaled = self._weights(), np.ones(len(self._values))
            if self._direct:
                if not (factors := _factorise(weights, self._tails, self._heads, len(scaled))):
                    raise Diverged
                scaled = np.nan_to_num(factors.solve(np.eye(1, len(scaled))[0]), nan=1).clip(1, sweeps.HUGE)
                done = scaled.max() < sweeps.HUGE
            else:
                done = sweeps.settle(self._offsets, self._heads, weights, scaled, TOLERANCE, REPEATS)
            if (self._values[watched] + np.log(scaled[watched])).sum() > ceiling:
                break
            if done or scaled.max() > sweeps.HUGE**0.5:
                self._values, scaled = self._values + np.log(scaled), None
                del weights  # before the next are made
            if done:
                return
        raise Diverged


def _least_costs(graph: Graph, rewards: np.ndarray, goal: int, starts: np.ndarray) -> np.ndarray:
    """Infinite for a node that is not on the way."""
    (offsets, _, heads), costs = graph.outgoing, -rewards
    if not (on_the_way := sweeps.reachable(offsets, heads, starts.astype(np.int32), goal)).all():
        costs[~on_the_way[graph.sources]] = np.inf
    if not (cheapest := graph.costs_to(costs, goal)):
        raise Diverged
    return cheapest[0]


def _factorise(
    weights: np.ndarray, tails: np.ndarray, heads: np.ndarray, nodes: int, order: str = "MMD_AT_PLUS_A"
) -> Any:
    """LU of I - weights. Without pivoting, every pivot is positive just if the sum over paths is finite."""
    each = np.arange(nodes)
    entries = np.concatenate([np.ones(nodes), -weights]), (np.concatenate([each, tails]), np.concatenate([each, heads]))
    matrix = sparse.csc_array(entries)
    try:
        factors = splu(matrix, order, diag_pivot_thresh=0, relax=1, panel_size=1, options={"SymmetricMode": True})
    except RuntimeError:  # exactly singular
        return None
    return factors if (factors.U.diagonal() > 1e-12).all() and (factors.perm_r == factors.perm_c).all() else None
