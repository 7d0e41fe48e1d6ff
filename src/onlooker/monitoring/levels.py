"""One camera's hierarchy of GANs: how it is constructed, and how a frame descends through it."""

from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from onlooker.learning.checkpoints import History
from onlooker.monitoring.couples import Couples
from onlooker.monitoring.hierarchy_config import HierarchyConfig
from onlooker.monitoring.level import Level, cells_of

FEWEST = 16  # frames that are worth a level
STILL = 0.02  # pixels a frame; slower flow is noise, which must not be magnified


class Descent(NamedTuple):
    """What the hierarchy makes of some couples."""

    scores: Tensor  # (count,)
    heat: Tensor  # (count, cells, cells)
    causes: Tensor  # (count,): positions in CHANNELS
    situations: Tensor  # (count,): the level that claims the frame, or -1


class Hierarchy(nn.Module):
    """The levels, from the base on."""

    count: Tensor  # of the levels, for `build`

    def __init__(self, config: HierarchyConfig, camera: str, seed: int) -> None:
        super().__init__()
        self.config, self.camera, self.seed = config, camera, seed
        self.levels: Any = nn.ModuleList()
        self.register_buffer("count", torch.tensor(0))

    def build(self) -> None:
        self.levels = nn.ModuleList(Level(self.config) for _ in range(int(self.count)))

    def construct(self, couples: Couples, base: Tensor, device: torch.device) -> History:
        """Algorithm 1, with X = `couples` and V₀ = `couples[base]`.

        A level sees only the couples that reach it, as at test time. Otherwise each would find the last one's strange,
        without end. The largest cluster above θ goes first, and the last level allowed takes them all.
        """
        history: History = {}
        subset = base
        while True:
            history |= self.add_level(couples, subset, device)
            clusters, means = self.levels[-1].cluster(couples)
            unexplained = means[clusters] >= self.config.threshold
            room = self.config.max_levels - len(self.levels)
            if not room or unexplained.sum() < FEWEST:
                return history
            couples, clusters = couples[unexplained], clusters[unexplained]
            subset = clusters == clusters.mode().values
            if room == 1 or subset.sum() < FEWEST:
                subset = torch.ones_like(subset)

    def add_level(self, couples: Couples, subset: Tensor, device: torch.device) -> History:
        """Lines 10 and 11. A level starts as a copy of the one before, which already knows much of the scene."""
        first = not self.levels
        level = Level(self.config, max(float(couples.speeds.mean()), STILL)) if first else deepcopy(self.levels[-1])
        level.gans.to(device)
        history = level.fit(couples[subset], self.seed, f"{self.camera} level {len(self.levels)}")
        self.levels.append(level)
        self.count = torch.tensor(len(self.levels))
        return history

    def descend(self, couples: Couples) -> Descent:
        """A frame belongs to the first level that puts it in a normal cluster, or else to the one that it fits best.

        It is abnormal only if every level finds it so, so its score is the lowest of theirs.
        """
        judgements = (level.judge(couples) for level in self.levels)
        scores, heat, causes, normal = map(torch.stack, zip(*judgements, strict=True))
        (lowest, best), frames = scores.min(0), torch.arange(len(couples))
        # Even an outlier has a nearest prototype, so no level claims what is rarer than rare in both channels.
        familiar = scores <= 1 + self.config.motion_weight
        claims = normal & familiar
        situations = torch.where(claims.any(0), claims.byte().argmax(0), torch.where(familiar.any(0), best, -1))
        return Descent(lowest, heat[best, frames], causes[best, frames], situations)

    def blank(self) -> Descent:
        """What is said of a frame that cannot be judged."""
        cells = cells_of(self.config)
        return Descent(torch.zeros(1), torch.zeros(1, cells, cells), torch.tensor([0]), torch.tensor([-1]))
