"""One step of the whole agent, on two cameras of 640 × 480, and its memory over 100,000 steps.

The pictures are those of `rooms-hazards`, scaled up, in training too.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import gymnasium
import numpy as np

import onlooker
from benchmarks.result import Result
from onlooker import worlds
from onlooker.recordings import Frames
from onlooker.recordings.arrays import ArraySource
from onlooker.workflows.drive import MAX_STEPS
from onlooker.workflows.flat import PREFERRED, TRIALS
from onlooker.workflows.record import EPISODES, STEPS
from onlooker.worlds.errands import errands
from onlooker.worlds.explore import explore

SIZE, TOTAL, KEPT = (480, 640), 100_000, 3000  # the last two are steps


def enlarged(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, SIZE[::-1])


class Enlarged(ArraySource):
    def __init__(self, pictures: np.ndarray) -> None:
        super().__init__(pictures)
        self.size = SIZE

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return map(enlarged, super().read(rows))


class Timed(onlooker.GymRobot):
    """Notes the time from each observation to its command."""

    def __init__(self, env: gymnasium.Env, seconds: list[float], **options: object) -> None:
        super().__init__(env, **options)
        self.seconds = seconds

    def observe(self) -> dict[str, np.ndarray]:
        view = {name: enlarged(picture) for name, picture in super().observe().items()}
        self.began = time.perf_counter()
        return view

    def send(self, action: np.ndarray) -> None:
        self.seconds.append(time.perf_counter() - self.began)
        super().send(action)


def recording_of(episodes: Iterator[dict[str, np.ndarray]]) -> onlooker.Recording:
    def stream(values: np.ndarray) -> Frames | np.ndarray:
        return Frames(Enlarged(values), np.arange(len(values))) if values.ndim == 4 else values

    return onlooker.Recording.from_arrays([{name: stream(each[name]) for name in each} for each in episodes], fps=5)


def megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def measure(data: Path | None) -> Iterator[Result]:
    env, seeds = worlds.make("rooms-hazards"), count(1_000_000)
    recording = recording_of(explore(env, episodes=EPISODES, steps=STEPS))
    agent = onlooker.Agent.fit(recording, preferred=recording_of(errands(env, episodes=PREFERRED)))
    agent.practise(Timed(env, [], seed=0), TRIALS)

    def drive(steps: int, log: onlooker.Logbook | None = None) -> list[float]:
        seconds: list[float] = []
        while len(seconds) < steps:
            robot = Timed(env, seconds, seed=next(seeds), options={"goal": True})
            goal = {name: enlarged(picture) for name, picture in robot.info["goal"].items()}
            agent.run(robot, goal, max_steps=MAX_STEPS, log=log)
        return seconds

    early, before = drive(TOTAL // 10), megabytes()
    plain = early + drive(TOTAL - len(early))
    yield Result(
        f"growth of memory after the first tenth of {len(plain):,} steps", megabytes() - before, "MB", at_most=20
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, seconds in ("", plain), (", while the run is kept", drive(KEPT, onlooker.Logbook(folder))):
            yield Result(f"median step{name}", 1000 * np.median(seconds), "ms", at_most=16)
            yield Result(f"99th percentile{name}", 1000 * np.percentile(seconds, 99), "ms", at_most=33)
