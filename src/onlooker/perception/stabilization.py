"""Undo a change of lighting and a small movement of a fixed camera, before any feature is extracted.

A disturbance is 6 numbers: the shift in x and y as fractions of the image width, the rotation in radians, and the
natural logarithm of the gain of each color channel.
"""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from onlooker.learning.networks import reserve
from onlooker.recordings import fit_size

GEOMETRY, LIGHTING = slice(0, 3), slice(3, 6)
THUMBNAIL_SIZE = 24  # pixels along the longer side
MAX_SHIFT, MAX_ROTATION = 0.06, 0.05
MAX_LOG_BRIGHTNESS, MAX_LOG_COLOR_CAST = 0.4, 0.1
STAGE_COUNT = 3
MAX_EXAMPLE_COUNT = 2000  # synthetic disturbances per stage
RIDGE_PENALTY = 0.5  # relative to the mean feature variance, per example
MAX_LOG_RATIO = 0.1  # a larger difference from the background is treated as an occlusion
MAX_RESIDUAL = 0.6  # fraction of the disturbance; a correction that leaves more is disabled


def sample_disturbances(count: int, rng: np.random.Generator) -> np.ndarray:
    """Random disturbances (count, 6) from the range that the stabilizer corrects."""
    limits = np.array([MAX_SHIFT, MAX_SHIFT, MAX_ROTATION, *[MAX_LOG_COLOR_CAST] * 3])
    disturbances = limits * rng.uniform(-1, 1, (count, 6))
    disturbances[:, LIGHTING] += MAX_LOG_BRIGHTNESS * rng.uniform(-1, 1, (count, 1))
    return disturbances


def apply_disturbance(image: np.ndarray, disturbance: np.ndarray) -> np.ndarray:
    """Shift, rotate and relight a uint8 image. The negated disturbance is the inverse, to first order."""
    height, width = image.shape[:2]
    if disturbance[GEOMETRY].any():
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), np.degrees(disturbance[2]), 1)
        matrix[:, 2] += width * disturbance[:2]
        image = cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if disturbance[LIGHTING].any():
        image = cv2.transform(image, np.diag(np.exp(disturbance[LIGHTING])))
    return image


class Stabilizer(nn.Module):
    """A cascade of linear regressions from a thumbnail to its disturbance, trained on synthetic disturbances.

    The training frames contain the robot and the objects, so the regressions learn which pixels are reliable. For a
    camera that moves, they cannot recover the shift, and that correction is disabled.
    """

    background: Tensor  # (rows, columns, 3): the median log intensity
    weights: Tensor  # (stages, features + 1, 6)
    dead_zone: Tensor  # (6,): estimates up to this size occur in undisturbed frames; infinite if disabled

    def __init__(self) -> None:
        super().__init__()
        reserve(self, "background", "weights", "dead_zone")

    def fit(self, images: np.ndarray, rng: np.random.Generator) -> None:
        """Fit to uint8 `images` (count, height, width, 3), which are in the order of recording."""
        self.background = torch.tensor(np.median([_compute_log_thumbnail(_reduce(each)) for each in images], axis=0))
        block_indices = np.arange(len(images)) * 20 // len(images)
        is_validation = block_indices % 5 == 2
        if not is_validation.any():
            is_validation[-1] = True
        self._fit_cascade(images[~is_validation] if len(images) > 1 else images, rng)
        self.dead_zone = torch.tensor(self._measure_dead_zone(images[is_validation], rng))

    def stabilize(self, image: np.ndarray) -> np.ndarray:
        """`image` as the recording's camera would have shown it. An undisturbed image is returned unchanged."""
        estimate = self.estimate_disturbance(image)
        excess = abs(estimate) / self.dead_zone.numpy()
        for group in GEOMETRY, LIGHTING:
            estimate[group] *= np.clip(4 * (np.linalg.norm(excess[group]) - 1), 0, 1)
        if estimate[GEOMETRY].any() and not self._improves_match(image, estimate):
            estimate[GEOMETRY] = 0  # an unfamiliar occluder caused the estimate
        return apply_disturbance(image, -estimate)

    def estimate_disturbance(self, image: np.ndarray) -> np.ndarray:
        """The disturbance (6,) of a uint8 image, relative to the recording."""
        reduced = _reduce(image)
        estimate = np.zeros(6)
        for weights in self.weights.numpy():
            estimate += self._extract_features(reduced, estimate) @ weights
        return estimate

    def _improves_match(self, image: np.ndarray, estimate: np.ndarray) -> bool:
        reduced, pattern_size = _reduce(image), self.background.numel()
        corrected, original = (self._extract_features(reduced, each)[:pattern_size] for each in (estimate, np.zeros(6)))
        return bool(abs(corrected).mean() < abs(original).mean())

    def _fit_cascade(self, images: np.ndarray, rng: np.random.Generator) -> None:
        example_count = min(MAX_EXAMPLE_COUNT, 200 + 4 * len(images))
        disturbances = sample_disturbances(example_count, rng)
        disturbances[::4] *= 0.1
        chosen = rng.integers(len(images), size=example_count)
        examples = [_reduce(apply_disturbance(images[i], each)) for i, each in zip(chosen, disturbances, strict=True)]
        estimates = np.zeros_like(disturbances)
        stages = []
        for _ in range(STAGE_COUNT):
            features = torch.tensor(np.stack(list(map(self._extract_features, examples, estimates))))
            gram = features.T @ features
            gram.diagonal().add_(RIDGE_PENALTY * example_count * float(features.var(0).mean()) + 1e-2)
            residuals = torch.tensor(disturbances - estimates, dtype=torch.float32)
            stages.append(torch.linalg.solve(gram, features.T @ residuals))
            estimates += (features @ stages[-1]).numpy()
        self.weights = torch.stack(stages)

    def _measure_dead_zone(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        undisturbed = np.stack([self.estimate_disturbance(image) for image in images])
        dead_zone = 4 * np.sqrt(np.square(undisturbed).mean(0)) + 0.005
        disturbances = sample_disturbances(len(images), rng)
        estimates = np.stack(list(map(self.estimate_disturbance, map(apply_disturbance, images, disturbances))))
        for group, judged in (GEOMETRY, slice(0, 2)), (LIGHTING, LIGHTING):
            residual = np.linalg.norm((estimates - disturbances)[:, judged]) / np.linalg.norm(disturbances[:, judged])
            if residual > MAX_RESIDUAL:
                dead_zone[group] = np.inf
        return dead_zone

    def _extract_features(self, reduced: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        geometry = np.r_[-estimate[GEOMETRY], 0, 0, 0]
        ratios = _compute_log_thumbnail(apply_disturbance(reduced, geometry)) - self.background.numpy()
        ratios = ratios.reshape(-1, 3)
        quartiles = np.sort(ratios, axis=0)[[len(ratios) // 4, len(ratios) // 2, 3 * len(ratios) // 4]]
        pattern = (ratios - quartiles[1]).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
        gains = 5 * (quartiles - estimate[LIGHTING])
        return np.concatenate([pattern.ravel(), gains.ravel(), [1]], dtype=np.float32)


def _reduce(image: np.ndarray) -> np.ndarray:
    rows, columns = fit_size(image.shape, THUMBNAIL_SIZE)
    return cv2.resize(image, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)


def _compute_log_thumbnail(reduced: np.ndarray) -> np.ndarray:
    return np.log(cv2.pyrDown(reduced) + np.float32(4))
