"""The settings that follow from the recording."""

import math
from dataclasses import replace

import torch

from onlooker.learning.clusters import k_means
from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.foreground import NOISE, foreground
from onlooker.planning.causal.scenes import Scenes
from onlooker.recordings.identity import spread

COUNTS = (16, 32, 64, 128, 256)  # of discrete states
FRAMES_A_STATE = 20  # at least
NARROW = 0.6  # a state's frames should lie within this share of a horizon's move from its centre
FEW_DIMENSIONS = 4  # in more, a recording shows too few of the moves between neighbouring states
BLOBS, BUSY = 32, 0.2  # they suit pictures of which at most this share differs from the background


def fill_in(config: CausalConfig, scenes: Scenes, footage: Footage) -> CausalConfig:
    """`config` with a value for every field that training needs."""
    count = _states_needed(scenes, footage)
    listable = not scenes.cameras and _dimensions(footage) <= FEW_DIMENSIONS
    system = config.system or ("one-hot" if listable else "continuous")
    sizes = {"one-hot": count, "binary": round(math.log2(count)), "continuous": min(12, scenes.size)}
    width, warm_up, steps, batch = (256, 6000, 1000, 32) if scenes.cameras else (128, 3000, 800, 256)
    return replace(
        config,
        system=system,
        size=config.size or sizes[system],
        width=config.width or width,
        blobs=_blobs_needed(footage) if config.blobs is None else config.blobs,
        warm_up=warm_up if config.warm_up is None else config.warm_up,
        steps=config.steps or steps,
        batch=config.batch or batch,
        selector=config.selector or ("classifier" if scenes.cameras else "discriminator"),
    )


def _blobs_needed(footage: Footage) -> int:
    sample = footage.scene(footage.seen[spread(len(footage.seen), 200)])
    masses = [foreground(sample[name], sample[name].median(0).values) for name in footage.films]
    return BLOBS if all((mass > NOISE).float().mean() <= BUSY for mass in masses) else 0


def _dimensions(footage: Footage) -> int:
    """How many directions hold 99% of the variance."""
    variances = torch.linalg.svdvals(footage.codes - footage.codes.mean(0)).square()
    return int((variances.cumsum(0) < 0.99 * variances.sum()).sum()) + 1


def _states_needed(scenes: Scenes, footage: Footage) -> int:
    """The fewest clusters that are narrow for unseen frames too, or else the most that the recording can fill."""
    seen, unseen = (footage.codes[each[spread(len(each), 5000)]] for each in (footage.seen, footage.unseen))
    counts = [count for count in COUNTS if count * FRAMES_A_STATE <= len(footage.seen)] or COUNTS[:1]
    for count in counts:
        if torch.cdist(unseen, k_means(seen, count)).amin(1).square().mean() <= NARROW**2 * scenes.pace.square().sum():
            return count
    return counts[-1]
