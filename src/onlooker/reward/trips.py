"""Demonstrated paths through a graph."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse

from onlooker.errors import InputError
from onlooker.graphs.graph import follow, search
from onlooker.graphs.layout import layout
from onlooker.learning.clusters import k_means, nearest
from onlooker.learning.training import seeded
from onlooker.reward.evidence import Diverged, Evidence, Loss, checked_features
from onlooker.reward.hops import find_hops
from onlooker.reward.maps import Map
from onlooker.reward.partition import Partition

MOST_REGIONS, REGIONAL_MOVES = 32, 2_000_000  # the latter, of all regions together


class Trips(Evidence):
    def __init__(
        self, partition: Partition, paths: Sequence[Any], labels: Sequence[str], map: Map | None = None
    ) -> None:
        self.partition, self.graph, self._map = partition, partition.graph, map
        self.features = checked_features(self.graph.features, len(self.graph.sources))
        self.safe = -1 - np.log(np.diff(self.graph.outgoing[0]).max())
        self.starts, self.goals, self._uses, self._edges, self._hop_of, self.cut = find_hops(self.graph, paths, labels)
        self._hop_counts, self._places = self._uses.sum(0), None

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def taken(self) -> np.ndarray:  # type: ignore[override]
        """Made on demand, since it is as large as the graph."""
        shares = (self._hop_counts / np.bincount(self._hop_of))[self._hop_of]
        return np.bincount(self._edges, shares, len(self.graph.sources))

    def take(self, positions: np.ndarray) -> Self:
        part = copy.copy(self)
        part.starts, part.goals, part._uses = self.starts[positions], self.goals[positions], self._uses[positions]
        part._hop_counts = part._uses.sum(0)
        return part

    def loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        earned, shares = self._hops(rewards)
        score = self._hop_counts @ earned
        logs, gradient = self.partition(rewards, self.starts, self.goals, ceiling=ceiling + score)
        gradient[self._edges] -= self._hop_counts[self._hop_of] * shares
        return logs.sum() - score, gradient

    def log_likelihoods(self, rewards: np.ndarray, only: Any = slice(None)) -> np.ndarray:
        logs = self.partition(rewards, self.starts[only], self.goals[only], counted=False)[0]
        return np.minimum((self._uses @ self._hops(rewards)[0])[only] - logs, 0)

    def action_loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        graph, (earned, shares) = self.graph, self._hops(rewards)
        total, gradient = -self._hop_counts @ earned, np.zeros(len(rewards))
        gradient[self._edges] -= self._hop_counts[self._hop_of] * shares
        for goal in np.unique(self.goals).tolist():
            if not (cheapest := graph.costs_to(-rewards, goal)):
                raise Diverged
            made = self._uses[self.goals == goal].sum(0)[self._hop_of] * shares
            left, entered = (
                np.bincount(ends[self._edges], made, graph.nodes) for ends in (graph.sources, graph.targets)
            )
            options = np.flatnonzero((left[graph.sources] > 0) & np.isfinite(cheapest[0][graph.targets]))
            tails, heads = graph.sources[options], graph.targets[options]
            odds = np.exp(rewards[options] - cheapest[0][heads] + cheapest[0][tails])
            sums, visited = np.bincount(tails, odds, graph.nodes), (left > 0) | (entered > 0)
            total += left[left > 0] @ np.log(sums[left > 0]) + (entered - left)[visited] @ cheapest[0][visited]
            expected = left[tails] * odds / sums[tails]
            gradient[options] += expected
            pull = np.bincount(heads, expected, graph.nodes) - entered  # on each node's value, so on its best path
            for node in np.flatnonzero(pull).tolist():
                gradient[follow(cheapest[1], graph.targets, node)] += pull[node]
        return total, gradient

    def hinge(self, costs: np.ndarray, margin: float) -> Loss:
        """By how much each path costs more than the best, when edges off it are cheaper by the share `margin`."""
        graph, total, gradient = self.graph, 0.0, np.zeros(len(costs))
        discounted, uses = costs * (1 - margin), self._uses
        cheapest = np.lexsort([costs[self._edges], self._hop_of])[np.unique(self._hop_of, return_index=True)[1]]
        for trip, (start, goal) in enumerate(zip(self.starts.tolist(), self.goals.tolist(), strict=True)):
            row = slice(uses.indptr[trip], uses.indptr[trip + 1])
            shown, (spent, leaving) = self._edges[cheapest[uses.indices[row]]], np.full((2, graph.nodes), np.inf)
            spent[start], leaving[goal], discounted[shown] = 0, 0, costs[shown]
            rival = follow(search(*graph.outgoing, discounted, spent, leaving)[1], graph.sources, goal)
            total += costs[shown] @ uses.data[row] - spent[goal]
            gradient[shown] += uses.data[row]
            gradient[rival] -= np.where(discounted[rival] == costs[rival], 1, 1 - margin)
            discounted[shown] *= 1 - margin
        return total, gradient

    def use_places(self, places: Any) -> None:
        self._places = shares = sparse.csr_array(places)
        if shares.ndim != 2 or shares.shape[0] != len(self.features) or shares.min() < 0 or not shares.sum(1).min() > 0:
            raise InputError(
                f"places needs a row for each of {len(self.features)} edges, of shares from 0 up, not all 0."
            )

    def places(self) -> Any:
        """By default each edge, and each node."""
        if self._places is not None:
            return self._places
        if self._map:
            return self._map.places()
        edges = np.arange(len(self.graph.sources))
        entries = np.ones(2 * len(edges)), (np.r_[edges, edges], np.r_[edges, len(edges) + self.graph.targets])
        return sparse.csr_array(entries)

    def extents(self) -> np.ndarray:
        return self._map.lengths() / self._map.cell if self._map else super().extents()

    def regions(self, seed: int) -> np.ndarray | None:
        count = min(int(np.sqrt(len(self)) / 3), MOST_REGIONS, REGIONAL_MOVES // len(self.features))
        if count < 2:
            return None
        positions = torch.from_numpy(layout(self.graph, 8))
        with seeded(seed):
            return nearest(positions, k_means(positions[self.goals], count)).numpy()

    def split(self, regions: np.ndarray) -> list[Self]:
        ends = regions[self.starts], regions[self.goals]
        return [self.take(np.flatnonzero(end == region)) for end in ends for region in range(regions.max() + 1)]

    def _hops(self, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward for going between two nodes by any edge, and each edge's share of that."""
        own, earned = rewards[self._edges], np.full(self._uses.shape[1], -np.inf)
        if len(own) == len(earned):
            return own, np.ones(len(own))
        np.logaddexp.at(earned, self._hop_of, own)
        return earned, np.exp(own - earned[self._hop_of])
