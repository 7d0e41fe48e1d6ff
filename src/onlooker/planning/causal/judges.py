"""Two judges of a pair of observations: the discriminator, and the sequence classifier of section 6.2."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, softplus
from torch.nn.utils.parametrizations import spectral_norm

from onlooker.learning.checkpoints import History
from onlooker.learning.networks import perceptron
from onlooker.learning.training import Objective, train
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.scenes import Scene, Scenes

CHANNELS = (3, 16, 32, 32)  # each layer halves the picture
GRAIN = 0.03  # noise that hides a camera's own from the discriminator
WIDTH = 128
BATCH = 256


class Discriminator(nn.Module):
    """D(o, o′). It sees the move in the codes, and whether the first observation's details look right."""

    def __init__(self, scenes: Scenes) -> None:
        super().__init__()
        self.trunk_of = {name: _trunk() for name in scenes.cameras}
        self.trunks = nn.ModuleList(self.trunk_of.values())
        self.head = perceptron([2 * scenes.size + CHANNELS[-1] * len(self.trunks), WIDTH, WIDTH, 1], nn.LeakyReLU)

    def features(self, first: Scene, pair: Tensor) -> Tensor:
        """`pair` is from `Scenes.pair`."""
        details = []
        for name, trunk in self.trunk_of.items():
            small = avg_pool2d(first[name], 2, ceil_mode=True)
            small = small + GRAIN * torch.randn_like(small) if self.training else small
            details.append(trunk(8 * small - 4).sum((2, 3)) / 4)
        return torch.cat([pair, *details], 1)

    def forward(self, features: Tensor) -> Tensor:
        """Logits (n,) that the pairs are real."""
        return self.head(features)[:, 0]


def _trunk() -> nn.Module:
    convolutions = (spectral_norm(nn.Conv2d(*sizes, 3, 2, 1)) for sizes in pairwise(CHANNELS))
    return nn.Sequential(*(layer for each in convolutions for layer in (each, nn.LeakyReLU(0.2))))


class SequenceClassifier(nn.Module):
    """Tells pairs that follow each other from pairs drawn apart. It never sees an imagined observation in training."""

    def __init__(self, scenes: Scenes) -> None:
        super().__init__()
        self.network = perceptron([2 * scenes.size, WIDTH, WIDTH, 1], nn.ReLU)

    def forward(self, pair: Tensor) -> Tensor:
        """Logits that pairs, from `Scenes.pair`, are sequential."""
        return self.network(pair)[..., 0]

    def fit(self, scenes: Scenes, footage: Footage, seed: int, identity: str) -> History:
        def sample(among: np.ndarray, count: int, rng: np.random.Generator) -> Tensor:
            first, later = footage.pairs(among, count, rng)
            return scenes.pair(
                footage.codes[np.stack([first, first])], footage.codes[np.stack([later, np.roll(later, 1)])]
            )

        def loss(pairs: Tensor) -> Tensor:
            sequential, apart = self(pairs)
            return (softplus(-sequential) + softplus(apart)).mean() / 2

        unseen = sample(footage.unseen, 8 * BATCH, np.random.default_rng(seed))
        return train(
            self,
            [Objective("classifier", loss, self.parameters(), 3e-3, weight_decay=0.1)],
            lambda rng: sample(footage.seen, BATCH, rng),
            steps=int(np.clip(len(footage.seen) // 10, 100, 1500)),
            seed=seed,
            identity=identity,
            validate=lambda: loss(unseen),
            description="Training the sequence classifier",
            bf16=False,
        )
