"""Pictures of a MuJoCo scene by ray casting, which needs no OpenGL."""

import cv2
import mujoco
import numpy as np

LIGHT = np.array([0.36, 0.48, 0.8])
SKY = (0.85, 0.9, 0.97)
FARTHEST = 100.0  # metres


class RayCamera:
    """One of the model's cameras. Geoms keep their own colour, shaded by one distant light.

    A camera fixed to the world draws everything once, and then only the rays that pass near something that has moved.
    """

    def __init__(self, model: mujoco.MjModel, name: str, size: tuple[int, int], oversample: int = 1) -> None:
        self.model, self.size = model, size
        camera = model.camera(name)
        self.id, self.fixed = camera.id, camera.bodyid[0] == 0
        height, width = self.grid = (size[0] * oversample, size[1] * oversample)
        self.focal = height / 2 / np.tan(np.radians(camera.fovy[0]) / 2)
        rows, columns = np.indices(self.grid).reshape(2, -1) + 0.5
        rays = np.c_[columns - width / 2, height / 2 - rows, np.full(rows.size, -self.focal)]
        self.rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        self.colours = 255 * np.vstack([model.geom_rgba[:, :3], SKY])  # a miss has id -1, the last row
        self.movers = np.flatnonzero(model.geom_group == 1)
        boxes = model.geom_aabb[self.movers, None]
        self.corners = boxes[..., :3] + boxes[..., 3:] * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
        self.pixels = np.zeros((len(rays), 3), np.uint8)
        self.drawn: np.ndarray | None = None  # the corners, where `pixels` shows them
        self.hits = np.zeros(0, np.int32)  # the geom that each of the last rays met

    def render(self, data: mujoco.MjData) -> np.ndarray:
        """A uint8 picture (height, width, 3)."""
        if self.fixed:
            stale = self._stale(data)
            self.pixels[stale] = self._cast(data, self.rays[stale])
        else:
            self.pixels = self._cast(data, self.rays)
        return cv2.resize(self.pixels.reshape(*self.grid, 3), self.size[::-1], interpolation=cv2.INTER_AREA)

    def _stale(self, data: mujoco.MjData) -> np.ndarray:
        """The rays that meet the box around any geom that has moved, where it was or where it is."""
        corners = data.geom_xpos[self.movers, None] + self.corners @ data.geom_xmat[self.movers].reshape(-1, 3, 3).mT
        before, self.drawn = self.drawn, corners
        if before is None:
            return np.arange(len(self.rays))
        moved = (before != corners).any((1, 2))
        corners = np.vstack([before[moved], corners[moved]])
        corners = corners[abs(corners[:, 0, 2]) < FARTHEST]  # the others are parked
        seen = (corners - data.cam_xpos[self.id]) @ data.cam_xmat[self.id].reshape(3, 3)
        if (seen[..., 2] >= 0).any():  # beside or behind the lens, where a corner has no place in the picture
            return np.arange(len(self.rays))
        places = self.focal * seen[..., 1::-1] / seen[..., 2:] * (1, -1) + np.divide(self.grid, 2)
        bounds = np.c_[places.min(1), places.max(1) + 1].clip(0, max(self.grid)).astype(int)
        near = np.zeros(self.grid, bool)
        for top, left, bottom, right in bounds.tolist():
            near[top:bottom, left:right] = True
        return np.flatnonzero(near)

    def _cast(self, data: mujoco.MjData, rays: np.ndarray) -> np.ndarray:
        """Moving geoms belong to group 1, scenery to group 0."""
        count = len(rays)
        geoms, distances, normals = np.empty(count, np.int32), np.empty(count), np.empty(3 * count)
        directions = (rays @ data.cam_xmat[self.id].reshape(3, 3).T).ravel()
        groups = np.array([1, 1, 0, 0, 0, 0], np.uint8)
        origin = data.cam_xpos[self.id]
        mujoco.mj_multiRay(
            self.model, data, origin, directions, groups, True, -1, geoms, distances, normals, count, FARTHEST
        )
        self.hits = geoms
        shade = np.where(geoms < 0, 1, 0.78 + 0.22 * (normals.reshape(-1, 3) @ LIGHT))
        colours = self.colours.take(geoms, axis=0)
        self.paint(colours, data, directions.reshape(-1, 3), distances)
        return (colours * shade[:, None]).astype(np.uint8)

    def paint(self, colours: np.ndarray, data: mujoco.MjData, directions: np.ndarray, distances: np.ndarray) -> None:
        """A subclass may change the colours that the rays met, to draw patterns on geoms."""
