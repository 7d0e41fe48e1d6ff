"""The kinematics of the arm in `tabletop`: five joints, and a gripper with two fingers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

SHOULDER = np.array([0, -0.55, 0.16])  # metres, as in arm.xml
LINK, HAND = 0.46, 0.14  # the upper arm and the forearm; from the wrist to the fingertips


class Pose(NamedTuple):
    """Of the point between the fingertips, in metres and radians."""

    x: float
    y: float
    z: float
    turn: float = 0.0  # of the line between the fingers, anticlockwise from the x axis
    gap: float = 0.06  # between the fingers
    tilt: float = 0.0  # of the hand, from straight down to away from the base


Legs = Sequence[tuple[Any, float]]  # to which pose of the actor, and in how many seconds

PARKED = Pose(0, -0.37, 0.12)  # out of its own camera's sight


def bearing(x: Any, y: Any) -> Any:
    """The turn of the base that faces a point."""
    return np.arctan2(SHOULDER[0] - x, y - SHOULDER[1])


def upper_joints(out: Any, up: Any) -> tuple[Any, Any]:
    """The shoulder's and the elbow's angles, elbow up, for a wrist this far out from the shoulder and above it."""
    bend = np.arccos(np.minimum(np.hypot(out, up) / (2 * LINK), 1))
    return -np.arctan2(up, out) - bend, 2 * bend


def joint_angles(poses: np.ndarray) -> np.ndarray:
    """Inverse kinematics with the elbow up, from (..., 6) to (..., 7), the last two being the fingers."""
    x, y, z, turn, gap, tilt = np.moveaxis(poses, -1, 0)
    east, north = x - SHOULDER[0], y - SHOULDER[1]
    base = bearing(x, y)
    out, up = np.hypot(east, north) - HAND * np.sin(tilt), z + HAND * np.cos(tilt) - SHOULDER[2]
    shoulder, elbow = upper_joints(out, up)
    return np.stack([base, shoulder, elbow, np.pi / 2 - tilt - shoulder - elbow, base - turn, gap / 2, gap / 2], -1)


def path(start: Any, legs: Legs, timestep: float, eased: bool = True) -> np.ndarray:
    """A pose for each timestep along straight legs. If `eased`, each starts and ends at rest."""
    parts = []
    for end, seconds in legs:
        steps = round(seconds / timestep)
        share = np.arange(1, steps + 1) / steps
        share = 0.5 - 0.5 * np.cos(np.pi * share) if eased else share
        parts.append(start + share[:, None] * np.subtract(end, start))
        start = end
    return np.vstack(parts)
