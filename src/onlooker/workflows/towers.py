"""The arm learns which towers it can build, unattended, and the demo of that."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.feasibility import Feasibility, Plan, Stacking
from onlooker.feasibility.review import review
from onlooker.learning.saving import check_target
from onlooker.progress import track
from onlooker.reports import page
from onlooker.reports.experiments import review_plot, tower_plot
from onlooker.worlds.tabletop import FILM_FPS
from onlooker.worlds.towers import Build, Builder, Towers, weighted_blocks

EXPERIMENTS, ROUND = 100, 10
SPEED_UP = 3  # of the videos
GOALS = {  # each objective's title, and its unit with the factor to that
    "tallest": ("The tallest tower", "cm high", 1e2),
    "overhang": ("The longest overhang", "cm of overhang", 1e2),
    "unsupported": ("The most unsupported area", "cm² unsupported", 1e4),
}
ENDINGS = {"stands": "stood", "fell": "fell", "unplannable": "could not be reached", "unseen": "lacked a block"}


class Bench:
    """The simulated arm, with a domain's blocks on its table."""

    def __init__(self, domain: Stacking, seed: int, film: bool = False) -> None:
        self.domain, self.world = domain, Towers(domain.blocks, seed, "rgb_array" if film else None)
        self.builder = Builder(self.world)
        self.world.reset(seed=seed)

    def build(self, tower: np.ndarray) -> Build:
        self.world.reset()
        return self.builder.build(*self.domain.identify(tower), tower[:, 7:])

    def teach(self, model: Feasibility, experiments: int) -> list[Build]:
        """Build what the model asks for, and tell it what the cameras saw."""
        builds = []
        for done in track(range(0, experiments, ROUND), "Building rounds of towers"):
            towers = model.ask(min(ROUND, experiments - done))
            builds += [self.build(tower) for tower in towers]
            model.tell(towers, [build.placed for build in builds[done:]])
        return builds


def demo(
    folder: Path, *, seed: int, experiments: int = EXPERIMENTS, height: int = 5, film: bool = True
) -> dict[str, Any]:
    check_target(folder / "feasibility")
    rng, began = np.random.default_rng(seed), time.monotonic()
    known, unseen = Stacking(weighted_blocks(10, rng), height), Stacking(weighted_blocks(height, rng), height)
    model = Feasibility(known, seed=seed)
    endings = Counter(build.ending for build in Bench(known, seed).teach(model, experiments))
    model.save(folder / "feasibility")
    seconds, bench = time.monotonic() - began, Bench(unseen, seed, film)
    sections = [_section(name, model.plan(name, domain=unseen), bench) for name in track(GOALS, "Filming")]
    stood = sum(section.succeeded for section in sections)
    summary = ", ".join(f"{count} {ENDINGS[ending]}" for ending, count in endings.most_common())
    learning = page.picture("The arm chooses towers near the limit, so most fall", review_plot(review(model)), 1)
    page.write_report(
        folder / "report.html",
        title="Onlooker: learning which towers can be built",
        lead="A simulated arm experimented with ten blocks, each with a weight inside. It found them by their markers, "
        "turned and stacked them, and looked whether each tower stood. Below, it builds with blocks that it has never "
        f"held, and is told only their sizes and weights' places. The videos play {SPEED_UP} times faster than life.",
        facts={
            "Towers that stand": f"{stood} of {len(GOALS)}",
            "Experiments": str(experiments),
            "Time to simulate and learn": f"{seconds:.0f} s",
            "Seed": str(seed),
        },
        sections=[*sections, page.Section("The experiments", summary, True, [learning])],
    )
    result = {"report": str(folder / "report.html"), "model": str(folder / "feasibility"), "stood": stood}
    return result | {"runs": len(GOALS), "summary": f"{stood} of {len(GOALS)} towers of unseen blocks stand."}


def _section(objective: str, plan: Plan, bench: Bench) -> page.Section:
    (title, unit, factor), build = GOALS[objective], bench.build(plan.steps)
    drawing = tower_plot(bench.domain, plan.steps, f"Chance {plan.chance:.0%}", with_table=False)
    figures = [page.picture("The plan, with each centre of mass", drawing, 4)]
    if film := bench.world.film:
        figures.append(page.video("The arm", film, FILM_FPS * SPEED_UP, 4, poster=-1))
    figures.append(page.picture("The wrist camera's last look", bench.world.picture("wrist"), 2))
    summary = f"{factor * plan.reward:.1f} {unit}; it {ENDINGS[build.ending]}"
    return page.Section(title, summary, build.ending == "stands", figures)
