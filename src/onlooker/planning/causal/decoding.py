"""Section 4.4: from a route of states to observations, as the best of K drawings."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from onlooker.planning.causal.continuous import Continuous
from onlooker.planning.causal.judges import SequenceClassifier
from onlooker.planning.causal.objective import CausalGan
from onlooker.planning.causal.scenes import Scene

STEPS = 12  # in a walkthrough, if each then shows a share of a horizon's usual change between these:
SLOWEST, FASTEST = 0.4, 0.9
MOST_STEPS = 500


class Decoder:
    def __init__(self, gan: CausalGan, classifier: SequenceClassifier | None, seed: int) -> None:
        self.gan, self.classifier, self.config = gan, classifier, gan.config
        noise = torch.randn(self.config.samples, self.config.noise, generator=torch.Generator().manual_seed(seed))
        self.noise = self.config.temperature * noise
        self.noise[0] = 0

    def decode(self, route: Tensor, start: Scene, goal: Scene) -> Scene:
        """The start, the imagined observations and the goal, as one scene."""
        start, goal = (
            {name: each.expand(len(self.noise), *each.shape[1:]) for name, each in end.items()} for end in (start, goal)
        )
        if isinstance(self.gan.system, Continuous):
            steps = self._along(route if self.config.interpolation else self._paced(route), start)
        else:
            steps = self._across(route)
        steps = [start, *steps, goal]
        best = int(self._scores(steps).argmax())
        return {name: torch.stack([step[name][best] for step in steps]) for name in start}

    def _paced(self, line: Tensor) -> Tensor:
        """States on the line, spaced so that what they show changes evenly, at a recorded pace."""
        codes = self.gan.scenes.codes(self.gan.draw(line))
        milestones = torch.cat([torch.zeros(1), codes.diff(dim=0).norm(dim=1).cumsum(0)])
        horizons = milestones[-1] / self.gan.scenes.pace.norm()
        steps = math.ceil(min(MOST_STEPS, max(1, horizons / FASTEST, min(STEPS, horizons / SLOWEST))))
        shares = np.interp(np.linspace(0, milestones[-1].item(), steps + 1), milestones, np.linspace(0, 1, len(line)))
        return line[0].lerp(line[-1], torch.from_numpy(shares).float()[:, None])

    def _along(self, route: Tensor, start: Scene) -> list[Scene]:
        """Each state between the ends, with vectors conditional on those before."""
        states, steps = route[:, None].expand(-1, len(self.noise), -1), [start]
        for state, following in pairwise(states[:-1]):
            vectors = self.gan.generator.next_vectors(self.noise, steps[-1], state, following)
            steps.append(self.gan.generator.paint(self.noise, following) | vectors)
        return steps[1:]

    def _across(self, route: Tensor) -> list[Scene]:
        """A discrete state is a region, so vectors are drawn on both sides of each border."""
        states, generator = route[:, None].expand(-1, len(self.noise), -1), self.gan.generator
        steps = [generator.first(self.noise, states[0], states[0])]
        for state, following in pairwise(states):
            steps += generator(self.noise, state, following) if generator.sizes else ()
            steps.append(generator.first(self.noise, following, following))
        return steps

    def _scores(self, steps: list[Scene]) -> Tensor:
        scenes, judge = self.gan.scenes, self.gan.discriminator
        codes = torch.stack([scenes.codes(step) for step in steps])
        pairs = scenes.pair(codes[:-1], codes[1:])
        if self.classifier:
            return logsigmoid(self.classifier(pairs)).mean(0)
        logits = [judge(judge.features(first, pair)) for first, pair in zip(steps, pairs, strict=False)]
        return logsigmoid(torch.stack(logits)).mean(0)
