"""Placing and pouring in `tabletop`, from one video: the whole system beside end-to-end and DAML (Table 4).

All learn from the same pairs, and each baseline gets the time that the whole agent took. The baselines have no rule for
stopping, so a success at any step counts for them. The agent is judged where it stops.
"""

import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import onlooker
from benchmarks.policies import BASELINES
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import worlds
from onlooker.workflows.chores import STEPS, UNSEEN, collect
from onlooker.worlds.chores import Chore

PAIRS, FEW_PAIRS, EPISODES, SEEDS = 1000, 230, 100, (0, 1, 2)
TARGETS = {"place": 95, "pour": 90}


class Scene(NamedTuple):
    seed: int
    demo: np.ndarray
    options: dict[str, Any]


class Outcome(NamedTuple):
    success: bool
    reached: bool  # the object came within 5 cm of its target
    claimed: bool  # the agent said that it had finished
    seconds: list[float]  # of each step


def unseen_scenes(env: gymnasium.Env, seed: int, count: int = EPISODES) -> list[Scene]:
    seeds = range(UNSEEN + 1000 * (seed + 1), UNSEEN + 1000 * (seed + 1) + count)
    return [Scene(each, env.reset(seed=each, options={"demo": True})[1]["demo"], {}) for each in seeds]


def attempt(policy: Any, env: gymnasium.Env, scene: Scene) -> Outcome:
    robot, seconds = onlooker.GymRobot(env, seed=scene.seed, options=scene.options), []
    policy.reset(demo=scene.demo)
    for _ in range(STEPS):
        observation, began = robot.observe(), time.perf_counter()
        if (action := policy.act(observation)) is None:
            break
        seconds.append(time.perf_counter() - began)
        robot.send(action)
        if robot.info["success"] and not isinstance(policy, onlooker.Agent):
            break
    claimed = getattr(policy, "status", "") == "reached"
    return Outcome(robot.info["success"], robot.info.get("reached", False), claimed, seconds)


def percent(flags: Iterator[bool] | Sequence[bool]) -> float:
    return 100 * float(np.mean(list(flags)))


def measure(data: Path | None) -> Iterator[Result]:
    recording, demos = collect(worlds.make("tabletop-chores"), PAIRS, seed=0)
    for seed in SEEDS:
        own = {}
        for result in whole_system(recording, demos, seed):
            own[result.name.removeprefix(f"seed {seed}, ")] = result.value
            yield result
        yield from baselines(recording, demos, seed, own)


def whole_system(recording: onlooker.Recording, demos: list[np.ndarray], seed: int) -> Iterator[Result]:
    envs = {(kind, novel): worlds.make(f"tabletop-{kind}", novel=novel) for novel in (False, True) for kind in TARGETS}
    scenes = {key: unseen_scenes(env, seed) for key, env in envs.items()}

    def tried(policy: Any, kind: str, novel: bool = False) -> list[Outcome]:
        return [attempt(policy, envs[kind, novel], scene) for scene in scenes[kind, novel]]

    agent, seconds = timed(onlooker.Agent.fit, recording, demos=demos, monitor=False, seed=seed)
    yield Result(f"seed {seed}, training", seconds, "s", at_most=600)
    own = {key: tried(agent, *key) for key in envs}
    for (kind, novel), outcomes in own.items():
        name = f"seed {seed}, {kind}, new {'objects' if novel else 'places'}"
        yield Result(name, percent(o.success for o in outcomes), "%", at_least=80 if novel else TARGETS[kind])
        yield Result(f"{name}, reaches", percent(o.reached for o in outcomes), "%")
    outcomes = [each for group in own.values() for each in group]
    steps = 1000 * np.concatenate([each.seconds for each in outcomes])
    yield Result(f"seed {seed}, mean step", steps.mean(), "ms", at_most=5)
    yield Result(f"seed {seed}, 95th percentile of a step", np.percentile(steps, 95), "ms")
    yield Result(f"seed {seed}, successes that it reports", percent(o.claimed for o in outcomes if o.success), "%")
    yield Result(f"seed {seed}, reports that are true", percent(o.success for o in outcomes if o.claimed), "%")
    yield Result(f"seed {seed}, another chore in the same scene", percent(other_chores(agent, seed)), "%", at_least=80)

    few = slice(seed * FEW_PAIRS, (seed + 1) * FEW_PAIRS)
    frugal = onlooker.Agent.fit(recording[few], demos=demos[few], monitor=False, seed=seed)
    for kind in TARGETS:
        successes = percent(each.success for each in tried(frugal, kind))
        yield Result(f"seed {seed}, {kind}, from {FEW_PAIRS} pairs", successes, "%", at_least=85)


def baselines(
    recording: onlooker.Recording, demos: list[np.ndarray], seed: int, own: dict[str, float]
) -> Iterator[Result]:
    """`own` has the agent's figures."""
    envs = {kind: worlds.make(f"tabletop-{kind}") for kind in TARGETS}
    scenes = {kind: unseen_scenes(env, seed) for kind, env in envs.items()}
    for name, baseline in BASELINES.items():
        policy, taken = timed(baseline.fit, recording, demos, seconds=own["training"], seed=seed)
        yield Result(f"seed {seed}, {name}, training", taken, "s")
        for kind, env in envs.items():
            outcomes = [attempt(policy, env, scene) for scene in scenes[kind]]
            yield Result(f"seed {seed}, {name}, {kind}, reaches", percent(o.reached for o in outcomes), "%")
            failures, ours = percent(not o.success for o in outcomes), 100 - own[f"{kind}, new places"]
            yield Result(f"seed {seed}, {name}, {kind}, failures", failures, "%", at_least=2 * ours)


def other_chores(agent: onlooker.Agent, seed: int) -> Iterator[bool]:
    """Each of a scene's eight chores in turn. Only the video differs, so ignoring it would solve one in eight."""
    env, chores = worlds.make("tabletop-chores"), [Chore(*each) for each in product(TARGETS, (0, 1), (0, 1))]
    for scene, chore in product(range(UNSEEN + 500 + 20 * seed, UNSEEN + 512 + 20 * seed), chores):
        demo = env.reset(seed=scene, options={"demo": True, "chore": chore})[1]["demo"]
        yield attempt(agent, env, Scene(scene, demo, {"chore": chore})).success
