"""Which views lead from here to this goal?"""

from onlooker.planning.causal import CausalConfig
from onlooker.planning.graph import GraphConfig
from onlooker.planning.planner import Planner, PlanningMethod
from onlooker.planning.states import ContinuousStates, DiscreteStates, States
from onlooker.planning.walkthrough import NoWay, Walkthrough

__all__ = [
    "CausalConfig",
    "ContinuousStates",
    "DiscreteStates",
    "GraphConfig",
    "NoWay",
    "Planner",
    "PlanningMethod",
    "States",
    "Walkthrough",
]
