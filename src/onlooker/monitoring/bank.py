"""A fixed number of descriptions that stand for some normal runs of one stream."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from onlooker.learning.networks import reserve
from onlooker.monitoring.prototypes import farthest_first, match_pixels, nearest_distances, similar_points, worst_spots
from onlooker.monitoring.senses import Descriptions

REACH = {"patches": 1, "flow": 2, "surprise": 2}  # cells; what is normal so near by is normal here too
SHARES = {"patches": 0.3, "surprise": 0.2}  # of the bank's size; other kinds keep as many points as it says
OWN_SHARE = 0.15  # kept for each cell, before it borrows from its neighbours
SIMILAR_SCENES = 2  # that a picture is compared with, pixel by pixel
AROUND, AGREEMENT = 4, 15  # pixels; and grey levels by which those scenes may differ there, and half agree
BATCH = 1500  # frames that are gathered before the bank is thinned out again


class Bank(nn.Module):
    """One buffer (cells, numbers, points) for each kind of description, and the thumbnails of the scenes."""

    def __init__(self, kinds: Iterable[str]) -> None:
        super().__init__()
        reserve(self, *kinds)

    @classmethod
    def of(cls, chunks: Iterable[Descriptions], size: int) -> "Bank":
        """Keep up to `size` points of each cell and kind."""
        heaps: dict[str, list[np.ndarray]] = {}
        gathered = 0
        for chunk in chunks:
            for kind, values in chunk.items():
                heaps.setdefault(kind, []).append(values if kind == "thumbnail" else values.transpose(1, 2, 3, 0))
            if (gathered := gathered + len(values)) >= BATCH:
                heaps, gathered = {kind: [kept] for kind, kept in _thinned(heaps, size).items()}, 0
        bank = cls(heaps)
        for kind, kept in _thinned(heaps, size).items():
            if kind == "thumbnail":
                kept = np.pad(kept.transpose(0, 3, 1, 2), [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
            else:
                if kind in REACH:
                    kept, _ = _farthest(_with_neighbours(kept, REACH[kind]), size * SHARES.get(kind, 1))
                kept = kept.reshape(-1, *kept.shape[2:])
            setattr(bank, kind, torch.from_numpy(np.ascontiguousarray(kept)))
        return bank

    @cached_property
    def arrays(self) -> Descriptions:
        return {kind: buffer.numpy() for kind, buffer in self.named_buffers()}


def distances(banks: Sequence[Bank], frames: Descriptions) -> Descriptions:
    """How far each frame is from the nearest that any bank keeps: (frames, rows, columns) for each cue."""
    maps = {}
    for kind, values in frames.items():
        if kind not in ("scene", "thumbnail"):
            queries = values.reshape(len(values), -1, values.shape[3])
            nearest = reduce(np.minimum, (nearest_distances(queries, bank.arrays[kind]) for bank in banks))
            maps[kind] = nearest.reshape(values.shape[:3])
    if "scene" in frames:
        pictures = np.ascontiguousarray(frames["thumbnail"].transpose(0, 3, 1, 2))
        squares = np.full(frames["thumbnail"].shape[:3], np.iinfo(np.int32).max, np.int32)
        views = []
        for bank in banks:
            similar = similar_points(frames["scene"][:, 0, 0], bank.arrays["scene"][0], SIMILAR_SCENES)
            match_pixels(pictures, bank.arrays["thumbnail"], similar, squares)
            views.append(bank.arrays["thumbnail"][similar])
        cell = len(squares[0]) // len(frames["flow"][0])
        maps["pixels"], maps["scene"] = worst_spots(squares, cell)
        maps["stranger"] = worst_spots(squares * _calm(np.concatenate(views, 1)) ** 2, cell)[0]
    return maps


def _calm(views: np.ndarray) -> np.ndarray:
    """For each pixel, from 1 where these views (frames, views, 3, height, width) agree all round it, down to 0."""
    ranges = np.ptp(views, axis=1).max(1)
    around = np.array([cv2.dilate(each, np.ones((2 * AROUND + 1,) * 2, np.uint8)) for each in ranges])
    return 1 / (1 + np.square(around[:, 1:-1, 1:-1] / np.float32(AGREEMENT)))


def _thinned(heaps: dict[str, list[np.ndarray]], size: int) -> Descriptions:
    kept = {}
    for kind, heap in heaps.items():
        if kind != "thumbnail":
            kept[kind], chosen = _farthest(np.concatenate(heap, axis=3), size * (OWN_SHARE if kind in REACH else 1))
            if kind == "scene":
                kept["thumbnail"] = np.concatenate(heaps["thumbnail"])[chosen.ravel()]
    return kept


def _farthest(points: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """Of points (rows, columns, numbers, points), those chosen and their positions."""
    chosen = farthest_first(np.ascontiguousarray(points).reshape(-1, *points.shape[2:]), math.ceil(count))
    chosen = chosen.reshape(*points.shape[:2], 1, -1)
    return np.take_along_axis(points, chosen, axis=3), chosen


def _with_neighbours(points: np.ndarray, reach: int) -> np.ndarray:
    padded = np.pad(points, [(reach, reach), (reach, reach), (0, 0), (0, 0)], "edge")
    return sliding_window_view(padded, (2 * reach + 1,) * 2, axis=(0, 1)).reshape(*points.shape[:3], -1)
