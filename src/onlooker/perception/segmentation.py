"""Soft segmentation by learned appearance, and the image moments of each segment."""

from functools import cache

import numba
import numpy as np
import torch

COLOR_LEVELS = 64  # per channel, in the lookup table
COLOR_OFFSET = 24.0  # added to each channel, so that sensor noise has little effect on the chromaticity of dark pixels
BRIGHTNESS_WEIGHT = 0.5  # shading changes brightness more than chromaticity
SHAPE_SIZE = 8  # numbers that describe one mask


def embed_colors(colors: np.ndarray) -> np.ndarray:
    """Two chromaticity coordinates and the log brightness of RGB `colors` (..., 3), from 0 to 255."""
    logarithms = np.log(colors.astype(np.float32) + COLOR_OFFSET)
    red, green, blue = np.moveaxis(logarithms, -1, 0)
    brightness = np.maximum(np.maximum(red, green), blue)
    return np.stack([(red - green) / 2**0.5, (red + green - 2 * blue) / 6**0.5, BRIGHTNESS_WEIGHT * brightness], -1)


@cache
def get_table_colors() -> np.ndarray:
    """The embedded color (COLOR_LEVELS ** 3, 3) of each row of a lookup table."""
    levels = np.indices((COLOR_LEVELS,) * 3).reshape(3, -1).T
    return embed_colors((levels + 0.5) * (256 / COLOR_LEVELS))


def build_lookup_table(prototypes: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The membership (COLOR_LEVELS ** 3, slots) of each color: 1 at a prototype, and 0 beyond its radius."""
    table = torch.cdist(torch.from_numpy(get_table_colors()), torch.from_numpy(prototypes))
    return table.div_(torch.from_numpy(radii)).square_().mul_(-1.5).add_(1.5).clamp_(0, 1).numpy()


@numba.njit(cache=True, nogil=True, fastmath=True)
def segment_image(image: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Memberships (height / 2, width / 2, slots) of a uint8 image, averaged over overlapping 3 × 3 windows."""
    height, width, _ = image.shape
    rows, columns, slot_count = (height + 1) // 2, (width + 1) // 2, table.shape[1]
    step = 256 // COLOR_LEVELS
    keys = np.empty((height, width), np.uint32)
    for y in range(height):
        for x in range(width):
            red, green, blue = image[y, x, 0] // step, image[y, x, 1] // step, image[y, x, 2] // step
            keys[y, x] = (red * COLOR_LEVELS + green) * COLOR_LEVELS + blue
    lines = np.empty((height, columns, slot_count), np.float32)
    for y in range(height):
        for column in range(columns):
            x = 2 * column
            left, center, right = keys[y, max(x - 1, 0)], keys[y, x], keys[y, min(x + 1, width - 1)]
            for slot in range(slot_count):
                lines[y, column, slot] = table[left, slot] + np.float32(2) * table[center, slot] + table[right, slot]
    memberships = np.empty((rows, columns, slot_count), np.float32)
    for row in range(rows):
        y = 2 * row
        above, below = lines[max(y - 1, 0)], lines[min(y + 1, height - 1)]
        memberships[row] = (above + np.float32(2) * lines[y] + below) * np.float32(1 / 16)
    return memberships


def remove_background(memberships: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Masks (rows, columns, slots) without the static scene. The third power suppresses edges and sensor noise."""
    foreground = np.maximum(memberships - background, 0)
    return foreground * foreground * foreground


@cache
def _get_monomials(rows: int, columns: int) -> np.ndarray:
    y, x = np.indices((rows, columns)).reshape(2, -1)
    x, y = (x - (columns - 1) / 2) / columns, (y - (rows - 1) / 2) / columns
    radius_squared = x * x + y * y
    return np.stack([np.ones_like(x), x, y, x * x, y * y, x * y, x * radius_squared, y * radius_squared])


def compute_moments(masks: np.ndarray) -> np.ndarray:
    """Raw moments (slots, SHAPE_SIZE) of `masks` (rows, columns, slots).

    They are the sums of 1, x, y, x², y², xy, x r² and y r², with the origin at the center and an image width of 1.
    """
    rows, columns, slot_count = masks.shape
    return (_get_monomials(rows, columns) @ masks.reshape(rows * columns, slot_count)).T


def describe_shapes(moments: np.ndarray) -> np.ndarray:
    """From raw moments (..., SHAPE_SIZE): mass, centroid (2), radius, elongation (2) and skew (2).

    Elongation is along twice the angle of the major axis. Skew points to the farthest mass, so it tells the ends apart.
    """
    mass = moments[..., 0]
    x, y, xx, yy, xy, xrr, yrr = np.moveaxis(moments[..., 1:] / (mass[..., None] + 1e-9), -1, 0)
    variance_x, variance_y, covariance = xx - x * x, yy - y * y, xy - x * y
    variance = variance_x + variance_y + 1e-4
    skew_x = xrr - x * (xx + yy) - 2 * (x * variance_x + y * covariance)
    skew_y = yrr - y * (xx + yy) - 2 * (y * variance_y + x * covariance)
    elongation = (variance_x - variance_y) / variance, 2 * covariance / variance
    skew = np.tanh(skew_x / variance**1.5), np.tanh(skew_y / variance**1.5)
    return np.stack([mass, x, y, np.sqrt(variance), *elongation, *skew], -1)
