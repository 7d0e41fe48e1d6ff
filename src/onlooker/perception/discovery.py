"""Finding the objects in a camera's frames, without labels.

Candidates are the appearance clusters of the pixels that change between frames. A candidate is an object to the degree
that it segments one compact, solid region that is usually visible and that moves far for its size.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from onlooker.perception.segmentation import (
    build_lookup_table,
    compute_moments,
    describe_shapes,
    embed_colors,
    remove_background,
    segment_image,
)

CLUSTER_RADIUS = 0.2  # in the space of `embed_colors`
CANDIDATE_RADII = 0.15, 0.3, 0.6  # a shaded object needs a wide one; a color that is close to another, a narrow one
MAX_CLUSTER_COUNT = 40
MAX_BIN_COUNT = 4000  # of the color histogram
MIN_CLUSTER_PIXELS = 0.15  # per frame
BACKGROUND_QUANTILE = 0.2  # a pixel that belongs to a candidate in 80% of the frames is background
MIN_OBJECTNESS = 0.03
MAX_OVERLAP = 0.8  # cosine similarity from which two candidates are the same object
OVERLAP_BLOCK_SIZE = 4  # cells; parts of one object overlap at this resolution


class Objects(NamedTuple):
    """One entry for each object, best first."""

    prototypes: np.ndarray  # (objects, 3): its color
    radii: np.ndarray  # of its colors around the prototype
    backgrounds: np.ndarray  # (objects, rows, columns): the membership of the static scene
    mean_shapes: np.ndarray  # (objects, SHAPE_SIZE), while visible; the mass is the usual one
    objectness: np.ndarray


def discover_objects(images: np.ndarray, max_count: int, rng: np.random.Generator) -> Objects:
    """Up to `max_count` objects in uint8 `images` (count, height, width, 3), which are spread over a recording."""
    clusters = _cluster_changing_pixels(images[:: 1 + len(images) // 200], rng)
    prototypes = np.tile(clusters, (len(CANDIDATE_RADII), 1))
    radii = np.repeat(np.array(CANDIDATE_RADII, np.float32), len(clusters))
    table = build_lookup_table(prototypes, radii)
    background = _estimate_background(images[:: 1 + len(images) // 100], table)

    moments = []
    overlaps = np.zeros((len(radii), len(radii)))
    for image in images:
        masks = remove_background(segment_image(image, table), background)
        moments.append(compute_moments(masks))
        coarse_masks = _sum_blocks(masks).reshape(-1, len(radii))
        overlaps += coarse_masks.T @ coarse_masks
    overlaps /= np.sqrt(np.outer(overlaps.diagonal(), overlaps.diagonal())) + 1e-12
    mean_shapes, objectness = _score_candidates(describe_shapes(np.stack(moments)), background.shape[1])

    chosen: list[int] = []
    scores = objectness
    while len(chosen) < max_count and scores.max() > MIN_OBJECTNESS:
        chosen.append(int(scores.argmax()))
        scores = objectness * (1 - overlaps[chosen].max(0) / MAX_OVERLAP).clip(0, 1)
    candidates = prototypes, radii, np.moveaxis(background, 2, 0), mean_shapes, objectness
    return Objects(*(values[chosen].astype(np.float32) for values in candidates))


def _sum_blocks(masks: np.ndarray) -> np.ndarray:
    for axis in 0, 1:
        masks = np.add.reduceat(masks, np.arange(0, masks.shape[axis], OVERLAP_BLOCK_SIZE), axis)
    return masks


def _cluster_changing_pixels(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The modes (at least 1, 3) of their color histogram. Edges are left out, since they mix two colors."""
    colors = embed_colors(images)
    pixels = [colors[0, 0, :1]]
    for own, other_index in zip(colors, rng.permutation(len(colors)), strict=True):
        gradient = cv2.morphologyEx(own, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        is_flat = np.linalg.norm(gradient, axis=-1) < 1.5 * CLUSTER_RADIUS
        has_changed = np.linalg.norm(own - colors[other_index], axis=-1) > CLUSTER_RADIUS
        pixels.append(own[is_flat & has_changed])
    points = np.vstack(pixels)
    keys = (np.round(points / (CLUSTER_RADIUS / 4)).astype(int) + 512) @ [1, 1024, 1024**2]
    _, bin_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    centers = np.stack([np.bincount(bin_indices, coordinate) / counts for coordinate in points.T], 1)
    kept = np.argsort(-counts, kind="stable")[:MAX_BIN_COUNT]
    centers, weights = centers[kept], counts[kept] / len(images)

    distances = torch.cdist(torch.from_numpy(centers), torch.from_numpy(centers))
    # The window is narrow, or a bin between two colors would collect both and merge them.
    are_neighbors = (distances < 0.3 * CLUSTER_RADIUS).float().numpy()
    modes: list[np.ndarray] = []
    while len(modes) < MAX_CLUSTER_COUNT:
        density = are_neighbors @ weights.astype(np.float32)
        if modes and density.max() < MIN_CLUSTER_PIXELS:
            break
        modes.append(np.average(centers, 0, weights * are_neighbors[density.argmax()]))
        weights = weights * (np.linalg.norm(centers - modes[-1], axis=1) > 0.75 * CLUSTER_RADIUS)
    return np.array(modes, np.float32)


def _estimate_background(images: np.ndarray, table: np.ndarray) -> np.ndarray:
    memberships = np.stack([(255 * segment_image(image, table)).astype(np.uint8) for image in images])
    rank = int(BACKGROUND_QUANTILE * len(images))
    static = np.partition(memberships, rank, axis=0)[rank]
    return cv2.dilate(static, np.ones((3, 3), np.uint8)).reshape(static.shape) * np.float32(1 / 255)


def _score_candidates(shapes: np.ndarray, column_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean shape and the objectness of each candidate, from its `shapes` (frames, candidates, SHAPE_SIZE)."""
    mass, radius = shapes[..., 0], shapes[..., 3]
    usual_mass = np.quantile(mass, 0.75, axis=0)
    visibility = mass / (mass + 0.05 * usual_mass + 0.1)
    weights = visibility / (visibility.sum(0) + 1e-9)
    mean_shapes = (weights[..., None] * shapes).sum(0)
    position_variance = (weights * np.square(shapes - mean_shapes)[..., 1:3].sum(-1)).sum(0)
    solidity = np.minimum(1, mass / (2 * np.pi * (radius * column_count) ** 2))  # 1 for a disc
    objectness = (visibility * np.sqrt(solidity) / (radius + 0.03)).mean(0) * np.sqrt(position_variance)
    mean_shapes[:, 0] = usual_mass
    return mean_shapes, objectness
