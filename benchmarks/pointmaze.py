"""OGBench's simulated pointmaze-giant (Park et al., 2025): its own five tasks, success flag and limit of 1,000 steps.

It needs a virtual environment with `ogbench`; docs/benchmarks.md has the commands.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.worlds.explore import explore

EPISODES, STEPS = 1000, 200
TASKS, REPEATS, SEEDS = 5, 10, (0, 1, 2)


class StartAnywhere(gymnasium.Wrapper):
    """Starts in a random free cell, as OGBench's own data collection does."""

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> Any:
        rng, free = np.random.default_rng(seed), np.argwhere(self.unwrapped.maze_map == 0)
        start, goal = map(tuple, rng.choice(free, 2, replace=False))
        return super().reset(seed=seed, options={"task_info": {"init_ij": start, "goal_ij": goal}})


def measure(data: Path | None) -> Iterator[Result]:
    os.environ.setdefault("MUJOCO_GL", "disable")
    env = gymnasium.make("ogbench:pointmaze-giant-v0")
    for seed in SEEDS:
        np.random.seed(seed)  # OGBench jitters starts and goals with the global generator
        walks, recording = timed(list, explore(StartAnywhere(env), episodes=EPISODES, steps=STEPS, seed=seed))
        agent, training = timed(onlooker.Agent.fit, onlooker.Recording.from_arrays(walks, fps=10), seed=seed)
        successes, lengths = [], []
        for trial in range(TASKS * REPEATS):
            robot = onlooker.GymRobot(env, seed=trial, options={"task_id": 1 + trial % TASKS})
            lengths.append(agent.run(robot, robot.info["goal"]).steps)
            successes.append(robot.info.get("success", 0))
        yield Result(f"seed {seed}, tasks solved", 100 * np.mean(successes), "%", at_least=95)
        yield Result(f"seed {seed}, longest run", max(lengths), "steps")
        yield Result(f"seed {seed}, recording and training", recording + training, "s", at_most=120)
