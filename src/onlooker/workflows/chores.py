"""The imitation demo: learn from pairs of a person's chore and the arm's, then do chores from one new video each."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from onlooker import worlds
from onlooker.agent import Agent
from onlooker.learning.saving import check_target
from onlooker.progress import track
from onlooker.recordings import Recording
from onlooker.reports import imitation, page
from onlooker.reports.sheets import side_by_side
from onlooker.workflows.drive import Trial, drive
from onlooker.worlds.pairs import demonstrated

PAIRS, RUNS = 600, 6
STEPS = 100  # the most for one chore
UNSEEN = 1_000_000_000  # seeds from here on make scenes that were not trained on
TITLES = {"place": "Place a block in a box", "pour": "Pour a beaker into a cup"}


def collect(env: gymnasium.Env, pairs: int, seed: int) -> tuple[Recording, list[np.ndarray]]:
    seeds = range(seed * pairs, (seed + 1) * pairs)
    episodes, demos = zip(*track(demonstrated(env, seeds), "Recording pairs", pairs), strict=True)
    return Recording.from_arrays(episodes, env.metadata["render_fps"]), list(demos)


def demo(
    folder: Path, *, seed: int, pairs: int = PAIRS, runs: int = RUNS, settings: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    check_target(folder / "agent")
    began, (recording, demos) = time.monotonic(), collect(worlds.make("tabletop-chores"), pairs, seed)
    recorded, agent = time.monotonic(), Agent.fit(recording, demos=demos, monitor=False, settings=settings, seed=seed)
    learned, sections = time.monotonic(), []
    agent.save(folder / "agent")
    for run in track(range(runs), "Imitating"):
        novel = run >= runs * 2 / 3
        with worlds.make(f"tabletop-{list(TITLES)[run % 2]}", render_mode="rgb_array", novel=novel) as env:
            trial = drive(agent, env, seed=UNSEEN + seed * runs + run, max_steps=STEPS, film=True)
        sections.append(_section(trial, novel, agent.card.fps))
    done = sum(section.succeeded for section in sections)
    page.write_report(
        folder / "report.html",
        title="Onlooker: doing what a video shows",
        lead="A simulated person and a simulated arm each did the same chores, with the things in different places. "
        "Onlooker learned from their videos and the arm's commands, with no labels and no calibration. Below, the arm "
        "gets one new video for each run, and only that video says which thing goes where.",
        facts={
            "Chores done": f"{done} of {runs}",
            "Pairs recorded": f"{pairs:,}",
            "Time to simulate them": f"{recorded - began:.0f} s",
            "Time to learn": f"{learned - recorded:.0f} s",
            "Seed": str(seed),
        },
        sections=sections,
    )
    result = {"report": str(folder / "report.html"), "agent": str(folder / "agent"), "done": done, "runs": runs}
    return result | {"summary": f"Did {done} of {runs} chores from one video each."}


def _section(trial: Trial, novel: bool, fps: float) -> page.Section:
    run, wrong = trial.run, ", but the chore is not done" if trial.run.status == "reached" and not trial.success else ""
    return page.Section(
        title=TITLES[trial.infos[0]["chore"].kind] + ", with shapes and colours never seen" * novel,
        summary=f"{run.reason}{wrong}, after {run.steps / fps:.0f} s",
        succeeded=bool(trial.success),
        figures=[
            page.video("The demonstration", [side_by_side([frame], 240) for frame in trial.demo], fps, 3),
            page.video("The arm", trial.film, trial.film_fps, 4),
            page.picture("What it saw, and the sub-goals that it drew", imitation.draw(trial.demo, run.subgoals), 8),
        ],
    )
