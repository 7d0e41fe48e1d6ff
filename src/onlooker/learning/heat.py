"""Heat maps (batch, rows, columns): logits of where in a picture something is."""

import torch
from torch import Tensor
from torch.nn import functional

from onlooker.learning.pixels import grid

BLOT, AROUND = 0.6, 2.3  # cells


def surprise(heat: Tensor, places: Tensor) -> Tensor:
    """The cross-entropy with a small blot around each true place."""
    return functional.cross_entropy(heat.flatten(1), (-_cells_from(places, heat).square() / (2 * BLOT**2)).softmax(1))


def around_peak(heat: Tensor) -> Tensor:
    """Weights (batch, cells) of the cells around the hottest. Where two places are likely, this picks one."""
    hottest = grid(*heat.shape[1:]).to(heat)[heat.flatten(1).argmax(1)]
    return heat.flatten(1).masked_fill(_cells_from(hottest, heat) > AROUND, -torch.inf).softmax(1)


def peak(heat: Tensor) -> Tensor:
    return (around_peak(heat)[..., None] * grid(*heat.shape[1:]).to(heat)).sum(1)  # a product would drop to bf16


def _cells_from(places: Tensor, heat: Tensor) -> Tensor:
    """(batch, cells): each cell's distance from the places, in cells."""
    return ((grid(*heat.shape[1:]).to(heat) - places[:, None]) * heat.new_tensor(heat.shape[1:]) / 2).norm(dim=2)
