"""The robot that builds towers. It knows the blocks' sizes, its own commands, and what its cameras show."""

from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal

import numpy as np

from onlooker.worlds.towers import grasps
from onlooker.worlds.towers.grasps import Move
from onlooker.worlds.towers.kinematics import OPEN, PARKED, pose_of
from onlooker.worlds.towers.markers import Sighting, sightings
from onlooker.worlds.towers.motion import Belief, Held
from onlooker.worlds.towers.world import Towers

SITE = np.array([0, -0.04])  # of the tower's bottom block
ASTRAY = 0.02  # m from its place at which a block counts as fallen
ROUTES = 4  # that are tried before a placement counts as impossible
SPEEDS = np.array([1.5, 1.5, 1.5, 3, 3, 4])  # rad/s
SQUEEZE = 0.03  # the fingers aim for a gap this much narrower than the block
FEELING, NUDGE = 0.008, 0.0004  # from this height a block goes down in such steps, until it touches


@dataclass(frozen=True)
class Build:
    placed: int  # blocks that were placed and seen to stand
    ending: Literal["stands", "fell", "unplannable", "unseen"]


class Builder:
    def __init__(self, world: Towers) -> None:
        self.world, self.belief = world, Belief(world.drawing, len(world.sizes))
        self.angles = PARKED

    def build(self, blocks: np.ndarray, rotations: np.ndarray, positions: np.ndarray) -> Build:
        """Stack these blocks of a world that was just reset, each turned so and at this (x, y) from the site."""
        self.angles, top = PARKED, 0.0
        self.survey()
        for placed, (block, rotation, position) in enumerate(zip(blocks.tolist(), rotations, positions, strict=True)):
            height = abs(rotation[2]) @ self.world.sizes[block]
            goal = pose_of((*SITE + position, top + height / 2), rotation)
            if block not in self.belief.poses:
                return Build(placed, "unseen")
            if not (plan := self._plan(block, goal)):
                return Build(placed, "unplannable")
            for move, to_pick, to_place in plan:
                self._pick(block, move, to_pick)
                self._place(block, move, to_place)
            seen = self._look("wrist").get(block)
            if seen is None or seen.misfit(goal) > ASTRAY:
                return Build(placed, "fell")
            top += height
        return Build(len(blocks), "stands")

    def survey(self) -> None:
        """Find the blocks roughly, with the fixed cameras."""
        self.belief.forget()
        for camera in "west", "east":
            for block, seen in self._look(camera).items():
                self.belief.put(block, seen.on_table(self.world.sizes[block]))

    def _look(self, camera: str) -> dict[int, Sighting]:
        pose, fovy = self.belief.camera(camera, self.angles), self.belief.model.camera(camera).fovy[0]
        return sightings(self.world.picture(camera), pose, fovy, self.world.sizes)

    def _plan(self, block: int, goal: np.ndarray) -> list[tuple[Move, list[np.ndarray], list[np.ndarray]]] | None:
        """Each move, with the paths to its pick and on to its place. Nothing moves until all are known."""
        start = self.belief.poses[block]
        for route in islice(grasps.routes(self.belief, block, self.world.sizes[block], goal), ROUTES):
            plan, angles = [], self.angles
            for move in route:
                to_pick = self._path(angles, move.pick.inward[0], None)
                if not to_pick or not (
                    to_place := self._path(move.pick.above, move.place.above, (block, move.grasp.T))
                ):
                    break
                plan.append((move, to_pick, to_place))
                angles = move.place.inward[0]
                self.belief.put(block, move.pose)
            self.belief.put(block, start)
            if len(plan) == len(route):
                return plan
        return None

    def _path(self, start: np.ndarray, goal: np.ndarray, held: Held | None) -> list[np.ndarray] | None:
        return self.belief.path(start, goal, held, seed=int(self.world.np_random.integers(1, 2**31)))

    def _pick(self, block: int, move: Move, path: list[np.ndarray]) -> None:
        """The wrist camera refines the block's pose before the fingers go round it."""
        self._travel(path, OPEN)
        reach, size = move.pick, self.world.sizes[block]
        if seen := self._look("wrist").get(block):
            reach = grasps.reach_for(seen.on_table(size) @ move.grasp) or reach
        self._go([*((angles, 0.1) for angles in reach.inward), (reach.inward[-1], 0.05)], OPEN)
        self._go([(reach.inward[-1], 0.25)], self._grip(block, move))
        self._go([(reach.above, 0.2)], self._grip(block, move))

    def _place(self, block: int, move: Move, path: list[np.ndarray]) -> None:
        grip, (inward, above) = self._grip(block, move), move.place
        self._travel(path, grip)
        for number, height in enumerate(np.arange(FEELING, -FEELING, -NUDGE)):
            self._go([(inward[-1] + (above - inward[-1]) * height / grasps.LIFT, 0.02 if number else 0.25)], grip)
            if self.world.touching():
                break
        self._go([(self.angles, 0.25)], OPEN)
        self._go([*((angles, 0.1) for angles in inward[-2::-1]), (inward[0], 0.4)], OPEN)
        self.belief.put(block, move.pose)

    def _grip(self, block: int, move: Move) -> float:
        return abs(move.grasp[:3, 1]) @ self.world.sizes[block] - SQUEEZE

    def _travel(self, path: list[np.ndarray], gap: float) -> None:
        legs = [(end, 0.15 + (abs(end - start) / SPEEDS).max()) for start, end in pairwise([self.angles, *path])]
        self._go([*legs, (path[-1], 0.1)], gap, journey=True)

    def _go(self, legs: list[tuple[np.ndarray, float]], gap: float, journey: bool = False) -> None:
        self.world.send(legs, gap, journey)
        self.angles = legs[-1][0]
