"""A walkthrough as a sheet of pictures, a plot or a video."""

from pathlib import Path

import numpy as np

from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.planning import Walkthrough
from onlooker.recordings import write_video
from onlooker.recordings.identity import spread
from onlooker.reports.sheets import TILE, cameras_of, has_pictures, in_rows, save_picture, sheet

MOST_TILES = 48


def caption(walkthrough: Walkthrough, index: int, card: Card) -> str:
    """Where a view comes from: `start`, `goal`, `imagined`, or the episode's id and the step."""
    if source := walkthrough.sources[index]:
        return f"{card.episodes[source[0]].id}:{source[1]}"
    return {0: "start", len(walkthrough) - 1: "goal"}.get(index, "imagined")


def chance_of(walkthrough: Walkthrough) -> str:
    return "unknown before practice" if walkthrough.chance is None else f"{walkthrough.chance:.0%}"


def draw(walkthrough: Walkthrough, card: Card, most: int = MOST_TILES) -> np.ndarray:
    """Up to `most` views, evenly spread, in reading order; a plot if there is no camera."""
    if not has_pictures(walkthrough.view(0)):
        return _plot(walkthrough)
    tiles = [
        (_picture(walkthrough, index), caption(walkthrough, index, card)) for index in spread(len(walkthrough), most)
    ]
    if walkthrough.chance is not None:
        tiles[-1] = tiles[-1][0], f"goal, chance {chance_of(walkthrough)}"
    return sheet(in_rows(tiles))


def save(walkthrough: Walkthrough, card: Card, path: Path) -> None:
    """Write a picture or, if the name ends in .mp4, a video."""
    if path.suffix.lower() != ".mp4":
        save_picture(draw(walkthrough, card), path)
    elif has_pictures(walkthrough.view(0)):
        write_video(path, (_picture(walkthrough, index, 256) for index in range(len(walkthrough))), fps=8)
    else:
        raise InputError(f"This model has no camera, so {path} cannot be a video. End its name with .png.")


def _picture(walkthrough: Walkthrough, index: int, height: int = TILE) -> np.ndarray:
    """Cameras that a goal does not give are grey."""
    blank = {name: np.full_like(value, 200) for name, value in walkthrough.view(0).items()}
    return cameras_of(blank | walkthrough.view(index), height)


def _plot(walkthrough: Walkthrough) -> np.ndarray:
    from onlooker.reports.plots import column_names, new_figure, picture_of  # Matplotlib is slow to import

    views = [walkthrough.view(index) for index in range(len(walkthrough))]
    values = np.stack([np.hstack(list(view.values())) for view in views if len(view) == len(walkthrough.streams)])
    names = column_names(walkthrough.streams)
    figure = new_figure(10, 4.5)
    over_time, plane = figure.subplots(1, 2)
    lines = over_time.plot(values, marker=".")
    over_time.legend(lines[:12], names[:12], fontsize="small")
    over_time.set(xlabel="view", title="" if walkthrough.chance is None else f"chance {chance_of(walkthrough)}")
    first, second = 0, min(1, len(names) - 1)
    plane.plot(values[:, first], values[:, second], ".-", color="grey")
    plane.set(xlabel=names[first], ylabel=names[second])
    for index, label in (0, "start"), (-1, "goal"):
        plane.plot(values[index, first], values[index, second], "o", label=label)
    plane.legend()
    return picture_of(figure)
