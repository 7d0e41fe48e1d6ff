"""The adversarial step of pix2pix (Isola et al. 2017), as two objectives for `training.train`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, softplus

from onlooker.learning.training import Objective

BETAS = (0.5, 0.999)


class ConditionalGan(nn.Module):
    """`generator(source)` draws a target, and `discriminator(source, target)` gives logits that a target is real."""

    def __init__(self, generator: nn.Module, discriminator: nn.Module) -> None:
        super().__init__()
        self.generator, self.discriminator = generator, discriminator

    def generator_loss(self, source: Tensor, target: Tensor, drawn: Tensor, l1_weight: float) -> Tensor:
        """L_cGAN + λ L_L1. The first term is −log D(x, G(x)), which keeps its gradient when D is winning."""
        return softplus(-self.discriminator(source, drawn)).mean() + l1_weight * l1_loss(drawn, target)

    def discriminator_loss(self, source: Tensor, target: Tensor, drawn: Tensor) -> Tensor:
        """−L_cGAN = −log D(x, y) − log(1 − D(x, G(x))), halved to slow D down."""
        real, fake = self.discriminator(torch.cat([source, source]), torch.cat([target, drawn])).chunk(2)
        return (softplus(-real).mean() + softplus(fake).mean()) / 2

    def objectives(
        self,
        pair: Callable[[Any], tuple[Tensor, Tensor]] = tuple,
        *,
        learning_rate: float = 2e-4,
        l1_weight: float = 100.0,
        name: str = "",
    ) -> list[Objective]:
        """The generator's objective and then the discriminator's. `pair` finds the source and target in a batch."""
        drawings: list[Tensor] = []  # handed from the first to the second, which saves a pass through the generator

        def fool(batch: Any) -> Tensor:
            source, target = pair(batch)
            drawn = self.generator(source)
            drawings[:] = [drawn.detach()]
            return self.generator_loss(source, target, drawn, l1_weight)

        def judge(batch: Any) -> Tensor:
            return self.discriminator_loss(*pair(batch), drawings.pop())

        players = ("generator", fool, self.generator), ("discriminator", judge, self.discriminator)
        return [
            Objective(f"{name} {role}".strip(), loss, network.parameters(), learning_rate, betas=BETAS)
            for role, loss, network in players
        ]
