"""The planner, steered by what people prefer and by what has worked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onlooker.agent.places import Experience, Legs
from onlooker.data.observations import Observation
from onlooker.errors import InputError
from onlooker.planning import NoWay, Planner, Walkthrough
from onlooker.reward import Reward

SHUN = 5.0  # usual moves


class Navigator:
    """Finds the walkthrough with the most chance × exp(-cost / caution), where avoided places add to the cost."""

    def __init__(self, planner: Planner, reward: Reward | None, feasibility: Experience | None, caution: float) -> None:
        self.planner, self.feasibility = planner, feasibility
        self.tolls: np.ndarray | None = None  # of each edge, in usual moves
        if not (reward or feasibility):
            return
        roadmap = planner.roadmap()
        if (reward and len(reward.rewards) != len(roadmap.costs)) or (
            feasibility and feasibility.domain.places.shape[0] != len(roadmap.positions)
        ):
            raise InputError("Preferences and practice belong to the planner that they were learned with.")
        self.tolls = np.zeros(len(roadmap.costs), np.float32)
        if reward:  # the rest of it would favour long jumps between views, which a person's video makes look easy
            plain = reward.weights[0] * roadmap.costs + reward.constant
            self.tolls += (plain - reward.rewards).clip(0) / -np.median(plain)
        if feasibility:
            self.tolls += caution * feasibility.risks()[roadmap.graph.targets]

    def search(self, start: Observation, goal: Observation, shunned: Sequence[int] = ()) -> Walkthrough | NoWay:
        """`shunned` nodes cost more, each time that they are named."""
        tolls = self.tolls
        if shunned:
            graph = self.planner.roadmap().graph
            tolls = SHUN * np.bincount(shunned, minlength=graph.nodes)[graph.targets] + (0 if tolls is None else tolls)
        way = self.planner.search(start, goal, tolls=tolls)
        if isinstance(way, NoWay) or not self.feasibility:
            return way
        return replace(way, chance=float(self.feasibility.predict([Legs.of(way.path)])[0]) if way.path else 1.0)
