"""A stick that swings about one end, seen by a camera and as the place of its tip."""

import cv2
import numpy as np

import onlooker

SIDE, PIVOT, LENGTH = 24, np.array([5, 12]), 10


def tip(angle):
    return np.float32([np.cos(angle), np.sin(angle)])


def picture(angle):
    ends = (16 * np.array([PIVOT, PIVOT + LENGTH * tip(angle)])).astype(int).tolist()
    return cv2.line(np.full((SIDE, SIDE, 3), 30, np.uint8), *ends, (250, 200, 60), 2, cv2.LINE_AA, 4)


def swings(ranges=((-1.3, 1.3),), episodes=40, **streams):
    """Random swings within each range of angles in turn. A stream is a function of the angle."""
    rng, walks = np.random.default_rng(0), []
    for episode in range(episodes):
        low, high = ranges[episode % len(ranges)]
        angles = [rng.uniform(low, high)]
        for move in rng.uniform(-0.2, 0.2, 24):
            angles.append(np.clip(angles[-1] + move, low, high))
        walks.append({name: np.stack(list(map(see, angles))) for name, see in streams.items()})
    return onlooker.Recording.from_arrays(walks)
