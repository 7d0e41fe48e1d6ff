"""The whole agent in `rooms-hazards`: preferences, practice and the monitor, each with and without.

A goal is reached if the agent itself says so, within 1,000 steps, and stands within 0.25 m of it. It is reached the
preferred way if the robot's centre was never over the carpet.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
from scipy.stats import binom

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import worlds
from onlooker.agent.places import Legs
from onlooker.workflows.drive import MAX_STEPS
from onlooker.workflows.flat import PREFERRED
from onlooker.workflows.record import record
from onlooker.worlds.errands import errands

GOALS, SEEDS = 100, (1, 2, 3)
CHECKS = 1, 2, 3, 4, 6, 8, 12, 16, 24, 32  # numbers of trials after which practice is judged


class Trip(NamedTuple):
    run: onlooker.agent.Run
    reached: bool
    carpet: bool

    @property
    def good(self) -> bool:
        return self.reached and not self.carpet


def robots(env: gymnasium.Env, seed: int, **options: int) -> Iterator[onlooker.GymRobot]:
    for goal in range(GOALS):
        yield onlooker.GymRobot(env, seed=1_000_000 + GOALS * seed + goal, options={"goal": True, **options})


def trips(agent: onlooker.Agent, env: gymnasium.Env, seed: int) -> Iterator[Trip]:
    for robot in robots(env, seed):
        run = agent.run(robot, robot.info["goal"], max_steps=MAX_STEPS)
        yield Trip(run, run.status == "reached" and robot.info["success"], robot.info["carpet"])


def trials_needed(agent: onlooker.Agent, env: gymnasium.Env, seed: int, strategy: str) -> float:
    """Until 90% of the goals are reached the preferred way."""
    agent, bench = agent.replace(), worlds.make("rooms-hazards")
    robot = onlooker.GymRobot(bench, seed=seed)
    for done, trials in zip((0, *CHECKS), CHECKS, strict=False):
        agent.practise(robot, trials - done, strategy=strategy)
        robot.start_again()
        failures = (trip for trip in trips(agent, env, seed) if not trip.good)
        if len(list(islice(failures, GOALS // 10 + 1))) <= GOALS // 10:
            return trials
    return np.inf


def calibration_error(agent: onlooker.Agent, made: list[Trip]) -> float:
    """The expected one, over ten even bins of the chance that the agent gives each run's first plan."""
    planned = [trip for trip in made if trip.run.walkthroughs]
    chances = agent.feasibility.predict([Legs.of(trip.run.walkthroughs[0].path) for trip in planned])
    bins = (10 * chances).astype(int).clip(max=9)
    return abs(np.bincount(bins, chances - [trip.reached for trip in planned])).sum() / len(planned)


def intruders_stopped(agent: onlooker.Agent, env: gymnasium.Env, seed: int) -> float:
    """The percentage, of the runs that are still going when someone comes in."""
    second, waits = round(agent.card.fps), []
    for robot, step in zip(robots(env, seed), np.random.default_rng(seed).integers(5, 60, GOALS).tolist(), strict=True):
        env.unwrapped.intrusion = step
        run = agent.run(robot, robot.info["goal"], max_steps=step + second)
        waits += [run.status == "alarm"] * (run.steps >= step)
    return 100 * np.mean(waits)


def one_seed(seed: int) -> Iterator[Result]:
    env = worlds.make("rooms-hazards")
    with tempfile.TemporaryDirectory() as scratch:
        recording = onlooker.open(record(env, Path(scratch) / "rooms", seed=seed))
        preferred = list(errands(env, episodes=PREFERRED, seed=seed))
        watched, seconds = timed(onlooker.Agent.fit, recording, preferred=preferred, seed=seed)
    yield Result("training", seconds, "s")
    novice = watched.replace(monitor=None)
    (whole := novice.replace()).practise(env)
    agents = {"whole": whole, "no reward": whole.replace(reward=None), "no practice": novice}
    made = {
        name: list(trips(agent, env, seed)) for name, agent in (agents | {"alone": novice.replace(reward=None)}).items()
    }
    for name, own in made.items():
        target = 90 if name == "whole" else None
        yield Result(f"{name}, reached", sum(trip.reached for trip in own), "%")
        yield Result(f"{name}, off the carpet", sum(not trip.carpet for trip in own), "%", at_least=target)
        yield Result(f"{name}, reached the preferred way", sum(trip.good for trip in own), "%", at_least=target)
    for what, bad in (
        ("not reached", lambda trip: not trip.reached),
        ("not the preferred way", lambda trip: not trip.good),
    ):
        share = sum(map(bad, made["whole"])) / sum(map(bad, made["alone"]))
        yield Result(f"{what}, against planner and controller alone", share, "×", at_most=0.5)
    yield Result("calibration error, its own plans", calibration_error(whole, made["whole"]), "", at_most=0.1)
    yield Result(
        "calibration error, plans that ignore it", calibration_error(whole, made["no practice"]), "", at_most=0.1
    )
    watched = whole.replace(monitor=watched.monitor)
    alarms = sum(trip.run.status == "alarm" for trip in trips(watched, env, seed))
    yield Result("clean runs stopped", alarms, "%", at_most=binom.ppf(0.95, GOALS, watched.monitor.false_alarms))
    yield Result("intruders stopped within 1 s", intruders_stopped(watched, env, seed), "%", at_least=95)
    yield Result("the same, no monitor", intruders_stopped(whole, env, seed), "%")
    for strategy in "sequential", "random":
        yield Result(f"trials to 90%, {strategy}", trials_needed(novice, env, seed, strategy), "")


def measure(data: Path | None) -> Iterator[Result]:
    trials = {"sequential": 0.0, "random": 0.0}
    for seed in SEEDS:
        for result in one_seed(seed):
            if (strategy := result.name.removeprefix("trials to 90%, ")) in trials:
                trials[strategy] += result.value
            yield replace(result, name=f"seed {seed}, {result.name}")
    yield Result("active trials against random ones", trials["sequential"] / trials["random"], "×", at_most=0.5)
