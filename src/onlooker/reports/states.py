"""A planner's abstract states as a map or as sample pictures, and the graph of the moves between them."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from onlooker.learning.card import Card
from onlooker.planning import ContinuousStates, DiscreteStates, States
from onlooker.reports.plots import column_names, new_figure, picture_of
from onlooker.reports.sheets import cameras_of, has_pictures, in_rows, sheet, stacked

MOST_MAPS = 6  # dimensions of a continuous state that get one each


def draw(states: States, card: Card) -> np.ndarray:
    return _continuous(states, card) if isinstance(states, ContinuousStates) else _discrete(states, card)


def _continuous(states: ContinuousStates, card: Card) -> np.ndarray:
    if has_pictures(states.sweeps[0][0]):
        rows = enumerate(states.sweeps)
        return sheet(
            [
                [(cameras_of(view), "" if at else f"dimension {row}") for at, view in enumerate(views)]
                for row, views in rows
            ]
        )
    count = min(MOST_MAPS, len(states.sweeps))
    columns, rows_needed = min(count, 3), math.ceil(count / 3)
    figure, (points, names) = new_figure(4.5 * columns, 4 * rows_needed), _flatten(states.sample, card)
    for dimension in range(count):
        axes = _panel(figure, (rows_needed, columns, dimension + 1), names, f"Dimension {dimension} of the state")
        dots = axes.scatter(*points.T, c=states.sample_states[:, dimension], s=4, cmap="coolwarm", vmin=-1, vmax=1)
    figure.colorbar(dots, ax=figure.axes, shrink=0.6)
    return picture_of(figure)


def _discrete(states: DiscreteStates, card: Card) -> np.ndarray:
    if has_pictures(next(iter(states.views.values()))):
        figure, places = new_figure(9, 7), _principal(states.places[list(states.views)], 2)
        _graph(_panel(figure, (1, 1, 1), ["", ""], ""), states, places)
        tiles = [(cameras_of(view), _name(states, state)) for state, view in states.views.items()]
        return stacked([sheet(in_rows(tiles)), picture_of(figure)])
    centres = [np.hstack(list(view.values())) for view in states.views.values()]
    points, names = _flatten(np.vstack([centres, states.sample]), card)
    figure, colours = new_figure(15, 7), colormaps["tab20"](states.sample_states % 20)
    regions = _panel(figure, (1, 2, 1), names, "Recorded observations, coloured by state")
    regions.scatter(*points[len(centres) :].T, c=colours, s=8, linewidths=0)
    _graph(_panel(figure, (1, 2, 2), names, ""), states, points[: len(centres)])
    return picture_of(figure)


def _graph(axes: Any, states: DiscreteStates, places: np.ndarray) -> None:
    place = dict(zip(states.views, places, strict=True))
    for (source, target), chance in states.moves.items():
        one_way, line = (target, source) not in states.moves, np.stack([place[source], place[target]], 1)
        axes.plot(*line, color="crimson" if one_way else "grey", linewidth=0.5 + 4 * chance, alpha=0.6)
        if one_way:
            axes.plot(*line @ [[0.15], [0.85]], "o", color="crimson", markersize=3)
    for state, point in place.items():
        axes.text(*point, str(state), fontsize=7, ha="center", va="center", zorder=10)
    axes.update_datalim(places[:, :2])
    axes.set_title("Moves between states: thicker is likelier, and red leads one way, towards its dot")


def _name(states: DiscreteStates, state: int) -> str:
    return f"state {state}" + ("" if states.bits is None else ": " + "".join(map(str, states.bits[state])))


def _panel(figure: Figure, position: tuple[int, int, int], names: list[str], title: str) -> Any:
    axes = figure.add_subplot(*position, projection="3d" if len(names) == 3 else None)
    axes.set(title=title, **dict(zip(["xlabel", "ylabel", "zlabel"], names, strict=False)))
    return axes


def _flatten(vectors: np.ndarray, card: Card) -> tuple[np.ndarray, list[str]]:
    """Two or three coordinates, and their names."""
    names = column_names(card.streams["observation"])
    if len(names) > 3:
        return _principal(vectors, 2), ["first principal axis", "second principal axis"]
    return (vectors, names) if len(names) > 1 else (np.c_[vectors, 0 * vectors], [*names, ""])


def _principal(points: np.ndarray, count: int) -> np.ndarray:
    centred = points - points.mean(0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, : -count - 1 : -1]
