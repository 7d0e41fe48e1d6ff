"""Where is someone going? A belief over goals that follows a path as it grows."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax

from onlooker.errors import InputError
from onlooker.reward.routing import Router


class GoalBelief:
    """`chances` has one value a goal: P(goal | path so far), by Bayes' rule."""

    def __init__(self, router: Router, goals: Sequence[Any], prior: Sequence[float] | None) -> None:
        odds = np.ones(len(goals)) if prior is None else np.asarray(prior, float)
        if not len(goals) or odds.shape != (len(goals),) or not (odds.min() >= 0 and 0 < odds.sum() < np.inf):
            raise InputError("Give one or more goals and, as the prior, a chance for each.")
        self._router, self._goals = router, [router.node(goal) for goal in goals]
        self._logs = np.log(odds, where=odds > 0, out=np.full(len(goals), -np.inf))
        self._last: Any = None
        self._policies = np.zeros(0)  # (goals, edges): the log chance of each edge, from its source

    @property
    def chances(self) -> np.ndarray:
        return softmax(self._logs)

    def step(self, place: Any) -> np.ndarray:
        """Take in the next node or point, the start first, and return `chances`."""
        router, node = self._router, self._router.node(place)
        if self._last is None:
            logs = self._logs + self._begin(node)
        else:
            nodes = router.map.cells([self._last, place], "The path") if router.map else [router.node(self._last), node]
            logs = self._logs + sum(self._move(tail, head) for tail, head in pairwise(nodes) if tail != head)
        if np.isneginf(logs).all():
            raise InputError(f"At {place}, none of the goals is still possible.")
        self._logs, self._last = logs, copy.copy(place)
        return self.chances

    def _begin(self, start: int) -> np.ndarray:
        router, graph = self._router, self._router.graph
        self._policies, possible = np.full((len(self._goals), len(graph.sources)), -np.inf), []
        for number, goal in enumerate(self._goals):
            values, rewards = router.towards(start, goal).values, router.rewards(*router.regions[[start, goal]])
            # In a graph, a path that leaves a goal was not going there. A track may overshoot.
            open_ = np.isfinite(values[graph.sources]) & ((graph.sources != goal) | bool(router.map))
            self._policies[number, open_] = rewards[open_] + values[graph.targets[open_]] - values[graph.sources[open_]]
            possible.append(np.isfinite(values[start]))
        return np.where(possible, 0, -np.inf)

    def _move(self, tail: int, head: int) -> np.ndarray:
        offsets, edges, heads = (graph := self._router.graph).outgoing
        own = slice(offsets[tail], offsets[tail + 1])
        if not len(joining := edges[own][heads[own] == head]):
            before, now = graph.named([tail, head])
            raise InputError(f"The path goes from {before} to {now}, but the graph has no such edge.")
        return np.logaddexp.reduce(self._policies[:, joining], 1)
