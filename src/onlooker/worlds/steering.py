"""A scripted driver for `rooms`, who knows where the robot is."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from onlooker.worlds.rooms import TOP_SPEED, TOP_TURN

SPACING, LOOK_AHEAD = 0.02, 0.36  # metres along a path
AHEAD = round(LOOK_AHEAD / SPACING)
WOBBLE = 0.05  # rad/s of noise in the steering


def evenly(corners: np.ndarray) -> np.ndarray:
    """A path through these points."""
    milestones = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    along = np.arange(0, milestones[-1], SPACING)
    return np.column_stack([np.interp(along, milestones, axis) for axis in corners.T])


def steer(
    env: gymnasium.Env, path: np.ndarray, speed: float, rng: np.random.Generator, **options: Any
) -> Iterator[tuple[dict[str, np.ndarray], dict[str, Any]]]:
    """Reset to the path's start and follow it. Yields the streams of each step, with `action`, and its `info`.

    That also has `reached`, a position in the path, and `turn`, which is meant in rad/s.
    """
    heading = np.arctan2(*(path[AHEAD] - path[0])[::-1])
    observation, info = env.reset(options={"pose": (*path[0], heading)} | options)
    reached = 0
    while reached + AHEAD < len(path):
        x, y, heading = info["pose"]
        east, north = path[reached + AHEAD] - (x, y)
        bearing = np.angle(np.exp(1j * (np.arctan2(north, east) - heading)))
        # Steer for a point a little way ahead, and slow down while it lies to the side.
        forward = speed * max(np.cos(bearing), 0)
        turn = 2 * speed * bearing / LOOK_AHEAD
        action = np.clip([forward / TOP_SPEED, (turn + rng.normal(0, WOBBLE)) / TOP_TURN], -1, 1).astype(np.float32)
        yield observation | {"action": action}, info | {"reached": reached, "turn": turn}
        observation, *_, info = env.step(action)
        reached += int(np.linalg.norm(path[reached : reached + AHEAD] - info["pose"][:2], axis=1).argmin())
