"""The manual's Python, run on small stand-ins for the reader's data. Networks train for three steps."""

import re
import runpy
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import onlooker
from onlooker.learning import training
from onlooker.recordings import write_lerobot, write_video
from onlooker.workflows import chores
from tests.conveyor import FPS, belt, with_stranger
from tests.sorting import Sorting

ROOT = Path(__file__).parents[1]
# A download, a GPU, a real robot, an alarm, another simulator, and GANs that three steps cannot train.
CANNOT_RUN = re.compile(r"resnet|cuda|make_robot|resume\(|task_id|causal-infogan|gan-hierarchy")


@pytest.fixture(autouse=True)
def three_steps(monkeypatch):
    monkeypatch.setattr(training, "track", lambda steps, _: islice(steps, 3))


def belts():
    episodes = [{"camera": belt(seed)["camera"]} for seed in range(20)]
    write_lerobot("normal-runs", episodes, fps=FPS, task="carry")
    frames = with_stranger(belt(50)["camera"], 20, 22)
    return {"frames": frames, "frame": frames[0]}


def sorting(by_a_person=False):
    recording, demos = chores.collect(Sorting(side=32), 8, seed=0)
    episodes = [{name: np.asarray(episode[name]) for name in recording.streams} for episode in recording]
    for name in "my-dataset", "demonstrations":
        write_lerobot(name, episodes, fps=recording.fps, task="sort")
    demos = demos if by_a_person else [episode["camera"] for episode in episodes]
    Path("my-videos").mkdir()
    for name, demo in {"new-video": demos[0], **{f"my-videos/{at}": each for at, each in enumerate(demos)}}.items():
        write_video(f"{name}.mp4", demo, recording.fps)
    frames, actions = episodes[0]["camera"], episodes[0]["action"]
    robot = onlooker.GymRobot(Sorting(side=32), seed=0)
    given = {
        "recording": recording,
        "demos": demos,
        "frames": demos[0],
        "actions": actions,
        "robot": robot,
        "state": None,
    }
    given |= dict.fromkeys(["start", "observation", "view"], frames[0])
    given |= dict.fromkeys(["goal", "subgoal", "picture"], frames[-1])
    return given | {"my_policy": lambda _: None, "episodes": [{"action": actions[:, :2]}]}


def town():
    rng = np.random.default_rng(0)
    sources, targets = np.nonzero(abs(np.arange(8)[:, None] - np.arange(8) + 1.5) < 1)
    features = rng.uniform(1, 2, (len(sources), 2))
    truth = onlooker.Reward.given(onlooker.Graph(sources, targets, features=features), [-1, -1])
    given = {"sources": sources, "targets": targets, "edge_features": features, "paths": truth.sample(0, 7, 50)}
    return given | {"start": 0, "goal": 7, "kitchen": 6, "door": 7, "node": 0}


def towers():
    blocks = np.c_[np.full(6, 0.1), np.zeros((6, 3)), np.random.default_rng(0).uniform(0.05, 0.12, (6, 3))]
    return {"blocks": blocks, "other_blocks": blocks[1:], "build": lambda tower: min(len(tower), 3)}


# The stand-ins of each page, and what holds after its examples.
PAGES = {
    "../README": (sorting, "run.reason"),
    "agent": (sorting, "agent.reward and run.reason"),
    "controller": (sorting, "controller.horizon == 10"),
    "feasibility": (towers, "0 < best.chance <= 1"),
    "imitator": (partial(sorting, by_a_person=True), "subgoal.picture.shape == view.shape"),
    "models": (sorting, "GraphConfig().width != 64"),
    "monitor": (belts, "result.alarms[20]"),
    "planner": (sorting, "walkthrough.sources[0] is None"),
    "policy": (sorting, "action.shape == actions[0].shape"),
    "policies": (sorting, "agent.status == 'reached'"),
    "recordings": (sorting, "onlooker.open('drives').streams['action'].columns == ('speed', 'turn')"),
    "reward": (town, "reward.route(0, 7)[-1] == 7"),
}


@pytest.mark.filterwarnings("ignore::onlooker.errors.OnlookerWarning")
@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)
    if page == "models":
        blocks = [block.replace('"resnet"', '"inverse"') for block in blocks]
    runnable = [block for block in blocks if not CANNOT_RUN.search(block)]
    stand_ins, claim = PAGES[page]
    names = stand_ins() | {"onlooker": onlooker}
    for block in runnable:
        exec(block.replace("trials=20", "trials=1"), names)
    assert eval(claim, names)


def test_no_other_page_has_python_that_could_run():
    for page in set(ROOT.glob("docs/*.md")) - {ROOT / f"docs/{name}.md" for name in PAGES}:
        assert all(map(CANNOT_RUN.search, re.findall(r"```python\n(.*?)```", page.read_text(), re.S))), page.name


@pytest.mark.parametrize(("name", "said"), [("reach_a_goal", "(0.6, -0.8): "), ("waiter", "stayed dry")])
def test_an_example_runs(name, said, capsys):
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert said in capsys.readouterr().out
