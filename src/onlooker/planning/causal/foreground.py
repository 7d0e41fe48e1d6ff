"""What moves before a fixed camera, as a cloud of points."""

import math

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from onlooker.learning.clusters import k_means, nearest

NOISE = 0.01  # a smaller squared difference of colour is no difference
DIRECTIONS = 8
POINTS = 4  # of the foreground, for each one that is compared with it


def foreground(pictures: Tensor, background: Tensor) -> Tensor:
    """(n, height, width): how much each pixel differs from the background."""
    return ((pictures - background.detach()).square().sum(1) - NOISE).clamp(min=1e-9)


def points_of(masses: Tensor, count: int) -> Tensor:
    """(n, count, 2): rows and columns of pixels, drawn evenly in proportion to their mass."""
    running = masses.flatten(1).cumsum(1)
    marks = running[:, -1:] * (torch.arange(count, device=masses.device) + 0.5) / count
    return torch.stack(torch.unravel_index(torch.searchsorted(running, marks), masses.shape[1:]), 2).float()


def template_of(pictures: Tensor, background: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Places that cover the foreground of one picture, and their colours. It is a central one, and well spread out."""
    masses = foreground(pictures, background)
    profiles = _profiles(points_of(masses, 100), torch.zeros(1))
    wide = profiles.var(2).sum(1).argsort()[int(0.9 * len(pictures)) :]
    chosen = wide[(profiles[wide] - profiles[wide].mean(0)).square().sum((1, 2)).argmin()]
    points = points_of(masses[chosen, None], 100 * count)[0]
    places = k_means(points.cpu(), count).to(points)
    rows, columns = points[nearest(places, points)].long().T
    return places, pictures[chosen, :, rows, columns].T


def distance_to(masses: Tensor, places: Tensor) -> Tensor:
    """(n,): the sliced Wasserstein distance (Rabin et al., 2011). Unlike an error of pixels, it pulls from afar."""
    turn = torch.rand(1)
    wanted = _profiles(points_of(masses, POINTS * places.shape[1]), turn).unflatten(2, (-1, POINTS)).mean(3)
    return smooth_l1_loss(_profiles(places, turn), wanted, reduction="none").mean((1, 2))


def _profiles(points: Tensor, turn: Tensor) -> Tensor:
    """(n, directions, count): where the points lie along some evenly spread directions, in order."""
    angles = math.pi * (torch.arange(DIRECTIONS) + turn) / DIRECTIONS
    return (torch.stack([angles.cos(), angles.sin()], 1).to(points) @ points.mT).sort(2).values
