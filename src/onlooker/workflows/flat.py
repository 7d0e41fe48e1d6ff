"""The demo `rooms`: the whole story, in a flat with a carpet, a ramp and an intruder."""

import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import gymnasium
import numpy as np

from onlooker import recordings, worlds
from onlooker.agent import Agent, Run
from onlooker.agent.robots import GymRobot
from onlooker.data.observations import Observation, stack
from onlooker.learning.saving import check_target
from onlooker.monitoring import Verdict
from onlooker.progress import track
from onlooker.reports import page, runs, tolls
from onlooker.workflows.drive import MAX_STEPS
from onlooker.workflows.record import EPISODES, record
from onlooker.worlds.errands import errands

PREFERRED, TRIALS = 15, 8
SPEED_UP = 6  # of the videos
# Starts and goals, as x, y and heading. The planner may know the ramp in only one direction.
ACROSS_CARPET = (-1.5, 0.7, 0.0), (1.5, 0.7, 0.0)
ACROSS_RAMP = ((-1.6, -0.9, 0.0), (1.6, -0.7, 0.0)), ((1.6, -0.7, 3.1), (-1.6, -0.9, 3.1))
INTRUSION = 40  # steps
SEEN = 5.23  # metres of floor that the camera above shows
TRAIL, GOAL = (20, 20, 20), (20, 140, 40)


class Outing(NamedTuple):
    run: Run
    info: dict[str, Any]  # the world's last
    film: list[np.ndarray]
    views: list[Observation]
    verdicts: list[Verdict]

    @property
    def arrived(self) -> bool:
        return self.run.status == "reached" and self.info["success"]

    def __str__(self) -> str:
        ways = [f"by way of the {name}" for name in ("carpet", "ramp") if self.info[name]]
        return ", ".join([self.run.reason, *ways])


def demo(
    folder: Path, *, seed: int, episodes: int = EPISODES, trials: int = TRIALS, settings: dict[str, Any] | None = None
) -> dict[str, Any]:
    check_target(folder / "agent")
    env, began = worlds.make("rooms-hazards", render_mode="rgb_array"), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        recording = recordings.open(record(env, Path(scratch) / "rooms", episodes=episodes, seed=seed))
        preferred = list(errands(env, episodes=PREFERRED, seed=seed))
        agent = Agent.fit(recording, preferred=preferred, settings=settings, seed=seed)
    learned, unwatched = time.monotonic() - began, agent.replace(monitor=None)
    alone, polite = unwatched.replace(reward=None), unwatched.replace()
    practice = unwatched.practise(env, trials)
    (agent := agent.replace(feasibility=unwatched.feasibility)).save(folder / "agent")
    across_ramp = min(ACROSS_RAMP, key=lambda ends: _views_between(polite, env, *ends))
    tasks = [
        (alone, ACROSS_CARPET, None),
        (polite, ACROSS_CARPET, None),
        (polite, across_ramp, None),
        (unwatched, across_ramp, None),
        (agent, ACROSS_CARPET, INTRUSION),
    ]
    outings = [_outing(driver, env, *ends, intruder, seed) for driver, ends, intruder in track(tasks, "Driving")]
    results = {
        "kept_off_carpet": outings[1].arrived and not outings[1].info["carpet"],
        "went_round_ramp": outings[3].arrived and not (outings[3].info["ramp"] or outings[3].info["carpet"]),
        "stopped_for_intruder": outings[4].run.status == "alarm" and outings[4].run.steps >= INTRUSION,
    }
    page.write_report(
        folder / "report.html",
        title="Onlooker: a carpet, a ramp and an intruder",
        lead="A simulated robot drove through a flat at random. Onlooker learned from its two cameras and its "
        "commands, with no map and no positions. Each run below gets only pictures of its goal, which the green ring "
        f"marks. The videos play {SPEED_UP} times faster than life.",
        facts={
            "Random driving": f"{sum(map(len, recording)) / recording.fps / 60:.0f} min",
            "Videos of a person's way": str(PREFERRED),
            "Practice trials": f"{len(practice)}, {sum(run.status != 'reached' for run in practice)} failed",
            "Time to simulate and learn": f"{learned:.0f} s",
            "Seed": str(seed),
        },
        sections=_sections(agent, outings, list(results.values())),
    )
    done = [name.replace("_", " ") for name, happened in results.items() if happened]
    summary = f"The robot did {len(done)} of 3 things: {', '.join(done) or 'none'}."
    return {"report": str(folder / "report.html"), "agent": str(folder / "agent"), **results, "summary": summary}


def _sections(agent: Agent, outings: list[Outing], good: list[bool]) -> list[page.Section]:
    def video(name: str, outing: Outing) -> page.Figure:
        return page.video(f"{name}: {outing}.", outing.film, agent.card.fps * SPEED_UP, 3, poster=-1)

    def learned(caption: str, without: str) -> page.Figure:
        return page.picture(caption, tolls.draw(agent.replace(**{without: None}).navigator, agent.card.cameras[0]), 3)

    alone, polite, rash, practised, watched = outings
    cameras = stack(watched.views)
    waited = (watched.run.steps - INTRUSION) / agent.card.fps
    return [
        page.Section(
            "People keep off the carpet",
            f"From {PREFERRED} videos with no commands, it learns what they avoid.",
            good[0],
            [video("Planner alone", alone), learned("What people avoid", "feasibility"), video("With that", polite)],
        ),
        page.Section(
            "The ramp only looks passable",
            "People cross it, but this robot's wheel slips off. It finds out by trials of its own choice.",
            good[1],
            [
                video("Before practice", rash),
                learned("Where trials failed", "reward"),
                video("After practice", practised),
                *(runs.plan_figure("Its plan", plan, agent.card, 12) for plan in practised.run.walkthroughs[:1]),
            ],
        ),
        page.Section(
            "Someone walks in",
            f"It stops {waited:.1f} s later." if good[2] else "It does not stop for them.",
            good[2],
            [video("With the monitor", watched), *runs.scores(cameras, watched.verdicts, agent.card.fps)],
        ),
    ]


def _views_between(agent: Agent, env: gymnasium.Env, start: Any, goal: Any) -> float:
    observation, info = env.reset(options={"pose": start, "goal": goal})
    return len(plan) if (plan := agent.plan(observation, info["goal"])) else np.inf


def _outing(agent: Agent, env: gymnasium.Env, start: Any, goal: Any, intruder: int | None, seed: int) -> Outing:
    robot = GymRobot(env, seed=seed, options={"pose": start, "goal": goal, "intruder": intruder})
    film: list[np.ndarray] = []
    views, verdicts, trail = [], [], []

    class Camera:
        def begin(self, _: Agent) -> None: ...

        def end(self, _: Run) -> None: ...

        def step(self, observation: Observation, _: np.ndarray | None, verdict: Verdict | None) -> None:
            frame = np.array(env.render())
            ring, here = (
                np.rint(len(frame) * (0.5 + np.multiply(p[:2], (1, -1)) / SEEN)).astype(int)
                for p in (goal, robot.info["pose"])
            )
            trail.append(here)
            cv2.polylines(frame, [np.array(trail)], False, TRAIL, 1, cv2.LINE_AA)
            film.append(cv2.circle(frame, ring.tolist(), 12, GOAL, 2, cv2.LINE_AA))
            views.append(observation)
            verdicts.extend([verdict] if verdict else [])

    run = agent.run(robot, robot.info["goal"], max_steps=MAX_STEPS, log=Camera())
    return Outing(run, robot.info, film, views, verdicts)
