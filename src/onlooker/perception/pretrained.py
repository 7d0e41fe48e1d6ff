"""Features of pretrained backbones, computed once a frame and shared by all models through the cache."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.errors import OnlookerError, needing
from onlooker.learning.devices import choose_device, mixed_precision
from onlooker.learning.networks import channels_last
from onlooker.recordings import Episode, cached_array

RESNET_STAGE_COUNT = 3  # the fourth stage identifies objects better, but locates them worse
GRID = (4, 4)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH_SIZE = 32


@dataclass(frozen=True)
class Backbone:
    hub_name: str
    environment_variable: str  # names a directory that replaces the download
    image_size: int
    channel_count: int
    load: Callable[[Any, str], nn.Module]  # from the transformers module and the source, to feature maps

    @property
    def source(self) -> str:
        return os.environ.get(self.environment_variable) or self.hub_name


class _PatchFeatures(nn.Module):
    """A vision transformer's patch tokens, as a feature map."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.patch_size = transformer.config.patch_size

    def forward(self, images: Tensor) -> Tensor:
        rows, columns = (max(1, round(length / self.patch_size)) for length in images.shape[2:])
        images = nn.functional.interpolate(images, (rows * self.patch_size, columns * self.patch_size), mode="bilinear")
        tokens = self.transformer(images).last_hidden_state[:, 1:]
        return tokens.mT.unflatten(2, (rows, columns))


def _load_resnet(transformers: Any, source: str) -> nn.Module:
    resnet = transformers.ResNetForImageClassification.from_pretrained(source, use_safetensors=True).resnet
    return nn.Sequential(resnet.embedder, *resnet.encoder.stages[:RESNET_STAGE_COUNT])


def _load_dino(transformers: Any, source: str) -> nn.Module:
    return _PatchFeatures(transformers.Dinov2Model.from_pretrained(source, use_safetensors=True))


RESNET = Backbone("microsoft/resnet-18", "ONLOOKER_RESNET", 128, 256, _load_resnet)
DINO = Backbone("facebook/dinov2-small", "ONLOOKER_DINOV2", 112, 384, _load_dino)


@cache
def _load_network(backbone: Backbone, source: str) -> nn.Module:
    with needing("pretrained", backbone.hub_name):
        import transformers
    try:
        network = backbone.load(transformers, source)
    except OSError as error:
        raise OnlookerError(
            f"Cannot load {source}. Connect to the internet once, or set {backbone.environment_variable} to a "
            "directory that holds it."
        ) from error
    return channels_last(nn.Sequential(network, nn.AdaptiveAvgPool2d(GRID)).eval().to(choose_device()))


@torch.no_grad()
def extract_features(backbone: Backbone, images: np.ndarray) -> np.ndarray:
    """Features (count, channels, *GRID) of uint8 `images` (count, height, width, 3)."""
    device = choose_device()
    with torch.random.fork_rng([]):  # loading draws random numbers, and happens only if the cache misses
        network = _load_network(backbone, backbone.source)
    pixels = (torch.tensor(images) / 255 - torch.tensor(MEAN)) / torch.tensor(STD)
    with mixed_precision(device):
        return network(pixels.permute(0, 3, 1, 2).to(device)).half().cpu().numpy()


def load_episode_features(backbone: Backbone, episode: Episode, camera: str, size: tuple[int, int]) -> np.ndarray:
    """`extract_features` of every frame of `camera` at `size`, from the cache where possible."""

    def fill_features(features: np.ndarray) -> None:
        images = episode.pictures(camera, size)
        for start in range(0, len(images), BATCH_SIZE):
            features[start : start + BATCH_SIZE] = extract_features(backbone, images[start : start + BATCH_SIZE])

    key = f"{backbone.source} {RESNET_STAGE_COUNT} {size} {episode.cache_key(camera)}"
    return cached_array(key, (len(episode), backbone.channel_count, *GRID), np.float16, fill_features)
