"""The planner's public interface, whatever its method."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from torch import Tensor

from onlooker.data.observations import Observation, View, read_view
from onlooker.errors import InputError
from onlooker.graphs import Graph
from onlooker.learning.card import Card
from onlooker.learning.methods import Method, choose_method
from onlooker.learning.model import Model
from onlooker.learning.roles import Names, choose_horizon, observation_streams
from onlooker.perception.base import ImageEncoder
from onlooker.planning.states import States
from onlooker.planning.walkthrough import NoWay, Walkthrough
from onlooker.recordings import Recording


class Roadmap(NamedTuple):
    """The graph of recorded views that a planner searches."""

    graph: Graph
    costs: np.ndarray  # of each edge
    positions: Tensor  # of each node, as `locate` gives them
    origins: Tensor  # of each node: its episode's position, and its step
    view: Callable[[int, View], View]  # a node's, in the shapes of another


class PlanningMethod(Method):
    """Subclass this to plan in your own way."""

    shares_encoders = False  # if so, `fit` also takes `encoders`

    def search(self, start: View, goal: View) -> Walkthrough | NoWay:
        """The goal may lack some streams."""
        raise NotImplementedError

    def locate(self, view: View) -> np.ndarray:
        """A point in a space where the robot usually moves a distance of 1 in a horizon."""
        raise NotImplementedError

    def get_shared_encoders(self) -> Mapping[str, ImageEncoder]:
        return {}

    def measure_object_distance(self, view: View, other: View) -> float:
        """How far the movable objects in `view` are from their positions in `other`, in their radii."""
        return 0.0

    def roadmap(self) -> Roadmap:
        """A method that has one also writes `search_with`."""
        raise InputError(f"Preferences and practice need the planner's method graph, not {self.name}.")

    def search_with(self, tolls: np.ndarray | None, start: View, goal: View) -> Walkthrough | NoWay:
        raise NotImplementedError

    def states(self) -> States:
        raise InputError(f"The method {self.name} has no abstract states. Train with --method causal-infogan.")

    @property
    def resolution(self) -> float:
        """How far apart, in that space, two visits to the same situation usually lie."""
        return 0.25


class Planner(Model[PlanningMethod]):
    """Finds views that lead from a start to a goal. It needs no actions."""

    kind, family = "Planner", PlanningMethod

    @classmethod
    def fit(
        cls,
        recording: Recording,
        *,
        observation: Names = None,
        horizon: int | None = None,
        method: Any = "graph",
        settings: Mapping[str, Any] | None = None,
        encoders: Mapping[str, ImageEncoder] | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """Learn which observations are within `horizon` steps of each other. `settings` override the config.

        `encoders` are fitted encoders by camera, such as `policy.encoders`, to use instead of fitting them again.
        """
        streams = observation_streams(recording, observation)
        card = Card.of(recording, seed=seed, horizon=choose_horizon(recording, horizon), observation=streams)
        shares_encoders = choose_method(cls.family, method, settings)[0].shares_encoders
        return cls._fit(recording, card, method, settings, device, **{"encoders": encoders} if shares_encoders else {})

    @property
    def encoders(self) -> Mapping[str, ImageEncoder]:
        """The fitted encoder of each camera that other models can share."""
        return self.method.get_shared_encoders()

    def plan(self, start: Observation, goal: Observation) -> Walkthrough | None:
        """A walkthrough, or None if there is no way."""
        answer = self.search(start, goal)
        return None if isinstance(answer, NoWay) else answer

    def search(self, start: Observation, goal: Observation, *, tolls: np.ndarray | None = None) -> Walkthrough | NoWay:
        """As `plan`, but says why there is no way. `tolls` add to the roadmap's costs, in usual moves."""
        streams = self.card.streams["observation"]
        ends = read_view(start, streams, "start"), read_view(goal, streams, "goal", partial=True)
        return self.method.search(*ends) if tolls is None else self.method.search_with(tolls, *ends)

    def roadmap(self) -> Roadmap:
        return self.method.roadmap()

    def locate(self, observation: Observation) -> np.ndarray:
        """A point in a space where the robot usually moves a distance of 1 in a horizon."""
        return self.method.locate(read_view(observation, self.card.streams["observation"], "observation"))

    def states(self) -> States:
        """The abstract states that Causal InfoGAN has learned and, if they are discrete, the moves between them."""
        return self.method.states()
