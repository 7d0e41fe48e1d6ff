"""The hierarchy of GANs: the paper's patrol, a real model car's curves, and speed on a real robot's camera.

`--data` holds `donkeycar/` (github.com/yuki-shimoda-crypto/Donkey_Car, MIT) and `g1/`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker.monitoring import HierarchyConfig, Roc, roc
from onlooker.workflows.patrol import Scenario, scenario

SEEDS = (0, 1, 2)
DEFAULT = HierarchyConfig()
# As many steps as all the levels may take together.
SINGLE = HierarchyConfig(
    max_levels=1, steps=DEFAULT.max_levels * DEFAULT.steps, epochs=DEFAULT.max_levels * DEFAULT.epochs
)
LAG = 4  # frames from a steering command to the turn in the picture; found from raw flow, on training runs


def fit(recording: onlooker.Recording, config: HierarchyConfig = DEFAULT, seed: int = 0) -> onlooker.Monitor:
    return onlooker.Monitor.fit(recording, method=config, seed=seed)


def judge(monitor: onlooker.Monitor, rounds: Scenario) -> Roc:
    return roc(np.concatenate(rounds.abnormal), np.concatenate([monitor.method.scores(run) for run in rounds.test]))


def patrol(seed: int) -> Iterator[Result]:
    rounds = scenario(seed)
    monitor, seconds = timed(fit, rounds.normal, seed=seed)
    ours, single = judge(monitor, rounds), judge(fit(rounds.normal, SINGLE, seed), rounds)
    yield Result(f"patrol {seed}, AUROC", ours.auroc, "", at_least=0.9)
    yield Result(f"patrol {seed}, EER", 100 * ours.eer, "%", at_most=14)
    yield Result(f"patrol {seed}, AUROC of a single GAN", single.auroc, "", at_most=ours.auroc)
    yield Result(f"patrol {seed}, EER of a single GAN", 100 * single.eer, "%")
    yield Result(f"patrol {seed}, fitting", seconds, "s")

    watches = [monitor.watch(run) for run in rounds.test]
    normal = ~np.concatenate(rounds.abnormal)
    beyond = np.concatenate([watch.situations for watch in watches]) != 0
    yield Result(
        f"patrol {seed}, curves told by level", balanced(np.concatenate(rounds.curve)[normal], beyond[normal]), "%"
    )
    flagged = [position for position, watch in enumerate(watches) if watch.alarms.any()]
    yield Result(f"patrol {seed}, test rounds that alarm", len(flagged), f"of {len(watches)}")
    if flagged:
        _, seconds = timed(monitor.accept, rounds.test[flagged[0]])
        still = [monitor.method.scores(rounds.test[each]).max() > monitor.calibration.threshold for each in flagged]
        yield Result(f"patrol {seed}, accepting the first of them", seconds, "s")
        yield Result(f"patrol {seed}, it still alarms", still[0], "", at_most=0)
        yield Result(f"patrol {seed}, the others still alarm", sum(still[1:]), f"of {len(still) - 1}")


def papers_score(seed: int) -> Iterator[Result]:
    rounds = scenario(seed)
    curve = judge(fit(rounds.normal, HierarchyConfig(score="discriminator"), seed), rounds)
    yield Result(f"patrol {seed}, AUROC by the discriminators", curve.auroc, "")
    yield Result(f"patrol {seed}, EER by the discriminators", 100 * curve.eer, "%")


def curves(data: Path) -> Iterator[Result]:
    """Does the base level claim the frames in which |steering| is at most its median? Every fourth run is unseen."""
    recording = onlooker.open(data / "donkeycar")
    monitor, unseen = fit(recording[np.arange(len(recording)) % 4 > 0]), recording[::4]
    levels = np.concatenate([monitor.watch(run).situations[LAG:] for run in unseen])
    for name, lag in ("at the same frame", 0), (f"{LAG} frames before", LAG):
        steering = np.abs(np.concatenate([run["angle"][LAG - lag : len(run) - lag, 0] for run in unseen]))
        yield Result(
            f"donkeycar, steering {name} told by level", balanced(steering > np.median(steering), levels != 0), "%"
        )
        for level in np.unique(levels):
            claimed = levels == level
            yield Result(
                f"  mean |steering| in the {claimed.sum()} frames of level {level}", steering[claimed].mean(), ""
            )


def speed(data: Path) -> Iterator[Result]:
    recording = onlooker.open(data / "g1")
    monitor, seconds = timed(fit, recording)
    yield Result(f"g1, fitting {sum(map(len, recording))} frames", seconds, "s", at_most=360)
    frames = np.asarray(recording[0][recording.cameras[0]])
    rate = len(frames) / sum(timed(monitor.step, frame)[1] for frame in frames)
    yield Result(f"g1, live with {len(monitor.method.hierarchies[0].levels)} levels", rate, "frames/s", at_least=60)


def balanced(truth: np.ndarray, guess: np.ndarray) -> float:
    """Balanced accuracy in percent; chance is 50."""
    return 50 * (guess[truth].mean() + (~guess[~truth]).mean())


def measure(data: Path | None) -> Iterator[Result]:
    for seed in SEEDS:
        yield from patrol(seed)
    yield from papers_score(SEEDS[0])
    if data:
        yield from curves(data)
        yield from speed(data)
