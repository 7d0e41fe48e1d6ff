"""The world `arm`: put a block in a box. Like a teleoperated arm, it takes positions and starts and ends at home."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from onlooker.worlds import things
from onlooker.worlds.arm import Pose, bearing
from onlooker.worlds.tabletop import FILM_FPS, PADDED_ARM, Tabletop

# Lengths are in meters. A pose is x, y, z and the gap between the fingers.
FPS = 10
HOME = np.array([0.0, -0.26, 0.14, 0.0])
LOWEST, HIGHEST = np.array([-0.27, -0.27, 0.012, 0.0]), np.array([0.27, 0.27, 0.18, 0.075])
MAX_STEP = np.array([0.04, 0.04, 0.04, 0.03])  # of the motors
BLOCK_AREA = (-0.2, -0.1), (0.03, 0.15)  # the lowest and the highest x and y
BOX_AREA = (0.14, -0.04), (0.2, 0.1)
CARRY_HEIGHT, GRASP_HEIGHT, RELEASE_HEIGHT = 0.1, 0.016, 0.06
BLOCK = things.Thing("block", "box", 0.016, "0.9 0.1 0.1")
BOX = things.Thing("box", 4, 0.05, "0.1 0.75 0.15")
SENSOR_NOISE = 1.5  # gray levels
OPERATOR_ERROR = 0.003


class PickPlace(Tabletop):
    """The block and the box lie elsewhere in each episode. The cameras are `front` and `side`.

    An action is the target pose, and `state` the measured one. For judges only, `info["success"]` says whether the
    block lies in the box with the gripper away from it.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": FPS,
        "film_fps": FILM_FPS,
        "action_names": ["x.pos", "y.pos", "z.pos", "gripper.pos"],
        "task": "Put the block in the box.",
    }
    timesteps = 0.005, 0.002, 0.0005
    eased = False
    image_shape = 96, 96

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(["front", "side"], render_mode, PADDED_ARM)
        self.action_space = gymnasium.spaces.Box(LOWEST.astype(np.float32), HIGHEST.astype(np.float32))
        self.observation_space["state"] = gymnasium.spaces.Box(-1, 1, (4,))  # type: ignore[index]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        positions = [self.np_random.uniform(*area) for area in (BLOCK_AREA, BOX_AREA)]
        self.block_start, self.box_pose = (np.r_[position, bearing(*position)] for position in positions)
        self.furnish(things.mjcf(0, BLOCK, self.block_start) + things.mjcf(1, BOX, self.box_pose))
        self.target = HOME + np.r_[self.np_random.uniform(-0.01, 0.01, 3), 0]
        self.lay_out(self.model.qpos0[7:], _to_pose(self.target))
        return self.observe(), self._get_info()

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.target = np.clip(action, LOWEST, HIGHEST).clip(self.target - MAX_STEP, self.target + MAX_STEP)
        self.data.body("thing0").xfrc_applied[2] = 1e-9  # a sleeping block would stay in the air when released
        film = self.move([(_to_pose(self.target), 1 / FPS)], film=self.render_mode == "rgb_array")
        info = self._get_info()
        return self.observe(), float(info["success"]), False, False, info | ({"film": film} if film else {})

    def observe(self) -> dict[str, np.ndarray]:
        observation = super().observe()
        for name, image in observation.items():
            noise = SENSOR_NOISE * self.np_random.standard_normal((*self.image_shape, 1), np.float32)
            observation[name] = (image + noise).round().clip(0, 255).astype(np.uint8)
        state = np.r_[self.data.site("tip").xpos, self.data.qpos[5:7].sum()]
        return observation | {"state": state.astype(np.float32)}

    def expert_actions(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The commands of a scripted operator, who aims imperfectly, varies in pace and sometimes pauses."""
        block, box, gap = self.block_start[:2], self.box_pose[:2], HIGHEST[3]
        grasp, release = block + rng.normal(0, OPERATOR_ERROR, 2), box + rng.normal(0, 2 * OPERATOR_ERROR, 2)
        waypoints = [
            (*block + rng.normal(0, 3 * OPERATOR_ERROR, 2), CARRY_HEIGHT, gap),
            (*grasp, GRASP_HEIGHT, gap),
            (*grasp, GRASP_HEIGHT, 0),
            (*grasp, CARRY_HEIGHT, 0),
            (*release, CARRY_HEIGHT, 0),
            (*release, RELEASE_HEIGHT, 0),
            (*release, RELEASE_HEIGHT, gap),
            (*release, CARRY_HEIGHT, gap),
            HOME,
        ]
        start = self.target
        for end in np.array(waypoints):
            pause_steps = rng.integers(8) if rng.random() < 0.3 else 0
            move_steps = round(rng.uniform(0.8, 1.3) * (4 + np.linalg.norm(end - start) / 0.025))
            fractions = 0.5 - 0.5 * np.cos(np.pi * np.arange(1, move_steps + 1) / move_steps)
            for fraction in np.r_[np.zeros(pause_steps), fractions]:
                yield (start + fraction * (end - start)).astype(np.float32)
            start = end
        yield from [start.astype(np.float32)] * FPS

    def _get_info(self) -> dict[str, Any]:
        block = self.data.body("thing0").xipos
        is_released = np.linalg.norm(block - self.data.site("tip").xpos) > 3 * BLOCK.radius
        return {"success": bool(things.holds(BOX, self.box_pose, block[None])[0] and is_released)}


def _to_pose(target: np.ndarray) -> Pose:
    x, y, z, gap = target
    return Pose(x, y, z, bearing(x, y), gap)
