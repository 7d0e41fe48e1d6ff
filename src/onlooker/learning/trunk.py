"""A small U-Net that describes each cell of 4 × 4 pixels, for networks that point into a picture."""

from torch import Tensor, nn
from torch.nn import functional

STEM = 16  # filters of the first layer


class Trunk(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(inputs, STEM, stride=2), layer(STEM, width, stride=2), layer(width, width))
        self.coarse = nn.Sequential(layer(width, width, stride=2), layer(width, width), layer(width, width))
        self.joined = layer(width, width)

    def describe(self, pictures: Tensor) -> Tensor:
        """(batch, width, rows, columns), from pictures with their channels first."""
        return self.widen(self.fine(pictures))

    def widen(self, cells: Tensor) -> Tensor:
        """Let each cell learn what lies around it."""
        return self.joined(cells + functional.interpolate(self.coarse(cells), cells.shape[2:]))


def layer(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def as_rows(cells: Tensor) -> Tensor:
    """(batch, cells, channels), from (batch, channels, rows, columns)."""
    return cells.permute(0, 2, 3, 1).flatten(1, 2)
