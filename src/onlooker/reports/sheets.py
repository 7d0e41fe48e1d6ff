"""Pictures laid out side by side, with captions."""

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from onlooker.data.observations import View
from onlooker.errors import InputError
from onlooker.files import staged
from onlooker.recordings import Recording
from onlooker.recordings.identity import spread

TILE = 128  # height in pixels
PAGE_WIDTH = 1300
GAP, CAPTION = 4, 18
MOST_EPISODES, MOMENTS = 24, 8

Tile = tuple[np.ndarray, str]  # a picture and its caption


def side_by_side(pictures: Sequence[np.ndarray], height: int = TILE) -> np.ndarray:
    """The pictures in a row, all scaled to one height."""
    scaled = []
    for picture in pictures:
        size = max(1, round(picture.shape[1] * height / picture.shape[0])), height
        scaled.append(np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC)))
    return np.hstack(scaled)


def cameras_of(view: Mapping[str, np.ndarray], height: int = TILE) -> np.ndarray:
    return side_by_side([value for value in view.values() if value.ndim == 3], height)


def has_pictures(view: View) -> bool:
    return any(value.ndim == 3 for value in view.values())


def sheet(rows: Sequence[Sequence[Tile]]) -> np.ndarray:
    """Rows of tiles that are `TILE` pixels high."""
    width = max(picture.shape[1] for row in rows for picture, _ in row) + GAP
    height = TILE + CAPTION + GAP
    page = Image.new("RGB", (GAP + width * max(map(len, rows)), GAP + height * len(rows)), "white")
    font = ImageFont.load_default(12)
    for y, row in enumerate(rows):
        for x, (picture, caption) in enumerate(row):
            cell = Image.new("RGB", (width - GAP, height - GAP), "white")  # clips a long caption
            cell.paste(Image.fromarray(picture))
            ImageDraw.Draw(cell).text((1, TILE + 2), caption, (40, 40, 40), font)
            page.paste(cell, (GAP + x * width, GAP + y * height))
    return np.asarray(page)


def in_rows(tiles: Sequence[Tile]) -> list[Sequence[Tile]]:
    """Broken into rows of nearly equal length that fit a page."""
    rows = math.ceil(len(tiles) / max(1, PAGE_WIDTH // tiles[0][0].shape[1]))
    columns = math.ceil(len(tiles) / rows)
    return [tiles[start : start + columns] for start in range(0, len(tiles), columns)]


def stacked(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """One below the other, on white."""
    width = max(picture.shape[1] for picture in pictures)
    return np.vstack(
        [np.pad(each, [(0, 0), (0, width - each.shape[1]), (0, 0)], constant_values=255) for each in pictures]
    )


def contact_sheet(recording: Recording) -> np.ndarray:
    """A row for each camera of episodes spread over the recording, from their first frame to their last."""
    rows = []
    for position in spread(len(recording), max(1, MOST_EPISODES // len(recording.cameras))):
        episode = recording[int(position)]
        steps = spread(len(episode), MOMENTS)
        for camera in recording.cameras:
            try:
                frames = [side_by_side([frame]) for frame in episode[camera][steps]]
                rows.append([(frame, f"{episode.id}:{step}") for frame, step in zip(frames, steps, strict=True)])
            except InputError:
                rows.append([(np.full((TILE, TILE, 3), 128, np.uint8), f"{episode.id}: unreadable")])
    return sheet(rows)


def encode(picture: np.ndarray, kind: str = "PNG") -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, quality=90)
    return file.getvalue()


def save_picture(picture: np.ndarray, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"Cannot write a picture to {path}. End its name with .png or .jpg.")
    with staged(path) as draft:
        draft.write_bytes(encode(picture, Image.registered_extensions()[path.suffix.lower()]))
