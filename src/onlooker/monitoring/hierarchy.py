"""`method="gan-hierarchy"`: the hierarchy of cross-modal GANs of Ravanbakhsh et al. (2018)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from onlooker.data.observations import View
from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.monitoring.couples import Couples, batches_of, couple, shrink, thinned
from onlooker.monitoring.hierarchy_config import HierarchyConfig
from onlooker.monitoring.level import CHANNELS, Judgement
from onlooker.monitoring.levels import FEWEST, Descent, Hierarchy
from onlooker.monitoring.method import MonitorMethod, Reading, Watcher
from onlooker.monitoring.senses import kept_share, running_mean
from onlooker.monitoring.subset import inside, read_stretches
from onlooker.recordings import Episode, Recording

BATCH = 32  # frames scored at once
MARGIN = 0.9  # of the threshold, which the flagged frames of an accepted run then reach at most


class GanHierarchy(MonitorMethod):
    """One `Hierarchy` a camera. The camera with the highest score speaks for all."""

    name, Config = "gan-hierarchy", HierarchyConfig
    config: HierarchyConfig

    def __init__(self, config: HierarchyConfig, card: Card) -> None:
        super().__init__(config, card)
        cameras = [camera.name for camera in card.cameras]
        if not cameras:
            raise InputError(f"The method {self.name!r} needs a camera. For vectors alone, use the default method.")
        self.hierarchy_of = {camera: Hierarchy(config, camera, card.seed) for camera in cameras}
        self.hierarchies = nn.ModuleList(self.hierarchy_of.values())
        self.stretches = [] if config.base is None else read_stretches(config.base, card.episodes)
        self.fading = kept_share(config.memory, card.fps)

    def build(self) -> None:
        for hierarchy in self.hierarchy_of.values():
            hierarchy.build()

    def needs(self, run: Episode) -> bool:
        return bool(inside(run, self.stretches).any())

    def fit(self, recording: Recording, device: torch.device) -> History:
        config, named = self.config, [inside(run, self.stretches) for run in recording]
        steps = thinned([np.ones_like(each) for each in named], config.frames)
        steps = list(map(np.union1d, steps, thinned(named, math.ceil(config.frames / 2))))  # spares a short base
        if not any(map(len, steps)):
            raise InputError(f"The method {self.name!r} needs runs of at least two frames, to measure motion.")
        base = torch.from_numpy(np.concatenate([flags[each] for flags, each in zip(named, steps, strict=True)]))
        if self.stretches and not base.any():
            raise InputError(f"The setting base, {config.base!r}, holds no frame to learn from. Name a longer stretch.")
        history: History = {}
        for camera, hierarchy in self.hierarchy_of.items():
            couples = Couples.at(recording, camera, steps, config.side)
            if not self.stretches:
                base = couples.calmest(config.calm_share if config.max_levels > 1 else 1.0)
            history |= hierarchy.construct(couples, base, device)
            hierarchy.cpu()
        return history

    def accept(self, runs: Recording, threshold: float, device: torch.device) -> None:
        """Give each camera that flags a frame one more level, whatever `max_levels` says, for the frames flagged."""
        for camera, hierarchy in self.hierarchy_of.items():
            scores = [self._unfaded(run, camera, hierarchy.descend) for run in runs]
            flagged = np.concatenate(scores) > threshold
            if not flagged.any():
                continue
            least = min(threshold, np.sort(np.concatenate(scores))[-FEWEST:][0])  # a few frames would teach too little
            steps = thinned([each >= least for each in scores], self.config.frames)
            couples = Couples.at(runs, camera, steps, self.config.side)
            self.card.history |= hierarchy.add_level(couples, torch.ones(len(couples), dtype=torch.bool), device)
            level = hierarchy.cpu().levels[-1]
            level.cluster(couples)
            highest = np.concatenate([self._unfaded(run, camera, level.judge) for run in runs])[flagged].max()
            level.spread *= max(1.0, highest / (MARGIN * threshold))

    def watcher(self) -> Watcher:
        before: View = {}
        scores = dict.fromkeys(self.hierarchy_of, 0.0)

        def watch(view: View) -> Reading:
            descents: dict[str, Descent] = {}
            heat = {}
            for camera, hierarchy in self.hierarchy_of.items():
                frame = shrink(view[camera], self.config.side)
                descents[camera] = descent = (
                    hierarchy.descend(Couples.of([couple(before[camera], frame)]))
                    if camera in before
                    else hierarchy.blank()  # one frame shows no motion
                )
                scores[camera] = self.fading * scores[camera] + (1 - self.fading) * float(descent.scores)
                cells = descent.heat[0].numpy() + 1e-9
                heat[camera], before[camera] = cells / cells.max() * scores[camera], frame
            worst = max(scores, key=scores.__getitem__)
            channel, situation = int(descents[worst].causes), int(descents[worst].situations)
            return Reading(scores[worst], CHANNELS[channel], worst, heat, None if situation < 0 else situation)

        return watch

    def scores(self, run: Episode) -> np.ndarray:
        scores = [self._unfaded(run, camera, hierarchy.descend) for camera, hierarchy in self.hierarchy_of.items()]
        return running_mean(scores, self.fading).max(0)

    def _unfaded(self, run: Episode, camera: str, judge: Callable[[Couples], Descent | Judgement]) -> np.ndarray:
        """Each frame's own score, of which the first is 0."""
        batches = batches_of(run[camera], self.config.side, BATCH)
        return np.concatenate([[0.0], *(judge(batch).scores.numpy() for batch in batches)])
