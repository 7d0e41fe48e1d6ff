"""The Causal InfoGAN objective (equation 5), and our terms on recorded pairs."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from onlooker.learning.adversarial import BETAS
from onlooker.learning.training import Objective
from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.generator import Generator
from onlooker.planning.causal.judges import Discriminator
from onlooker.planning.causal.scenes import Scene, Scenes
from onlooker.planning.causal.system import LatentSystem

WARM_UP_RATE = 2e-3
ODDNESS = 0.3  # of vectors, against the strain of pictures
PICTURE_NOISE = 0.1  # on the codes of recorded pictures, against learning them by heart


class Batch(NamedTuple):
    """Pairs (2, n) of recorded frames."""

    real: np.ndarray  # for the discriminator
    studied: np.ndarray  # for the generator to reconstruct
    coded: np.ndarray  # for the latent system; they are not drawn, so there can be more


class CausalGan(nn.Module):
    def __init__(self, scenes: Scenes, system: LatentSystem, config: CausalConfig) -> None:
        super().__init__()
        self.scenes, self.system, self.config = scenes, system, config
        self.generator, self.discriminator = Generator(scenes, system.size, config), Discriminator(scenes)

    def noise(self, count: int) -> Tensor:
        return torch.randn(count, self.config.noise, device=self.scenes.gain.device)

    def draw(self, states: Tensor) -> Scene:
        """What each state shows, without noise."""
        return self.generator.first(states.new_zeros(len(states), self.config.noise), states, states)

    def starts(self, codes: Tensor) -> Tensor:
        """As many states to imagine from: some of the prior, and some on plans between these recorded observations."""
        on_plans = torch.rand_like(codes[:, :1]) < self.config.waypoints
        return self.system.waypoints(self.system.encode(codes)).where(on_plans, self.system.prior(len(codes)))

    def imagine(self, states: Tensor) -> tuple[Tensor, Scene, Tensor]:
        """Transitions (2, n, size) from the latent system, the first observation drawn for each, and both codes."""
        following = self.system.transit(states)
        first, second = self.generator(self.noise(len(states)), states, following)
        return (
            torch.stack([states, following]),
            first,
            torch.stack([self.scenes.codes(first), self.scenes.codes(second)]),
        )

    def information_bound(self, states: Tensor, codes: Tensor) -> Tensor:
        """I_VLB of equation 4, with the disentangled posterior Q(s, s′|o, o′) = Q(s|o) Q(s′|o′)."""
        log_posterior = self.system.log_posterior(states.flatten(0, 1), codes.flatten(0, 1))
        return 2 * log_posterior.mean() + self.system.entropy(states[0])

    def causal_infogan_loss(self, states: Tensor, first: Scene, codes: Tensor) -> Tensor:
        """V − λ I_VLB, for G, Q and the latent system. V is −ln D, which keeps its gradient when D is winning."""
        value = softplus(-self.discriminator(self.discriminator.features(first, self.scenes.pair(*codes)))).mean()
        return value - self.config.information * self.information_bound(states, codes) + self.system.penalty(states[0])

    def discriminator_loss(self, first: Scene, codes: Tensor) -> Tensor:
        """−V, of recorded pairs and then as many imagined ones, and the R1 penalty on the recorded."""
        features = self.discriminator.features(first, self.scenes.pair(*codes))
        if not features.requires_grad:
            features.requires_grad_()
        real, fake = self.discriminator(features).chunk(2)
        (slope,) = torch.autograd.grad(real.sum(), features, create_graph=True)
        return (softplus(-real) + softplus(fake)).mean() + self.config.r1 / 2 * slope.square().sum() / len(real)

    def reconstruction_error(self, footage: Footage, pairs: np.ndarray, first: Scene, states: Tensor) -> Tensor:
        """Of recorded pairs, whose first observations are `first`, drawn from their states and no noise."""
        still = torch.zeros_like(self.noise(pairs.shape[1]))
        errors = [self.generator.error(self.generator.first(still, *states), first)]
        if second := footage.vector_scene(pairs[1]):
            errors.append(self.generator.error(self.generator.next_vectors(still, first, *states), second))
        return torch.stack(errors).mean()

    def recorded_loss(self, footage: Footage, batch: Batch) -> Tensor:
        config, first, codes = self.config, footage.scene(batch.studied[0]), footage.codes[batch.studied]
        codes = codes + PICTURE_NOISE * self.scenes.from_cameras().to(codes) * torch.randn_like(codes)
        states = self.system.encode(codes.flatten(0, 1)).unflatten(0, (2, -1))
        loss = config.consistency * self.system.inconsistency(footage.codes[batch.coded])
        if config.reconstruction:
            loss = loss + config.reconstruction * self.reconstruction_error(footage, batch.studied, first, states)
        if config.realism:
            loss = loss + config.realism * self.strain(footage, first, states[0])
        return loss

    def strain(self, footage: Footage, first: Scene, states: Tensor) -> Tensor | float:
        """How unlike recorded observations those are that lie on plans between the states of `first`."""
        waypoints, noise = self.system.waypoints(states.detach()), self.noise(len(states))
        strain = self.generator.strain(noise, states, waypoints, first)
        if self.generator.continuous and self.generator.sizes:
            drawn = self.generator.next_vectors(noise, first, states.detach(), waypoints)
            strain = strain + ODDNESS * footage.support.oddness(torch.cat(list(drawn.values()), 1)).mean()
        return strain

    def warm_up(self, footage: Footage) -> list[Objective]:
        loss = partial(self.recorded_loss, footage)
        return [Objective("recorded", loss, self._players(), WARM_UP_RATE, betas=(0.9, 0.99))]

    def game(self, footage: Footage, learning_rate: float) -> list[Objective]:
        """The turn of G, Q and the latent system, and then that of D."""
        drawn: list[tuple[Scene, Tensor]] = []  # handed from the first to the second

        def fool(batch: Batch) -> Tensor:
            with torch.no_grad():
                starts = self.starts(footage.codes[batch.studied[0]])
            states, first, codes = self.imagine(starts)
            drawn[:] = [({name: each.detach() for name, each in first.items()}, codes.detach())]
            return self.causal_infogan_loss(states, first, codes) + self.recorded_loss(footage, batch)

        def judge(batch: Batch) -> Tensor:
            (fake, codes), real = drawn.pop(), footage.scene(batch.real[0])
            first = {name: torch.cat([real[name], fake[name]]) for name in real}
            return self.discriminator_loss(first, torch.cat([footage.codes[batch.real], codes], 1))

        return [
            Objective("generator", fool, self._players(), learning_rate, betas=BETAS),
            Objective("discriminator", judge, self.discriminator.parameters(), learning_rate, betas=BETAS),
        ]

    def _players(self) -> list[nn.Parameter]:
        return [each for each in (*self.generator.parameters(), *self.system.parameters()) if each.requires_grad]
