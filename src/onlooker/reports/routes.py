"""Pictures of a reward: routes on its cost map, and its weights."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from onlooker.graphs.layout import layout
from onlooker.reports.plots import as_text, new_figure, picture_of
from onlooker.reward import Map, Reward

MOST_DRAWN = 200_000  # edges
COLOURS = "red", "magenta"


def route_plot(reward: Reward, groups: Mapping[str, Sequence[Any]]) -> np.ndarray:
    """Each named group of routes in one colour, on the cost map and, for a map, on its picture too."""
    world, graph = reward.world, reward.router.graph
    if isinstance(world, Map):
        width, height = world.size
        figure = new_figure(2 * np.clip(5 * width / height, 2.5, 6) + 1.2, 5.4)
        plots, extent = list(figure.subplots(1, 2, sharey=True)), (0, width, height, 0)
        plots[0].imshow(world.picture, extent=extent)
        costs = np.bincount(graph.sources, -reward.rewards) / np.bincount(graph.sources, world.lengths())
        shown: Any = plots[1].imshow(costs.reshape(world.shape), "viridis", extent=extent)
        label, lines = "cost for a unit of length", groups
    else:
        figure = new_figure(8, 6.5)
        plots, positions = [figure.subplots()], layout(graph) if graph.positions is None else graph.positions
        drawn = np.argsort(reward.rewards[:MOST_DRAWN])  # the cheap ones on top
        segments = positions[np.c_[graph.sources[drawn], graph.targets[drawn]]]
        shown = plots[0].add_collection(LineCollection(list(segments), array=-reward.rewards[drawn], linewidths=1))
        plots[0].set(aspect="equal", title="Laid out from the edges alone" if graph.positions is None else "")
        plots[0].autoscale()
        plots[0].set_axis_off()
        label = "cost of an edge"
        lines = {name: [positions[graph.numbers(each)] for each in routes] for name, routes in groups.items()}
    shown.set_clim(*np.quantile(shown.get_array().data, [0.02, 0.98]))
    figure.colorbar(shown, label=label, shrink=0.8)
    for plot in plots:
        _draw(plot, lines)
    if any(map(len, lines.values())):
        figure.legend(*plots[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, facecolor="0.8")
    return picture_of(figure)


def _draw(plot: Axes, groups: Mapping[str, Sequence[np.ndarray]]) -> None:
    for position, ((name, routes), colour) in enumerate(zip(groups.items(), COLOURS, strict=False)):
        many = len(routes) > 3
        for number, points in enumerate(routes):
            style: dict[str, Any] = {"lw": 1, "alpha": 0.6} if many else {"lw": 2.2, "marker": "o", "markevery": [0]}
            plot.plot(*points.T, color=colour, label=None if number else name, zorder=9 - position, **style)


def weight_plot(rewards: Mapping[str, Reward]) -> np.ndarray:
    """Each fit's weights, with their 90% intervals. A colour's name is shown in that colour."""
    columns = next(iter(rewards.values())).columns
    figure = new_figure(6, 1.4 + 0.3 * len(columns) * (1 + len(rewards) / 3))
    plot, weights = figure.subplots(), np.array([reward.weights for reward in rewards.values()])
    for number, (name, reward) in enumerate(rewards.items()):
        rows = np.arange(len(columns)) + 0.2 * (number - (len(rewards) - 1) / 2)
        lows, highs = reward.intervals().T
        plot.hlines(rows, lows, highs, f"C{number}", linewidth=2)
        plot.plot(reward.weights, rows, "o", color=f"C{number}", label=name, markersize=4)
    plot.axvline(0, color="grey", linewidth=0.8)
    low, high = weights.min(initial=0), weights.max(initial=0)
    plot.set(
        xlabel="reward for a unit, with its 90% interval",
        xlim=(low - 0.3 * (high - low) - 1e-9, high + 0.3 * (high - low)),
    )
    plot.set_yticks(range(len(columns)), map(as_text, columns))
    plot.invert_yaxis()
    for text in plot.get_yticklabels():
        if re.fullmatch("#[0-9a-f]{6}", colour := text.get_text()):
            text.set(backgroundcolor=colour, color="white" if int(colour[3:5], 16) < 128 else "black")
    if len(rewards) > 1:
        plot.legend(fontsize=8)
    return picture_of(figure)


def belief_plot(names: Sequence[str], chances: np.ndarray) -> np.ndarray:
    figure = new_figure(4.5, 3.4)
    plot = figure.subplots()
    for name, own in zip(names, chances.T, strict=True):
        plot.plot(np.linspace(0, 100, len(own)), 100 * own, label=as_text(name))
    plot.set(xlabel="of the walk so far (%)", ylabel="chance of each goal (%)")
    plot.legend()
    return picture_of(figure)
