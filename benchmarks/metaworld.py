"""Five tasks of Meta-World with one agent, each shown by a video from another camera.

It needs a virtual environment with `metaworld`; docs/benchmarks.md has the commands.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.imitation import SEEDS, attempt, percent, unseen_scenes
from benchmarks.result import Result
from benchmarks.sawyer import TASKS, Sawyer
from benchmarks.timing import timed
from onlooker.workflows.chores import collect

PAIRS = 500


def measure(data: Path | None) -> Iterator[Result]:
    with Sawyer() as env:
        yield from judge(env, *collect(env, PAIRS, seed=0))


def judge(env: Sawyer, recording: onlooker.Recording, demos: list[np.ndarray]) -> Iterator[Result]:
    scenes = unseen_scenes(env, seed=0)
    for seed in SEEDS:
        agent, seconds = timed(onlooker.Agent.fit, recording, demos=demos, monitor=False, seed=seed)
        yield Result(f"seed {seed}, training", seconds, "s", at_most=3600)
        successes = [attempt(agent, env, scene).success for scene in scenes]
        yield Result(f"seed {seed}, all tasks", percent(successes), "%", at_least=80)
        for position, task in enumerate(TASKS):
            yield Result(f"seed {seed}, {task}", percent(successes[position :: len(TASKS)]), "%")
