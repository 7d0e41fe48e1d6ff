"""The report on one run: what the agent planned, what it did, where the score rose, and why it stopped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.agent import Run
from onlooker.learning.card import Card
from onlooker.monitoring import Verdict
from onlooker.monitoring.verdicts import WatchLog
from onlooker.planning import Walkthrough
from onlooker.recordings import Frames
from onlooker.recordings.identity import spread
from onlooker.reports import alarms, page, walkthroughs
from onlooker.reports.plots import column_names, new_figure, picture_of
from onlooker.reports.sheets import cameras_of, in_rows, sheet

MOST_FRAMES, MOST_VIEWS, MOST_NAMES = 600, 12, 12  # of the video, of a plan, and in a legend


def worth_keeping(verdict: Verdict) -> Verdict:
    """Without its heat maps, unless they would show."""
    return verdict if verdict.score > alarms.GLOW[0] else replace(verdict, heat={})


def write_report(
    path: Path, run: Run, card: Card, seen: Mapping[str, Any], commands: np.ndarray, verdicts: Sequence[Verdict]
) -> None:
    cameras = {name: frames for name, frames in seen.items() if isinstance(frames, Frames)}
    facts = {"Status": run.status, "Commands": f"{run.steps:,}", "Driving time": f"{run.steps / card.fps:.1f} s"}
    if run.walkthroughs:
        facts["Chance, as planned"] = walkthroughs.chance_of(run.walkthroughs[0])
    good = run.status == "reached"
    sections = [
        page.Section("What it planned", "", good, list(_plans(run, card))),
        page.Section("What it did", "", good, list(_deeds(cameras, commands, verdicts, card))),
        page.Section(
            "Where the score rose", _alarms(run, card), not run.alarms, list(scores(cameras, verdicts, card.fps))
        ),
    ]
    lead = f"Why it stopped: {run.reason}."
    page.write_report(path, title="A run", lead=lead, facts=facts, sections=[s for s in sections if s.figures])


def plan_figure(name: str, plan: Walkthrough, card: Card, width: int) -> page.Figure:
    caption = f"{name}, with each view's episode and step. Its chance of success: {walkthroughs.chance_of(plan)}."
    return page.picture(caption, walkthroughs.draw(plan, card, most=MOST_VIEWS), width)


def scores(cameras: Mapping[str, Any], verdicts: Sequence[Verdict], fps: float) -> Iterator[page.Figure]:
    if not verdicts:
        return
    log = WatchLog(keep_heat=False)
    for step, verdict in enumerate(verdicts):
        log.add(step / fps, verdict)
    yield page.picture("The monitor's score. Above 1 is an alarm.", alarms.timeline(log.watch(), ""), 6)
    if cameras:
        step = int(np.argmax(log.scores))
        strangest = alarms.overlay({name: frames[step] for name, frames in cameras.items()}, verdicts[step], step / fps)
        yield page.picture(f"The strangest moment: {verdicts[step]}", strangest, 4)


def _alarms(run: Run, card: Card) -> str:
    return "; ".join(f"{each.step / card.fps:.1f} s: {each.reason} ({each.decision})" for each in run.alarms)


def _plans(run: Run, card: Card) -> Iterator[page.Figure]:
    for name, plan in zip(
        ["The first plan", "The last plan"], run.walkthroughs[:1] + run.walkthroughs[1:][-1:], strict=False
    ):
        yield plan_figure(name, plan, card, 12)
    if run.subgoals:
        some = (run.subgoals[index] for index in spread(len(run.subgoals), MOST_VIEWS))
        tiles = [(cameras_of({"": each.picture}), f"frame {each.frame}") for each in some]
        yield page.picture("Sub-goals, with the demonstration's frame", sheet(in_rows(tiles)), 12)


def _deeds(
    cameras: Mapping[str, Frames], commands: np.ndarray, verdicts: Sequence[Verdict], card: Card
) -> Iterator[page.Figure]:
    if cameras and len(commands):
        steps = spread(len(commands), MOST_FRAMES)
        views = (
            dict(zip(cameras, each, strict=True)) for each in zip(*(f[steps] for f in cameras.values()), strict=True)
        )
        frames = [
            alarms.overlay(view, verdicts[step], step / card.fps) if verdicts else cameras_of(view, alarms.HEIGHT)
            for step, view in zip(steps, views, strict=True)
        ]
        speed = len(commands) / len(steps)
        yield page.video("The cameras" + f", {speed:.2g} times faster than life" * (speed > 1), frames, card.fps, 5)
    if len(commands):
        figure = new_figure(8, 3)
        axes = figure.subplots()
        lines = axes.plot(np.arange(len(commands)) / card.fps, commands, lw=1)
        axes.set(xlabel="seconds", xmargin=0)
        if names := column_names(card.streams.get("action", []))[:MOST_NAMES]:
            figure.legend(lines[:MOST_NAMES], names, loc="outside right center", fontsize="small", frameon=False)
        yield page.picture("The commands", picture_of(figure), 5)
