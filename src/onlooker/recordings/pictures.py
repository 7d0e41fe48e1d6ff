"""Pictures are uint8 RGB arrays (height, width, 3). This turns what people bring into them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps

from onlooker.errors import InputError
from onlooker.recordings.limits import check_size

Size = tuple[int, int]  # height, width

SIDE = 64  # pixels along the longer side of the images that most models read
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF")


def as_picture(array: ArrayLike, *, white: float | None = None) -> np.ndarray:
    """Convert a grey, RGB or RGBA array, channels last or first, to a picture. Alpha is dropped.

    `white` is the value of full brightness; by default, `white_level` of the array.
    """
    pixels = np.asarray(array)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[2] > 4 and pixels.shape[0] in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or pixels.dtype.kind not in "buif":
        raise InputError(
            f"A picture is an array of numbers shaped (height, width, 3), not {pixels.dtype} {np.shape(array)}."
        )
    check_size(pixels.shape[0], pixels.shape[1], "The picture")
    if pixels.shape[2] != 3:
        pixels = pixels[..., :3] if pixels.shape[2] == 4 else pixels[..., [0, 0, 0]]
    if pixels.dtype != np.uint8:
        scale = np.float32(255 / (white or white_level(pixels)))
        pixels = np.rint(pixels * scale).clip(0, 255).astype(np.uint8)
    return pixels


def white_level(pixels: np.ndarray) -> float:
    """The value of full brightness: 65535 in 16 bits, 1 for floats that stay within 0–1, otherwise 255."""
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        return float(np.iinfo(pixels.dtype).max)
    low, high = float(pixels.min()), float(pixels.max())
    white = 1.0 if pixels.dtype.kind in "bf" and high <= 1.1 else 255.0
    if not -0.1 * white <= low <= high <= 1.1 * white:  # filters overshoot a little; NaN fails too
        raise InputError(f"A picture's values must lie in 0–1 or 0–255, not {low:g} to {high:g}. Rescale it.")
    return white


def resize(picture: np.ndarray, size: Size) -> np.ndarray:
    """Scale a picture to `size` (height, width) by averaging over areas."""
    height, width = size
    check_size(height, width, "The requested picture")
    if picture.shape[:2] == (height, width):
        return picture
    return cv2.resize(halved(picture, size), (width, height), interpolation=cv2.INTER_AREA)


def rescale(picture: np.ndarray, size: Size) -> np.ndarray:
    """As `resize`, but smooth where it enlarges, for pictures that are shown."""
    return cv2.resize(picture, size[::-1]) if size[0] > len(picture) else resize(picture, size)


def halved(picture: np.ndarray, size: Size) -> np.ndarray:
    """The first stage of `resize`. OpenCV halves many times faster than it scales by any other factor."""
    while all(have % 2 == 0 and have >= 8 * want for have, want in zip(picture.shape, size, strict=False)):
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return picture


def fit_size(shape: Sequence[int], longest: int) -> Size:
    """The (height, width) with the aspect of `shape` and no side over `longest`. It never enlarges."""
    scale = min(1.0, longest / max(shape[0], shape[1]))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def read_picture(path: str | Path) -> np.ndarray:
    """Read a picture file, turned upright as its EXIF tag says."""
    return decode_picture(Path(path), str(path))


def decode_picture(file: Path | IO[bytes], name: str) -> np.ndarray:
    """Read a picture from a path or an open file; errors call it `name`."""
    with _opened(file, name) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):  # Pillow would clip these at 255
            return as_picture(np.asarray(upright), white=None if upright.mode == "F" else 65535)
        return as_picture(np.array(upright.convert("RGBA" if upright.mode == "P" else "RGB")))


def picture_size(file: Path | IO[bytes], name: str) -> Size:
    """The upright (height, width) of a picture file."""
    with _opened(file, name) as image:
        # Pillow's own `getexif` decodes a whole PNG in search of a tag after the pixels.
        sideways = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.width, image.height) if sideways else (image.height, image.width)


@contextmanager
def _opened(file: Path | IO[bytes], name: str) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=FORMATS) as image:
            check_size(image.height, image.width, name)
            yield image
    except FileNotFoundError:
        raise InputError(f"There is no picture at {name}. Check the path.") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{name} is not a picture that can be read. Save it as PNG or JPEG.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{name} has too many pixels. Scale it down.") from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"{name} cannot be read ({error}). Replace or remove it.") from error
