"""A two-wheeled robot in a flat of four rooms, seen from above and from its own front camera."""

from importlib.resources import files
from typing import Any

import gymnasium
import mujoco
import numpy as np

from onlooker.worlds.camera import RayCamera

FPS = 5
TOP_SPEED, TOP_TURN = 0.5, 1.5  # m/s, rad/s
WHEEL_RADIUS, HALF_TRACK = 0.06, 0.13  # metres, as in rooms.xml
HALF_WIDTH = 2.5
GROUND = 2  # the group of the geoms that carry the robot
RADIUS, GOAL_RADIUS = 0.2, 0.25  # metres


class Rooms(gymnasium.Env):
    """Actions are (forward, turn left), each in [-1, 1]. Observations are the pictures `overhead` and `front`.

    `reset(options={"goal": True})` also draws a goal in another room, and returns its pictures as `info["goal"]`.
    Then `info["success"]` says whether the robot stands within `GOAL_RADIUS` of it. `info["pose"]` is
    (x, y, heading), for judges only, and so is `info["pedestrian_seen"]`, which comes with
    `options={"pedestrian": (x, y)}`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": FPS, "action_names": ["forward", "turn"]}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.model = self.drawing().compile()
        self.data = mujoco.MjData(self.model)
        self.cameras = {
            "overhead": RayCamera(self.model, "overhead", (64, 64), oversample=2),
            "front": RayCamera(self.model, "front", (36, 48)),
        }
        self.display = RayCamera(self.model, "overhead", (256, 256), oversample=2)
        self.observation_space = gymnasium.spaces.Dict(
            {name: gymnasium.spaces.Box(0, 255, (*camera.size, 3), np.uint8) for name, camera in self.cameras.items()}
        )
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))
        self.goal: np.ndarray | None = None
        self.pedestrian: np.ndarray | None = None

    def drawing(self) -> mujoco.MjSpec:
        return mujoco.MjSpec.from_string(files(__package__).joinpath("rooms.xml").read_text())

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        """Start anywhere free, or at `options["pose"]`. The goal may be a pose too."""
        super().reset(seed=seed)
        options = options or {}
        self.pedestrian = options.get("pedestrian")
        start = np.array(options["pose"], float) if "pose" in options else self._free_pose()
        self.goal, extra = None, {}
        if np.ndim(options.get("goal", False)):
            self._place(pose := np.array(options["goal"], float))
            self.goal, extra = pose, {"goal": self._observe()}
        elif options.get("goal"):
            while self.goal is None or (np.sign(self.goal[:2]) == np.sign(start[:2])).all():
                self.goal = self._free_pose()
            extra = {"goal": self._observe()}
        self._place(start)
        return self._observe(), self._info() | extra

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        forward, turn = np.clip(action, -1, 1) * (TOP_SPEED, TOP_TURN * HALF_TRACK)
        self.data.ctrl[:] = (forward - turn) / WHEEL_RADIUS, (forward + turn) / WHEEL_RADIUS
        mujoco.mj_step(self.model, self.data, round(1 / FPS / self.model.opt.timestep))
        mujoco.mj_forward(self.model, self.data)  # a step leaves geoms and cameras one sub-step behind
        observation, info = self._observe(), self._info()
        return observation, float(info.get("success", 0)), False, False, info

    def render(self) -> Any:
        return self.display.render(self.data)

    def is_free(self, pose: np.ndarray) -> bool:
        """Put the robot there, and say whether it touches only the ground."""
        self._place(pose)
        return bool((self.model.geom_group[self.data.contact.geom] == GROUND).any(1).all())

    def _observe(self) -> dict[str, np.ndarray]:
        return {name: camera.render(self.data) for name, camera in self.cameras.items()}

    def _info(self) -> dict[str, Any]:
        x, y, _, w, _, _, z = self.data.qpos[:7]
        pose = np.array([x, y, np.arctan2(2 * w * z, w * w - z * z)])
        info: dict[str, Any] = {"pose": pose}
        if self.goal is not None:
            info["success"] = bool(np.linalg.norm(pose[:2] - self.goal[:2]) <= GOAL_RADIUS)
        if self.pedestrian is not None:
            hits = self.cameras["front"].hits
            info["pedestrian_seen"] = self.model.body("pedestrian").id in self.model.geom_bodyid[hits[hits >= 0]]
        return info

    def _place(self, pose: np.ndarray) -> None:
        mujoco.mj_resetData(self.model, self.data)
        if self.pedestrian is not None:
            self.data.mocap_pos[0] = *self.pedestrian, 0
        self.data.qpos[:2] = pose[:2]
        self.data.qpos[3:7] = np.cos(pose[2] / 2), 0, 0, np.sin(pose[2] / 2)
        mujoco.mj_forward(self.model, self.data)

    def _free_pose(self) -> np.ndarray:
        """Put the robot anywhere free."""
        while True:
            pose = self.np_random.uniform(-1, 1, 3) * (HALF_WIDTH, HALF_WIDTH, np.pi)
            if self.is_free(pose):
                return pose
