"""The generators that Sharma et al. (2019) compare theirs with, and the measures of their Table 1."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss

from onlooker.imitation.lessons import Answer, Question
from onlooker.imitation.pix2pix import Pix2Pix, Pix2PixConfig
from onlooker.learning.adversarial import BETAS
from onlooker.learning.card import Card
from onlooker.learning.pixels import as_bytes
from onlooker.learning.training import Objective
from onlooker.learning.unet import PatchGan, UNet

LATER = slice(6, 9)  # the channels of a source that hold the demonstration at t + k


class OnlyL1(Pix2Pix):
    distance = staticmethod(l1_loss)

    def objectives(self) -> list[Objective]:
        def loss(batch: tuple[Tensor, Tensor]) -> Tensor:
            return self.distance(self.gan.generator(batch[0]), batch[1])

        return [Objective("distance", loss, self.gan.generator.parameters(), self.config.learning_rate)]


class OnlyL2(OnlyL1):
    distance = staticmethod(mse_loss)


class CycleGan(Pix2Pix):
    """Zhu et al. (2017): translates the demonstration's frame at t + k, and never sees the robot's present view."""

    def __init__(self, config: Pix2PixConfig, card: Card) -> None:
        super().__init__(config, card)
        ways = (nn.Sequential(UNet(3, 3, width=config.width, depth=config.depth), nn.Tanh()) for _ in range(2))
        judges = (PatchGan(3, width=config.width, halvings=config.halvings).layers for _ in range(2))
        self.gan = nn.ModuleList([nn.ModuleList(ways), nn.ModuleList(judges)]).to(memory_format=torch.channels_last)

    def objectives(self) -> list[Objective]:
        (ways, judges), drawings = self.gan, []

        def fool(batch: tuple[Tensor, Tensor]) -> Tensor:
            reals = batch[0][:, LATER], batch[1]
            drawn = [way(real) for way, real in zip(ways, reals, strict=True)]
            drawings[:] = [each.detach() for each in drawn]
            cycles = l1_loss(ways[1](drawn[0]), reals[0]) + l1_loss(ways[0](drawn[1]), reals[1])
            return (
                sum((judge(each) - 1).square().mean() for judge, each in zip(judges, drawn, strict=True)) + 10 * cycles
            )

        def judge(batch: tuple[Tensor, Tensor]) -> Tensor:
            cases = zip(judges, (batch[1], batch[0][:, LATER]), drawings, strict=True)
            return sum((each(real) - 1).square().mean() + each(fake).square().mean() for each, real, fake in cases) / 2

        players = ("generators", fool, ways), ("discriminators", judge, judges)
        return [Objective(name, loss, nets.parameters(), 2e-4, betas=BETAS) for name, loss, nets in players]

    def draw(self, question: Question) -> Answer:
        return Answer(as_bytes(self.gan[0][0](self.source(question)[:, LATER]).permute(0, 2, 3, 1)))


TRANSLATORS = {"pix2pix": Pix2Pix, "L1 only": OnlyL1, "L2 only": OnlyL2, "CycleGAN": CycleGan}


def picture_scores(drawn: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Means over pictures. L1 and L2, the root mean square, are in grey levels."""
    a, b = drawn.astype(float), true.astype(float)
    roots = np.sqrt(np.square(a - b).mean((1, 2, 3))).clip(min=1)  # a perfect copy would have an infinite PSNR
    scores = {"L1": abs(a - b), "L2": roots, "PSNR": 20 * np.log10(255 / roots), "SSIM": list(map(_ssim, a, b))}
    return {name: float(np.mean(values)) for name, values in scores.items()}


def _ssim(a: np.ndarray, b: np.ndarray) -> float:
    """Wang et al. (2004), with their window and constants."""
    mean_a, mean_b, aa, bb, ab = (
        cv2.GaussianBlur(each, (11, 11), 1.5)[5:-5, 5:-5] for each in (a, b, a * a, b * b, a * b)
    )
    squares, product, (c1, c2) = mean_a**2 + mean_b**2, mean_a * mean_b, np.square([0.01 * 255, 0.03 * 255])
    return float(((2 * product + c1) * (2 * (ab - product) + c2) / ((squares + c1) * (aa + bb - squares + c2))).mean())
