"""Which recorded pairs the networks study, and in what order."""

from functools import partial

import numpy as np
import torch

from onlooker.learning.training import Sampler
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.objective import Batch, CausalGan

PAIRS = 200_000
CODED_PAIRS = 256  # in a batch, at least
GRADED = 3000  # pairs whose difficulty is measured
LESSONS = (0.02, 0.06, 0.15, 0.3, 0.6)  # the easiest shares of them


class Syllabus:
    """The generator studies every kind of pair alike, however rare."""

    def __init__(self, gan: CausalGan, footage: Footage, rng: np.random.Generator) -> None:
        self.gan, self.footage = gan, footage
        pairs = footage.pairs(footage.seen, PAIRS, rng)
        kinds = gan.system.kinds(footage, pairs).cpu().numpy()
        weights = 1 / np.bincount(kinds)[kinds]
        self.pairs = rng.choice(pairs, PAIRS, p=weights / weights.sum(), axis=1)

    def sample(self, rng: np.random.Generator) -> Batch:
        return self._batch(self.pairs, rng)

    def easier(self) -> list[Sampler]:
        """Pictures ever less like the one that blobs begin on. Given all at once, they land on a rope back to front."""
        if not (self.gan.scenes.cameras and self.gan.config.blobs):
            return []
        chunks = np.array_split(self.pairs[0, :GRADED], 10)
        difficulty = torch.cat([self.gan.generator.difficulty(self.footage.scene(chunk)) for chunk in chunks])
        graded = self.pairs[:, difficulty.argsort().cpu()]
        return [partial(self._batch, graded[:, : round(share * GRADED)]) for share in LESSONS]

    def _batch(self, studied: np.ndarray, rng: np.random.Generator) -> Batch:
        size = self.gan.config.batch or 1
        pairs = self.footage.pairs(self.footage.seen, max(CODED_PAIRS, size), rng)
        return Batch(pairs[:, :size], rng.choice(studied, size, axis=1), pairs)
