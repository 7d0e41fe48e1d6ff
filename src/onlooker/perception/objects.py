"""The default encoder: the position and shape of each object that it has discovered in the recording."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from onlooker.data.film import Film
from onlooker.learning.networks import reserve
from onlooker.learning.threads import in_threads
from onlooker.perception.base import ImageEncoder
from onlooker.perception.discovery import Objects, discover_objects
from onlooker.perception.segmentation import (
    SHAPE_SIZE,
    build_lookup_table,
    compute_moments,
    describe_shapes,
    remove_background,
    segment_image,
)
from onlooker.perception.stabilization import Stabilizer
from onlooker.recordings import Recording, Stream
from onlooker.recordings.identity import spread

SLOT_COUNT = 12
SAMPLE_COUNT = 600  # frames that it learns from
FADE_MASS = 0.025  # fraction of the usual mass at which an object's features are halved
HIDDEN_SIZE, VISIBLE_SIZE = 0.2, 0.45  # fractions of the usual size
BACKGROUND_OBJECTNESS, FULL_OBJECTNESS = 0.12, 0.3
# Smaller variations of a slot's size, position, radius, elongation and skew are aliasing, and are not amplified.
NOISE_FLOORS = 0.2, 0.01, 0.01, 0.03, 0.02, 0.02, 0.02, 0.02


class ObjectEncoder(ImageEncoder):
    """Stabilizes the image, segments it into `SLOT_COUNT` slots, and describes each slot's mask by its moments.

    The features of a slot are its size, and how its position and shape differ from their means. They fade to 0 as the
    object disappears. Slots beyond the number of discovered objects are always 0.
    """

    image_size = 128

    # The fields of `discovery.Objects`.
    prototypes: Tensor
    radii: Tensor
    backgrounds: Tensor
    mean_shapes: Tensor
    objectness: Tensor
    feature_std: Tensor

    def __init__(self, stream: Stream, size: int = SLOT_COUNT * SHAPE_SIZE) -> None:
        """`size` is ignored: the number of features is fixed."""
        super().__init__(stream, SLOT_COUNT * SHAPE_SIZE)
        self.stabilizer = Stabilizer()
        reserve(self, *Objects._fields, "feature_std")

    def fit(self, recording: Recording) -> Tensor:
        self.discover(recording)

        def encode_episode(index: int) -> Tensor:
            return self.encode(recording[index].pictures(self.stream.name, self.shape))

        return torch.cat(in_threads(encode_episode, range(len(recording)), f"Encoding {self.stream.name}"))

    def discover(self, recording: Recording) -> None:
        """Learn the stabilizer and the objects from frames spread over `recording`."""
        rng = np.random.default_rng(0)
        images = sample_images(recording, self.stream.name, self.shape, SAMPLE_COUNT)
        self.stabilizer.fit(images, rng)
        stabilized = np.stack([self.stabilizer.stabilize(image) for image in images[:: 1 + len(images) // 400]])
        for name, values in discover_objects(stabilized, SLOT_COUNT, rng)._asdict().items():
            setattr(self, name, torch.tensor(values))
        vars(self).pop("_tables", None)
        self.feature_std = self.encode(stabilized).std(0, correction=0)

    def segment(self, image: np.ndarray) -> np.ndarray:
        """The masks (height / 2, width / 2, objects) of a prepared image, from 0 to 1, after stabilization."""
        table, background = self._tables
        return remove_background(segment_image(self.stabilizer.stabilize(image), table), background)

    def measure_shapes(self, images: np.ndarray) -> np.ndarray:
        """`describe_shapes` (count, objects, SHAPE_SIZE) of each object in prepared images."""
        return describe_shapes(np.stack([compute_moments(self.segment(image)) for image in images]))

    def encode(self, images: np.ndarray) -> Tensor:
        shapes, mean_shapes = self.measure_shapes(images), self.mean_shapes.numpy()
        relative_mass = shapes[..., 0] / (mean_shapes[:, 0] + 0.5)
        visibility = relative_mass / (relative_mass + FADE_MASS)
        features = np.zeros((len(images), SLOT_COUNT, SHAPE_SIZE), np.float32)
        features[:, : len(mean_shapes)] = visibility[..., None] * (shapes - mean_shapes)
        features[:, : len(mean_shapes), 0] = np.sqrt(relative_mass)
        return torch.from_numpy(features).flatten(1)

    def track(self, features: Tensor, previous: Tensor) -> Tensor:
        """An object that is hidden, such as by the gripper, keeps the position and shape that were last seen."""
        slots, previous_slots = (each.unflatten(-1, (SLOT_COUNT, SHAPE_SIZE)) for each in (features, previous))
        size = slots[..., :1]
        confidence = ((size - HIDDEN_SIZE) / (VISIBLE_SIZE - HIDDEN_SIZE)).clamp(0, 1).square()
        unfaded = slots[..., 1:] * (1 + FADE_MASS / (size.square() + 1e-3))
        return torch.cat([size, previous_slots[..., 1:].lerp(unfaded, confidence)], -1).flatten(-2)

    def balance(self) -> Tensor:
        """Up to unit variance, but less for a slot that is hardly an object, such as a patch of background."""
        weights = torch.zeros(SLOT_COUNT, 1)
        ramp = (self.objectness - BACKGROUND_OBJECTNESS) / (FULL_OBJECTNESS - BACKGROUND_OBJECTNESS)
        weights[: len(ramp), 0] = ramp.clamp(0, 1)
        weights[0] = 1  # the best slot may be all there is
        std = self.feature_std.view(SLOT_COUNT, SHAPE_SIZE)
        return (weights * (std > 0) / std.hypot(torch.tensor(NOISE_FLOORS))).flatten()

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        background = np.ascontiguousarray(self.backgrounds.permute(1, 2, 0).numpy())
        return build_lookup_table(self.prototypes.numpy(), self.radii.numpy()), background


def sample_images(recording: Recording, camera: str, shape: tuple[int, int], count: int) -> np.ndarray:
    """Up to `count` evenly spaced frames, from at most 100 episodes so that a long recording is not decoded whole."""
    return Film(recording[spread(len(recording), 100)], camera, shape).sample(count)


def select_object_encoders(encoders: Mapping[str, ImageEncoder]) -> dict[str, ObjectEncoder]:
    return {name: encoder for name, encoder in encoders.items() if isinstance(encoder, ObjectEncoder)}
