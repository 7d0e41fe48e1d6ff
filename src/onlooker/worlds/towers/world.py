"""The table, the blocks, and an arm that is as imperfect as a cheap real one."""

import colorsys
import copy
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.errors import InputError
from onlooker.worlds.tabletop import Actor, Tabletop, read_mjcf
from onlooker.worlds.towers.kinematics import OPEN, PARKED, yawed
from onlooker.worlds.towers.markers import FACES, MarkerCamera

SLOTS = np.array([(x, -0.56 + 0.17 * row) for x in (-0.35, 0.35) for row in range(5)])  # where blocks wait
LONGEST_SIDE, SHORTEST_SIDE = 0.15, 0.045
PLAY = 0.003  # radians by which each joint misses, anew after each journey
MOUNTS = {"west": (0.003, 0.003), "east": (0.003, 0.003), "wrist": (0.0005, 0.002)}  # errors in m and radians
PICTURES = {"west": (720, 240), "east": (720, 240), "wrist": (200, 200)}

ARM = Actor(read_mjcf("builder.xml"), lambda poses: poses[..., [0, 1, 2, 3, 4, 5, 6, 6]] * (*[1] * 6, 0.5, 0.5))


def weighted_blocks(count: int, rng: np.random.Generator) -> np.ndarray:
    """Light wooden blocks with a weight hidden somewhere inside, as rows for `Stacking`."""
    size = np.c_[rng.uniform(0.05, 0.07, (count, 2)), rng.uniform(0.06, 0.14, count)]
    wood, weight = 200 * size.prod(1), rng.uniform(0.02, 0.13, count)
    centre = (weight / (wood + weight))[:, None] * (size / 2 - 0.012) * rng.uniform(-1, 1, size.shape)
    return np.c_[wood + weight, centre, size].round(4)


class Towers(Tabletop):
    """A robot may use `picture`, `send`, `touching` and `drawing`. `reset` puts the blocks back, each lying anyhow.

    The arm's pose is its six joints and the gap between its fingers. `seed` decides how the cameras are off.
    """

    timesteps = 0.002, 0.0005
    watched = 6  # falling blocks may spin fast

    def __init__(self, blocks: np.ndarray, seed: int = 0, render_mode: str | None = None) -> None:
        super().__init__((), None, ARM)
        self.sizes = blocks[:, 4:]
        if len(blocks) > len(SLOTS) or self.sizes.min() < SHORTEST_SIDE or self.sizes.max() > LONGEST_SIDE:
            raise InputError(f"The table holds {len(SLOTS)} blocks with sides of {SHORTEST_SIDE} to {LONGEST_SIDE} m.")
        self.furnish("".join(_body(number, block) for number, block in enumerate(blocks)))
        options = self.model.opt
        options.cone, options.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10  # or a held block creeps
        options.sleep_tolerance = 1e-3  # a tower that begins to topple must not fall asleep
        self.drawing = copy.copy(self.model)  # the world as it was meant to be
        rng = np.random.default_rng(seed)
        for name, (shift, turn) in MOUNTS.items():
            camera = self.model.camera(name)
            camera.pos += rng.normal(0, shift, 3)
            mujoco.mju_quatIntegrate(camera.quat, rng.normal(0, turn, 3), 1)
        self.cameras = {name: MarkerCamera(self.model, name, size, len(blocks)) for name, size in PICTURES.items()}
        self.render_mode, self.film = render_mode, list[np.ndarray]()
        self.display = MarkerCamera(self.model, "bench", (300, 400), len(blocks), 2) if render_mode else None
        self.miss = np.zeros(6)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        rng, positions = self.np_random, []
        for size, slot in zip(self.sizes, rng.permutation(SLOTS), strict=False):
            face = FACES[rng.integers(len(FACES))]
            turn = Rotation.from_matrix(yawed(rng.uniform(-np.pi, np.pi)) @ face).as_quat(scalar_first=True)
            positions += [*slot + rng.uniform(-0.003, 0.003, 2), abs(face[2]) @ size / 2, *turn]
        self.lay_out(np.array(positions), np.r_[PARKED, OPEN])
        self.film, self.miss = [], np.zeros(6)
        return {}, {}

    def picture(self, camera: str) -> np.ndarray:
        mujoco.mj_camlight(self.model, self.data)
        return self.cameras[camera].render(self.data)

    def send(self, legs: Sequence[tuple[np.ndarray, float]], gap: float, journey: bool = False) -> None:
        """Move through these joint angles, each in so many seconds. On a `journey` the gears settle anew."""
        if journey:
            self.miss = self.np_random.normal(0, PLAY, 6)
        legs = [(np.r_[angles + self.miss, gap], seconds) for angles, seconds in legs]
        self.film += self.move(legs, film=self.display is not None)

    def touching(self) -> bool:
        """Whether what the fingers hold has met something else, as a force sensor in the wrist would tell."""
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        on_arm = self.model.body_rootid[pairs] == self.model.body("turret").id
        held = pairs[on_arm[:, ::-1]]
        return bool(np.isin(pairs[~on_arm.any(1)], held).any())

    def positions(self) -> np.ndarray:
        """Where each block truly is, for judging."""
        return self.data.qpos[self.model.nu :].reshape(-1, 7)[:, :3].copy()


def _body(number: int, block: np.ndarray) -> str:
    def text(values: Any) -> str:
        return " ".join(map(str, values))

    mass, centre, size = block[0], block[1:4], block[4:]
    inertia = 0.7 * mass * ((size**2).sum() - size**2) / 12  # less than an even block's, as the weight is compact
    colour = colorsys.hsv_to_rgb(0.618 * number % 1, 0.55, 0.9)
    return f"""<body name="block{number}"><freejoint/>
      <inertial pos="{text(centre)}" mass="{mass}" diaginertia="{text(inertia)}"/>
      <geom name="block{number}" group="1" type="box" size="{text(size / 2)}" rgba="{text(colour)} 1" friction="0.6"
            priority="1" solref="0.004 1" solimp="0.98 0.995 0.001"/></body>"""
