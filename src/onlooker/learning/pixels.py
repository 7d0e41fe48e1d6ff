"""Pictures as tensors (..., height, width, 3) from -1 to 1, and places in them as (down, across) from -1 to 1."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

MOST_SHIFT = 4  # pixels


def as_floats(pictures: np.ndarray, device: torch.device | None = None) -> Tensor:
    return torch.tensor(pictures, device=device).float().div_(127.5).sub_(1)


def as_bytes(pictures: Tensor) -> np.ndarray:
    return (127.5 * pictures.float() + 128).clamp(0, 255).byte().cpu().numpy()


@cache
@torch.inference_mode(False)
def grid(rows: int, columns: int) -> Tensor:
    """(cells, 2): the centre of each cell. Do not write to it."""
    return torch.cartesian_prod(*((2 * torch.arange(count) + 1) / count - 1 for count in (rows, columns)))


def sample_at(pictures: Tensor, places: Tensor) -> Tensor:
    """Pictures, with their channels first, at places (batch, rows, columns, 2)."""
    return functional.grid_sample(pictures.float(), places.flip(-1), padding_mode="border", align_corners=False)


def glimpse(pictures: Tensor, places: Tensor, side: int) -> Tensor:
    """A square of so many pixels around each place, from pictures with their channels first."""
    window = (grid(side, side) * side / torch.tensor(pictures.shape[2:])).view(side, side, 2).to(places)
    return sample_at(pictures, places[:, None, None] + window)


def recolouring(count: int, kept: int = 0) -> Tensor:
    """(count, 3, 3): random changes of hue, saturation and brightness. The first `kept` change nothing."""
    angles = 2 * math.pi * torch.rand(count, 1, 1)
    grey, spin = torch.full((3, 3), 1 / 3), (torch.eye(3).roll(1, 0) - torch.eye(3).roll(1, 1)) / 3**0.5
    hue = angles.cos() * (torch.eye(3) - grey) + angles.sin() * spin
    saturation, brightness = 0.35 + 0.8 * torch.rand(count, 1, 1), 0.7 + 0.8 * torch.rand(count, 1, 1)
    return torch.where(torch.arange(count)[:, None, None] < kept, torch.eye(3), brightness * (grey + saturation * hue))


def recolour(pictures: Tensor, changes: Tensor) -> Tensor:
    """Each row of the batch, which may hold several pictures, by its own change."""
    changes = changes.to(pictures)
    black = changes.sum(1, keepdim=True) - 1  # black stays black
    return torch.baddbmm(black, pictures.reshape(len(pictures), -1, 3), changes).clamp(-1, 1).view(pictures.shape)


def nudge(*batches: np.ndarray, kept: int = 0) -> tuple[list[np.ndarray], Tensor]:
    """Pictures moved by one random number of pixels, all but the first `kept`, and how far that moves their places."""
    moves = torch.randint(-MOST_SHIFT, MOST_SHIFT + 1, (2,))
    moved = [np.concatenate([each[:kept], np.roll(each[kept:], moves.tolist(), (-3, -2))]) for each in batches]
    return moved, (torch.arange(len(moved[0])) >= kept)[:, None] * 2 * moves / torch.tensor(moved[0].shape[-3:-1])
