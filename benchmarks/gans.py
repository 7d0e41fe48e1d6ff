"""DCGAN (Radford et al., 2015) and InfoGAN (Chen et al., 2016), which learn single pictures and nothing of moves."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, softplus
from torch.nn.utils.parametrizations import spectral_norm

from onlooker.learning.adversarial import BETAS
from onlooker.learning.training import Objective, train
from onlooker.planning.causal.painter import Deconvolution
from onlooker.planning.causal.scenes import as_planes

STATE, NOISE, BATCH, LEARNING_RATE = 7, 2, 32, 5e-4
GUESSES, SEARCH_STEPS = 1000, 100


def convolutions(inputs: int, outputs: int) -> nn.Sequential:
    """For pictures of 64 × 64."""
    layers = (spectral_norm(nn.Conv2d(*sizes, 4, 2, 1)) for sizes in pairwise((inputs, 16, 32, 64, 64)))
    trunk = (each for layer in layers for each in (layer, nn.LeakyReLU(0.2)))
    return nn.Sequential(*trunk, nn.Flatten(), nn.Linear(64 * 4 * 4, outputs)).to(memory_format=torch.channels_last)


class Gan(nn.Module):
    """InfoGAN, or DCGAN if `information` is 0. As in InfoGAN, D and Q share all but their last layer."""

    def __init__(self, information: float) -> None:
        super().__init__()
        self.information = information
        self.generator, self.critic = Deconvolution(NOISE + STATE, (64, 64)), convolutions(3, 1 + STATE)

    def fit(self, pictures: np.ndarray, steps: int, seed: int) -> None:
        drawn: list[Tensor] = []

        def judged(planes: Tensor) -> tuple[Tensor, Tensor]:
            """D's logits, and the loss of Q on the first pictures, which were drawn from the states `drawn[0]`."""
            outputs = self.critic(4 * planes - 2)
            return outputs[:, 0], self.information * STATE * mse_loss(outputs[:BATCH, 1:], drawn[0])

        def fool(_: Tensor) -> Tensor:
            states = 2 * torch.rand(BATCH, STATE) - 1
            fake = self.draw(torch.randn(BATCH, NOISE), states)
            drawn[:] = states, fake.detach()
            logits, ignorance = judged(fake)
            return softplus(-logits).mean() + ignorance

        def judge(real: Tensor) -> Tensor:
            logits, ignorance = judged(torch.cat([drawn[1], real]))
            return (softplus(logits[:BATCH]) + softplus(-logits[BATCH:])).mean() + ignorance

        self.generator.prime(as_planes(pictures[:: len(pictures) // 100]))
        players = ("generator", fool, self.generator), ("discriminator", judge, self.critic)
        objectives = [
            Objective(name, loss, net.parameters(), LEARNING_RATE, betas=BETAS) for name, loss, net in players
        ]
        train(
            self,
            objectives,
            lambda rng: as_planes(rng.choice(pictures, BATCH)),
            steps=steps,
            seed=seed,
            identity=str(self.information),
        )
        self.requires_grad_(False)

    def draw(self, noise: Tensor, states: Tensor) -> Tensor:
        return self.generator(torch.cat([noise, states], 1))

    def encode(self, planes: Tensor) -> Tensor:
        """By latent search: the best of many guesses for each picture, improved by gradient descent."""
        guesses = 2 * torch.rand(GUESSES, STATE) - 1
        gallery = self.draw(torch.zeros(GUESSES, NOISE), guesses)
        states = guesses[torch.cdist(planes.flatten(1), gallery.flatten(1)).argmin(1)].requires_grad_()
        optimiser = torch.optim.Adam([states], 0.03)
        for _ in range(SEARCH_STEPS):
            optimiser.zero_grad()
            (self.draw(torch.zeros(len(states), NOISE), states) - planes).square().sum().backward()
            optimiser.step()
            states.data.clamp_(-1, 1)
        return states.detach()
