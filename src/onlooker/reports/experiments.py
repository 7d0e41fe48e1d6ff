"""Pictures for the bench: a tower to build, and how learning has gone."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from onlooker.feasibility import Stacking
from onlooker.feasibility.review import Review
from onlooker.reports.plots import as_text, new_figure, picture_of

VIEWS = ("From the front", "left", "right"), ("From the right", "front", "back")


def instructions(domain: Stacking, tower: np.ndarray) -> list[list[str]]:
    """A header, then a row a block from the bottom up. x runs to the builder's right, and y away from them."""
    rows = [["block", "wide × deep × high", "heavy towards", "left edge", "front edge"]]
    millimetres = 1000 * tower
    edges = np.diff(millimetres[:, 7:] - millimetres[:, 4:6] / 2, axis=0)
    for step, (block, values) in enumerate(zip(domain.identify(tower)[0], millimetres, strict=True)):
        heavy = _towards(values[1:4], [("left", "right"), ("front", "back"), ("down", "up")])
        shifts = _towards(edges[step - 1], [("out", "in")] * 2, least=0) if step else ["", ""]
        size = " × ".join(f"{side:.0f}" for side in values[4:7])
        rows.append([domain.names[block], size, ", ".join(heavy) or "even", *shifts])
    return rows


def _towards(values: np.ndarray, words: Sequence[tuple[str, str]], least: int = 1) -> list[str]:
    pairs = zip(values.round().tolist(), words, strict=True)
    return [f"{abs(value):.0f} {word[value > 0]}" for value, word in pairs if abs(value) >= least]


def tower_plot(domain: Stacking, tower: np.ndarray, title: str, with_table: bool = True) -> np.ndarray:
    """Two sides of the tower, to scale, with each centre of mass."""
    rows, millimetres = instructions(domain, tower), 1000 * tower
    table_height = 0.28 * (len(rows) + 1) * with_table
    figure = new_figure(7.5 if with_table else 5.5, 4.2 + table_height)
    figure.suptitle(as_text(title))
    grid = figure.add_gridspec(2, 2, height_ratios=[4.2, table_height + 1e-6])
    bottoms = millimetres[:, 6].cumsum() - millimetres[:, 6]
    reach = (abs(millimetres[:, 7:]) + millimetres[:, 4:6] / 2).max() * 1.1
    for axis, (name, near, far) in enumerate(VIEWS):
        plot = figure.add_subplot(grid[0, axis], title=name, xlabel=f"← {near}   (mm)   {far} →", aspect="equal")
        for step, (block, bottom, row) in enumerate(zip(millimetres, bottoms, rows[1:], strict=True)):
            middle, width, height = block[7 + axis], block[4 + axis], block[6]
            plot.add_patch(Rectangle((middle - width / 2, bottom), width, height, fc=(f"C{step}", 0.4), ec="black"))
            plot.plot(middle + block[1 + axis], bottom + height / 2 + block[3], "o", color="black", markersize=5)
            name_at = bottom + height * (0.2 if block[3] > 0 else 0.8)
            plot.text(middle, name_at, as_text(row[0]), ha="center", va="center", fontsize=8)
        plot.set(xlim=(-reach, reach), ylim=(0, millimetres[:, 6].sum() * 1.04))
    if with_table:
        below = figure.add_subplot(grid[1, :])
        below.set_title(
            "In mm, top block first. Edges are set from those of the block below; ● is the centre of mass.", fontsize=9
        )
        _table(below, [rows[0], *rows[:0:-1]])
    return picture_of(figure)


def _table(plot: Axes, rows: list[list[str]]) -> None:
    plot.axis("off")
    cells = [[as_text(cell) for cell in row] for row in rows]
    table = plot.table(cells[1:], colLabels=cells[0], cellLoc="center", colWidths=[2, 3, 4, 1.7, 1.7], bbox=Bbox.unit())
    table.auto_set_font_size(False)
    table.set_fontsize(9)


def review_plot(review: Review) -> np.ndarray:
    figure = new_figure(9, 3.8)
    learning, calibration = figure.subplots(1, 2)
    learning.plot(review.counts, 100 * np.array(review.doubts), "o-")
    learning.set(title="Learning", xlabel="experiments", ylabel="doubt on borderline plans (points)", ylim=0)
    learning.set_ylim(top=1.08 * learning.get_ylim()[1])
    learning.locator_params("x", integer=True)
    calibration.plot([0, 100], [0, 100], ":", color="grey")
    forecast, share, count = review.calibration().T
    calibration.errorbar(100 * forecast, 100 * share, 100 * np.sqrt(forecast * (1 - forecast) / count), fmt="o-")
    for x, y, steps in zip(100 * forecast, 100 * share, count, strict=True):
        calibration.annotate(f"{steps:.0f}", (x, y), xytext=(6, -10), textcoords="offset points", fontsize=8)
    calibration.set(title="Calibration, with the number of steps", xlabel="chance given beforehand (%)")
    calibration.set(ylabel="steps that worked (%)", xlim=(-5, 110), ylim=(-10, 105))
    return picture_of(figure)
