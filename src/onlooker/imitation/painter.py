"""The network that redraws a view with the hand in another place."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.imitation.pointer import CONTEXT
from onlooker.learning.hand import POSE
from onlooker.learning.networks import channels_last, perceptron
from onlooker.learning.pixels import grid, sample_at

WIDTH = 48
SOURCES = 5
FIRMEST = 4.0  # logit of a share


class Painting(NamedTuple):
    picture: Tensor
    paint: Tensor
    shares: Tensor  # logits of the sources


class Painter(nn.Module):
    """Blends each pixel from the view, the view moved along with the hand, the start, the empty scene and fresh paint.

    So what stays, and what the hand carries, keep their own looks, even if they were never seen in training.
    """

    def __init__(self, cells: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(2 * cells + 14, WIDTH, 1)
        self.modulation = perceptron([CONTEXT + 2 * POSE, 128, 2 * WIDTH])
        self.layers = nn.Sequential(
            *(nn.SiLU(), nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.SiLU(), nn.Conv2d(WIDTH, 2 * WIDTH, 1), nn.SiLU()),
            *(nn.Conv2d(2 * WIDTH, 16 * (SOURCES + 3), 1), nn.PixelShuffle(4)),
        )
        channels_last(self.layers)

    def forward(
        self, scene: Tensor, start: Tensor, view: Tensor, cells: Tensor, context: Tensor, pose: Tensor, aim: Tensor
    ) -> Painting:
        """`pose` and `aim` are the hand's poses in the view and in the sub-goal."""
        (height, width), here, there = view.shape[1:3], pose[:, :2], aim[:, :2]
        spots = grid(*cells.shape[2:]).view(1, *cells.shape[2:], 2).to(here)
        from_here, from_there = spots - here[:, None, None], spots - there[:, None, None]
        slopes = [(gain * each).tanh() for each in (from_here, from_there) for gain in (1.5, 5, 12)]
        rulers = torch.cat([*slopes, spots.expand_as(from_here)], -1).permute(0, 3, 1, 2)
        hidden = self.first(torch.cat([cells, sample_at(cells, from_there + here[:, None, None]), 2 * rulers], 1))
        gains, biases = self.modulation(torch.cat([context / 2, 3 * pose, 3 * aim], 1))[..., None, None].chunk(2, 1)
        shares, paint = self.layers(hidden * (1 + gains) + biases)[..., :height, :width].float().split([SOURCES, 3], 1)
        view, start, scene = (each.permute(0, 3, 1, 2) for each in (view, start, scene[None]))
        moved = sample_at(view, grid(height, width).view(height, width, 2).to(here) + (here - there)[:, None, None])
        sources = zip(shares.contiguous().softmax(1).split(1, 1), (view, moved, start, scene, paint), strict=True)
        blend = reduce(torch.add, (share * source.contiguous() for share, source in sources))
        return Painting(blend.permute(0, 2, 3, 1), paint.permute(0, 2, 3, 1), shares)


def painting_loss(painting: Painting, subgoal: Tensor, view: Tensor) -> Tensor:
    """L1, with more weight where the sub-goal differs from the view. Plain L1 would rather erase the arm.

    Paint is poor at first, and a blend that had firmly rejected it would never try it again. So paint is also judged by
    itself, and shares are kept from growing too firm.
    """
    changed = (subgoal - view).abs().sum(-1, keepdim=True).clamp(max=1)
    errors = (1 + 4 * changed) * (painting.picture - subgoal).abs() + changed * (painting.paint - subgoal).abs()
    return errors.mean() + 0.05 * functional.softshrink(painting.shares, FIRMEST).square().mean()
