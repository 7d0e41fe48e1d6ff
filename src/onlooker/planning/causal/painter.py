"""Two ways from a state to a picture."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, smooth_l1_loss

from onlooker.learning.networks import perceptron
from onlooker.planning.causal.foreground import distance_to, foreground, template_of

UNIT = 16.0  # pixels that a blob moves for one unit of the network's output
RADIUS = 1.2  # pixels, at first
OPACITY = 2.0  # at first, at a blob's centre, against 1 for the background
RESTRAINT = 0.02  # size, opacity and colour change this much more slowly than place
FAINTEST = -20.0  # smaller exponents lead to denormal numbers, which are slow
TIED = 3.5  # usual gaps between neighbours, within which blobs are tied to each other
TRANSPORT, SHAPELINESS = 4.0, 0.6  # weights, against 1 for stretched ties
CHANNELS = (128, 64, 32, 16)  # of the deconvolutions, each of which doubles the picture


class Painter(nn.Module):
    """From inputs (n, size) to pictures (n, 3, height, width)."""

    def prime(self, pictures: Tensor) -> None:
        """Before training, given some recorded pictures."""

    def difficulty(self, pictures: Tensor) -> Tensor:
        """(n,): after priming, how far each picture is from what it draws."""
        return pictures.new_zeros(len(pictures))

    def strain(self, recorded: Tensor, imagined: Tensor, pictures: Tensor) -> Tensor | float:
        """A loss on the inputs that should draw these pictures, and on as many that plans would pass through."""
        return 0.0


class Deconvolution(Painter):
    """The paper's generator, as in DCGAN but narrower. It suits any scene, but fades things rather than move them."""

    def __init__(self, inputs: int, shape: tuple[int, int]) -> None:
        super().__init__()
        self.shape, seed = shape, [math.ceil(side / 2 ** len(CHANNELS)) for side in shape]
        layers: list[nn.Module] = [nn.Linear(inputs, CHANNELS[0] * math.prod(seed)), nn.Unflatten(1, (-1, *seed))]
        for wide, narrow in pairwise((*CHANNELS, 3)):
            layers += nn.GroupNorm(4, wide), nn.ReLU(), nn.ConvTranspose2d(wide, narrow, 4, 2, 1)
        self.network = nn.Sequential(*layers)

    @torch.no_grad()
    def prime(self, pictures: Tensor) -> None:
        self.network[-1].get_parameter("bias").copy_(pictures.mean((0, 2, 3)).logit(0.01))

    def forward(self, inputs: Tensor) -> Tensor:
        return interpolate(self.network(inputs), self.shape, mode="area").sigmoid()


class Blobs(Painter):
    """Soft blobs over a fixed background. A network says where each lies, so a small change of state moves things.

    They begin on what moves in one recorded picture, and those that touch there stay tied to each other.
    """

    places: Tensor  # (blobs, 2), in that picture
    ties: Tensor  # (blobs, blobs)

    def __init__(self, inputs: int, shape: tuple[int, int], hidden: list[int], blobs: int) -> None:
        super().__init__()
        self.network = perceptron([inputs, *hidden, 8 * blobs], last_gain=0.1)
        self.looks = nn.Parameter(torch.zeros(blobs, 6))  # two log radii, log opacity, colour
        # Learned, since the median keeps a ghost of whatever lies in one place most of the time.
        self.background = nn.Parameter(torch.zeros(3, *shape))
        self.register_buffer("places", torch.zeros(blobs, 2))
        self.register_buffer("ties", torch.eye(blobs))

    @torch.no_grad()
    def prime(self, pictures: Tensor) -> None:
        self.background.copy_(pictures.median(0).values)
        self.places, colours = template_of(pictures, self.background, len(self.places))
        gaps = torch.cdist(self.places, self.places)
        spacing = gaps.sort(1).values[:, 1].median().item()
        radius = max(RADIUS, spacing / 2)
        self.looks[:, :3], self.looks[:, 3:] = torch.tensor([radius, radius, OPACITY]).log(), colours
        self.ties = (gaps <= TIED * spacing).float()

    def arrange(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The place and the looks of each blob. Moves spread along ties, which keeps the blobs in their order."""
        moves, changes = self.network(inputs).unflatten(1, (-1, 8)).split([2, 6], 2)
        shared = self.ties / self.ties.sum(1, keepdim=True)
        spread = 0.3 * shared + 0.7 * shared.matrix_power(4)
        return self.places + UNIT * spread @ moves, self.looks + RESTRAINT * changes

    def forward(self, inputs: Tensor) -> Tensor:
        """A pixel is the mean of the blobs' colours and the background's, weighed by opacity.

        Blobs are separable, which makes a whole picture one matrix product.
        """
        places, looks = self.arrange(inputs)
        rows, columns = (
            _bell(places[..., axis, None], looks[..., axis, None], size)
            for axis, size in enumerate(self.background.shape[1:])
        )
        rows = rows * looks[..., 2:3].clamp(max=10).exp()
        paint = (looks[..., 3:, None] * rows[:, :, None]).flatten(2)
        colour = torch.baddbmm(self.background.flatten(0, 1), paint.mT, columns).unflatten(1, (3, -1))
        return colour * (1 + rows.mT @ columns).reciprocal()[:, None]

    def difficulty(self, pictures: Tensor) -> Tensor:
        return distance_to(foreground(pictures, self.background), self.places.expand(len(pictures), -1, -1))

    def strain(self, recorded: Tensor, imagined: Tensor, pictures: Tensor) -> Tensor:
        """Ties keep their length, blobs lie on what moves, and imagined blobs lie as far apart as recorded ones do."""
        places = self.arrange(torch.cat([recorded, imagined]))[0]
        gaps, tied = torch.cdist(places, places), self.ties.bool()
        stretch = smooth_l1_loss(gaps[:, tied], torch.cdist(self.places, self.places)[tied].expand(len(gaps), -1))
        spread, usual = torch.std_mean(gaps[: len(recorded)].detach(), 0, correction=0)
        oddness = ((gaps[len(recorded) :] - usual).abs() / (spread + 0.3) - 1).relu().square().mean()
        transport = distance_to(foreground(pictures, self.background), places[: len(recorded)]).mean()
        return stretch + TRANSPORT * transport + SHAPELINESS * oddness


def _bell(centre: Tensor, log_radius: Tensor, size: int) -> Tensor:
    offsets = (torch.arange(size, device=centre.device) - centre) * (-log_radius.clamp(min=-2)).exp()
    return (-offsets.square() / 2).clamp(min=FAINTEST).exp()
