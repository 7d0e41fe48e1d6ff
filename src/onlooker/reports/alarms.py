"""What a monitor saw: frames under their heat maps, a timeline, a table of events, and ROC curves."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from onlooker.data.observations import View
from onlooker.monitoring import Event, Roc, Verdict, Watch
from onlooker.monitoring.verdicts import place_name
from onlooker.recordings.table import write_rows
from onlooker.reports.plots import as_text, new_figure, picture_of

HEIGHT, BAR = 288, 24  # pixels of a camera, and of the line under it
GLOW = 0.8, 1.1  # the heat at which red begins to show, and at which it is strongest
RED, GREEN = (225, 40, 30), (25, 125, 60)
SHADES = {"curve": "tab:green", "abnormal": "tab:red"}
MOST_LABELS = 12
COLUMNS = "episode", "start", "end", "first_frame", "last_frame", "score", "why", "stream", "where"


def overlay(view: View, verdict: Verdict, time: float) -> np.ndarray:
    """The cameras side by side, red where they look strange, over a line with the time and the score."""
    tiles = []
    for camera, picture in view.items():
        if picture.ndim == 3:
            size = max(1, round(picture.shape[1] * HEIGHT / picture.shape[0])), HEIGHT
            tile = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
            if camera in verdict.heat and verdict.heat[camera].max() > GLOW[0]:
                red = cv2.resize(np.interp(verdict.heat[camera], GLOW, (0, 0.55)).astype(np.float32), size)
                tile = cv2.blendLinear(tile, np.full_like(tile, RED), 1 - red, red)
            tiles.append(tile)
    frame = cv2.copyMakeBorder(
        np.hstack(tiles), 0, BAR, 0, 0, cv2.BORDER_CONSTANT, value=RED if verdict.alarm else GREEN
    )
    words = f"{time:.1f} s   {verdict.score:.2f}   " + (f"ALARM: {verdict.why}" if verdict.alarm else "normal")
    return cv2.putText(frame, words, (6, HEIGHT + 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def timeline(watch: Watch, title: str, shaded: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
    """The score over time. `shaded` gives a flag a frame, under the names of `SHADES`."""
    figure = new_figure(10, 3)
    axes, times = figure.subplots(), watch.timestamps
    top = 1.2 * max(1.2, watch.scores.max())
    for name, flags in (shaded or {}).items():
        axes.fill_between(
            times, 0, top, where=flags.tolist(), step="mid", color=SHADES[name], alpha=0.15, lw=0, label=name
        )
    axes.plot(times, watch.scores, color="0.2", lw=1, label="score")
    axes.axhline(1, color="tab:red", ls="--", lw=1, label="threshold")
    axes.plot(times[watch.alarms], watch.scores[watch.alarms], ".", color="tab:red", ms=4, label="alarm")
    for event in sorted(watch.events, key=lambda each: -each.score)[:MOST_LABELS]:
        axes.annotate(event.why, ((event.start + event.end) / 2, event.score + 0.03 * top), ha="center", fontsize=8)
    for situation in np.unique(watch.situations[watch.situations >= 0]):
        own = times[watch.situations == situation]
        axes.plot(own, np.full(len(own), 0.98 * top), "|", color=f"C{situation * 2 % 10}", label=f"level {situation}")
    axes.set(xlabel="seconds", ylabel="score", ylim=(0, top), title=as_text(title))
    axes.margins(x=0)
    figure.legend(loc="outside right center", fontsize="small", frameon=False)
    return picture_of(figure)


def roc_plot(curves: Mapping[str, Roc]) -> np.ndarray:
    figure = new_figure(5, 4.6)
    axes = figure.subplots()
    for name, curve in curves.items():
        label = f"{name}: AUROC {curve.auroc:.3f}, EER {curve.eer:.1%}"
        axes.plot(curve.false_positives, curve.true_positives, label=label)
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.set(xlabel="share of normal frames flagged", ylabel="share of abnormal frames flagged", aspect="equal")
    axes.legend(loc="lower right", fontsize="small")
    return picture_of(figure)


def event_row(episode: str, event: Event) -> dict[str, str | float]:
    where = place_name(event.where) if event.where else ""
    times = round(event.start, 3), round(event.end, 3)
    cells = episode, *times, event.first, event.last, round(event.score, 3), event.why, event.stream, where
    return dict(zip(COLUMNS, cells, strict=True))


def write_events(path: Path, rows: list[dict[str, str | float]]) -> None:
    write_rows(path, [COLUMNS, *map(dict.values, rows)])
