"""The three particle worlds of Causal InfoGAN (Kurutach et al., 2018, section 5.1). The measurements are ours."""

from typing import Any, Literal, get_args

import cv2
import gymnasium
import numpy as np

from onlooker.errors import InputError

Layout = Literal["tunnels", "door-key", "rescaled-door-key"]

STEP = 0.1  # the largest move along each axis
# Boxes are (left, bottom, right, top), in a world that spans [-1, 1] each way.
TUNNEL_WALLS = [(-1, -0.02, 1, 0.02), (-0.12, 0.3, 0.12, 1), (-0.12, -1, 0.12, -0.3)]
DOOR_WALLS = [(-1, -0.02, -0.25, 0.02), (0.25, -0.02, 1, 0.02)]
DOOR = (-0.25, -0.02, 0.25, 0.02)
KEY = (0.6, 0.6, 1, 1)


def touches(start: np.ndarray, end: np.ndarray, boxes: Any) -> bool:
    """Whether the segment from `start` to `end` meets any of the boxes."""
    low, high = np.reshape(boxes, (-1, 2, 2)).transpose(1, 0, 2)
    direction = np.where(end == start, 1e-12, end - start)
    at_low, at_high = (low - start) / direction, (high - start) / direction
    enters, leaves = np.minimum(at_low, at_high).max(1), np.maximum(at_low, at_high).min(1)
    return bool(((enters <= leaves) & (enters <= 1) & (leaves >= 0)).any())


class Particles(gymnasium.Env):
    """A point in two rooms. It observes (x, y) and, where there is a key, whether it holds it.

    In `tunnels` the rooms are unconnected and each has a narrow passage. In `door-key` a door joins them, which
    opens once the point has been in the top right corner. `rescaled-door-key` shows the key as 0.01 instead of 1.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, layout: Layout = "tunnels", render_mode: str | None = None) -> None:
        if layout not in get_args(Layout):
            raise InputError(f"There is no layout {layout!r}. Choose from: {', '.join(get_args(Layout))}.")
        self.render_mode = render_mode
        self.has_door = layout != "tunnels"
        self.key_scale = 0.01 if layout == "rescaled-door-key" else 1.0
        self.observation_space = gymnasium.spaces.Box(-1, 1, (2 + self.has_door,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))
        self.position, self.holds_key = np.zeros(2), False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        """Start anywhere, or at `options["position"]` with `options["key"]`."""
        super().reset(seed=seed)
        options = options or {}
        self.holds_key = self.has_door and bool(options.get("key", self.np_random.integers(2)))
        position = np.array(options.get("position", self.np_random.uniform(-1, 1, 2)), float)
        while "position" not in options and touches(position, position, self.walls):
            position = self.np_random.uniform(-1, 1, 2)
        return self._move_to(position), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        target = self.position + STEP * np.clip(action, -1, 1)
        blocked = np.abs(target).max() > 1 or touches(self.position, target, self.walls)
        return self._move_to(self.position if blocked else target), 0.0, False, False, {}

    def render(self) -> Any:
        def pixel(x: float, y: float) -> tuple[int, int]:
            return round((1 + x) * 64), round((1 - y) * 64)

        picture = np.full((128, 128, 3), 245, np.uint8)
        if self.has_door and not self.holds_key:
            cv2.rectangle(picture, pixel(*KEY[:2]), pixel(*KEY[2:]), (235, 150, 140), cv2.FILLED)
        for wall in self.walls:
            cv2.rectangle(picture, pixel(*wall[:2]), pixel(*wall[2:]), (60, 60, 70), cv2.FILLED)
        return cv2.circle(picture, pixel(*self.position), 3, (30, 100, 220), cv2.FILLED, cv2.LINE_AA)

    @property
    def walls(self) -> list:
        """The boxes that block the point now."""
        if not self.has_door:
            return TUNNEL_WALLS
        return DOOR_WALLS if self.holds_key else [*DOOR_WALLS, DOOR]

    def _move_to(self, position: np.ndarray) -> np.ndarray:
        self.position = position
        self.holds_key |= self.has_door and bool((position > KEY[:2]).all())
        return np.float32([*position, self.holds_key * self.key_scale])[: 2 + self.has_door]  # type: ignore[arg-type, index]
