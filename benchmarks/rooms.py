"""Driving to goal pictures in other rooms of the simulated flat, from pixels.

A goal counts only if the agent itself stops with "reached", within 1,000 steps, and then stands within 0.25 m of it.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import worlds
from onlooker.workflows.drive import MAX_STEPS
from onlooker.workflows.record import record

GOALS, SEEDS = 100, (0, 1, 2)


def measure(data: Path | None) -> Iterator[Result]:
    env = worlds.make("rooms")
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            recording = onlooker.open(record(env, Path(scratch) / "rooms", seed=seed))
            agent, seconds = timed(onlooker.Agent.fit, recording, seed=seed)
        reached, alarms, plans, steps, lengths = 0, 0, [], [], []
        for goal in range(GOALS):
            robot = onlooker.GymRobot(env, seed=1_000_000 + GOALS * seed + goal, options={"goal": True})
            walkthrough, latency = timed(agent.planner.plan, robot.observe(), robot.info["goal"])
            plans.append(latency + timed(getattr, walkthrough, "observations", None)[1])
            agent.reset(goal=robot.info["goal"])
            for step in range(MAX_STEPS):
                action, latency = timed(agent.act, robot.observe())
                steps.append(latency)
                if action is None:
                    lengths.append(step)
                    break
                robot.send(action)
            reached += agent.status == "reached" and robot.info["success"]
            alarms += agent.status == "alarm"
        yield Result(f"seed {seed}, goals reached", 100 * reached / GOALS, "%", at_least=95)
        yield Result(f"seed {seed}, stopped by a false alarm", 100 * alarms / GOALS, "%")
        yield Result(f"seed {seed}, median run", np.median(lengths), "steps")
        yield Result(f"seed {seed}, training", seconds, "s")
        yield Result(f"seed {seed}, median plan with its pictures", 1000 * np.median(plans), "ms", at_most=20)
        yield Result(f"seed {seed}, median step of the whole agent", 1000 * np.median(steps), "ms", at_most=5)
