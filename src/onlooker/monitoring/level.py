"""One level of the hierarchy: two cross-modal GANs, their distance maps, and a self-organising map over those."""

import math
from operator import itemgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.learning.adversarial import ConditionalGan
from onlooker.learning.checkpoints import History
from onlooker.learning.networks import channels_last
from onlooker.learning.training import train
from onlooker.learning.unet import PatchGan, UNet
from onlooker.monitoring.couples import Couples
from onlooker.monitoring.hierarchy_config import HierarchyConfig
from onlooker.monitoring.method import Cause
from onlooker.monitoring.som import best_match, self_organising_map
from onlooker.recordings.identity import digest

CHANNELS: tuple[Cause, Cause] = "motion", "appearance"  # the errors of N^{F→O} and of N^{O→F}
FINEST = 48  # cells along a distance map, at most
COARSE = 4  # cells along the maps that the SOM sees, and along the motion map: single flow vectors are noisy
FAINT = 0.05  # a step in colour at which a flow vector counts half; colours span -1 to 1
RARE = 0.99  # the quantile of a level's own frames that scores 1, in each channel
PASS_PIXELS = 32 * 48 * 48  # in one pass through a network


class Judgement(NamedTuple):
    """What one level makes of some couples."""

    scores: Tensor  # (count,)
    heat: Tensor  # (count, cells, cells)
    causes: Tensor  # (count,): which of the CHANNELS adds more
    normal: Tensor  # (count,): whether the nearest prototype is that of a normal cluster


class Level(nn.Module):
    """Knows one situation: the couples that it was fitted on."""

    unit_flow: Tensor  # pixels a frame
    usual: Tensor  # (channels, cells, cells): the mean distance of its own frames
    spread: Tensor  # what a distance is divided by to give heat
    prototypes: Tensor  # (neurons, size)
    normal: Tensor  # (neurons,)

    def __init__(self, config: HierarchyConfig, unit_flow: float = 1.0) -> None:
        super().__init__()
        self.config, self.cells = config, cells_of(config)
        motion = _gan(3, 2, max(1, config.depth - config.half_flow), config)
        self.gans: Any = nn.ModuleList([motion, _gan(2 + config.confidence, 3, config.depth, config)])
        channels_last(self.gans)
        self.register_buffer("unit_flow", torch.tensor(unit_flow))
        self.register_buffer("usual", torch.ones(2, self.cells, self.cells))
        self.register_buffer("spread", torch.ones(2, self.cells, self.cells))
        self.register_buffer("prototypes", torch.zeros(config.som_side**2, 2 * COARSE**2))
        self.register_buffer("normal", torch.zeros(config.som_side**2, dtype=torch.bool))

    def fit(self, own: Couples, seed: int, description: str) -> History:
        """Train both GANs on the device that they are on, and learn how large their distances usually are."""
        config, rates = self.config, {"learning_rate": self.config.learning_rate, "l1_weight": self.config.l1_weight}
        objectives = [
            objective
            for channel, gan in enumerate(self.gans.requires_grad_())
            for objective in gan.objectives(itemgetter(channel), name=CHANNELS[channel], **rates)
        ]
        history = train(
            self.gans,
            objectives,
            lambda rng: self.tasks(own[torch.from_numpy(rng.integers(len(own), size=config.batch_size))]),
            steps=math.ceil(min(config.steps or math.inf, config.epochs * len(own) / config.batch_size)),
            seed=seed,
            identity=digest(config, own.frames.numpy(), own.flows.numpy()),
            description=f"Training {description}",
        )
        self.requires_grad_(False)._standardise(self.distances(own))
        return {f"{description}: {name}": losses for name, losses in history.items()}

    def tasks(self, couples: Couples) -> list[tuple[Tensor, Tensor]]:
        """The source and target of N^{F→O}, and those of N^{O→F}."""
        device = next(self.parameters()).device
        frames = couples.frames.to(device) / 127.5 - 1
        flows = couples.flows.to(device).float() / float(self.unit_flow)
        flows = flows.abs().log1p().copysign(flows)  # keeps fast turns in range
        source, target = (functional.avg_pool2d(each, 1 + self.config.half_flow) for each in (frames, flows))
        return [(source, target), (with_confidence(flows, frames) if self.config.confidence else flows, frames)]

    @torch.no_grad()
    def distances(self, couples: Couples) -> Tensor:
        """Lines 12 and 13 of Algorithm 1: the distance maps, (count, channels, cells, cells)."""
        maps = []
        for part in couples.split(math.ceil(PASS_PIXELS / self.config.side**2)):
            motion, appearance = (
                distance(gan, *task, self.config.score) for gan, task in zip(self.gans, self.tasks(part), strict=True)
            )
            maps.append(torch.cat([_scaled(_scaled(motion, COARSE), self.cells), _scaled(appearance, self.cells)], 1))
        return torch.cat(maps)

    def cluster(self, couples: Couples) -> tuple[Tensor, Tensor]:
        """Lines 14 and 16: fit the SOM, and return each couple's cluster and each cluster's mean score μ."""
        points = self._points(self.distances(couples))
        self.prototypes = self_organising_map(points, self.config.som_side)
        clusters, means = best_match(self.prototypes, points), self.prototypes.mean(1)
        means.scatter_reduce_(0, clusters, points.mean(1), "mean", include_self=False)
        self.normal = means < self.config.threshold
        return clusters, means

    def judge(self, couples: Couples) -> Judgement:
        distances = self.distances(couples)
        channels = self._heat(distances)
        channels[:, 0] *= self.config.motion_weight
        heat = channels.sum(1)
        scores, neurons = self._summary(heat), best_match(self.prototypes, self._points(distances))
        return Judgement(scores, heat, self._summary(channels).argmax(1), self.normal[neurons])

    def _standardise(self, distances: Tensor) -> None:
        spread = distances.std(0, correction=0)
        self.usual, self.spread = distances.mean(0) + 1e-6, torch.ones_like(spread)
        if self.config.score == "generator":
            self.spread = spread + spread.mean((1, 2), keepdim=True) + 1e-3  # no place is wholly predictable
        self.spread *= self._summary(self._heat(distances)).quantile(RARE, dim=0).clamp(min=1e-3)[:, None, None]

    def _heat(self, distances: Tensor) -> Tensor:
        excess = (distances - self.usual).clamp(min=0) if self.config.score == "generator" else distances
        return excess / self.spread

    def _summary(self, heat: Tensor) -> Tensor:
        """The paper averages a map. The generator's error is sharp enough for its peak to show small things."""
        return heat.amax((-2, -1)) if self.config.score == "generator" else heat.mean((-2, -1))

    def _points(self, distances: Tensor) -> Tensor:
        return (_scaled(distances, COARSE) / self.usual.mean((1, 2), keepdim=True)).flatten(1)


def cells_of(config: HierarchyConfig) -> int:
    return min(config.side, FINEST)


def distance(gan: ConditionalGan, source: Tensor, observed: Tensor, score: str) -> Tensor:
    """The paper's |D̂(X) − D̂(P)| for each patch, or the generator's |X − P| for each pixel."""
    predicted = gan.generator(source)
    if score == "discriminator":
        observed, predicted = (gan.discriminator(source, each).sigmoid() for each in (observed, predicted))
    return (observed - predicted).abs().contiguous().mean(1, keepdim=True).cpu()


def with_confidence(flows: Tensor, frames: Tensor) -> Tensor:
    """Flow times its confidence, and that confidence: 0 on a blank wall, where flow is a guess, and near 1 on edges."""
    frames = frames.contiguous()  # a mean over channels is slow when they come last
    padded = functional.pad(frames, (0, 1, 0, 1), mode="replicate")
    steps = (padded[..., 1:, :-1] - frames).square() + (padded[..., :-1, 1:] - frames).square()
    strength = steps.mean(1, keepdim=True).sqrt()
    confidence = strength / (strength + FAINT)
    return torch.cat([flows * confidence, confidence], 1).contiguous(memory_format=torch.channels_last)


def _gan(inputs: int, outputs: int, depth: int, config: HierarchyConfig) -> ConditionalGan:
    return ConditionalGan(
        UNet(inputs, outputs, width=config.width, depth=depth, dropout=config.dropout),
        PatchGan(inputs + outputs, width=config.discriminator_width, halvings=config.discriminator_depth),
    )


def _scaled(maps: Tensor, cells: int) -> Tensor:
    if maps.shape[-1] > cells:
        return functional.adaptive_avg_pool2d(maps, cells)
    return functional.interpolate(maps, cells, mode="bilinear") if maps.shape[-1] < cells else maps
