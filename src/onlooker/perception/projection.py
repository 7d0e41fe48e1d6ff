"""Encoders that reduce a fixed descriptor by principal component analysis."""

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.timeline import Timeline
from onlooker.errors import warn
from onlooker.learning.chunks import joined
from onlooker.learning.networks import reserve
from onlooker.perception import pretrained
from onlooker.perception.base import ImageEncoder
from onlooker.perception.descriptors import gist
from onlooker.progress import track
from onlooker.recordings import Episode, Recording, Stream
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE

PCA_FRAMES = 4000
CHUNK = 256  # frames encoded at once


class ProjectionEncoder(ImageEncoder):
    """Projects a fixed descriptor of the image on the directions that vary most within an episode.

    What differs only between episodes, such as clutter in the background, is thereby left out.
    """

    image_size = SIDE

    mean: Tensor
    axes: Tensor  # (size, features), orthonormal
    spread: Tensor  # of the codes along each axis

    def __init__(self, stream: Stream, size: int) -> None:
        super().__init__(stream, size)
        reserve(self, "mean", "axes", "spread")

    def fit(self, recording: Recording) -> Tensor:
        episodes = [self._read(episode) for episode in track(recording, f"Reading {self.stream.name}")]
        share = min(1.0, PCA_FRAMES / sum(map(len, episodes)))
        counts = [max(2, round(share * len(frames))) for frames in episodes]
        every = 1 + sum(counts) // (2 * PCA_FRAMES)  # very many short episodes are sampled too
        samples = [
            self._flat(frames[spread(len(frames), count)])
            for frames, count in zip(episodes[::every], counts[::every], strict=True)
        ]
        self.mean = torch.stack([sample.mean(0) for sample in samples]).mean(0)
        changes = torch.cat([sample - sample.mean(0) for sample in samples])
        axes = torch.svd_lowrank(changes, min(self.size + 8, *changes.shape))[2].T[: self.size]
        self.axes = nn.functional.pad(axes, (0, 0, 0, self.size - len(axes))).contiguous()
        chunks = (frames[start : start + CHUNK] for frames in episodes for start in range(0, len(frames), CHUNK))
        codes = joined(map(self._project, chunks), sum(map(len, episodes)))
        self.spread = codes.std(0)
        if self._shows_nothing(codes, Timeline.of(map(len, recording))):
            warn(f"Nothing ever moves in {self.stream.name}, so it is ignored.")
            for each in self.axes, self.spread, codes:
                each.zero_()
        return codes

    def encode(self, images: np.ndarray) -> Tensor:
        return self._project(images)

    def unexplained(self, pictures: np.ndarray, codes: Tensor) -> Tensor:
        """The root mean square, in shares of full brightness, of what their codes leave out of prepared pictures."""
        left = (self._flat(pictures) - self.mean).square().sum(1) - codes.square().sum(1)
        return (left.clamp(min=0) / len(self.mean)).sqrt()

    def balance(self) -> Tensor:
        """Gains that make codes fit for a network: fine detail is raised, halfway to equal variance."""
        gain = (self.spread + 1e-2 * self.spread.max() + 1e-6).rsqrt()
        return (self.spread > 0) * gain / (self.spread * gain).square().mean().sqrt().clamp(min=1e-6)

    def _shows_nothing(self, codes: Tensor, timeline: Timeline) -> bool:
        """Whether the codes are constant, or faint noise. Scaled up like a real signal, either would drown the rest."""
        change, variance = timeline.usual_change(codes.numpy(), 1), float(self.spread.square().sum())
        return change < 1e-8 or (change > 1.6 * variance and float(self.spread.max()) < 0.1)

    def _read(self, episode: Episode) -> np.ndarray:
        return episode.pictures(self.stream.name, self.shape)

    def _flat(self, frames: np.ndarray) -> Tensor:
        return gist(frames).flatten(1)

    def _project(self, frames: np.ndarray) -> Tensor:
        return self._flat(frames).sub_(self.mean) @ self.axes.T


class ResNetEncoder(ProjectionEncoder):
    """The descriptor is a grid of features from a frozen, pretrained backbone."""

    backbone = pretrained.RESNET
    image_size = backbone.image_size

    def encode(self, images: np.ndarray) -> Tensor:
        return self._project(pretrained.extract_features(self.backbone, images))

    def _read(self, episode: Episode) -> np.ndarray:
        return pretrained.load_episode_features(self.backbone, episode, self.stream.name, self.shape)

    def _flat(self, frames: np.ndarray) -> Tensor:
        return torch.tensor(frames).float().flatten(1)


class DinoEncoder(ResNetEncoder):
    backbone = pretrained.DINO
    image_size = backbone.image_size
