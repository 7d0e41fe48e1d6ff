"""Teach a robot from recordings, in minutes, on a laptop CPU."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `onlooker --help` never waits for PyTorch.
_HOMES = {
    "open": "recordings",
    "Recording": "recordings",
    "Episode": "recordings",
    "Graph": "graphs",
    "load": "learning.model",
    "Planner": "planning",
    "Walkthrough": "planning",
    "Imitator": "imitation",
    "Controller": "control",
    "Policy": "control",
    "ActionSpec": "data.action_spec",
    "Reward": "reward",
    "Map": "reward",
    "MDP": "reward",
    "Feasibility": "feasibility",
    "Domain": "feasibility",
    "Stacking": "feasibility",
    "Parameters": "feasibility",
    "Experiment": "feasibility",
    "Monitor": "monitoring",
    "Agent": "agent",
    "GymRobot": "agent",
    "LeRobot": "agent",
    "LeRobotPolicy": "agent",
    "Logbook": "workflows.logbook",
    "OnlookerError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'onlooker' has no attribute {name!r}")
    return getattr(import_module(f"onlooker.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
