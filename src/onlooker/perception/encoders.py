"""The registry of image encoders, and the set of encoders that a model holds for its streams."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.observations import all_vectors
from onlooker.data.timeline import Timeline
from onlooker.perception.base import ImageEncoder
from onlooker.perception.objects import ObjectEncoder
from onlooker.perception.projection import DinoEncoder, ProjectionEncoder, ResNetEncoder
from onlooker.recordings import Recording, Stream

EncoderName = Literal["objects", "pixels", "resnet-18", "dinov2-small"]

ENCODERS: dict[EncoderName, type[ImageEncoder]] = {
    "objects": ObjectEncoder,
    "pixels": ProjectionEncoder,
    "resnet-18": ResNetEncoder,
    "dinov2-small": DinoEncoder,
}


class VectorEncoder(nn.Module):
    """Standardises each column, and shrinks those that only jitter from one step to the next."""

    mean: Tensor
    gain: Tensor

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self.stream, self.size = stream, stream.shape[0]
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("gain", torch.ones(self.size))

    def fit(self, recording: Recording) -> Tensor:
        """Fit to the recording, and return the codes of all its frames."""
        values = all_vectors(recording, [self.stream])
        following = values[Timeline.of(map(len, recording)).later(1)]
        variance = np.where(np.ptp(values, axis=0) > 0, values.var(0, dtype=float), 1)
        correlation = 1 - np.square(following - values).mean(0, dtype=float) / (2 * variance)
        self.mean = torch.tensor(values.mean(0, dtype=float)).float()
        self.gain = torch.tensor(correlation.clip(0.05, 1) / np.sqrt(variance)).float()
        return self.encode(values)

    def prepare(self, value: np.ndarray) -> np.ndarray:
        return value

    def encode(self, values: np.ndarray) -> Tensor:
        return (torch.tensor(values) - self.mean) * self.gain


Encoder = VectorEncoder | ImageEncoder


class Encoders(nn.Module):
    """An encoder for each stream. `columns[name]` is where its code lies among all of them, side by side."""

    gain: Tensor  # makes the joined codes fit for a network

    def __init__(
        self, streams: Sequence[Stream], picture_size: int, camera: type[ImageEncoder] = ProjectionEncoder
    ) -> None:
        super().__init__()
        self.by_name: dict[str, Encoder] = {
            each.name: camera(each, picture_size) if each.kind == "picture" else VectorEncoder(each) for each in streams
        }
        self.parts = nn.ModuleList(self.by_name.values())
        self.cameras = {name: each for name, each in self.by_name.items() if isinstance(each, ImageEncoder)}
        self.size, self.columns = 0, {}
        for name, encoder in self.by_name.items():
            self.columns[name] = slice(self.size, self.size + encoder.size)
            self.size += encoder.size
        self.register_buffer("gain", torch.ones(self.size))

    def fit(self, recording: Recording) -> Tensor:
        """Fit to the recording, and return the joined codes (frames, size) of all its frames."""
        codes = [encoder.fit(recording) for encoder in self.by_name.values()]
        for name, encoder in self.cameras.items():
            self.gain[self.columns[name]] = encoder.balance()
        return torch.cat([torch.zeros(sum(map(len, recording)), 0), *codes], 1)

    def prepare(self, view: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: self.by_name[name].prepare(value) for name, value in view.items()}

    def encode(self, *views: dict[str, np.ndarray]) -> Tensor:
        """Joined codes (views, size) of prepared views; NaN where a view lacks a stream."""
        codes = torch.full((len(views), self.size), torch.nan)
        for name, encoder in self.by_name.items():
            if rows := [row for row, view in enumerate(views) if name in view]:
                codes[rows, self.columns[name]] = encoder.encode(np.stack([views[row][name] for row in rows]))
        return codes

    def track(self, features: Tensor, previous: Tensor) -> Tensor:
        """`ImageEncoder.track` of each camera, on joined features (..., size)."""
        tracked = features.clone()
        for name, encoder in self.cameras.items():
            columns = self.columns[name]
            tracked[..., columns] = encoder.track(features[..., columns], previous[..., columns])
        return tracked

    def from_cameras(self) -> Tensor:
        """Whether each column comes from a picture."""
        mask = torch.zeros(self.size, dtype=torch.bool)
        for name in self.cameras:
            mask[self.columns[name]] = True
        return mask
