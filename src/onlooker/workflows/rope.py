"""The rope demo: poke a rope at random, imagine walkthroughs to goal shapes, and carry them out."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onlooker import recordings, worlds
from onlooker.agent import Agent
from onlooker.learning.saving import check_target
from onlooker.progress import track
from onlooker.recordings import Recording
from onlooker.reports import page, walkthroughs
from onlooker.reports.sheets import cameras_of
from onlooker.workflows.drive import Trial, drive
from onlooker.workflows.record import record

EPISODES, RUNS = 200, 6
POKES = 20  # the most for one goal
SPEED_UP = 2  # of the videos
IMAGINING = {"planner.method": "causal-infogan"}


def poke(folder: Path, seed: int, episodes: int = EPISODES) -> Recording:
    with worlds.make("tabletop") as env:
        record(env, folder, episodes=episodes, seed=seed)
    return recordings.open(folder)


def learn(recording: Recording, seed: int, settings: Mapping[str, Any] | None = None) -> Agent:
    return Agent.fit(recording, monitor=False, settings={**IMAGINING, **(settings or {})}, seed=seed)


def distances(trial: Trial) -> tuple[float, float]:
    """The mean distance of the rope's points to the goal's, in centimetres, before and after."""
    first, last = trial.infos
    return 100 * first["distance"], 100 * last["distance"]


def fall(pairs: Sequence[tuple[float, float]]) -> float:
    """By how many percent the mean of the distances fell."""
    before, after = np.mean(pairs, axis=0)
    return float(100 * (1 - after / before))


def demo(
    folder: Path, *, seed: int, episodes: int = EPISODES, runs: int = RUNS, settings: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    check_target(folder / "agent")
    with tempfile.TemporaryDirectory() as scratch:
        began, recording = time.monotonic(), poke(Path(scratch), seed, episodes)
        recorded, agent = time.monotonic(), learn(recording, seed, settings)
        learned = time.monotonic()
    agent.save(folder / "agent")
    pairs, sections = [], []
    with worlds.make("tabletop", render_mode="rgb_array") as env:
        for run in track(range(runs), "Laying the rope"):
            trial = drive(agent, env, seed=seed * runs + run, max_steps=POKES, film=True)
            pairs.append(distances(trial))
            sections.append(_section(run + 1, trial, agent))
    page.write_report(
        folder / "report.html",
        title="Onlooker: laying a rope in a goal shape",
        lead="A simulated arm pinched and dragged a rope at random. Onlooker learned from its camera and its commands, "
        "and was never told where the rope lay. For each goal below, it imagined pictures that lead there, and the arm "
        f"followed them, in at most {POKES} pokes. The videos play {SPEED_UP} times faster than life.",
        facts={
            "Distance to the goal": f"fell by {fall(pairs):.0f}%",
            "Pokes recorded": f"{sum(map(len, recording)):,}",
            "Time to simulate them": f"{recorded - began:.0f} s",
            "Time to learn": f"{learned - recorded:.0f} s",
            "Seed": str(seed),
        },
        sections=sections,
    )
    result = {"report": str(folder / "report.html"), "agent": str(folder / "agent"), "fall": fall(pairs), "runs": runs}
    return result | {"summary": f"The rope's distance to {runs} goal shapes fell by {fall(pairs):.0f}%."}


def _section(number: int, trial: Trial, agent: Agent) -> page.Section:
    run, (before, after) = trial.run, distances(trial)
    plans = (walkthroughs.draw(plan, agent.card, most=12) for plan in run.walkthroughs[:1])
    return page.Section(
        title=f"Run {number}",
        summary=f"from {before:.1f} cm to {after:.1f} cm off the goal, in {run.steps} pokes; {run.reason}",
        succeeded=bool(trial.success),
        figures=[
            page.picture("The goal", cameras_of(trial.goal, 256), 3),
            page.picture("The result", cameras_of(trial.end, 256), 3),
            page.video("The arm at work", trial.film, trial.film_fps * SPEED_UP, 4),
            *(page.picture("The first walkthrough", plan, 8) for plan in plans),
        ],
    )
