"""G(z, s, s′) of section 4.4: a pair of observations from a transition and noise."""

import math

import torch
from torch import Tensor, nn

from onlooker.learning.networks import perceptron
from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.painter import Blobs, Deconvolution
from onlooker.planning.causal.scenes import Scene, Scenes

NOISE_GAIN = 0.3  # so that a picture begins as its state says, and the noise has to earn its part
LEAST_CHANGE = 0.01  # share of its spread; a stream that is constant in each episode must not outweigh the rest


class Generator(nn.Module):
    """Vectors are observation-conditional: o = G1(z, s, s′) and o′ = G2(z, o, s, s′). A picture shows its own state."""

    usual: Tensor  # the error of each stream between observations a horizon apart

    def __init__(self, scenes: Scenes, state: int, config: CausalConfig) -> None:
        super().__init__()
        self.names, self.sizes = list(scenes.by_name), {name: each.size for name, each in scenes.vectors.items()}
        self.ignored = [name for name in scenes.cameras if not scenes.gain[scenes.columns[name]].any()]
        self.continuous = config.system == "continuous"
        self.painter_of = {
            name: Blobs(config.noise + state, each.shape, config.hidden, config.blobs)
            if config.blobs
            else Deconvolution(config.noise + state, each.shape)
            for name, each in scenes.cameras.items()
        }
        self.painters = nn.ModuleList(self.painter_of.values())
        if size := sum(self.sizes.values()):
            inputs = config.noise + 2 * state
            self.g1 = perceptron([inputs, *config.hidden, size])
            self.g2 = perceptron([inputs + size, *config.hidden, size])
        self.register_buffer("usual", torch.ones(len(self.names)))

    def prime(self, recorded: Scene, later: Scene) -> None:
        for name, painter in self.painter_of.items():
            painter.prime(recorded[name])
        for position, name in enumerate(self.names):
            now = recorded[name]
            moved, apart = (_error(each - now).mean().item() for each in (later[name], now.roll(1, 0)))
            self.usual[position] = math.inf if name in self.ignored else max(moved, LEAST_CHANGE * apart, 1e-5)

    def forward(self, noise: Tensor, states: Tensor, following: Tensor) -> tuple[Scene, Scene]:
        first = self.first(noise, states, following)
        return first, self.paint(noise, following) | self.next_vectors(noise, first, states, following)

    def first(self, noise: Tensor, states: Tensor, following: Tensor) -> Scene:
        return self.paint(noise, states) | (self._split(self._g1(noise, states, following)) if self.sizes else {})

    def next_vectors(self, noise: Tensor, before: Scene, states: Tensor, following: Tensor) -> Scene:
        if not self.sizes:
            return {}
        vectors = torch.cat([before[name] for name in self.sizes], 1)
        change = self.g2(torch.cat([NOISE_GAIN * noise, vectors, states, following], 1))
        # A continuous state says nearly all, and building on it keeps errors from adding up along a walkthrough.
        return self._split(change + (self._g1(noise, following, following) if self.continuous else vectors))

    def paint(self, noise: Tensor, states: Tensor) -> Scene:
        return {name: each(torch.cat([NOISE_GAIN * noise, states], 1)) for name, each in self.painter_of.items()}

    def strain(self, noise: Tensor, states: Tensor, waypoints: Tensor, recorded: Scene) -> Tensor | float:
        own, imagined = (torch.cat([NOISE_GAIN * noise, each], 1) for each in (states, waypoints))
        return sum(each.strain(own, imagined, recorded[name]) for name, each in self.painter_of.items())

    def difficulty(self, recorded: Scene) -> Tensor:
        return torch.stack([each.difficulty(recorded[name]) for name, each in self.painter_of.items()]).sum(0)

    def error(self, drawn: Scene, wanted: Scene) -> Tensor:
        """(n,): the mean over the streams in `wanted`, in units of a horizon's change."""
        shares = [_error(drawn[name] - wanted[name]) / self.usual[self.names.index(name)] for name in wanted]
        return torch.stack(shares).mean(0)

    def _g1(self, noise: Tensor, states: Tensor, following: Tensor) -> Tensor:
        return self.g1(torch.cat([NOISE_GAIN * noise, states, following], 1))

    def _split(self, vectors: Tensor) -> Scene:
        return dict(zip(self.sizes, vectors.split(list(self.sizes.values()), 1), strict=True))


def _error(difference: Tensor) -> Tensor:
    """Mean squares. A picture's absolute errors count too, since squares would overlook a faint haze."""
    errors = difference.square() if difference.ndim == 2 else difference.square() + difference.abs() / 2
    return errors.flatten(1).mean(1)
