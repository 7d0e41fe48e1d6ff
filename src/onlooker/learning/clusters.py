"""Clusters of points."""

import torch
from torch import Tensor

ROUNDS = 20
CHUNK = 20_000  # points


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    """The position of each point's nearest centre."""
    squares = centres.square().sum(1)
    return torch.cat([torch.addmm(squares, each, centres.T, alpha=-2).min(1).indices for each in points.split(CHUNK)])


def k_means(points: Tensor, count: int) -> Tensor:
    """Centres (count, size), by Lloyd's algorithm from a k-means++ start. With too few points, some repeat."""
    means, squares = points.new_empty(count, points.shape[1]), torch.full((len(points),), 1e30)
    offsets = torch.empty_like(points)  # made anew for each centre, they would fragment the heap by gigabytes
    for mean in means:
        mean[:] = points[(squares + 1e-12).multinomial(1)[0]]
        squares = squares.minimum(torch.sub(points, mean, out=offsets).square_().sum(1))
    for _ in range(ROUNDS):
        labels = nearest(points, means)
        members = labels.bincount(minlength=count)[:, None]
        means = torch.where(members > 0, torch.zeros_like(means).index_add_(0, labels, points) / members, means)
    return means
