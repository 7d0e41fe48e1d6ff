"""The default monitor on a real arm, a real model car, a real walkway and the simulated patrol.

`--data` holds `g1/`, `donkeycar/`, `ped1/` with `ped1_labels.csv`, and `campus/`; docs/benchmarks.md has the sources.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.ndimage import binary_dilation, label
from scipy.stats import binom

import onlooker
from benchmarks.faults import catches
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.monitoring import roc
from onlooker.recordings import read_picture
from onlooker.recordings.spans import flags_of, read_spans
from onlooker.workflows.patrol import scenario

RATE = 0.1
ROBOTS = {"g1": (5, 90), "donkeycar": (4, 85)}  # every so manyth run is unseen; the percentage of faults to catch


class Default:
    """What the benchmarks ask of a contestant."""

    name, remembers, has_targets = "memory", 3, True

    def __init__(self, runs: list[np.ndarray], fps: float, rate: float = RATE) -> None:
        recording = onlooker.Recording.from_arrays([{"camera": frames} for frames in runs], fps)
        with warnings.catch_warnings(action="ignore"):  # of too few runs, where only the ranking is scored
            self.monitor = onlooker.Monitor.fit(recording, false_alarms=rate)

    def scores(self, frames: np.ndarray) -> np.ndarray:
        """Above 1 is an alarm."""
        return self.monitor.watch(frames).scores

    def step(self, frame: np.ndarray) -> None:
        self.monitor.step(frame)


def frames_of(recording: onlooker.Recording) -> list[np.ndarray]:
    return [np.asarray(episode[recording.cameras[0]]) for episode in recording]


def faults(kind: type, data: Path, robot: str, onsets: tuple[float, ...]) -> Iterator[Result]:
    recording, (every, target) = onlooker.open(data / robot), ROBOTS[robot]
    runs, name = frames_of(recording), f"{kind.name}, {robot}"
    model, seconds = timed(kind, [run for at, run in enumerate(runs) if at % every], recording.fps)
    texture, unseen = read_picture(data / "campus/gates_video5/map.jpg"), runs[::every]
    caught, alarmed = catches(
        lambda frames: model.scores(frames) > 1, unseen, onsets, round(recording.fps), texture, kind.remembers
    )
    each = ", ".join(f"{fault} {share:.0%}" for fault, share in caught.items())
    share = 100 * np.mean(list(caught.values()))
    yield Result(f"{name}, faults caught ({each})", share, "%", at_least=target if kind.has_targets else None)
    yield Result(
        f"{name}, clean runs that alarm", alarmed, f"of {len(unseen)}", at_most=binom.ppf(0.95, len(unseen), RATE)
    )
    yield Result(f"{name}, fitting and calibrating", seconds, "s")
    yield Result(f"{name}, live", live_rate(model, unseen[0]), "frames/s", at_least=60 if kind.has_targets else None)


def live_rate(model: Default, frames: np.ndarray) -> float:
    """One frame at a time, on one thread."""
    threads = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    seconds = sum(timed(model.step, frame)[1] for frame in frames[:200])
    torch.set_num_threads(threads[0])
    cv2.setNumThreads(threads[1])
    return len(frames[:200]) / seconds


def walkway(kind: type, data: Path) -> Iterator[Result]:
    """Fit on the normal stretches of every second clip and score the other clips; then swap."""
    recording = onlooker.open(data / "ped1")
    clips, flags = frames_of(recording), flags_of(read_spans(data / "ped1_labels.csv"), recording)
    areas = []
    for first in 0, 1:
        normal = []
        for frames, abnormal in zip(clips[first::2], flags[first::2], strict=True):
            stretches, count = label(~binary_dilation(abnormal, iterations=5))
            normal += [frames[inside] for n in range(count) if (inside := stretches == n + 1).sum() >= 15]
        scores = list(map(kind(normal, 10).scores, clips[1 - first :: 2]))
        areas.append(roc(np.concatenate(flags[1 - first :: 2]), np.concatenate(scores)).auroc)
    name = f"{kind.name}, ped1 ({areas[0]:.3f} and {areas[1]:.3f})"
    yield Result(name, np.mean(areas), "AUROC", at_least=0.86 if kind.has_targets else None)


def patrol(kind: type, seed: int) -> Iterator[Result]:
    rounds = scenario(seed)
    scores = list(map(kind(frames_of(rounds.normal), rounds.normal.fps).scores, frames_of(rounds.test)))
    curve, name = roc(np.concatenate(rounds.abnormal), np.concatenate(scores)), f"{kind.name}, patrol, seed {seed}"
    caught = sum((each[flags] > 1).any() for each, flags in zip(scores, rounds.abnormal, strict=True))
    yield Result(name, curve.auroc, "AUROC", at_least=0.97 if kind.has_targets else None)
    yield Result(f"{name}, equal error rate", 100 * curve.eer, "%")
    yield Result(f"{name}, pedestrians caught", caught, f"of {len(scores)}")


def false_alarms(data: Path, robot: str) -> Iterator[Result]:
    """Each run is unseen in one of the splits."""
    recording, splits = onlooker.open(data / robot), ROBOTS[robot][0]
    runs, alarmed = frames_of(recording), 0
    for first in range(splits):
        model = Default([run for at, run in enumerate(runs) if at % splits != first], recording.fps)
        alarmed += sum((model.scores(run) > 1).any() for run in runs[first::splits])
    most = binom.ppf(0.95, len(runs), RATE)
    yield Result(f"{robot}, clean runs that alarm over {splits} splits", alarmed, f"of {len(runs)}", at_most=most)


def fitting(data: Path) -> Iterator[Result]:
    """From the files, with the joints."""
    recording = onlooker.open(data / "g1")
    enough = recording[: 1 + np.searchsorted(np.cumsum(list(map(len, recording))), 20_000)]
    monitor, seconds = timed(onlooker.Monitor.fit, enough)
    yield Result(f"fitting {sum(map(len, enough))} frames", seconds, "s", at_most=60)
    yield Result("the model's size", sum(each.nbytes for each in monitor.pack()[1].values()) / 1e6, "MB")


def measure(data: Path) -> Iterator[Result]:
    yield from fitting(data)
    yield from faults(Default, data, "g1", (0.3, 0.55))
    yield from faults(Default, data, "donkeycar", (0.2, 0.35, 0.5, 0.65, 0.8))
    for robot in ROBOTS:
        yield from false_alarms(data, robot)
    yield from walkway(Default, data)
    for seed in range(3):
        yield from patrol(Default, seed)
