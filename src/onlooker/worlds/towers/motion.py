"""Paths of the arm that are free of collisions, in the world as the robot believes it to be."""

import gc
from itertools import count

import mujoco
import numpy as np

from onlooker.errors import needing
from onlooker.worlds.towers.kinematics import HIGHEST, LOWEST, OPEN, pose_of

CLEARANCE = 0.012  # m that a journey keeps from everything
RESOLUTION = 0.02  # radians between the poses that are checked along a path
EFFORT = 3000  # iterations of the search; a limit in seconds would make runs differ

Held = tuple[int, np.ndarray]  # a block, and its pose in the hand's frame


class Belief:
    """A copy of the world's drawing, with the blocks where the robot thinks they are."""

    def __init__(self, drawing: mujoco.MjModel, blocks: int) -> None:
        self.model, self.data = drawing, mujoco.MjData(drawing)
        drawing.geom_margin[:] = CLEARANCE
        self.on_arm = drawing.body_rootid[drawing.geom_bodyid] == drawing.body("turret").id
        self.geoms = [drawing.geom(f"block{block}").id for block in range(blocks)]
        self.places = self.data.qpos[drawing.nu :].reshape(blocks, 7)
        self.poses: dict[int, np.ndarray] = {}
        self.forget()

    def forget(self) -> None:
        self.poses, self.places[:, 2] = {}, 10 + np.arange(len(self.places))

    def put(self, block: int, pose: np.ndarray) -> None:
        self.poses[block] = pose
        self._show(block, pose)

    def camera(self, name: str, angles: np.ndarray) -> np.ndarray:
        self._pose_arm(angles)
        mujoco.mj_camlight(self.model, self.data)
        return pose_of(self.data.camera(name).xpos, self.data.camera(name).xmat.reshape(3, 3))

    def is_free(self, angles: np.ndarray, held: Held | None = None, clearance: float = CLEARANCE) -> bool:
        moving = self.on_arm.copy()
        self._pose_arm(angles)
        if held:
            tip = self.data.site("tip")
            self._show(held[0], pose_of(tip.xpos, tip.xmat.reshape(3, 3)) @ held[1])
            mujoco.mj_kinematics(self.model, self.data)
            self._show(held[0], self.poses[held[0]])
            moving[self.geoms[held[0]]] = True
        mujoco.mj_collision(self.model, self.data)
        pairs = self.data.contact.geom[self.data.contact.dist < clearance]
        if held:  # the hand may touch what it holds
            in_hand = self.model.geom_bodyid[pairs] >= self.model.body("hand").id
            pairs = pairs[~(in_hand.all(1) & moving[pairs].all(1))]
        return not moving[pairs].any()

    def path(self, start: np.ndarray, goal: np.ndarray, held: Held | None, seed: int) -> list[np.ndarray] | None:
        """The joint angles to pass through after `start`: straight if that is free, or else by RRT-Connect."""
        if self._is_clear(start, goal, held):
            return [goal]
        gc.disable()  # the collector reads unset memory in OMPL 2.0's objects, which are gone after the search
        try:
            found = self._search(start, goal, held, seed)
        finally:
            gc.enable()
        if not found:
            return None
        corners, at = [], 0
        while at < len(found) - 1:  # leave out every corner that can be cut
            reachable = (to for to in range(len(found) - 1, at + 1, -1) if self._is_clear(found[at], found[to], held))
            at = next(reachable, at + 1)
            corners.append(found[at])
        return corners

    def _is_clear(self, start: np.ndarray, goal: np.ndarray, held: Held | None) -> bool:
        between = np.linspace(start, goal, 2 + int(np.linalg.norm(goal - start) / RESOLUTION))
        return all(self.is_free(angles, held) for angles in (*between[8:-1:8], *between[1:-1]))

    def _search(self, start: np.ndarray, goal: np.ndarray, held: Held | None, seed: int) -> list[np.ndarray] | None:
        with needing("motion", "Planning the arm's motions"):
            from ompl import base, geometric, util
        util.setLogLevel(util.LOG_NONE)
        util.RNG.setSeed(seed)
        space, bounds = base.RealVectorStateSpace(6), base.RealVectorBounds(6)
        for joint in range(6):
            bounds.setLow(joint, LOWEST[joint])
            bounds.setHigh(joint, HIGHEST[joint])
        space.setBounds(bounds)
        space.setLongestValidSegmentFraction(RESOLUTION / space.getMaximumExtent())
        setup, ends = geometric.SimpleSetup(space), [space.allocState(), space.allocState()]
        ends[0][0:6], ends[1][0:6] = start.tolist(), goal.tolist()
        setup.setStateValidityChecker(lambda state: self.is_free(np.array(state[0:6]), held))
        setup.setStartAndGoalStates(*ends)
        planner, iterations = geometric.RRTConnect(setup.getSpaceInformation()), count()
        planner.setRange(0.6)
        setup.setPlanner(planner)
        setup.solve(base.PlannerTerminationCondition(lambda: next(iterations) > EFFORT))
        if not setup.haveExactSolutionPath():
            return None
        return [np.array(state[0:6]) for state in setup.getSolutionPath().getStates()]

    def _pose_arm(self, angles: np.ndarray) -> None:
        self.data.qpos[:6], self.data.qpos[6:8] = angles, OPEN / 2
        mujoco.mj_kinematics(self.model, self.data)

    def _show(self, block: int, pose: np.ndarray) -> None:
        self.places[block, :3] = pose[:3, 3]
        mujoco.mju_mat2Quat(self.places[block, 3:], pose[:3, :3].ravel())
