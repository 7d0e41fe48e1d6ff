"""The six joints of builder.xml. A pose is a 4×4 transform; a hand's x points along the fingers, and y across them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from onlooker.worlds.arm import LINK, SHOULDER, bearing, upper_joints

HAND = 0.17  # from the wrist to between the fingertips
OPEN = 0.1  # between the fingers
LOWEST = np.array([-2.6, -2.9, 0.15, -2.1, -1.4, -math.pi])
HIGHEST = np.array([2.6, 0.3, 2.9, 2.1, 1.4, math.pi])
PARKED = np.array([0, -1.9, 2.1, 1.3, 0, 0])  # out of the fixed cameras' way


def pose_of(position: ArrayLike, rotation: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def shifted(pose: np.ndarray, by: ArrayLike) -> np.ndarray:
    return pose_of(pose[:3, 3] + by, pose[:3, :3])


def yawed(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def joint_angles(hand: np.ndarray) -> np.ndarray | None:
    """Inverse kinematics, with the elbow up. None if the pose is out of reach."""
    wrist = hand[:3, 3] - HAND * hand[:3, 0]
    base, out, up = bearing(*wrist[:2]), math.dist(wrist[:2], SHOULDER[:2]), wrist[2] - SHOULDER[2]
    shoulder, elbow = upper_joints(out, up)
    turned = yawed(-base - math.pi / 2) @ hand[:3, :3]  # a pitch, then the swing, then the turn
    pitch, swing = math.atan2(-turned[2, 0], turned[0, 0]), math.asin(min(max(turned[1, 0], -1), 1))
    angles = np.array([base, shoulder, elbow, pitch - shoulder - elbow, swing, math.atan2(-turned[1, 2], turned[1, 1])])
    return angles if math.hypot(out, up) < 2 * LINK and ((angles >= LOWEST) & (angles <= HIGHEST)).all() else None
