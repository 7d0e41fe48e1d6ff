"""The policy beside LeRobot's ACT, on the same demonstrations and the same test episodes.

ACT gets our CPU time, and then three times that. LEROBOT_PYTHON names an interpreter that has LeRobot.
TASKS may select tasks, as in `pusht,push`.
"""

import os
import pickle
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.manipulation import Actor, MetaWorld, PushT
from benchmarks.result import Result
from benchmarks.timing import timed

TASKS = "pusht,pick-place,push,peg-insert-side,plate-slide"


def call_worker(worker: subprocess.Popen, method: str, *arguments: object) -> object:
    pickle.dump((method, arguments), worker.stdin)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def score_policy(task: PushT | MetaWorld, act: Actor, reset: Callable[[], object]) -> np.ndarray:
    scores = []
    for index in range(task.test_count):
        reset()
        scores.append(task.score_episode(act, index))
    return np.array(scores)


def report_scores(name: str, scores: np.ndarray) -> Iterator[Result]:
    yield Result(f"{name}, success", 100 * np.mean(scores >= 1), f"% of {len(scores)}")
    yield Result(f"{name}, score", scores.mean(), "")


def compare_on_task(task: PushT | MetaWorld) -> Iterator[Result]:
    episodes = task.collect_demonstrations()
    start_time = time.process_time()
    policy, seconds = timed(onlooker.Policy.fit, onlooker.Recording.from_arrays(episodes, task.fps))
    cpu_seconds = time.process_time() - start_time
    yield Result(f"{task.name}, training", seconds, f"s ({cpu_seconds:.0f} s of CPU time)")
    own_scores = score_policy(task, policy.act, policy.reset)
    yield from report_scores(f"{task.name}, Onlooker", own_scores)

    command = [os.environ["LEROBOT_PYTHON"], str(Path(__file__).with_name("act_worker.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        call = partial(call_worker, worker)
        call("load_demonstrations", episodes)
        for factor, added_seconds in (1, cpu_seconds), (3, 2 * cpu_seconds):
            step_count = call("train_for", added_seconds)
            scores = score_policy(task, partial(call, "select_action"), partial(call, "reset_episode"))
            yield from report_scores(f"{task.name}, ACT with {factor}x the time ({step_count} steps)", scores)
    ratio = np.sum(own_scores < 1) / max(1, np.sum(scores < 1))
    yield Result(f"{task.name}, our failures against ACT's with 3x the time", ratio, "", at_most=0.5)


def measure(data: Path) -> Iterator[Result]:
    if "LEROBOT_PYTHON" not in os.environ:
        raise SystemExit("Set LEROBOT_PYTHON to a Python 3.12 interpreter that has lerobot installed.")
    for name in os.environ.get("TASKS", TASKS).split(","):
        yield from compare_on_task(PushT(data) if name == "pusht" else MetaWorld(name))
