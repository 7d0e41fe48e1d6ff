"""Which way do people prefer?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from onlooker.errors import InputError, warn, whole_number
from onlooker.graphs import Graph
from onlooker.learning.methods import choose_method
from onlooker.learning.model import Packed, Saveable
from onlooker.reward import storage
from onlooker.reward.episodes import Episodes, Occupancy
from onlooker.reward.evidence import Evidence
from onlooker.reward.goals import GoalBelief
from onlooker.reward.maps import Map
from onlooker.reward.mdp import MDP, Solution
from onlooker.reward.method import Fit, RewardMethod
from onlooker.reward.partition import Partition
from onlooker.reward.routing import Router, graph_of
from onlooker.reward.storage import World
from onlooker.reward.trips import Trips

MOST_SAMPLES = 100_000

Paths = Sequence[Any] | Mapping[str, Any]


class Reward(Saveable):
    """A reward for each move in a graph, on a map or in an MDP. Make one with `fit`, or with `given`."""

    kind = "Reward"

    def __init__(self, world: World, fit: Fit, card: dict[str, Any]) -> None:
        self.world, self.fitted, self.card = world, fit, card
        self.weights, self.diagnostics, self.converged = fit.weights, fit.diagnostics, fit.trouble is None
        self.columns = list(world.columns or map(str, range(len(fit.weights))))
        self._router = None if isinstance(world, MDP) else Router(world, fit)

    def __repr__(self) -> str:
        return f"Reward({type(self.world).__name__}, method={self.card['method']!r}, converged={self.converged})"

    @classmethod
    def fit(
        cls,
        world: World,
        paths: Paths = (),
        *,
        method: Any = "maxent",
        model: str | None = None,
        settings: Mapping[str, Any] | None = None,
        occupancy: Any = None,
        places: Any = None,
        seed: int = 0,
    ) -> Self:
        """Learn from paths: lists of nodes, tracks (points, 2) or episodes. A dict names them, for messages.

        `method` is maxent, max-margin or bayesian; `model` is linear, offsets, familiarity, avoidance or neural. For
        an MDP, `occupancy` may stand in for the episodes. In a graph, `places` (edges, places) may give each edge's
        share in each place, so that what is learned of one edge holds for those near it.
        """
        kind, config = choose_method(RewardMethod, method, dict(settings or {}) | ({"model": model} if model else {}))
        if occupancy is None:
            evidence = _evidence(world, paths)
        elif isinstance(world, MDP) and not len(paths):
            evidence = Occupancy(world, occupancy)
        else:
            raise InputError("An occupancy is for an MDP, and takes the place of its episodes.")
        if places is not None:
            if not (isinstance(world, Graph) and isinstance(evidence, Trips)):
                raise InputError("places are for a Graph.")
            evidence.use_places(places)
        if not evidence.taken.any():
            raise InputError("There is no step to learn from. Give paths that end elsewhere than they start.")
        if world.columns is not None and len(world.columns) != evidence.features.shape[1]:
            raise InputError(f"There are {len(world.columns)} columns for {evidence.features.shape[1]} features.")
        fit = kind(config).fit(evidence, seed)
        if fit.trouble:
            warn(f"The reward did not converge: {fit.trouble}.")
        elif (error := fit.diagnostics.get("occupancy_error", 0)) > evidence.tolerance:
            warn(f"These features cannot match the occupancy: the best fit is off by {error:.3g} visits to a state.")
        if isinstance(evidence, Trips) and evidence.cut:
            warn(
                f"{evidence.cut} of {len(evidence)} paths reach their last place early and go on. What follows is left "
                "out, so split round trips at their stops."
            )
        return cls(world, fit, {"method": kind.name, "config": asdict(config), "seed": seed, "paths": len(evidence)})

    @classmethod
    def given(cls, world: World, weights: Any, constant: float = 0.0) -> Self:
        """The linear reward with these weights: to simulate a demonstrator, or to take weights to another world."""
        features = _evidence(world, []).features
        if np.shape(weights) != features.shape[1:] or not np.isfinite(weights).all():
            raise InputError(f"Give a finite weight for each of the {features.shape[1]} features, not {weights}.")
        weights = np.asarray(weights, float)
        return cls(world, Fit(features @ weights + constant, weights, constant), {"method": "given"})

    @property
    def constant(self) -> float:
        return self.fitted.constant

    @property
    def rewards(self) -> np.ndarray:
        """Of each edge, or (states, actions)."""
        rewards = self.fitted.rewards
        return rewards.reshape(self.world.actions, -1).T if isinstance(self.world, MDP) else rewards

    def intervals(self, level: float = 0.9) -> np.ndarray:
        """Each weight's credible or confidence interval, (features, 2). NaN if the method gives none."""
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, not {level}.")
        fit, tails = self.fitted, np.array([1 - level, 1 + level]) / 2
        if fit.draws is not None:
            return np.quantile(fit.draws, tails, axis=0).T
        spreads = np.full(len(fit.weights), np.nan) if fit.covariance is None else np.sqrt(fit.covariance.diagonal())
        return fit.weights[:, None] + spreads[:, None] * ndtri(tails)

    def log_likelihood(self, paths: Paths) -> np.ndarray:
        """ln P(path | start, goal) for each; in an MDP, that of its actions or else of its states."""
        evidence = self.evidence(paths)
        return (
            self.router.log_likelihoods(evidence)
            if isinstance(evidence, Trips)
            else evidence.log_likelihoods(self.fitted.rewards)
        )

    def evidence(self, paths: Paths) -> Evidence:
        return _evidence(self.world, paths, self._router.partition if self._router else None)

    def route(self, start: Any, goal: Any) -> Any:
        """The best route as a list of nodes or, on a map, the most typical as points. None if there is no way."""
        return self.router.route(start, goal)

    def sample(self, start: Any, goal: Any, count: int = 10, *, seed: int = 0) -> list[Any]:
        """Routes as the demonstrators might take them. Empty if there is no way."""
        count = whole_number("The number of routes", count, 0, MOST_SAMPLES)
        return self.router.sample(start, goal, count, np.random.default_rng(seed))

    def infer_goal(self, goals: Sequence[Any], prior: Sequence[float] | None = None) -> GoalBelief:
        """A belief over these goals, which its `step` updates with each node or point of a path."""
        return GoalBelief(self.router, goals, prior)

    def solve(self) -> Solution:
        """An MDP's soft values, policy and occupancy under this reward."""
        if not isinstance(self.world, MDP):
            raise InputError("Only an MDP has one policy. In a graph or on a map, use route or sample.")
        return self.world.solve(self.rewards)

    def pack(self) -> Packed:
        description: dict[str, Any] = {"kind": self.kind, "card": self.card}
        tensors: dict[str, Tensor] = {}
        for part, values in ("world", storage.world_values(self.world)), ("fit", storage.fit_values(self.fitted)):
            description[part] = {name: value for name, value in values.items() if not isinstance(value, np.ndarray)}
            tensors |= {
                f"{part}.{name}": torch.tensor(values[name].copy()) for name in values.keys() - description[part].keys()
            }
        return description, tensors

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        parts = {part: dict(description[part]) for part in ("world", "fit")}
        for key, tensor in tensors.items():
            part, name = key.split(".")
            parts[part][name] = tensor.numpy()
        return cls(storage.world_from(parts["world"]), Fit(**parts["fit"]), description["card"])

    @property
    def router(self) -> Router:
        if not self._router:
            raise InputError("An MDP has no routes or goals. Use solve() for its policy.")
        return self._router


def _evidence(world: World, paths: Paths, partition: Partition | None = None) -> Evidence:
    named = paths if isinstance(paths, Mapping) else dict(enumerate(paths))
    labels, paths = list(map(str, named)), list(named.values())
    if isinstance(world, MDP):
        return Episodes(world, paths)
    partition = partition or Partition(graph_of(world))
    if isinstance(world, Map):
        cells = [world.cells(track, f"Path {label}") for track, label in zip(paths, labels, strict=True)]
        return Trips(partition, cells, labels, world)
    return Trips(partition, paths, labels)
