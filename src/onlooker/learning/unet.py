"""The two networks of pix2pix (Isola et al. 2017): a U-Net generator and a PatchGAN discriminator.

Both take pictures as (batch, channels, height, width). Where pix2pix normalises over a batch of one, these normalise
each picture by itself, so an output never depends on the rest of its batch.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.2
DOUBLINGS = 3  # of the filters, on the way down
SMALL = 20_000  # numbers that enter a layer

aten = torch.ops.aten


class UNet(nn.Module):
    """Halves a picture `depth` times and doubles it again, with a skip at every size. The output is unbounded.

    The first layer has `width` filters. Any picture size works; multiples of 2 ** `depth` waste nothing.
    """

    def __init__(self, inputs: int, outputs: int, *, width: int = 64, depth: int = 8, dropout: float = 0.0) -> None:
        super().__init__()
        widths = _widths(width, depth)
        self.down = nn.ModuleList([_down(inputs, width, normalise=False), *(_down(*pair) for pair in pairwise(widths))])
        entering = [widths[-1], *(2 * each for each in widths[-2::-1])]  # all but the innermost also get a skip
        self.up = nn.ModuleList(
            _up(entering[layer], leaving, dropout if layer < 3 else 0.0) for layer, leaving in enumerate(widths[-2::-1])
        )
        self.last = _Doubling(entering[-1], outputs, 4, 2, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        (height, width), multiple = pictures.shape[2:], 2 ** len(self.down)
        hidden = functional.pad(pictures, (0, -width % multiple, 0, -height % multiple))
        skips = [hidden := layer(hidden) for layer in self.down]
        for layer, skip in zip(self.up, skips[-2::-1], strict=True):
            hidden = torch.cat([layer(hidden), skip], 1)
        return self.last(hidden)[:, :, :height, :width]


class PatchGan(nn.Module):
    """Gives a map of logits, (batch, 1, rows, columns): whether each patch of `target` truly goes with `source`.

    `inputs` counts the channels of both. With 1, 2 or 3 `halvings`, a patch is 16, 34 or 70 pixels wide. Pictures need
    sides of at least 3 * 2 ** `halvings`.
    """

    def __init__(self, inputs: int, *, width: int = 64, halvings: int = 3) -> None:
        super().__init__()
        widths = _widths(width, halvings + 1)
        self.layers = nn.Sequential(
            _down(inputs, width, normalise=False),
            *(_down(*pair) for pair in pairwise(widths[:-1])),
            _down(widths[-2], widths[-1], stride=1),
            _Convolution(widths[-1], 1, 4, 1, 1),
        )

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.layers(torch.cat([source, target], 1))


class _Convolution(nn.Conv2d):
    def forward(self, pictures: Tensor) -> Tensor:
        if _is_lone(pictures):
            return aten.thnn_conv2d(pictures, self.weight, self.kernel_size, self.bias, self.stride, self.padding)
        return super().forward(pictures)


class _Doubling(nn.ConvTranspose2d):
    def forward(self, pictures: Tensor, output_size: list[int] | None = None) -> Tensor:
        if _is_lone(pictures):
            return aten.slow_conv_transpose2d(
                pictures, self.weight, self.kernel_size, self.bias, self.stride, self.padding
            )
        return super().forward(pictures)


def _is_lone(pictures: Tensor) -> bool:
    """For one small live picture, PyTorch's plain kernels finish before oneDNN has set itself up."""
    return len(pictures) == 1 and pictures.is_cpu and pictures.numel() <= SMALL and not torch.is_grad_enabled()


def _widths(first: int, count: int) -> list[int]:
    return [first * 2 ** min(layer, DOUBLINGS) for layer in range(count)]


def _down(inputs: int, outputs: int, *, stride: int = 2, normalise: bool = True) -> nn.Module:
    norm = nn.GroupNorm(1, outputs) if normalise else nn.Identity()
    return nn.Sequential(_Convolution(inputs, outputs, 4, stride, 1), norm, nn.LeakyReLU(LEAK, inplace=True))


def _up(inputs: int, outputs: int, dropout: float) -> nn.Module:
    layers = _Doubling(inputs, outputs, 4, 2, 1), nn.GroupNorm(1, outputs), nn.ReLU(inplace=True)
    return nn.Sequential(*layers, nn.Dropout(dropout))
