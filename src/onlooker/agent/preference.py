"""A reward over the planner's graph, from videos of runs that went the preferred way."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from onlooker import recordings
from onlooker.agent.places import places_of
from onlooker.data.observations import views_of
from onlooker.errors import InputError, OnlookerWarning, listed, warn
from onlooker.graphs import Graph
from onlooker.learning.card import Card
from onlooker.monitoring.runs import Frames, as_run, renamed
from onlooker.planning import NoWay, Planner
from onlooker.progress import track
from onlooker.recordings import Episode, Recording
from onlooker.recordings.identity import spread
from onlooker.reward import Reward
from onlooker.reward.maxent import FEWEST

LOYALTY = 5.0  # the toll of a node whose squared distance from the run is 1
APART = 1.0  # horizons that a way may lie from a run, besides the usual gap between two visits
SHORTEST = 1  # horizons in a part of a run
MOST_VIEWS = 1000  # of a run


Preferred = Recording | str | os.PathLike[str] | Sequence[Frames] | None


def preferred_runs(given: Preferred, card: Card) -> Recording:
    """With the model's observation streams alone. Their rate does not matter."""
    runs: Any = recordings.open(given) if isinstance(given, str | os.PathLike) else given
    episodes = [as_run(run, card) for run in runs]
    if len({episode.id for episode in episodes}) < len(episodes):
        episodes = [replace(episode, id=str(position)) for position, episode in enumerate(episodes)]
    _check_enough(len(episodes))
    return Recording((renamed(episode, card.streams["observation"]) for episode in episodes), card.fps)


def fit_preference(planner: Planner, runs: Recording) -> Reward:
    roadmap = planner.roadmap()
    traced = [_paths_of(run.take(spread(len(run), MOST_VIEWS)), planner) for run in track(runs, "Tracing runs")]
    if lost := [run.id for run, paths in zip(runs, traced, strict=True) if not paths]:
        warn(f"These preferred runs go nowhere, or leave what was recorded, so they are left out: {listed(lost)}.")
    _check_enough(len(runs) - len(lost))
    graph = Graph(roadmap.graph.sources, roadmap.graph.targets, roadmap.costs, nodes=len(roadmap.positions))
    paths, places = [path for paths in traced for path in paths], places_of(planner)
    # The weight of the planner's costs only says where runs were to be expected, so it need not converge.
    with warnings.catch_warnings(action="ignore", category=OnlookerWarning):
        return Reward.fit(graph, paths, model="avoidance", places=places[graph.targets], settings={"iterations": 12})


def _check_enough(count: int) -> None:
    if count < FEWEST:
        raise InputError(f"A preference takes at least {FEWEST} runs that the planner can follow, not {count}.")


def _paths_of(run: Episode, planner: Planner) -> list[list[int]]:
    """The way through the graph that keeps closest to the run. If that parts from it, those of the run's halves.

    So a passage that the graph lacks leaves a gap, and not a detour that nobody made.
    """
    roadmap, streams = planner.roadmap(), planner.card.streams["observation"]
    positions = torch.tensor(np.array([planner.locate(view) for view in views_of(run, streams)]))
    squares = torch.cdist(roadmap.positions, positions).square()
    first, last = views_of(run.take(np.array([0, len(run) - 1])), streams)
    way = planner.search(first, last, tolls=LOYALTY * squares.amin(1).numpy()[roadmap.graph.targets])
    if not isinstance(way, NoWay) and len(way.path) > 1:
        between = squares[list(way.path)]
        if max(between.amin(0).max(), between.amin(1).max()) <= (APART + planner.method.resolution) ** 2:
            return [list(way.path)]
    halves = np.array_split(np.arange(len(run)), 2) if len(run) >= 2 * SHORTEST * planner.horizon else []
    return [path for half in halves for path in _paths_of(run.take(half), planner)]
