"""Continuous states: small Gaussian steps in a cube, so that a straight line is a plan."""

import math

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn
from torch.distributions import Normal

from onlooker.learning.clusters import k_means, nearest
from onlooker.learning.networks import perceptron
from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.scenes import Scenes
from onlooker.planning.causal.system import Error, LatentSystem
from onlooker.recordings.identity import spread

REGIONS, SAMPLE = 200, 5000  # and the frames that they are found from
LINE = 64  # states along a route, of which a walkthrough keeps some
SLOWNESS = 0.1  # how much Q gives way to T; more bends the space, since every function of a slow state is slow too
SEARCH_STEPS, SEARCH_RATE, SEARCH_LEASH = 25, 0.04, 0.02


class Continuous(LatentSystem):
    usual_step: Tensor
    regions: Tensor  # some recorded states
    islands: Tensor  # of each region: a number that it shares with all that recorded moves join it to

    def __init__(self, size: int, scenes: Scenes, config: CausalConfig) -> None:
        super().__init__(size, scenes, config)
        self.q = perceptron([scenes.size, *config.hidden, size])
        self.q_spread = nn.Parameter(torch.full((size,), -1.0))  # logarithms
        self.t_spread = perceptron([size, 32, size], last_gain=0.1)
        for name in "usual_step", "regions", "islands":
            self.register_buffer(name, torch.ones(()))

    def settle(self, footage: Footage) -> None:
        states = self.encode(footage.codes).cpu().numpy()
        self.usual_step.fill_(footage.timeline.usual_change(states, footage.horizon) ** 0.5 or 1)
        codes, later = footage.codes.cpu(), footage.timeline.later(1)
        centres = k_means(codes[spread(len(codes), SAMPLE)], REGIONS)
        region = nearest(codes, centres)
        radii = torch.zeros(REGIONS).scatter_reduce(0, region, (codes - centres[region]).norm(dim=1), "mean")
        gaps = torch.cdist(centres, centres) - radii - radii[:, None]
        joined = gaps <= footage.timeline.usual_change(codes.numpy(), footage.horizon) ** 0.5
        joined[region, region[later]] = True
        self.regions = torch.from_numpy(states)[nearest(centres, codes)]
        self.islands = torch.from_numpy(connected_components(joined.numpy(), directed=False)[1])

    def kinds(self, footage: Footage, pairs: np.ndarray) -> Tensor:
        """The region that each starts in: starts and goals are often unusual shapes."""
        codes = footage.codes.cpu()
        return nearest(codes, k_means(codes[pairs[0, :SAMPLE]], REGIONS))[pairs[0]]

    def transition(self, states: Tensor) -> Normal:
        return Normal(states, 0.01 + (self.t_spread(states) - 1.5).exp(), validate_args=False)

    def prior(self, count: int) -> Tensor:
        return 2 * torch.rand(count, self.size, device=self.q_spread.device) - 1

    def waypoints(self, states: Tensor) -> Tensor:
        return states.lerp(states.roll(1, 0), torch.rand_like(states[:, :1]))

    def transit(self, states: Tensor) -> Tensor:
        return self.transition(states).rsample()

    def entropy(self, states: Tensor) -> Tensor:
        return self.size * math.log(2) + self.transition(states).entropy().sum(1).mean()

    def penalty(self, states: Tensor) -> Tensor:
        """L_cont = E ‖Σ(s)‖₂."""
        return self.config.variance_penalty * self.transition(states).variance.norm(dim=1).mean()

    def log_posterior(self, states: Tensor, codes: Tensor) -> Tensor:
        return Normal(self.encode(codes), self.q_spread.exp(), validate_args=False).log_prob(states).sum(1)

    def encode(self, codes: Tensor) -> Tensor:
        return self.q(codes).tanh()

    def inconsistency(self, pairs: Tensor) -> Tensor:
        states = self.encode(pairs)
        before, after = states.detach().lerp(states, SLOWNESS)
        surprise = -self.transition(before).log_prob(after).sum(1).mean()
        # The divergence between two Gaussians, with the moments of the states and of the prior.
        mean, covariance = states[0].mean(0), 3 * states[0].T.cov().reshape(self.size, self.size)
        volume = (covariance + 1e-3 * torch.eye(self.size, device=mean.device)).logdet()
        return surprise + (covariance.trace() + 3 * mean @ mean - self.size - volume) / 2

    def search(self, error: Error, guess: Tensor | None) -> Tensor:
        origin = torch.zeros(1, self.size) if guess is None else self.encode(guess)
        state = origin.clone().requires_grad_()
        optimiser, steps = torch.optim.Adam([state]), SEARCH_STEPS * (4 if guess is None else 1)
        for step in range(steps):
            with torch.enable_grad():
                (error(state) + SEARCH_LEASH * (state - origin).square().sum()).backward()
            optimiser.param_groups[0]["lr"] = SEARCH_RATE * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
            state.data.clamp_(-1, 1)
        return state.detach()

    def route(self, start: Tensor, goal: Tensor) -> Tensor | None:
        if len(self.islands[nearest(torch.cat([start, goal]), self.regions)].unique()) > 1:
            return None
        return start.lerp(goal, torch.linspace(0, 1, max(2, self.config.interpolation or LINE))[:, None])

    def locate(self, codes: Tensor) -> Tensor:
        return self.encode(codes) / self.usual_step
