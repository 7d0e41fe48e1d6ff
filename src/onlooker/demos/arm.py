"""The default demo: a simulated arm learns to pick and place from 50 demonstrations, and then does it."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onlooker import worlds
from onlooker.agent import Agent
from onlooker.learning.saving import check_target
from onlooker.perception.objects import select_object_encoders
from onlooker.progress import track
from onlooker.recordings import Recording
from onlooker.reports import page
from onlooker.reports.objects import draw_objects
from onlooker.reports.sheets import cameras_of
from onlooker.workflows.drive import Trial, drive
from onlooker.worlds.demonstrator import record_demonstrations

DEMONSTRATION_COUNT, RUN_COUNT, FILMED_RUN_COUNT = 50, 20, 3
MAX_STEPS = 300
FIRST_TEST_SEED = 1_000_000_000


def run_arm_demo(
    output_directory: Path,
    *,
    seed: int,
    demonstration_count: int = DEMONSTRATION_COUNT,
    run_count: int = RUN_COUNT,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Write `report.html` and the trained agent into `output_directory`."""
    check_target(output_directory / "agent")
    with worlds.make("arm") as env:
        seeds = range(seed * demonstration_count, (seed + 1) * demonstration_count)
        episodes = track(record_demonstrations(env, seeds), "Recording demonstrations", demonstration_count)
        recording = Recording.from_arrays(list(episodes), env.metadata["render_fps"])
    start_time = time.monotonic()
    agent = Agent.fit(recording, policy=True, settings=settings, seed=seed)
    training_seconds = time.monotonic() - start_time
    agent.save(output_directory / "agent")

    trials = []
    for index in track(range(run_count), "Running"):
        is_filmed = index < FILMED_RUN_COUNT
        with worlds.make("arm", render_mode="rgb_array" if is_filmed else None) as env:
            run_seed = FIRST_TEST_SEED + seed * run_count + index
            trials.append(drive(agent, env, seed=run_seed, max_steps=MAX_STEPS, film=is_filmed))
    success_count = sum(bool(trial.success) for trial in trials)
    reached_count = sum(trial.run.status == "reached" for trial in trials)
    page.write_report(
        output_directory / "report.html",
        title="Onlooker: pick and place from demonstrations",
        lead="A scripted operator put a block in a box with a simulated arm. Onlooker learned from the two cameras, "
        "the arm's pose and its commands, with no labels and no calibration. It then did the task under its monitor, "
        "with the block and the box in new positions.",
        facts={
            "Blocks in the box": f"{success_count} of {run_count}",
            "Runs that it ended as reached": f"{reached_count} of {run_count}",
            "Demonstrations": str(demonstration_count),
            "Time to learn": f"{training_seconds:.0f} s",
            "Seed": str(seed),
        },
        sections=[_describe_runs(trials[:FILMED_RUN_COUNT]), _describe_training(agent, recording)],
    )
    return {
        "report": str(output_directory / "report.html"),
        "agent": str(output_directory / "agent"),
        "successes": success_count,
        "reached": reached_count,
        "runs": run_count,
        "training_seconds": training_seconds,
        "summary": f"Put the block in the box in {success_count} of {run_count} runs, after {training_seconds:.0f} s "
        "of learning.",
    }


def _describe_runs(trials: list[Trial]) -> page.Section:
    return page.Section(
        title="The first runs",
        summary=f"{sum(bool(trial.success) for trial in trials)} of {len(trials)} succeeded",
        succeeded=all(trial.success for trial in trials),
        figures=[page.video(each.run.reason, each.film, each.film_fps, 1, len(each.film) // 2) for each in trials],
    )


def _describe_training(agent: Agent, recording: Recording) -> page.Section:
    episode = recording[0]
    frames = [
        cameras_of({name: episode[name][step] for name in recording.cameras}, 192) for step in range(len(episode))
    ]
    objects = draw_objects(select_object_encoders(agent.parts["policy"].encoders), episode)
    return page.Section(
        title="What it learned from",
        summary=f"one of {len(recording)} demonstrations",
        succeeded=True,
        figures=[
            page.video("Both cameras", frames, recording.fps, 1),
            page.picture("The objects that it discovered, each in its own color", objects, 2),
        ],
    )
