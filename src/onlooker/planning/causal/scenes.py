"""Observations as the networks hold them, and their short codes."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from onlooker.data.observations import View, all_vectors
from onlooker.data.timeline import Timeline
from onlooker.perception.descriptors import blurred
from onlooker.perception.encoders import Encoders, VectorEncoder
from onlooker.perception.projection import ProjectionEncoder
from onlooker.recordings import Recording, Stream
from onlooker.recordings.pictures import rescale

Scene = dict[str, Tensor]  # by stream: pictures (n, 3, height, width) from 0 to 1, or standardised vectors (n, size)

CODE = 128  # numbers a picture


def as_planes(pictures: np.ndarray, device: torch.device | None = None) -> Tensor:
    return torch.tensor(pictures, device=device).permute(0, 3, 1, 2).contiguous() / 255


class ColourEncoder(ProjectionEncoder):
    """Codes of blurred colours alone. They are linear in the picture, so gradients reach the generator through them."""

    def features(self, planes: Tensor) -> Tensor:
        return blurred(avg_pool2d(planes, 2, ceil_mode=True)).flatten(1)

    def _flat(self, frames: np.ndarray) -> Tensor:
        return self.features(as_planes(frames))


class Scenes(Encoders):
    low: Tensor  # of each column of a vector, in its own units
    high: Tensor
    switches: Tensor  # whether each is only ever one or the other, such as a flag
    pace: Tensor  # how far each column usually moves in a horizon

    def __init__(self, streams: Sequence[Stream]) -> None:
        super().__init__(streams, CODE, camera=ColourEncoder)
        self.vectors = {name: each for name, each in self.by_name.items() if isinstance(each, VectorEncoder)}
        for name in "low", "high", "pace":
            self.register_buffer(name, torch.zeros(self.size))
        self.register_buffer("switches", torch.zeros(self.size, dtype=torch.bool))

    def measure(self, recording: Recording, codes: Tensor, timeline: Timeline, horizon: int) -> None:
        for name, each in self.vectors.items():
            values = torch.tensor(all_vectors(recording, [each.stream]))
            own, (low, high) = self.columns[name], values.aminmax(dim=0)
            self.low[own], self.high[own], self.switches[own] = low, high, ((values == low) | (values == high)).all(0)
        self.pace = (codes[timeline.later(horizon)] - codes).square().mean(0).sqrt()

    def codes(self, scene: Scene) -> Tensor:
        """(n, size), fit for a network."""
        parts = [
            (each.features(scene[name]) - each.mean) @ each.axes.T if isinstance(each, ColourEncoder) else scene[name]
            for name, each in self.by_name.items()
        ]
        return torch.cat(parts, 1) * self.gain

    def pair(self, before: Tensor, after: Tensor) -> Tensor:
        """What a judge of moves is told about two codes: the first, and the change in units of a usual one."""
        return torch.cat([before, (after - before) / (self.pace + 0.1 * self.pace.mean())], -1)

    def of(self, view: View) -> Scene:
        """A scene of one, with the streams that the view has."""
        return {
            name: as_planes(value[None]) if name in self.cameras else self.vectors[name].encode(value[None])
            for name, value in self.prepare(view).items()
        }

    def view(self, scene: Scene, index: int, shapes: Mapping[str, tuple[int, ...]]) -> View:
        """One observation of a scene in the recording's units and range, with pictures of these shapes."""
        view = {}
        for name, each in self.vectors.items():
            low, high, switches = (limit[self.columns[name]] for limit in (self.low, self.high, self.switches))
            value = scene[name][index] / each.gain + each.mean
            view[name] = value.clamp(low, high).where(~switches, low.where(value < (low + high) / 2, high)).numpy()
        for name in self.cameras:
            picture = (255 * scene[name][index].clamp(0, 1)).round().byte().permute(1, 2, 0).contiguous().numpy()
            height, width, _ = shapes[name]
            view[name] = rescale(picture, (height, width))
        return {name: view[name] for name in self.by_name}
