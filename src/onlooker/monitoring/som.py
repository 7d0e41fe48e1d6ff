"""Kohonen's self-organising map, trained by the batch rule."""

import torch
from torch import Tensor

ROUNDS = 30
LAST_RADIUS = 0.2  # in neurons; by then each prototype is the mean of its own cluster


def self_organising_map(points: Tensor, side: int) -> Tensor:
    """The prototypes of a square sheet of neurons, (side², size), row by row. Neighbours come to resemble each other.

    The sheet starts flat along the points' two main axes, so the result needs no seed.
    """
    sheet = torch.cartesian_prod(*[torch.arange(side, dtype=points.dtype)] * 2)
    centre = points.mean(0)
    variances, axes = torch.linalg.eigh((points - centre).T @ (points - centre) / len(points))
    prototypes = centre + (sheet - sheet.mean(0)) * 2 / side @ (axes * variances.clamp(0).sqrt()).T[-2:]
    apart = torch.cdist(sheet, sheet).square()
    for radius in torch.linspace(side / 2, LAST_RADIUS, ROUNDS):
        pull = (-apart[:, best_match(prototypes, points)] / (2 * radius**2)).softmax(1)
        prototypes = pull @ points
    return prototypes


def best_match(prototypes: Tensor, points: Tensor) -> Tensor:
    """The neuron whose prototype is nearest to each point."""
    return torch.cdist(points, prototypes, compute_mode="donot_use_mm_for_euclid_dist").argmin(1)
