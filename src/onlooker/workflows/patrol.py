"""The patrol demo: learn a normal round through the front camera, then watch rounds with a pedestrian."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onlooker import worlds
from onlooker.learning.saving import check_target
from onlooker.monitoring import Monitor, Roc, Watch, roc
from onlooker.progress import track
from onlooker.recordings import Recording
from onlooker.reports import alarms, page
from onlooker.worlds.patrol import patrol
from onlooker.worlds.rooms import FPS

NORMAL_ROUNDS, TEST_ROUNDS = 40, 10
SHOWN = 2  # test rounds in the report, for each method


class Scenario(NamedTuple):
    normal: Recording
    test: Recording
    abnormal: list[np.ndarray]  # for each test round, a flag a frame
    curve: list[np.ndarray]


def scenario(seed: int, normal_rounds: int = NORMAL_ROUNDS, test_rounds: int = TEST_ROUNDS) -> Scenario:
    """Rounds as the front camera saw them. Each test round meets one pedestrian."""
    seeds = np.random.default_rng(seed).integers(2**31, size=normal_rounds + test_rounds)
    with worlds.make("rooms") as env:
        rounds = [
            patrol(env, seed=int(each), pedestrian=position >= normal_rounds)
            for position, each in enumerate(track(seeds, "Patrolling"))
        ]
    normal, test = rounds[:normal_rounds], rounds[normal_rounds:]
    return Scenario(_front(normal), _front(test), [each["abnormal"] for each in test], [each["curve"] for each in test])


def _front(rounds: list[dict[str, np.ndarray]]) -> Recording:
    return Recording.from_arrays([{"front": each["front"]} for each in rounds], FPS)


def demo(
    folder: Path,
    *,
    seed: int,
    normal_rounds: int = NORMAL_ROUNDS,
    test_rounds: int = TEST_ROUNDS,
    methods: Sequence[Any] = ("memory", "gan-hierarchy"),
) -> dict[str, Any]:
    """Fit each method on the same normal rounds, and show what it makes of the pedestrian. The first is saved."""
    check_target(folder / "monitor")
    rounds = scenario(seed, normal_rounds, test_rounds)
    curves: dict[str, Roc] = {}
    facts: dict[str, str] = {}
    sections = []
    for method in methods:
        began = time.monotonic()
        monitor = Monitor.fit(rounds.normal, method=method, seed=seed)
        name, seconds = monitor.method.name, time.monotonic() - began
        if not curves:
            monitor.save(folder / "monitor")
        watches = [monitor.watch(run) for run in track(rounds.test, "Watching")]
        curves[name] = roc(np.concatenate(rounds.abnormal), np.concatenate([watch.scores for watch in watches]))
        caught = sum(bool(watch.alarms[flags].any()) for watch, flags in zip(watches, rounds.abnormal, strict=True))
        facts |= {f"{name}: pedestrians caught": f"{caught} of {test_rounds}", f"{name}: learning": f"{seconds:.0f} s"}
        sections += [_section(monitor, rounds, position, watches[position]) for position in range(test_rounds)[:SHOWN]]
    summary = "; ".join(f"{name} has an AUROC of {curve.auroc:.3f}" for name, curve in curves.items())
    plot = page.picture("Every frame of every test round, with no scaling by round", alarms.roc_plot(curves), 4)
    page.write_report(
        folder / "report.html",
        title="Onlooker: noticing a pedestrian",
        lead=f"A simulated robot patrolled a flat {normal_rounds} times. Two monitors learned from its front camera: "
        "the default, and the hierarchy of GANs of Ravanbakhsh et al. (2018). In each test round someone stands in its "
        "way, and it swerves. The monitors were never shown a pedestrian.",
        facts=facts | {"Seed": str(seed)},
        sections=[*sections, page.Section("All rounds", summary, True, [plot])],
    )
    scores = {name: {"auroc": curve.auroc, "eer": curve.eer} for name, curve in curves.items()}
    paths = {"report": str(folder / "report.html"), "monitor": str(folder / "monitor")}
    return paths | {"methods": scores, "summary": f"{summary}."}


def _section(monitor: Monitor, rounds: Scenario, position: int, watch: Watch) -> page.Section:
    abnormal = rounds.abnormal[position]
    film = [alarms.overlay(view, verdict, moment) for moment, view, verdict in monitor.follow(rounds.test[position])]
    plot = alarms.timeline(watch, "", {"curve": rounds.curve[position], "abnormal": abnormal})
    hits, false = (watch.alarms & abnormal).sum(), (watch.alarms & ~abnormal).sum()
    return page.Section(
        title=f"{monitor.method.name}, round {position + 1}",
        summary=f"alarms in {hits} of {abnormal.sum()} abnormal frames, and in {false} of {(~abnormal).sum()} others",
        succeeded=bool(hits),
        figures=[
            page.video(
                "Red is what looks strange. Twice the real speed.", film, 2 * FPS, 3, int(watch.scores.argmax())
            ),
            page.picture("Abnormal frames show the pedestrian, or belong to the swerve", plot, 8),
        ],
    )
