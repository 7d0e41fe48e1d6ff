"""How well training is going, judged without an oracle."""

import numpy as np
import torch
from torch import Tensor

from onlooker.learning.clusters import k_means, nearest
from onlooker.learning.training import seeded
from onlooker.planning.causal.discrete import Discrete
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.objective import CausalGan
from onlooker.planning.causal.scenes import Scene

PAIRS = 512
CELLS = 24
LEAST_COVERAGE = 0.4
LEAST_SAY = 0.2


class Health:
    def __init__(self, gan: CausalGan, footage: Footage, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.gan, self.footage, self.seed = gan, footage, seed
        self.unseen = footage.pairs(footage.unseen, PAIRS, rng)
        self.seen = footage.codes[footage.pairs(footage.seen, PAIRS, rng)]
        cells = min(CELLS, gan.system.size // 2) if isinstance(gan.system, Discrete) else CELLS  # few states fill few
        self.cells = k_means(self.seen[0].cpu(), cells).to(self.seen)

    def loss(self) -> Tensor:
        """How far imagined pairs lie from unseen ones, in units of how far recorded ones do, and any error of ours."""
        with seeded(self.seed):
            loss = self._gap(self._imagine()[2]) / self._gap(self.seen).clamp(min=1e-3)
        if self.gan.config.reconstruction:
            states = torch.stack([self.gan.system.encode(codes) for codes in self.footage.codes[self.unseen]])
            first = self.footage.scene(self.unseen[0])
            loss = loss + self.gan.reconstruction_error(self.footage, self.unseen, first, states)
        return loss

    @torch.no_grad()
    def collapse(self) -> str | None:
        """What has collapsed, if anything has."""
        with seeded(self.seed):
            states, _, (codes, _) = self._imagine()
            again = self.gan.scenes.codes(self.gan.generator.first(self.gan.noise(PAIRS), *states))
        if (coverage := torch.minimum(self._shares(codes), self._shares(self.seen[0])).sum()) < LEAST_COVERAGE:
            return f"what it imagines covers only {coverage:.0%} of the recording"
        if (say := 1 - (again - codes).square().mean() / (again.roll(1, 0) - codes).square().mean()) < LEAST_SAY:
            return f"its states decide only {max(float(say), 0):.0%} of what it imagines"
        return None

    def _imagine(self) -> tuple[Tensor, Scene, Tensor]:
        return self.gan.imagine(self.gan.starts(self.seen[0]))

    def _gap(self, codes: Tensor) -> Tensor:
        """The mean distance to the nearest pair of the other set, taken both ways: nothing missed, nothing made up."""
        distances = torch.cdist(self.gan.scenes.pair(*codes), self.gan.scenes.pair(*self.footage.codes[self.unseen]))
        return distances.amin(0).mean() + distances.amin(1).mean()

    def _shares(self, codes: Tensor) -> Tensor:
        return nearest(codes, self.cells).bincount(minlength=len(self.cells)) / len(codes)
