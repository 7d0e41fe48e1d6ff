"""The recorded views that a saved planner carries with it."""

import math

import cv2
import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from onlooker.progress import track
from onlooker.recordings import Recording, Stream, fit_size, resize
from onlooker.recordings.pictures import SIDE, rescale

JPEG = [cv2.IMWRITE_JPEG_QUALITY, 90]


class Album(nn.Module):
    """One stream's value at chosen frames. Vectors and tiny pictures are kept exactly, other pictures as JPEG."""

    contents: Tensor
    offsets: Tensor

    def __init__(self, stream: Stream, side: int) -> None:
        super().__init__()
        self.stream, self.side, self.exact = stream, side, max(stream.shape) <= SIDE
        self.register_buffer("contents", torch.zeros(0))
        self.register_buffer("offsets", torch.zeros(0, dtype=torch.int64))

    def fill(self, recording: Recording, episodes: np.ndarray, steps: np.ndarray) -> None:
        """Keep the frames at these episode positions and steps, which are in order."""
        name = self.stream.name
        chosen = list(zip(recording, np.split(steps, np.searchsorted(episodes, range(1, len(recording)))), strict=True))
        if self.stream.kind == "vector":
            self.contents = torch.tensor(np.vstack([episode[name][rows] for episode, rows in chosen]))
            return
        size, contents, offsets = fit_size(self.stream.shape, self.side), bytearray(), [0]
        for episode, rows in track(chosen, f"Keeping views of {name}"):
            # Tiny pictures are in the cache already, and larger ones need not enter it.
            for picture in episode.pictures(name, size)[rows] if self.exact else episode[name][rows]:
                contents += self._encode(resize(picture, size))
                offsets.append(len(contents))
        self.contents, self.offsets = torch.frombuffer(contents, dtype=torch.uint8), torch.tensor(offsets)

    def get(self, index: int, like: np.ndarray) -> np.ndarray:
        """The value at the `index`th chosen frame, in the shape of `like`."""
        if self.stream.kind == "vector":
            return self.contents[index].numpy().copy()
        start, end = self.offsets.numpy()[index : index + 2]
        return rescale(self._decode(self.contents.numpy()[start:end]), like.shape[:2])

    def _encode(self, picture: np.ndarray) -> bytes:
        if self.exact:
            return pa.compress(picture.tobytes(), "zstd", asbytes=True)
        return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), JPEG)[1].tobytes()

    def _decode(self, contents: np.ndarray) -> np.ndarray:
        if not self.exact:
            return np.asarray(cv2.imdecode(contents, cv2.IMREAD_COLOR_RGB))
        shape = (*fit_size(self.stream.shape, self.side), 3)
        return np.frombuffer(pa.decompress(contents, math.prod(shape), "zstd"), np.uint8).reshape(shape)
