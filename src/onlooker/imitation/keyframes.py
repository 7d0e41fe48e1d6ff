"""Key frames of the robot's episodes: where its gripper switches, where its course turns back, and the end."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from onlooker.data.action_spec import ActionSpec
from onlooker.data.timeline import Timeline
from onlooker.learning.odometry import odometry

# How far the hand must stray from a straight way, in half pictures, and an axis turn back, in its usual range.
# Smaller turns would be key frames in some episodes and not in others, which makes sub-goals ambiguous.
CORNER, DETOUR = 0.45, 0.65
MARGIN = 0.2  # of a switch's range, at either end


class Keys(NamedTuple):
    steps: np.ndarray
    sudden: np.ndarray  # whether each is the end, or a switch that is thrown in one step


def key_frames(timeline: Timeline, places: np.ndarray, commands: np.ndarray, spec: ActionSpec) -> list[Keys]:
    """Those of each episode, from the hand's place and the command at every frame."""
    bounds = timeline.starts[1:]
    is_gripper = spec.get_mask("gripper")
    # Odometry shows turns that barely move the hand, such as a tilt.
    reckoned = odometry(commands, spec.get_mask("velocity", "choice"), timeline)
    travel, switches = reckoned[:, ~is_gripper], reckoned[:, is_gripper]
    ranges = np.percentile([np.ptp(each, axis=0) for each in np.split(travel, bounds)], 90, axis=0)
    # An axis that hardly moves has only jitter to show.
    ranges = np.maximum(ranges, 0.02 * ranges.max(initial=1e-9))
    low, high = switches.min(0), switches.max(0)
    ends = (switches > high - MARGIN * (high - low)).astype(int) - (switches < low + MARGIN * (high - low))
    parts = (np.split(each, bounds) for each in (places / CORNER, travel / ranges / DETOUR, ends))
    return [_keys(*episode) for episode in zip(*parts, strict=True)]


def _keys(places: np.ndarray, travel: np.ndarray, ends: np.ndarray) -> Keys:
    """`ends` has 1 or -1 where a switch is at an end, and 0 between."""

    def corners(start: int, end: int) -> list[int]:
        """Those after `start`, up to `end`, by the algorithm of Ramer, Douglas and Peucker."""
        span = slice(start, end + 1)
        strays = np.max([_strays(places[span]), *(_strays(axis[span, None]) for axis in travel.T)], axis=0)
        farthest = np.flatnonzero(strays >= 0.97 * strays.max())  # the robot may linger there
        corner = start + int(farthest[len(farthest) // 2])
        return [end] if strays.max() <= 1 else corners(start, corner) + corners(corner, end)

    thrown = np.unique([len(places) - 1, *(step for switch in ends.T for step in _arrivals(switch))])
    steps = np.array([step for cut in pairwise([0, *thrown]) for step in corners(*cut)])
    sudden = (abs(ends[steps] - ends[steps - 1]) == 2).any(1) | (steps == steps[-1])
    return Keys(steps, sudden)


def _arrivals(switch: np.ndarray) -> np.ndarray:
    """The steps at which it comes to the other end."""
    steps = np.flatnonzero(switch)
    return steps[1:][np.diff(switch[steps]) != 0]


def _strays(points: np.ndarray) -> np.ndarray:
    """The distance of each point to the straight way from the first to the last."""
    way, offsets = points[-1] - points[0], points - points[0]
    along = (offsets @ way / max(way @ way, 1e-9)).clip(0, 1)
    return np.linalg.norm(offsets - along[:, None] * way, axis=1)
