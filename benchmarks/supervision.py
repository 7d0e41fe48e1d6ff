"""Telling that a policy has finished or failed: a scripted one in `tabletop-place`, and a real humanoid's recordings.

`--data` holds `g1/`. The policies never say that they are done; after their last command they hold still.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path

import gymnasium
import numpy as np

import onlooker
from benchmarks.result import Result
from onlooker import worlds
from onlooker.data.observations import views_of
from onlooker.monitoring.ending import Course, Ending
from onlooker.workflows.chores import UNSEEN, collect

RUNS, FOLDS = 100, 5
NOISE = np.random.default_rng(0)


def noisy(view: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """As a real camera is; without noise, standing still looks like a frozen one."""
    return view | {"front": (view["front"] + NOISE.normal(0, 2, view["front"].shape)).clip(0, 255).astype(np.uint8)}


def scripted(env: object, seed: int, flaw: str) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    commands = env.unwrapped.expert_actions(rng)
    for command in islice(commands, rng.integers(3, 15)) if flaw == "stalls" else commands:
        yield (command := np.r_[command[:4], -1] if flaw == "never grips" else command)
    yield from repeat(np.r_[0, 0, 0, 0, command[4]])


def simulated() -> Iterator[Result]:
    env = gymnasium.wrappers.TransformObservation(worlds.make("tabletop-place"), noisy, None)
    monitor = onlooker.Monitor.fit(collect(env, RUNS, seed=0)[0], false_alarms=0.05)
    for flaw in "works", "stalls", "never grips":
        said: Counter[str] = Counter()
        for seed in range(UNSEEN, UNSEEN + RUNS):
            robot, commands = onlooker.GymRobot(env, seed=seed), scripted(env, seed, flaw)
            run = onlooker.Agent(policy=lambda _, own=commands: next(own), monitor=monitor).run(robot, max_steps=500)
            said[f"{run.status} ({'done' if robot.info['success'] else 'not done'})"] += 1
        for name, count in sorted(said.items()):
            yield Result(f"a policy that {flaw}: {name}", count, f"of {RUNS}")


def recorded(data: Path) -> Iterator[Result]:
    """Each episode is unseen once. It is judged at its end, and at every frame of its first half."""
    recording, ends, early = onlooker.open(data / "g1"), 0, 0
    streams = [recording.streams[name] for name in chain(recording.cameras, ["observation.state"])]
    for fold in range(FOLDS):
        ending = Ending.of(recording[np.flatnonzero(np.arange(len(recording)) % FOLDS != fold)], streams)
        for episode in recording[fold::FOLDS]:
            course = Course(ending, streams)
            finished = [course.step(view) and course.looks_finished for view in views_of(episode, streams)]
            ends, early = ends + finished[-1], early + any(finished[: len(finished) // 2])
    yield Result("g1, ends that look finished", ends, f"of {len(recording)}")
    yield Result("g1, first halves that ever do", early, f"of {len(recording)}")


def measure(data: Path) -> Iterator[Result]:
    yield from simulated()
    yield from recorded(data)
