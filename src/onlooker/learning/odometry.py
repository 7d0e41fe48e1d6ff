"""Where the robot is by its own commands: speeds add up, while a position or a switch holds as it was last sent."""

import numpy as np

from onlooker.data.timeline import Timeline


def odometry(commands: np.ndarray, speeds: np.ndarray, timeline: Timeline) -> np.ndarray:
    """At each frame, before its own command. An episode begins with its speeds at 0, and the rest as first sent."""
    sums = commands.cumsum(0, dtype=float) - commands
    earlier = np.maximum(np.arange(len(timeline)) - 1, timeline.first)
    return np.where(speeds, sums - sums[timeline.first], commands[earlier]).astype(np.float32)
