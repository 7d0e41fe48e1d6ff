"""What the default monitor notices in each frame. Every description is (rows, columns, numbers) on a coarse grid."""

import math

import cv2
import numpy as np
import scipy  # which loads its slow parts on first use
from numpy.typing import ArrayLike

from onlooker.learning.flow import dense_flow
from onlooker.recordings import fit_size, resize

FEWEST_CELLS, MOST_CELLS = 4, 16  # along a picture's longer side
SMALLEST_CELL = 6  # pixels
THUMBNAIL = 48  # pixels along the longer side of a remembered picture
FLOW_SECONDS, ACTIVITY_SECONDS, SPEED_SECONDS = 0.3, 0.4, 0.1  # over which motion is averaged
LOOK_SECONDS = 0.3  # over which a cell's look is averaged, so that what stays counts for more than what flits by
FLICKER = 3.0  # grey levels of change that say little about motion
EDGE_WEIGHT = 3.0  # against colours; texture changes far less than brightness does
PLACE_WEIGHT = 0.04  # of the view, against the activity that is expected with it
# Brightness and two colour differences, which count double since light and shade leave them alone.
OPPONENT = np.array([[1, 1, 1], [4, -2, -2], [-2, -2, 4]], np.float32) / 3

Descriptions = dict[str, np.ndarray]


def kept_share(seconds: float, fps: float) -> float:
    """How much of itself a running mean over so many seconds keeps at each frame."""
    return math.exp(-1 / (seconds * fps)) if seconds else 0.0


def running_mean(values: ArrayLike, kept: float) -> np.ndarray:
    """Along the last dimension, from 0."""
    return scipy.signal.lfilter([1 - kept], [1, -kept], values)


class Eye:
    """Describes the pictures of one run, in order."""

    KINDS = "patches", "flow", "surprise", "sharpness", "horizon", "pace", "scene", "thumbnail"

    def __init__(self, shape: tuple[int, ...], side: int, fps: float) -> None:
        longest = min(side, max(shape[:2]))
        cells = min(max(longest // SMALLEST_CELL, FEWEST_CELLS), MOST_CELLS)
        self.rows, self.columns = fit_size((shape[0] * cells, shape[1] * cells), cells)
        cell = max(longest // cells, SMALLEST_CELL)
        small = min(cell, round(THUMBNAIL / cells))
        self.size, self.thumbnail = ((self.rows * each, self.columns * each) for each in (cell, small))
        self.pixels = np.indices(self.size, np.float32)[::-1].transpose(1, 2, 0).copy()
        self.kept_flow, self.kept_activity = kept_share(FLOW_SECONDS, fps), kept_share(ACTIVITY_SECONDS, fps)
        self.flow = np.zeros((self.rows, self.columns, 2), np.float32)
        self.activity = np.zeros((self.rows, self.columns, 3), np.float32)
        self.kept_look = kept_share(LOOK_SECONDS, fps)
        self.before: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def __call__(self, picture: np.ndarray) -> Descriptions:
        picture = resize(picture, self.size)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        colours = self._cells(picture.astype(np.float32)) @ OPPONENT.T
        edges = self._edges(grey.astype(np.float32))
        look = np.dstack([colours, EDGE_WEIGHT * edges])
        grey_before, colours_before, look_before = self.before or (grey, colours, look)
        look = self.kept_look * look_before + (1 - self.kept_look) * look
        self.before = grey, colours, look
        backwards = cv2.resize(dense_flow(grey, grey_before), self.size[::-1])
        expected = cv2.remap(grey_before, self.pixels + backwards, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        self.flow = self.kept_flow * self.flow - (1 - self.kept_flow) * self._moved(backwards, grey, grey_before)
        self.activity = self.kept_activity * self.activity + (1 - self.kept_activity) * abs(colours - colours_before)
        return {
            "patches": look,
            "flow": self.flow,
            "surprise": self._cells(cv2.absdiff(grey, expected).astype(np.float32))[..., None],
            "sharpness": np.log(0.1 + edges[..., 2:]).mean((0, 1), keepdims=True),
            "horizon": np.log1p(look[..., 3:].mean(1)).reshape(1, 1, -1),
            "pace": self._halved(np.dstack([PLACE_WEIGHT * colours, np.sqrt(self.activity)])).reshape(1, 1, -1),
            "scene": colours.reshape(1, 1, -1),
            "thumbnail": resize(picture, self.thumbnail),
        }

    def _moved(self, flow: np.ndarray, grey: np.ndarray, before: np.ndarray) -> np.ndarray:
        """The mean flow of the pixels that changed in each cell, so that a small thing's speed is not watered down."""
        change = cv2.absdiff(grey, before).astype(np.float32)
        return self._cells(flow * cv2.merge([change, change])) / (self._cells(change)[..., None] + FLICKER)

    def _edges(self, grey: np.ndarray) -> np.ndarray:
        """In each cell: the slope across and down, and the contrast of fine and of coarse detail."""
        soft = cv2.blur(grey, (3, 3))
        slopes = [cv2.Sobel(grey, -1, across, 1 - across, scale=1 / 8) for across in (1, 0)]
        return self._cells(abs(cv2.merge([*slopes, grey - soft, soft - cv2.blur(soft, (5, 5))])))

    def _halved(self, cells: np.ndarray) -> np.ndarray:
        """On a grid half as fine, where a few pixels' difference in the view no longer matters."""
        return cv2.resize(cells, (math.ceil(self.columns / 2), math.ceil(self.rows / 2)))

    def _cells(self, values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (self.columns, self.rows), interpolation=cv2.INTER_AREA)


class Joints:
    """Describes the vectors of one run, in order. `units` are how much each column, and its change, usually varies."""

    KINDS = "pose", "velocity"

    def __init__(self, units: np.ndarray, fps: float) -> None:
        self.units, self.kept = units, kept_share(SPEED_SECONDS, fps)
        self.speed = np.zeros_like(units[0])
        self.before: np.ndarray | None = None

    def __call__(self, vector: np.ndarray) -> Descriptions:
        change = vector - (vector if self.before is None else self.before)
        self.speed, self.before = self.kept * self.speed + (1 - self.kept) * change, vector
        return {"pose": (vector / self.units[0])[None, None], "velocity": (self.speed / self.units[1])[None, None]}

    @staticmethod
    def units_of(runs: list[np.ndarray]) -> np.ndarray:
        """A column that only jitters is measured against the others, or its noise would count as much as a move."""
        changes = [np.diff(run, axis=0, prepend=run[:1]) for run in runs]
        spreads = np.stack([np.vstack(values).std(0, dtype=np.float64) for values in (runs, changes)])
        units = (spreads + 0.1 * spreads.mean(1, keepdims=True)) * math.sqrt(spreads.shape[1])
        return np.where(units > 0, units, 1).astype(np.float32)
