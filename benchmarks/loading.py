"""How fast pictures load, beside seeking to each one with PyAV, which is what LeRobot's loader does.

Both datasets come from github.com/YifanTian07/G1-policy-train (MIT): `g1` is scaled to 192×144 and re-encoded as
H.264, and `formats/lerobot_v21_av1` is one untouched 640×480 AV1 episode.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from unittest.mock import patch

import av
import numpy as np

import onlooker
from benchmarks.result import Result
from onlooker.errors import OnlookerWarning
from onlooker.recordings import Recording, fit_size, resize

DATASETS = {"g1": "g1", "AV1": "formats/lerobot_v21_av1"}
SIDE = 64  # pixels that a model trains on
SEEKS = 200
CACHED_READS = 20_000
ROUNDS = 3  # the contenders take turns, so that a busy machine slows them alike


def measure(data: Path) -> list[Result]:
    results = []
    for name, folder in DATASETS.items():
        seeking, first, later = map(median, zip(*(_round(data / folder, seed) for seed in range(ROUNDS)), strict=True))
        results += [
            Result(f"{name}: PyAV seek per frame", seeking, "frames/s"),
            Result(f"{name}: first pass", first, "frames/s"),
            Result(f"{name}: random frames afterwards", later, "frames/s"),
            Result(f"{name}: first pass over seeking", first / seeking, "×", at_least=2),
            Result(f"{name}: random frames over seeking", later / seeking, "×", at_least=100),
        ]
    return results


def _round(folder: Path, seed: int) -> tuple[float, float, float]:
    """Frames a second when seeking, on a first pass that includes opening, and from the filled cache."""
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, ONLOOKER_CACHE=cache):
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=OnlookerWarning):  # the AV1 sample lacks episodes
            recording = onlooker.open(folder)
        camera = recording.cameras[0]
        size = fit_size(recording.streams[camera].shape, SIDE)
        steps = sum(len(episode.pictures(camera, size)) for episode in recording)
        first = steps / (time.perf_counter() - began)

        began = time.perf_counter()
        pictures = [episode.pictures(camera, size) for episode in recording]
        for episode, step in _draw(recording, CACHED_READS, rng):
            pictures[episode][step].copy()
        later = CACHED_READS / (time.perf_counter() - began)

    with ExitStack() as files:
        # The baseline gets every advantage: its files are open already, and it resizes as we do.
        videos = [next(folder.glob(f"videos/*/{camera}/episode_{int(episode.id):06d}.mp4")) for episode in recording]
        readers = [_seeker(files.enter_context(av.open(video)), recording.fps) for video in videos]
        began = time.perf_counter()
        for episode, step in _draw(recording, SEEKS, rng):
            resize(readers[episode](step), size)
        return SEEKS / (time.perf_counter() - began), first, later


def _draw(recording: Recording, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    episodes = rng.integers(len(recording), size=count)
    steps = rng.integers(np.array([len(episode) for episode in recording])[episodes])
    return list(zip(episodes.tolist(), steps.tolist(), strict=True))


def _seeker(container: av.container.InputContainer, fps: float) -> Callable[[int], np.ndarray]:
    stream = container.streams.video[0]

    def read(step: int) -> np.ndarray:
        pts = round(step / fps / stream.time_base)
        container.seek(pts, stream=stream)
        return next(frame for frame in container.decode(stream) if frame.pts >= pts).to_ndarray(format="rgb24")

    return read
