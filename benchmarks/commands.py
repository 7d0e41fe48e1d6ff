"""Every command, start-up included, and the public methods of what it saved: on a small input, then on a large one.

All inputs are simulated. The imitator and Causal InfoGAN train only briefly; other benchmarks time that.
"""

import contextlib
import csv
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import onlooker
from benchmarks.grids import terrain
from benchmarks.result import Result
from benchmarks.timing import timed

WAITER = Path(__file__).parent.parent / "examples" / "waiter.toml"


@dataclass(frozen=True)
class Size:
    episodes: int  # of 100 steps
    pairs: int
    side: int  # of a town's grid
    paths: int
    experiments: int


SIZES = {"small": Size(20, 6, 10, 100, 10), "large": Size(300, 100, 100, 5000, 1000)}


def command(line: str) -> tuple[str, float]:
    done, seconds = timed(subprocess.run, [sys.executable, "-m", "onlooker", *line.split()], capture_output=True)
    if done.returncode > 1:  # 1 is an answer: no
        raise RuntimeError(done.stderr.decode())
    return f"onlooker {line[:60]}", seconds


def calls(**named: Callable[[], Any]) -> Iterator[tuple[str, float]]:
    for name, call in named.items():
        yield name.replace("_", ".", 1), median(timed(call)[1] for _ in range(3))


def driving(size: Size) -> Iterator[tuple[str, float]]:
    yield command(f"record rooms -o flat --episodes {size.episodes}")
    yield command("inspect flat")
    yield command("convert flat -o copy")
    yield command("train flat -o agent")
    yield command("evaluate agent flat")
    yield command("plan agent --recording flat --start 3:0 --goal 3:-1")
    yield command("watch agent flat")
    yield command("accept agent flat --episodes 0,1,2 -o accepting")
    yield command("run agent --robot rooms --max-steps 200")
    yield command("practise agent --robot rooms --trials 3 -o practised")
    command(f"record rooms -o good --episodes {size.episodes // 5 + 20} --seed 1")
    yield command("recalibrate agent good -o calibrated")
    agent, episode = onlooker.load("agent"), onlooker.open("flat")[3]
    start, goal = ({name: episode[name][step] for name in agent.monitor.cameras} for step in (0, 60))
    yield from calls(
        open=lambda: onlooker.open("flat"),
        load=lambda: onlooker.load("agent"),
        Agent_save=lambda: agent.save("saved"),
        Agent_plan=lambda: agent.plan(start, goal),
        Agent_reset=lambda: agent.reset(goal),
        Agent_act=lambda: agent.act(start),
        Planner_plan=lambda: agent.planner.plan(start, goal),
        Planner_locate=lambda: agent.planner.locate(start),
        Controller_act=lambda: agent.controller.act(start, goal),
        Monitor_step=lambda: agent.monitor.step(start),
        Monitor_watch=lambda: agent.monitor.watch(episode),
    )


def imagining(size: Size) -> Iterator[tuple[str, float]]:
    yield command(f"record tabletop-chores -o chores --demos videos --episodes {size.pairs}")
    command(
        "train chores --demos videos --only imitator -o imitator --set steps=2 --set hand_steps=2 --set align_steps=2"
    )
    yield command("imitate imitator --demo videos/0.mp4 --recording chores --start 0:0")
    command(f"record particles -o particles --episodes {size.episodes}")
    command("train particles --only planner --method causal-infogan -o causal --set warm_up=200 --set steps=20")
    yield command("states causal")
    imitator, episode = onlooker.load("imitator"), onlooker.open("chores")[0]
    start = episode[imitator.method.camera.name][0]
    yield from calls(
        Imitator_follow=lambda: imitator.follow("videos/0.mp4"),
        Imitator_imagine=lambda: imitator.imagine("videos/0.mp4", start),
    )


def routing(size: Size) -> Iterator[tuple[str, float]]:
    rng = np.random.default_rng(0)
    graph = terrain(size.side, 2, rng)
    truth, goals = onlooker.Reward.given(graph, [-2.0, -2.0]), rng.choice(graph.nodes, 20)
    trips = rng.integers(graph.nodes, size=size.paths // 10), rng.choice(goals, size.paths // 10)
    paths = [path for seed, ends in enumerate(zip(*trips, strict=True)) for path in truth.sample(*ends, 10, seed=seed)]
    tables = {
        "edges": [
            ("source", "target", "mud", "slope"),
            *zip(graph.sources, graph.targets, *graph.features.T, strict=True),
        ],
        "paths": [("path", "node"), *((number, node) for number, path in enumerate(paths) for node in path)],
    }
    Path("town").mkdir()
    for name, rows in tables.items():
        with Path(f"town/{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    yield command("train town --only reward -o reward")
    yield command("evaluate reward town")
    yield command(f"route reward --start 0 --goal {graph.nodes - 1} --samples 5")
    reward = onlooker.Reward.fit(graph, paths)
    yield from calls(
        Reward_fit=lambda: onlooker.Reward.fit(graph, paths),
        Reward_route=lambda: reward.route(0, rng.integers(graph.nodes)),
        Reward_sample=lambda: reward.sample(0, rng.integers(graph.nodes)),
        Reward_log_likelihood=lambda: reward.log_likelihood(paths),
        Reward_infer_goal=lambda: reward.infer_goal(goals).step(0),
    )


def experimenting(size: Size) -> Iterator[tuple[str, float]]:
    yield command(f"experiment new bench --actions {WAITER}")
    bench, rng = onlooker.Experiment("bench"), np.random.default_rng(0)
    trials = bench.ask(size.experiments)
    bench.tell({trial.number: int(rng.integers(len(trial.plan) + 1)) for trial in trials})
    yield command("experiment ask bench")
    yield command(f"experiment tell bench {size.experiments + 1}=0")
    yield command("experiment status bench")
    yield command("experiment plan bench --objective speed")
    model, plans = bench.model(), [trial.plan for trial in trials]
    yield from calls(
        Experiment_model=bench.model,
        Feasibility_predict=lambda: model.predict(plans),
        Feasibility_plan=lambda: model.plan("speed"),
        Feasibility_round=lambda: model.tell(model.ask(10), [0] * 10),
    )


def measure(data: Path | None) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    yield Result("onlooker --help", median(command("--help")[1] for _ in range(9)), "s", at_most=0.4)
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for job in driving, imagining, routing, experimenting:
                yield from (Result(f"{name}: {what}", seconds, "s") for what, seconds in job(size))
