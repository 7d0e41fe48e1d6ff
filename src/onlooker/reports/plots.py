"""Matplotlib figures as pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from onlooker.recordings import Stream


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def picture_of(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def as_text(name: str) -> str:
    """A user's words, which Matplotlib must not read as a formula."""
    return name.replace("$", r"\$")


def column_names(streams: Sequence[Stream]) -> list[str]:
    names = (each.columns or [f"{each.name}[{column}]" for column in range(each.shape[0])] for each in streams)
    return [as_text(name) for group in names for name in group]
