"""A planner's two answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from onlooker.data.observations import Observation, View, as_observation
from onlooker.recordings import Stream


class NoWay(StrEnum):
    """Why there is no walkthrough."""

    UNFAMILIAR_START = "the start is like nothing recorded"
    UNFAMILIAR_GOAL = "the goal is like nothing recorded"
    UNCONNECTED = "no recorded moves lead from the start to the goal"


@dataclass(frozen=True, eq=False)
class Walkthrough:
    """Views from the start to the goal, each within the planner's horizon of the one before."""

    sources: list[tuple[int, int] | None]  # (episode position, step); None for the start, the goal and imagined views
    positions: np.ndarray  # of each view, as `Planner.locate` gives them
    view: Callable[[int], View]  # by index; made on demand, since a robot looks at one at a time
    streams: Sequence[Stream]
    path: Sequence[int] = ()  # the nodes of the planner's roadmap that it follows, if there is one
    chance: float | None = None  # that the robot gets to its end, if an agent that has practised made it

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"Walkthrough({len(self)} observations{'' if self.chance is None else f', chance {self.chance:.2f}'})"

    @cached_property
    def observations(self) -> list[Observation]:
        """Start first, goal last. Each is an array, or a dict of them if the planner has several streams."""
        return [as_observation(self.view(index), self.streams) for index in range(len(self))]
