"""Each model on 100,000 frames and on a million, in a process of its own.

The frames are drawn on demand at 64 × 48, the size that a 640 × 480 camera has in the cache, so nothing is decoded. A
disc moves at random; for the imitator, a second view shows the same. Memory is what the process holds itself, without
the cache's files, which the system may drop at any time.
"""

import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.recordings import Frames
from onlooker.recordings.frames import FrameSource
from onlooker.recordings.identity import digest

SIZES, STEPS = (100_000, 1_000_000), 250
MODELS = "Planner", "Controller", "Monitor", "Imitator"
FLOOR = cv2.resize(np.random.default_rng(0).integers(60, 140, (12, 16, 3), np.uint8), (64, 48))


class Disc(FrameSource):
    size = FLOOR.shape[:2]

    def __init__(self, places: np.ndarray) -> None:
        self.centres = (16 * (places + 1) / 2 * self.size[::-1]).astype(int)

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for centre in self.centres[rows].tolist():
            yield cv2.circle(FLOOR.copy(), centre, 16 * 4, (240, 80, 40), cv2.FILLED, cv2.LINE_AA, shift=4)

    def key(self, rows: np.ndarray) -> str:
        return digest(self.centres[rows])


def walk(rng: np.random.Generator) -> dict[str, Frames | np.ndarray]:
    places = np.sin(rng.uniform(0, 7, 2) + 0.05 * rng.uniform(-1, 1, (STEPS // 10, 2)).repeat(10, 0).cumsum(0))
    commands, rows = 20 * np.diff(places, axis=0, append=places[-1:]), np.arange(STEPS)
    return {"camera": Frames(Disc(places), rows), "other": Frames(Disc(-places), rows), "action": commands}


def fit(kind: str, frames: int) -> tuple[float, float, float]:
    """Seconds, the most gigabytes, and for a planner the median seconds of a plan."""
    held = [0]

    def watch() -> None:
        while True:
            held.append(int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]))
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    rng = np.random.default_rng(0)
    recording = onlooker.Recording.from_arrays([walk(rng) for _ in range(frames // STEPS)], fps=10)
    with tempfile.TemporaryDirectory() as os.environ["ONLOOKER_CACHE"]:
        demos = ["other"] * (kind == "Imitator")
        model, seconds = timed(getattr(onlooker, kind).fit, recording, *demos, observation="camera")
    ends = [walk(rng)["camera"][[0, -1]] for _ in range(20 * (kind == "Planner"))]
    plans = [timed(lambda pair=pair: model.plan(*pair).observations)[1] for pair in ends]
    return seconds, max(held) * 1024 / 1e9, np.median(plans or [0])


def one(kind: str) -> Iterator[Result]:
    taken = []
    for frames in SIZES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, memory, plan = process.submit(fit, kind, frames).result()
        taken.append(seconds / frames)
        yield Result(f"{kind}, {frames:,} frames", seconds, "s")
        yield Result(f"{kind}, {frames:,} frames, memory", memory, "GB", at_most=4)
        yield from [Result("one plan, with its pictures", 1000 * plan, "ms", at_most=100)] * (kind == "Planner")
    yield Result(f"{kind}, against linear", taken[1] / taken[0], "×", at_most=1.3)


def measure(data: Path | None) -> Iterator[Result]:
    for kind in MODELS:
        yield from one(kind)
