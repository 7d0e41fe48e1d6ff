"""What every image encoder provides."""

import numpy as np
from torch import Tensor, nn

from onlooker.recordings import Recording, Stream, fit_size, resize


class ImageEncoder(nn.Module):
    """Turns one camera's images into `size` features each. Its buffers are all that is saved."""

    image_size: int  # pixels along the longer side of its input

    def __init__(self, stream: Stream, size: int) -> None:
        super().__init__()
        self.stream = stream
        self.size = size
        self.shape = fit_size(stream.shape, self.image_size)

    def fit(self, recording: Recording) -> Tensor:
        """Fit to `recording`, and return the features (frames, size) of all its frames."""
        raise NotImplementedError

    def prepare(self, image: np.ndarray) -> np.ndarray:
        """`image` at the input size."""
        return resize(image, self.shape)

    def encode(self, images: np.ndarray) -> Tensor:
        """The features (count, size) of prepared uint8 images (count, height, width, 3)."""
        raise NotImplementedError

    def track(self, features: Tensor, previous: Tensor) -> Tensor:
        """`features` (..., size), completed by the result of this call for the previous frame of the run."""
        return features

    def balance(self) -> Tensor:
        """Gains (size,) that scale the features for a network's input."""
        raise NotImplementedError
