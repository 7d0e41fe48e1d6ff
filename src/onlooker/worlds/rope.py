"""The first task of `tabletop`: a rope with one end clamped, as in Nair et al. (2017)."""

from typing import Any

import gymnasium
import numpy as np

from onlooker.worlds.arm import PARKED, Legs, Pose
from onlooker.worlds.tabletop import FILM_FPS, Tabletop

# Lengths are in metres.
LINKS, LINK, RADIUS = 10, 0.034, 0.013
CLAMP = -0.15, 0.0
FIELD, DRAG = 0.27, 0.08  # along each axis: how far from the mat's centre the fingers go, and the longest drag
LOW, HIGH = 0.009, 0.05  # of the fingertips
AIM, TWIST = 0.006, 0.2  # by how much random pokes usually miss the rope's middle, and a right angle to it (radians)
SHUFFLES = 8  # random pokes that turn a drawn curve into a start or a goal
FAR, NEAR = 0.1, 0.03  # mean distances: the least from a start to its goal, and the most that counts as success


class Rope(Tabletop):
    """One step is one poke: the arm pinches the rope, drags it, lets go and leaves the picture.

    It is seen from above by the camera `own` and, with `third_person=True`, also from the side.
    Actions are (x, y, turn, dx, dy), each in [-1, 1]: where to pinch, the turn of the gripper, and the drag.

    `reset(options={"goal": True})` also draws another shape, and returns its pictures as `info["goal"]`. For judges
    only, `info["points"]` are the ends of the links, `info["distance"]` is their mean distance to the goal's, and
    `info["success"]` says whether that is within `NEAR`. With a render mode, `info["film"]` shows the poke.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 0.5,
        "film_fps": FILM_FPS,
        "action_names": ["x", "y", "turn", "dx", "dy"],
    }

    def __init__(self, render_mode: str | None = None, third_person: bool = False) -> None:
        super().__init__(["own", "third_person"] if third_person else ["own"], render_mode)
        self.furnish(_rope())
        self.action_space = gymnasium.spaces.Box(-1, 1, (5,))
        self.goal: np.ndarray | None = None

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.goal, extra = None, {}
        if (options or {}).get("goal"):
            self._shuffle()
            self.goal, extra = self.points, {"goal": self.observe()}
        self._shuffle()
        while self._info().get("distance", FAR) < FAR:
            self._shuffle()
        return self.observe(), self._info() | extra

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        film = self.move(_poke(action), film=self.render_mode == "rgb_array")
        info = self._info()
        return self.observe(), float(info.get("success", 0)), False, False, info | ({"film": film} if film else {})

    def random_action(self, rng: np.random.Generator) -> np.ndarray:
        """A drag in any direction, of any part of the rope that is clear of the clamp."""
        link = rng.integers(2, LINKS)
        start, end = self.points[link - 1 : link + 1]
        place = start + rng.random() * (end - start) + rng.normal(0, AIM, 2)
        turn = (np.arctan2(*(end - start)[::-1]) + rng.normal(0, TWIST)) % np.pi
        action = np.r_[place / FIELD, 2 * turn / np.pi - 1, rng.uniform(-1, 1, 2)]
        return action.clip(-1, 1).astype(np.float32)

    @property
    def points(self) -> np.ndarray:
        """(x, y) of the far end of each link."""
        return self.data.site_xpos[-LINKS:, :2].copy()

    def _shuffle(self) -> None:
        rng = self.np_random
        bends = np.convolve(rng.normal(0, 0.5, LINKS + 2), np.ones(3) / 3, "valid")
        self.lay_out(np.c_[bends, np.zeros(LINKS)].ravel())
        for _ in range(SHUFFLES):
            self.move(_poke(self.random_action(rng)))

    def _info(self) -> dict[str, Any]:
        if self.goal is None:
            return {"points": self.points}
        distance = float(np.linalg.norm(self.points - self.goal, axis=1).mean())
        return {"points": self.points, "distance": distance, "success": distance <= NEAR}


def _poke(action: np.ndarray) -> Legs:
    """The legs of one poke, which take two seconds."""
    x, y, turn, *drag = np.clip(action, -1, 1) * (FIELD, FIELD, np.pi / 2, DRAG, DRAG)
    to_x, to_y = np.clip(np.add((x, y), drag), -FIELD, FIELD)
    start, end = Pose(x, y, LOW, turn), Pose(to_x, to_y, LOW, turn)
    return [
        (start._replace(z=HIGH), 0.6),
        (start, 0.15),
        (start._replace(gap=0), 0.1),
        (end._replace(gap=0), 0.35),
        (end, 0.1),
        (end._replace(z=HIGH), 0.1),
        (PARKED, 0.6),
    ]


def _rope() -> str:
    """A chain of capsules, each free to bend sideways and upwards. Friction on the mat holds its shape."""
    # With less armature or damping, a rope that is pulled taut whips, and the simulation can blow up.
    joint = 'range="-0.9 0.9" damping="0.005" armature="0.0002" stiffness="0.002"'
    chain = ""
    for link in reversed(range(LINKS)):
        chain = f"""
        <body pos="{LINK if link else 0} 0 0">
          <joint axis="0 0 1" {joint}/><joint axis="0 1 0" {joint}/>
          <geom group="1" type="capsule" fromto="0 0 0 {LINK} 0 0" size="{RADIUS}" conaffinity="3" friction="0.6"
                rgba="1 0.8 0.3 1"/>
          <site pos="{LINK} 0 0"/>{chain}
        </body>"""
    x, y = CLAMP
    clamp = f'<geom class="scenery" pos="{x - 0.02} {y} 0.015" size="0.02 0.025 0.015"/>'
    return f'{clamp}<body pos="{x} {y} {RADIUS}">{chain}</body>'
