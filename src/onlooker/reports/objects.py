"""What an object encoder attends to."""

import cv2
import numpy as np
from matplotlib import colormaps

from onlooker.perception.objects import ObjectEncoder
from onlooker.recordings import Episode
from onlooker.recordings.identity import spread
from onlooker.reports.sheets import MOMENTS, Tile, sheet, side_by_side

MAX_OBJECT_COUNT = 6  # that are drawn


def draw_objects(encoders: dict[str, ObjectEncoder], episode: Episode) -> np.ndarray:
    """Two rows a camera: frames of `episode`, and the masks of the highest-ranked objects, each in its own color."""
    rows: list[list[Tile]] = []
    steps = spread(len(episode), MOMENTS)
    for name, encoder in encoders.items():
        images = episode.pictures(name, encoder.shape)[steps]
        captions = [f"{name.rpartition('.')[2]}, step {step}" for step in steps]
        rows.append([(side_by_side([image]), caption) for image, caption in zip(images, captions, strict=True)])
        rows.append([(side_by_side([_overlay_masks(encoder, image)]), "") for image in images])
    return sheet(rows)


def _overlay_masks(encoder: ObjectEncoder, image: np.ndarray) -> np.ndarray:
    masks = encoder.segment(image)[..., :MAX_OBJECT_COUNT]
    overlay = 0.3 * encoder.stabilizer.stabilize(image).mean(-1, keepdims=True).repeat(3, -1)
    for index in reversed(range(masks.shape[2])):
        opacity = np.sqrt(cv2.resize(masks[..., index], encoder.shape[::-1]))[..., None]
        overlay += opacity * (255 * np.array(colormaps["Set1"](index)[:3]) - overlay)
    return overlay.clip(0, 255).astype(np.uint8)
