"""The experiment of Ravanbakhsh et al. (2018) in `rooms`: a round along the walls, and a pedestrian in its way."""

from typing import cast

import gymnasium
import numpy as np

from onlooker.data.observations import stack
from onlooker.worlds.rooms import Rooms
from onlooker.worlds.steering import SPACING, evenly, steer

# The flat has no ring of rooms, so the round passes each doorway twice.
CORNERS = np.array(
    [
        *[(-2.0, -2.0), (-2.0, -0.55), (-1.45, -0.55), (-1.45, 1.35), (1.25, 1.35), (1.25, -0.55), (2.0, -0.55)],
        *[(2.0, -2.05), (0.55, -2.05), (0.55, -0.55), (1.25, -0.55), (1.25, 0.55), (0.55, 0.55), (0.55, 1.35)],
        *[(-0.55, 1.35), (-0.55, 0.55), (-1.45, 0.55), (-1.45, -0.55), (-1.25, -2.0)],
    ]
)
SLOPPINESS = 0.03  # metres by which each round misses each corner
SPEEDS = 0.3, 0.4  # m/s; each round has its own
CURVE = 0.3  # rad/s from which the robot is in a curve
BERTH, SWERVE = 0.55, 0.9  # metres: how far the robot keeps from a pedestrian, and how long before it starts to
RUN_UP = 3.0  # metres at either end of a round in which nobody stands


def patrol(env: gymnasium.Env, *, seed: int, pedestrian: bool = False) -> dict[str, np.ndarray]:
    """One round from a random point: the cameras and `action`, and for judges the flags `curve` and `abnormal`.

    As in the paper, a frame is abnormal if it shows any part of the pedestrian, or the robot is swerving round them.
    """
    rng = np.random.default_rng(seed)
    path, speed = _round(rng), rng.uniform(*SPEEDS)
    place, swerving = None, np.zeros(len(path), bool)
    if pedestrian:
        path, place, swerving = _obstructed(path, cast(Rooms, env.unwrapped), rng)
    rows = [
        streams
        | {"curve": abs(info["turn"]) > CURVE, "abnormal": info.get("pedestrian_seen") or swerving[info["reached"]]}
        for streams, info in steer(env, path, speed, rng, pedestrian=place)
    ]
    return stack(rows)


def _round(rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced points along one round."""
    corners = CORNERS + rng.normal(0, SLOPPINESS, CORNERS.shape)
    path = evenly(np.vstack([corners, corners[:1]]))
    return np.roll(path, rng.integers(len(path)), axis=0)


def _obstructed(path: np.ndarray, rooms: Rooms, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stand someone on the path where there is room to pass: the new path, their place, and which points moved."""
    margin, half = round(RUN_UP / SPACING), round(SWERVE / SPACING)
    while True:
        at = rng.integers(margin, len(path) - margin)
        east, north = path[at + half // 2] - path[at - half // 2]
        aside = rng.choice([-1, 1]) * BERTH * np.array([-north, east]) / np.hypot(east, north)
        bump = np.zeros(len(path))
        bump[at - half : at + half + 1] = np.sqrt(np.hanning(2 * half + 1))
        detour = path + bump[:, None] * aside
        rooms.pedestrian = path[at]
        keeps_away = np.linalg.norm(detour - path[at], axis=1).min() > 0.9 * BERTH
        # The robot cuts corners, so it needs room on all sides of the path.
        around = detour[bump > 0][::4, None] + 0.1 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
        if keeps_away and all(rooms.is_free(np.r_[point, 0]) for point in around.reshape(-1, 2)):
            return detour, path[at], bump > 0
