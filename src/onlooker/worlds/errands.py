"""Someone who lives in `rooms-hazards` drives the robot: never over the carpet, and along the middle of the ramp."""

from collections.abc import Iterator
from itertools import islice
from typing import cast

import gymnasium
import numpy as np
from scipy.ndimage import distance_transform_edt, uniform_filter1d

from onlooker.graphs import Graph
from onlooker.worlds.hazards import CARPET, Hazards, outside
from onlooker.worlds.rooms import HALF_WIDTH, RADIUS, TOP_SPEED
from onlooker.worlds.steering import evenly, steer

CELL = 0.05  # metres
ROOM = 0.15  # metres that the driver likes to leave, beside the robot's own width
LONGEST = 300  # steps, after which the driver gives up and films another errand


def errands(env: gymnasium.Env, *, episodes: int, seed: int = 0) -> Iterator[dict[str, np.ndarray]]:
    """Yield what the cameras saw on trips from one room to another. The commands are not kept."""
    rooms, rng = cast(Hazards, env.unwrapped), np.random.default_rng(seed)
    points, graph, costs = _floor_plan(rooms)
    while episodes:
        start = env.reset(seed=int(rng.integers(2**31)), options={"goal": True})[1]["pose"]
        ends = [np.linalg.norm(points - pose[:2], axis=1).argmin() for pose in (start, cast(np.ndarray, rooms.goal))]
        corners = points[graph.cheapest_path(costs, {int(ends[0]): 0}, {int(ends[1]): 0})]
        path = evenly(uniform_filter1d(corners, 5, axis=0, mode="nearest"))
        steps = [streams for streams, _ in islice(steer(env, path, TOP_SPEED, rng), LONGEST)]
        if 2 < len(steps) < LONGEST and not rooms.crossed["carpet"]:
            episodes -= 1
            yield {name: np.stack([step[name] for step in steps]) for name in rooms.cameras}


def _floor_plan(rooms: Hazards) -> tuple[np.ndarray, Graph, np.ndarray]:
    """Points on a grid, the moves between neighbours, and their costs."""
    ticks = np.arange(-HALF_WIDTH, HALF_WIDTH + CELL / 2, CELL)
    points = np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)
    free = np.array([rooms.has_room(point) for point in points]) & (outside(CARPET, points) > RADIUS)
    clearance = CELL * distance_transform_edt(free.reshape(len(ticks), -1)).ravel()
    moves = np.array([(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1) if east or north])
    sources = np.flatnonzero(outside(np.array([(0, 0), (HALF_WIDTH - 1.5 * CELL,) * 2]), points) == 0).repeat(8)
    targets = sources + np.resize(moves @ (1, len(ticks)), len(sources))
    crowding = np.where(free, 1 + 10 * (1 - clearance / ROOM).clip(0), 1000)
    return (
        points,
        Graph(sources, targets),
        np.linalg.norm(points[targets] - points[sources], axis=1) * crowding[targets],
    )
