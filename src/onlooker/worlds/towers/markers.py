"""An ArUco marker on each face of each block: drawing them, and finding a block's pose from them."""

from typing import NamedTuple

import cv2
import mujoco
import numpy as np

from onlooker.worlds.camera import RayCamera
from onlooker.worlds.towers.kinematics import pose_of, yawed

CODES = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
CELLS = 8  # across a label: 4 of code, a black frame, and a white one
LABEL = 0.96  # its share of the block's shortest side
LEGIBLE = 0.75  # of a square's area for its outline; a marker seen more aslant may be read as another
# Each face's right, up and outward directions in the block's frame. Marker 6b + f is on face f of block b.
FACES = np.array(
    [np.roll(np.diag([sign, 1, sign]), axis + 1, axis=1) for axis in range(3) for sign in (1, -1)], dtype=float
)
CORNERS = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]]) * (CELLS - 2) / CELLS  # in the order that OpenCV gives


class MarkerCamera(RayCamera):
    """Draws the labels on the geoms called block0, block1 and so on."""

    def __init__(self, model: mujoco.MjModel, name: str, size: tuple[int, int], blocks: int, oversample: int = 1):
        super().__init__(model, name, size, oversample)
        self.geoms = [model.geom(f"block{block}").id for block in range(blocks)]
        codes = [CODES.generateImageMarker(marker, CELLS - 2) for marker in range(6 * blocks)]
        self.labels = np.pad(codes, [(0, 0), (1, 1), (1, 1)], constant_values=255).clip(20, 245)

    def paint(self, colours: np.ndarray, data: mujoco.MjData, directions: np.ndarray, distances: np.ndarray) -> None:
        for block, geom in enumerate(self.geoms):
            rays, half = np.flatnonzero(self.hits == geom), self.model.geom_size[geom]
            points = data.cam_xpos[self.id] + directions[rays] * distances[rays, None] - data.geom_xpos[geom]
            points = points @ data.geom_xmat[geom].reshape(3, 3)
            faces = ((points / half) @ FACES[:, 2].T).argmax(1)
            across = np.einsum("nij,nj->ni", FACES[faces, :2], points) / (LABEL * half.min())
            on = (abs(across) < 1).all(1)
            columns, rows = ((1 + across[on] * (1, -1)) * CELLS / 2).astype(int).T
            colours[rays[on]] = self.labels[6 * block + faces[on], rows, columns, None]


class Sighting(NamedTuple):
    """The corners of one block's markers in a picture."""

    corners: np.ndarray  # (count, 3), in the block's frame
    origin: np.ndarray  # of the camera
    rays: np.ndarray  # (count, 3), from there to each

    def misfit(self, pose: np.ndarray) -> float:
        """How far the corners of a block in this pose would lie from the rays, in m."""
        away = self.corners @ pose[:3, :3].T + pose[:3, 3] - self.origin
        return float(np.linalg.norm(np.cross(away, self.rays), axis=1).max())

    def on_table(self, size: np.ndarray) -> np.ndarray:
        """The block's pose, given that it lies on one of its faces."""
        poses = []
        for face in FACES:  # as a rotation, each turns that face up
            turned, middle = self.corners @ face.T, abs(face[2]) @ size / 2
            seen = (self.origin + self.rays * ((turned[:, 2] + middle - self.origin[2]) / self.rays[:, 2])[:, None]).T
            own, seen = turned[:, 0] + 1j * turned[:, 1], seen[0] + 1j * seen[1]
            yaw = np.angle(np.vdot(own - own.mean(), seen - seen.mean()))
            place = seen.mean() - np.exp(1j * yaw) * own.mean()
            poses.append(pose_of((place.real, place.imag, middle), yawed(yaw) @ face))
        return min(poses, key=self.misfit)


def sightings(picture: np.ndarray, camera: np.ndarray, fovy: float, sizes: np.ndarray) -> dict[int, Sighting]:
    """What a camera, believed to be in this pose, shows of each block."""
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod, settings.errorCorrectionRate = cv2.aruco.CORNER_REFINE_SUBPIX, 0
    outlines, markers, _ = cv2.aruco.ArucoDetector(CODES, settings).detectMarkers(picture)
    if not outlines:
        return {}
    (height, width), pixels = picture.shape[:2], np.reshape(outlines, (-1, 4, 2)) + 0.5
    depth = np.full((len(pixels), 4, 1), -height / 2 / np.tan(np.radians(fovy) / 2))
    rays = np.concatenate([(pixels - (width / 2, height / 2)) * (1, -1), depth], 2) @ camera[:3, :3].T
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    blocks, faces = np.divmod(markers.ravel(), 6)
    legible = np.array([cv2.contourArea(each) > LEGIBLE * cv2.arcLength(each, True) ** 2 / 16 for each in outlines])
    found = {}
    for block in np.unique(blocks[legible & (blocks < len(sizes))]).tolist():
        seen, half = legible & (blocks == block), sizes[block] / 2
        own = FACES[faces[seen]]
        corners = LABEL * half.min() * CORNERS @ own[:, :2] + own[:, 2:] * half
        found[block] = Sighting(corners.reshape(-1, 3), camera[:3, 3], rays[seen].reshape(-1, 3))
    return found
