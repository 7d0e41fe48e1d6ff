"""A small convolutional network that looks at the view and the sub-goal together."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from onlooker.learning.networks import channels_last, perceptrons

CHANNELS = (6, 16, 32, 64, 64)  # each layer halves the picture
SHIFT = 3  # pixels


class PairNetwork(nn.Module):
    def __init__(self, shapes: Sequence[tuple[int, int]], vectors: int, width: int, outputs: int) -> None:
        super().__init__()
        self.trunks = nn.ModuleList(_trunk() for _ in shapes)
        cells = sum(-(-height // 16) * -(-across // 16) for height, across in shapes)
        self.head = perceptrons(1, [CHANNELS[-1] * cells + vectors, width, width, outputs])

    def forward(self, pairs: Sequence[Tensor], vectors: Tensor) -> Tensor:
        """(1, batch, outputs), from each camera's uint8 (2, batch, height, width, 3)."""
        features = []
        for trunk, (before, after) in zip(self.trunks, (pair.float() for pair in pairs), strict=True):
            pixels = torch.cat([(before + after) / 128 - 2, (after - before) / 32], 3)
            features.append(trunk((_disturb(pixels) if self.training else pixels).permute(0, 3, 1, 2)).flatten(1))
        return self.head(torch.cat([*features, vectors], 1)[None])


def _trunk() -> nn.Module:
    layers = [
        layer
        for inputs, outputs in pairwise(CHANNELS)
        for layer in (nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
    ]
    return channels_last(nn.Sequential(*layers))


def _disturb(pixels: Tensor) -> Tensor:
    """Other light, a hidden patch and a nudged camera, alike for both pictures of a pair."""
    count, height, width, _ = pixels.shape
    pixels *= (1 + 0.2 * torch.randn(count, 1, 1, 1) + 0.07 * torch.randn(count, 1, 1, 3)).repeat(1, 1, 1, 2).to(pixels)
    pixels += nn.functional.pad(0.2 * torch.randn(count, 1, 1, 3), (0, 3)).to(pixels)
    for picture, (y, x) in zip(pixels, (torch.rand(count, 2) * 7 / 6 - 1 / 6).tolist(), strict=True):
        rows = slice(int(max(y, 0) * height), int((y + 1 / 3) * height))
        picture[rows, int(max(x, 0) * width) : int((x + 1 / 3) * width)] = 0
    top, left = torch.randint(2 * SHIFT + 1, (2,)).tolist()
    return nn.functional.pad(pixels, (0, 0, *[SHIFT] * 4))[:, top : top + height, left : left + width].contiguous()
