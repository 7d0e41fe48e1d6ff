"""The parts of imitation, as in Sharma et al. (2019): sub-goals (Table 1, Figure 4b) and commands (Tables 2 and 3).

It writes the picture for Figure 4b to the current folder, as moved.png.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import onlooker
from benchmarks.imitation import PAIRS, TARGETS, attempt, percent, unseen_scenes
from benchmarks.policies import BASELINES, steps_in
from benchmarks.result import Result
from benchmarks.timing import timed
from benchmarks.translators import TRANSLATORS, picture_scores
from onlooker import worlds
from onlooker.imitation import Imitator, pair
from onlooker.imitation.lessons import Lessons
from onlooker.learning.training import seeded
from onlooker.reports.sheets import save_picture, sheet, side_by_side
from onlooker.workflows.chores import UNSEEN, collect
from onlooker.worlds.chores import Chore
from onlooker.worlds.explore import explore

SEED, TESTED = 0, 40  # pairs of each kind
CPU = torch.device("cpu")

Paired = tuple[onlooker.Recording, list[np.ndarray]]


def measure(data: Path | None) -> Iterator[Result]:
    yield from compare(*collect(worlds.make("tabletop-chores"), PAIRS, seed=SEED))


def compare(recording: onlooker.Recording, demos: list[np.ndarray]) -> Iterator[Result]:
    tests = {
        name: collect(worlds.make("tabletop-chores", novel=novel), TESTED, seed=UNSEEN)
        for name, novel in (("new places", False), ("new objects", True))
    }
    imitator = Imitator.fit(recording, demos, seed=SEED)
    yield from follows_a_moved_block(imitator)
    yield from sub_goals(imitator, recording, demos, tests)
    placing = [position for position, episode in enumerate(recording) if not episode["action"][:, 3].any()]
    tests = {
        name: collect(worlds.make("tabletop-place", novel=name == "new objects"), TESTED, UNSEEN) for name in tests
    }
    tests["a new task"] = collect(worlds.make("tabletop-pour"), TESTED, seed=UNSEEN)
    yield from commands(imitator, recording[placing], [demos[position] for position in placing], tests)


def sub_goals(
    imitator: Imitator, recording: onlooker.Recording, demos: list[np.ndarray], tests: dict[str, Paired]
) -> Iterator[Result]:
    """Every generator has the same alignment and key frames. The baselines get the time that pix2pix takes."""
    own = imitator.method
    lessons, methods, seconds = own.lessons(*pair(recording, demos)), {"sketch": own}, None
    for name, kind in TRANSLATORS.items():

        def trained(steps: int | None, kind: type = kind) -> torch.nn.Module:
            with seeded(SEED):
                method = kind(kind.Config(steps=steps), own.card)
                method.learn(lessons, CPU)
            method.hand, method.aligner = own.hand, own.aligner
            method.scene, method.demo_scene = own.scene, own.demo_scene
            return method.eval().requires_grad_(False)

        methods[name], taken = timed(trained, seconds and steps_in(seconds, trained))
        seconds = seconds or taken
        yield Result(f"{name}, training", taken, "s")
    for test, paired in tests.items():
        asked = own.lessons(*pair(*paired))
        frames = np.arange(0, len(asked.film), 3)
        drawings = {name: method.draw(asked.ask(frames)).subgoals for name, method in methods.items()}
        for name, drawn in (drawings | {"copying the view": asked.film[frames]}).items():
            scores = picture_scores(drawn, asked.film[asked.subgoals[frames]])
            misses = 32 * (own.hand.locate(drawn).numpy() - asked.poses[asked.subgoals[frames]])[:, :2]
            for score, value in (scores | {"median miss of the hand": np.median(np.hypot(*misses.T))}).items():
                yield Result(f"{test}, {name}, {score}", value, "")
    mute = deepcopy(own)
    mute.config = replace(own.config, tells_pose=False)
    for name, method in ("pix2pix", methods["pix2pix"]), ("sketch, by its pictures alone", mute):
        other = Imitator(method)
        controller = onlooker.Controller.fit(recording, sketches=other.sketch(recording, demos), seed=SEED)
        yield from whole_system(name, onlooker.Agent(None, controller, imitator=other), *TARGETS)


def commands(
    imitator: Imitator, placing: onlooker.Recording, demos: list[np.ndarray], tests: dict[str, Paired]
) -> Iterator[Result]:
    """All train on placing alone, for the same time. The controller is given the true key frames."""
    play = list(explore(worlds.make("tabletop-chores"), episodes=150, steps=40, seed=SEED))
    both = onlooker.Recording([*placing, *onlooker.Recording.from_arrays(play, placing.fps)], placing.fps)
    sketches, drawing = timed(imitator.sketch, placing, demos)
    controller, seconds = timed(onlooker.Controller.fit, placing, sketches=sketches, seed=SEED)
    playful = onlooker.Controller.fit(both, sketches=sketches, seed=SEED)
    policies = {
        name: kind.fit(placing, demos, seconds=drawing + seconds, seed=SEED) for name, kind in BASELINES.items()
    }
    for test, (recording, shown) in tests.items():
        lessons, wanted = imitator.method.lessons(*pair(recording, shown)), np.vstack([e["action"] for e in recording])
        answers = {
            "controller": _steered(controller, recording, lessons),
            "controller with play": _steered(playful, recording, lessons),
        }
        for name, policy in policies.items():
            answers[name] = [
                policy.act(view) for e, demo in zip(recording, shown, strict=True) for view in _views(e, policy, demo)
            ]
        for name, predicted in (answers | {"the mean command": wanted.mean(0)}).items():
            yield Result(f"{test}, {name}, RMS error", np.sqrt(np.square(predicted - wanted).mean()), "")
    yield from whole_system(
        "a controller that never saw pouring", onlooker.Agent(None, playful, imitator=imitator), "pour"
    )


def _views(episode: onlooker.Episode, policy: object = None, demo: np.ndarray | None = None) -> list[dict]:
    if policy:
        policy.reset(demo=demo)
    return [{"front": front, "state": state} for front, state in zip(episode["front"], episode["state"], strict=True)]


def _steered(controller: onlooker.Controller, recording: onlooker.Recording, lessons: Lessons) -> list[np.ndarray]:
    views = [view for episode in recording for view in _views(episode)]
    return [
        controller.act(view, subgoal)[0] for view, subgoal in zip(views, lessons.film[lessons.subgoals], strict=True)
    ]


def whole_system(name: str, agent: onlooker.Agent, *kinds: str) -> Iterator[Result]:
    for kind in kinds:
        env = worlds.make(f"tabletop-{kind}")
        successes = percent(attempt(agent, env, scene).success for scene in unseen_scenes(env, SEED, 50))
        yield Result(f"whole system with {name}, {kind}", successes, "%")


def follows_a_moved_block(imitator: Imitator) -> Iterator[Result]:
    """One video, and one scene whose block is put in many places: is the hand drawn where the operator grasps?"""
    env, options, rng = (
        worlds.make("tabletop-place").unwrapped,
        {"chore": Chore("place", 0, 0)},
        np.random.default_rng(SEED),
    )
    demo, places = env.reset(seed=UNSEEN, options=options | {"demo": True})[1]["demo"], env.places.copy()
    rows, misses = [], []
    while len(rows) < 40:
        places[0] = *rng.uniform((-0.2, -0.18), (0.2, 0.18)), 0
        if np.linalg.norm(places[1:, :2] - places[0, :2], axis=1).min() < 0.1:
            continue
        subgoal = imitator.follow(demo).step(env.reset(seed=UNSEEN, options=options | {"places": places})[0])
        grasp = next(view for action in env.expert_actions(rng) if (view := env.step(action)[0]) and action[4] > 0)
        rows.append((subgoal.view, subgoal.picture))
        drawn, true = imitator.method.hand.locate(np.stack([subgoal.picture, grasp["front"]]))[:, :2].numpy()
        misses.append(32 * np.linalg.norm(drawn - true))
    tiles = [
        [(side_by_side([row[at]]), caption) for row in rows[:8]] for at, caption in enumerate(["view", "sub-goal"])
    ]
    shown = [
        (side_by_side([demo[step]]), "the one demonstration") for step in np.linspace(0, len(demo) - 1, 8, dtype=int)
    ]
    save_picture(sheet([shown, *tiles]), Path("moved.png"))
    yield Result("a moved block, median miss of the hand", np.median(misses), "pixels")
    yield Result("a moved block, within 3 pixels", percent(np.less(misses, 3)), "%")
