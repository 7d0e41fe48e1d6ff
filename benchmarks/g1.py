"""Planning and control on a real Unitree G1 that moves a can (github.com/YifanTian07/G1-policy-train, MIT).

`--data` holds it as `g1/`, with its video scaled to 192×144. Every fifth episode is unseen.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import onlooker
from benchmarks.result import Result
from benchmarks.timing import timed

CAMERA, STATE = "observation.images.cam_high", "observation.state"
WORKING_ARM = slice(7, 14)
PLAN_HORIZON, CONTROL_HORIZON = 15, 10
SEEDS = (0, 1, 2)


def hidden_state(episode: onlooker.Episode) -> tuple[np.ndarray, np.ndarray]:
    """What the planner is never told: the arm's joints, and the centre of the can's orange pixels."""
    centres = []
    for frame in episode[CAMERA]:
        red, _, blue = frame[::2, ::2].astype(int).transpose(2, 0, 1)
        orange = np.argwhere((red > 120) & (red > blue + 70))
        centres.append(orange.sum(0) / max(1, len(orange)))
    return episode[STATE][:, WORKING_ARM], np.array(centres)


def planning(seen: onlooker.Recording, unseen: onlooker.Recording) -> Iterator[Result]:
    """A step is valid if neither the arm nor the can moves farther than in 99% of recorded horizons."""
    known, ends = [hidden_state(e) for e in seen], [hidden_state(e) for e in unseen]
    moves = [np.vstack([e[thing][PLAN_HORIZON:] - e[thing][:-PLAN_HORIZON] for e in known]) for thing in (0, 1)]
    limits = [np.percentile(np.linalg.norm(each, axis=1), 99) for each in moves]
    for seed in SEEDS:
        planner, seconds = timed(onlooker.Planner.fit, seen, horizon=PLAN_HORIZON, seed=seed)
        valid, latencies = 0, []
        for episode, own in zip(unseen, ends, strict=True):
            walkthrough, latency = timed(planner.plan, episode[CAMERA][0], episode[CAMERA][-1])
            if walkthrough is not None:
                latencies.append(latency + timed(getattr, walkthrough, "observations")[1])
                paths = (
                    [own[i][0], *(known[e][i][t] for e, t in walkthrough.sources[1:-1]), own[i][-1]] for i in (0, 1)
                )
                steps = [np.linalg.norm(np.diff(path, axis=0), axis=1).max() for path in paths]
                valid += np.less_equal(steps, limits).all()
        yield Result(f"seed {seed}, walkthroughs valid throughout", 100 * valid / len(unseen), "%", at_least=90)
        yield Result(f"seed {seed}, planner's training", seconds, "s", at_most=120)
        yield Result(f"seed {seed}, median plan with its pictures", 1000 * np.median(latencies), "ms", at_most=20)


def control_error(controller: onlooker.Controller, unseen: onlooker.Recording) -> tuple[float, float]:
    """The error in the command that leads to a later view, as a share of holding still's; and the median seconds."""
    learned, still, latencies = [], [], []
    for episode in unseen:
        frames, states = np.asarray(episode[CAMERA]), episode[STATE]
        for now in range(0, len(episode) - CONTROL_HORIZON, 3):
            actions, latency = timed(controller.act, frames[now], frames[now + CONTROL_HORIZON], state=states[now])
            recorded = episode["action"][now + CONTROL_HORIZON - 1]
            learned.append((actions[-1] - recorded)[WORKING_ARM])
            still.append((states[now] - recorded)[WORKING_ARM])
            latencies.append(latency)
    return float(np.linalg.norm(learned) / np.linalg.norm(still)), float(np.median(latencies))


def control(seen: onlooker.Recording, unseen: onlooker.Recording) -> Iterator[Result]:
    """Only the default method has targets."""
    for method, (most_error, most_seconds, most_ms) in {"inverse": (0.40, 180, 5), "resnet": (None,) * 3}.items():
        controller, seconds = timed(onlooker.Controller.fit, seen, horizon=CONTROL_HORIZON, method=method, seed=0)
        error, latency = control_error(controller, unseen)
        yield Result(f"{method}, error", error, "of holding still", at_most=most_error)
        yield Result(f"{method}, training", seconds, "s", at_most=most_seconds)
        yield Result(f"{method}, median control step", 1000 * latency, "ms", at_most=most_ms)


def measure(data: Path) -> Iterator[Result]:
    recording = onlooker.open(data / "g1")
    seen, unseen = recording[[i for i in range(len(recording)) if i % 5]], recording[::5]
    yield from planning(seen, unseen)
    yield from control(seen, unseen)
