"""A fixed, noisy camera over a belt that carries a box from left to right, with a joint that follows the box."""

import cv2
import numpy as np

FPS = 10


def belt(seed, steps=40, speed=1.0, colour=(220, 120, 30)):
    rng = np.random.default_rng(seed)
    floor = cv2.resize(np.random.default_rng(0).uniform(70, 130, (24, 32, 3)), (64, 48))
    xs = 8 + rng.uniform(0, 48) + speed * rng.uniform(0.9, 1.1) * np.arange(steps)
    y, frames = 30 + rng.uniform(-1, 1), []
    for x in xs % 80 - 8:
        frame = floor.astype(np.uint8)
        cv2.circle(frame, (int(16 * x), int(16 * y)), 16 * 5, colour, cv2.FILLED, cv2.LINE_AA, shift=4)
        frames.append((frame + rng.normal(0, 1.5, frame.shape)).clip(0, 255).astype(np.uint8))
    return {"camera": np.stack(frames), "state": np.c_[np.sin(xs / 9), np.cos(xs / 9)].astype(np.float32)}


def with_stranger(frames, start=20, stop=None):
    """A blue thing at the top right."""
    frames = frames.copy()
    frames[start:stop, 4:12, 50:58] = 30, 60, 230
    return frames
