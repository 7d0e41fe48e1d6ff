"""Run an agent in a Gymnasium environment, and film it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from onlooker.agent import Agent, GymRobot, Run
from onlooker.data.observations import Observation, streams_of
from onlooker.errors import InputError, warn
from onlooker.imitation.pairing import Demo
from onlooker.recordings.timing import same_rate
from onlooker.reports.sheets import cameras_of, has_pictures

MAX_STEPS = 1000


@dataclass(frozen=True)
class Trial:
    run: Run
    goal: Observation
    demo: Demo
    end: Observation  # what the robot saw last
    success: bool | None  # in the environment's own judgement of its own task, if it gives one
    film: list[np.ndarray]
    film_fps: float
    infos: tuple[dict[str, Any], dict[str, Any]]  # the environment's first and last


class FilmedRobot(GymRobot):
    """Keeps a picture of every step: the environment's own rendering if it has one, or else its cameras.

    An environment with long steps may film them itself, as `info["film"]`, and state `film_fps` in its metadata.
    """

    def __init__(self, env: gymnasium.Env, **options: Any) -> None:
        super().__init__(env, **options)
        self.film = [self._picture()]

    def send(self, action: np.ndarray) -> None:
        super().send(action)
        self.film += self.info.get("film") or [self._picture()]

    def _picture(self) -> np.ndarray:
        if self.env.render_mode == "rgb_array":
            return np.array(self.env.render())
        if not has_pictures(streams := streams_of(self.observation)):
            raise InputError("This environment has no camera and draws no picture, so it cannot be filmed.")
        return cameras_of(streams, 256)


def drive(
    agent: Agent,
    env: gymnasium.Env,
    goal: Observation = None,
    *,
    demo: Demo = None,
    task: str | None = None,
    seed: int = 0,
    max_steps: int = MAX_STEPS,
    names: Mapping[str, str] | None = None,
    film: bool = False,
    **running: Any,
) -> Trial:
    """Without a `goal` or a `demo`, the environment is asked for one, which it gives in `info` under that name.

    An agent that has a policy does its task instead.

    Further keywords are for `Agent.run`.
    """
    if (rate := env.metadata.get("render_fps")) and not same_rate(rate, agent.card.fps):
        warn(f"The agent learned at {agent.card.fps:g} steps a second, but this environment states {rate:g}.")
    asked = ["demo", "goal"] if agent.imitator else ["goal"]
    if agent.policy or goal is not None or demo is not None:
        asked = []
    robot = (FilmedRobot if film else GymRobot)(env, seed=seed, options=dict.fromkeys(asked, True) or None, names=names)
    first = robot.info
    if asked and not first.keys() & asked:
        raise InputError(f"This environment sets no {asked[0]} of its own. Give one with --{asked[0]}.")
    if "demo" in asked and "demo" in first:
        demo = first["demo"]
    elif asked:
        goal = robot.named(first["goal"])
    run = agent.run(robot, goal, demo=demo, task=task, max_steps=max_steps, **running)
    is_own_task = goal is None and demo is None and not agent.is_supervising
    success = robot.success if asked or is_own_task else None
    frames = robot.film if isinstance(robot, FilmedRobot) else []
    rate = env.metadata.get("film_fps", agent.card.fps)
    return Trial(run, goal, demo, robot.observe(), success, frames, rate, (first, robot.info))
