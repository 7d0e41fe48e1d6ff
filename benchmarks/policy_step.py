"""The time of one step of a policy under its monitor, with two cameras of 640 × 480."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.data.observations import views_of

HELD_OUT_COUNT = 5


def time_steps(agent: onlooker.Agent, episodes: onlooker.Recording) -> Iterator[Result]:
    """Replay `episodes` to `agent`, with their images scaled up."""
    latencies = []
    for episode in episodes:
        agent.reset()
        for view in views_of(episode, agent.card.inputs):
            view |= {camera.name: cv2.resize(view[camera.name], (640, 480)) for camera in agent.card.cameras}
            action, seconds = timed(agent.act, view)
            if action is None:
                break
            latencies.append(1000 * seconds)
    yield Result(f"median of {len(latencies)} steps", np.median(latencies), "ms", at_most=10)
    yield Result("99th percentile", np.percentile(latencies, 99), "ms", at_most=33)


def measure(data: Path) -> Iterator[Result]:
    recording = onlooker.open(data / "so101")
    agent, seconds = timed(onlooker.Agent.fit, recording[:-HELD_OUT_COUNT])
    yield Result("training the whole agent", seconds, "s", at_most=600)
    yield from time_steps(agent, recording[-HELD_OUT_COUNT:])
