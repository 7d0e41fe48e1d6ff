"""Training with default settings on two threads of the CPU, and on the GPU. All recordings are simulated."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import worlds
from onlooker.workflows import chores, patrol
from onlooker.worlds.explore import explore


def walks(world: str, episodes: int) -> onlooker.Recording:
    env = worlds.make(world)
    return onlooker.Recording.from_arrays(explore(env, episodes=episodes, steps=100), env.metadata["render_fps"])


def imitating() -> Callable[..., Any]:
    recording, demos = chores.collect(worlds.make("tabletop-chores"), 230, seed=0)
    return partial(onlooker.Agent.fit, recording, demos=demos, monitor=False)


# Each makes its recording, and gives the function that learns from it.
JOBS: dict[str, Callable[[], Callable[..., Any]]] = {
    "graph": lambda: partial(onlooker.Planner.fit, walks("rooms", 300)),
    "inverse": lambda: partial(onlooker.Controller.fit, walks("rooms", 300)),
    "causal-infogan": lambda: partial(onlooker.Planner.fit, walks("tabletop", 50), method="causal-infogan"),
    "imitating": imitating,
    "gan-hierarchy": lambda: partial(onlooker.Monitor.fit, patrol.scenario(0).normal, method="gan-hierarchy"),
}


def last_losses(model: Any) -> str:
    histories = (part.card.history for part in getattr(model, "parts", {"": model}).values())
    return ", ".join(f"{name} {np.ravel(own[name])[-1]:.3g}" for own in histories for name in own if "step" not in name)


def one(job: str, device: str) -> Result:
    torch.set_num_threads(2)
    fit = JOBS[job]()
    with tempfile.TemporaryDirectory() as os.environ["ONLOOKER_CACHE"]:
        model, seconds = timed(fit, device=device)
    return Result(f"{job} on {device}", seconds, f"s ({last_losses(model)})")


def measure(data: Path | None) -> Iterator[Result]:
    for job in JOBS:
        yield from (one(job, device) for device in ("cpu", "cuda" if torch.cuda.is_available() else "mps"))
