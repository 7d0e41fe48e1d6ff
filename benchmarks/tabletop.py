"""Laying the simulated rope of `tabletop` in unseen goal shapes, from pixels, by imagined walkthroughs.

The baseline is the same controller, given the goal as its sub-goal at every poke. Both have the same starts, goals and
budget of pokes. The baseline has no rule for stopping, so it is scored after whichever number of pokes suits it best.
A second baseline is a controller that was trained on farther sub-goals, which suits aiming straight.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

import onlooker
from benchmarks.abstractions import imagined
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import worlds
from onlooker.workflows import rope
from onlooker.workflows.drive import drive
from onlooker.worlds.rope import NEAR

GOALS, SEEDS = 50, (0, 1, 2)
FAR_HORIZON = 5


def measure(data: Path | None) -> Iterator[Result]:
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            recording = rope.poke(Path(scratch), seed)
            agent, seconds = timed(rope.learn, recording, seed)
            far = onlooker.Controller.fit(recording, horizon=FAR_HORIZON, seed=seed)
        yield Result(f"seed {seed}, training", seconds, "s", at_most=1200)
        yield from compare(agent, far, seed)


def compare(agent: onlooker.Agent, far: onlooker.Controller, seed: int) -> Iterator[Result]:
    env, goals = worlds.make("tabletop"), range(1_000_000 + GOALS * seed, 1_000_000 + GOALS * (seed + 1))
    trials = [drive(agent, env, seed=goal, max_steps=rope.POKES) for goal in goals]
    pairs = [rope.distances(trial) for trial in trials]
    yield Result(f"seed {seed}, mean distance at the start", np.mean(pairs, axis=0)[0], "cm")
    yield Result(f"seed {seed}, fall with walkthroughs", rope.fall(pairs), "%", at_least=70)
    yield Result(f"seed {seed}, within 3 cm with walkthroughs", sum(bool(each.success) for each in trials), "goals")
    yield Result(f"seed {seed}, mean run", np.mean([each.run.steps for each in trials]), "pokes")
    for name, controller, limit in ("the same", agent.controller, rope.fall(pairs)), ("the far", far, None):
        straight = np.array([aim_straight(controller, env, goal) for goal in goals])
        best = max(rope.fall(straight[:, [0, pokes]]) for pokes in range(rope.POKES + 1))
        yield Result(f"seed {seed}, fall with {name} controller aimed straight", best, "%", at_most=limit)
        yield Result(f"seed {seed}, within 3 cm with it", (straight <= NEAR).sum(0).max(), "goals")
    plans = [timed(imagined, agent.planner, each.end, trials[0].goal)[1] for each in trials]
    yield Result(f"seed {seed}, median plan, with its pictures", np.median(plans), "s", at_most=1)


def aim_straight(controller: onlooker.Controller, env: gymnasium.Env, seed: int) -> list[float]:
    """The distance to the goal at the start, and after each poke."""
    robot = onlooker.GymRobot(env, seed=seed, options={"goal": True})
    goal, distances = robot.info["goal"], [robot.info["distance"]]
    for _ in range(rope.POKES):
        robot.send(controller.act(robot.observe(), goal)[0])
        distances.append(robot.info["distance"])
    return distances
