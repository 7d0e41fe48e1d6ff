"""A picture of a place, as a grid of cells over which tracks run."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from onlooker.errors import InputError
from onlooker.graphs import Graph
from onlooker.learning.clusters import k_means, nearest
from onlooker.learning.training import seeded
from onlooker.recordings.pictures import as_picture
from onlooker.reward.distances import evenly

CELLS, MOST_CELLS = 3000, 4_000_000  # by default, and at most
COLOURS = 8
REACHES = 1, 3  # in cells, of the offsets
MOVES = np.array([(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right])
OVERHANG = 0.02  # the share of its size by which a track may leave the picture


class Map:
    """A point (x, y) lies `x / resolution` pixels from the picture's left edge and `y / resolution` from its top.

    `cell` is a cell's side, in the points' unit. `layers` names pictures of numbers to use as features; by default
    they are how much of each of the picture's main colours a cell has. Every move's features are per unit of length.
    """

    def __init__(
        self,
        picture: ArrayLike,
        resolution: float = 1.0,
        *,
        cell: float | None = None,
        layers: Mapping[str, Any] | None = None,
    ) -> None:
        self.picture, self.resolution = as_picture(picture), resolution
        if not (0 < resolution < np.inf and (cell is None or 0 < cell < np.inf)):
            raise InputError(f"A map's resolution and cell must be above 0, not {resolution} and {cell}.")
        self.size = np.array(self.picture.shape[1::-1]) * resolution
        self.cell = cell or max(float(np.sqrt(self.size.prod() / CELLS)), resolution)
        if (self.size / self.cell).prod() > MOST_CELLS:
            raise InputError(f"A map may have {MOST_CELLS:,} cells. Choose a larger cell than {self.cell}.")
        self.shape = tuple(np.maximum(2, np.round(self.size / self.cell)).astype(int).tolist()[::-1])
        self._sides = self.size / self.shape[::-1]
        given = _colour_shares(self.picture, self.shape) if layers is None else layers
        if wrong := [name for name in given if np.ndim(given[name]) != 2 or not np.isfinite(given[name]).all()]:
            raise InputError(f"The layer {wrong[0]!r} must be a finite number for each pixel, (height, width).")
        if wrong := [
            name for name in given if abs(np.log(np.divide(*np.shape(given[name])) / np.divide(*self.shape))) > 0.3
        ]:
            raise InputError(f"The layer {wrong[0]!r} has another shape than the picture, {self.picture.shape[:2]}.")
        self.layers = {name: _shrunk(np.asarray(given[name], np.float32), self.shape) for name in given}
        self.columns = [*self.layers, "diagonal"]

    @cached_property
    def graph(self) -> Graph:
        """Each cell leads to its eight neighbours. `diagonal` lets a fit undo what a grid does to directions."""
        cells = np.arange(np.prod(self.shape), dtype=np.int32).reshape(self.shape)
        around = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1, constant_values=-1), (3, 3))
        neighbours = around[:, :, *(MOVES.T + 1)].reshape(-1, len(MOVES))
        sources, moves = np.nonzero(neighbours >= 0)
        targets, lengths = neighbours[sources, moves], np.hypot(*(MOVES[:, ::-1] * self._sides).T)
        features = np.empty((len(sources), len(self.columns)))
        for column, layer in enumerate(self.layers.values()):
            features[:, column] = (layer.flat[sources] + layer.flat[targets]) / 2 * lengths[moves]
        features[:, -1] = (MOVES.all(1) * lengths)[moves]
        return Graph(sources, targets, features, columns=self.columns)

    def points(self, cells: ArrayLike) -> np.ndarray:
        """The middle of each, (count, 2)."""
        return (np.transpose(np.divmod(cells, self.shape[1])[::-1]) + 0.5) * self._sides

    def lengths(self) -> np.ndarray:
        """Of each edge."""
        return np.hypot(*(self.points(self.graph.targets) - self.points(self.graph.sources)).T)

    def cell_at(self, point: Any) -> int:
        return int(self.cells([point], "The point")[0])

    def cells(self, track: Any, called: str) -> np.ndarray:
        """The neighbouring cells along a track, without the corners that a diagonal move cuts."""
        along = evenly(self._checked(track, called) / self._sides, 0.25)
        x, y = along.astype(int).clip(0, np.subtract(self.shape[::-1], 1)).T
        kept: list[tuple[int, int]] = []
        for here in zip(y.tolist(), x.tolist(), strict=True):
            while len(kept) > 1 and max(abs(here[0] - kept[-2][0]), abs(here[1] - kept[-2][1])) <= 1:
                kept.pop()
            kept += [here] * (here not in kept[-1:])
        return np.array(kept) @ (self.shape[1], 1)

    def track(self, cells: ArrayLike, start: Any, goal: Any) -> np.ndarray:
        """Points along the cells, from exactly the start to exactly the goal, with the grid's corners rounded."""
        points = np.vstack([np.array(start, float), self.points(cells)[1:-1], np.array(goal, float)])
        points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
        return points

    def places(self) -> Any:
        """Smooth offsets at each reach: one for being there, and one for each way of going (a lane)."""
        graph, parts = self.graph, []
        tails, heads = (self.points(ends) / self._sides for ends in (graph.sources, graph.targets))
        moves, middles = heads - tails, (tails + heads) / 2
        lengths, angles = np.hypot(*moves.T), np.arctan2(*moves.T)
        ways = [np.ones(len(angles)), *(wave(turns * angles) / turns for turns in (1, 2) for wave in (np.cos, np.sin))]
        for reach in REACHES:
            corner, share = np.divmod(middles / reach, 1)
            near = np.indices((2, 2)).reshape(2, -1).T[:, None]
            knots = ((corner + near) @ (1, self.shape[1] // reach + 2)).astype(int)
            weights, edges = abs(1 - near - share).prod(2) * lengths, np.tile(np.arange(len(angles)), 4)
            parts += [sparse.csr_array(((weights * way).ravel(), (edges, knots.ravel()))) for way in ways]
        return sparse.hstack(parts, "csr")

    def _checked(self, track: Any, called: str) -> np.ndarray:
        try:
            points = np.asarray(track, float)
        except (ValueError, TypeError):
            points = np.zeros(0)
        if points.ndim != 2 or points.shape[1] != 2 or not len(points):
            raise InputError(f"{called} must be given as x and y.")
        if (outside := ~(abs(points / self.size - 0.5) <= 0.5 + OVERHANG).all(1)).any():
            raise InputError(
                f"{called} is at {points[outside.argmax()].tolist()}, but the map runs from 0 to {self.size[0]:g} in x "
                f"and to {self.size[1]:g} in y. Check the resolution, in units a pixel."
            )
        return points


def _shrunk(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """In one stage, unlike `resize`, whose rounding would shift the colours that name the columns."""
    return cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_AREA)


def _colour_shares(picture: np.ndarray, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """For each main colour, named as in HTML, its share of each pixel. Lightness counts less, as shadows change it."""
    small = _shrunk(picture, tuple(np.minimum(picture.shape[:2], np.multiply(shape, 2)).tolist()))
    colours = cv2.cvtColor(small, cv2.COLOR_RGB2LAB).reshape(-1, 3) * np.array([0.4, 1, 1], np.float32)
    with seeded(0):
        centres = k_means(torch.from_numpy(colours[:: len(colours) // 20_000 | 1]), COLOURS).unique(dim=0)
    labels = nearest(torch.from_numpy(colours), centres).numpy().reshape(small.shape[:2])
    means = {label: small[labels == label].mean(0).round().astype(np.uint8) for label in np.unique(labels)}
    return {f"#{mean.tobytes().hex()}": labels == label for label, mean in means.items()}
