"""In `sorting`, guessing the disc and the tray would succeed one time in six."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import onlooker
from onlooker.errors import InputError
from onlooker.imitation import pair
from onlooker.recordings import write_video
from onlooker.recordings.encoding import FOR_LEARNING
from onlooker.workflows import chores
from onlooker.workflows.drive import drive
from onlooker.worlds.explore import explore
from onlooker.worlds.pairs import demonstrated
from tests.sorting import Sorting

SIDE = 32
BRIEF = {"steps": 2, "hand_steps": 2, "align_steps": 2}
BRIEF_AGENT = {f"imitator.{key}": 2 for key in BRIEF} | {"controller.steps": 2, "planner.steps": 2}


@pytest.fixture(scope="module")
def pairs():
    return chores.collect(Sorting(side=SIDE), 40, seed=0)


@pytest.fixture(scope="module")
def agent():
    """Trained on 400 pairs, which would take too long here."""
    return onlooker.load(Path(__file__).parents[1] / "stored/imitating-sketch-format-1")


def scene(seed, task):
    robot = onlooker.GymRobot(Sorting(side=SIDE), seed=seed, options={"demo": True, "task": task})
    return robot, robot.info["demo"]


def test_it_does_the_task_that_the_video_shows_even_with_long_pauses(agent):
    successes = []
    for trial in range(18):
        robot, demo = scene(1000 + trial // 6, (trial % 3, trial % 2))
        agent.run(robot, demo=np.repeat(demo, np.where(np.arange(len(demo)) % 5, 1, 20), axis=0), max_steps=60)
        successes.append(robot.info["success"])
    assert sum(successes) >= 14


def test_a_robot_that_stands_still_gets_no_farther_and_is_stuck(agent):
    robot, demo = scene(2000, (0, 0))
    patient = onlooker.Agent(None, agent.controller, onlooker.agent.PursuitConfig(patience=4), imitator=agent.imitator)
    patient.reset(demo=demo)
    while patient.act({"camera": robot.observe()}) is not None:
        assert patient.subgoal.frame == 0
    assert patient.status == "stuck"


def test_the_hand_and_the_grasp_are_found_without_labels(pairs):
    method = onlooker.Imitator.fit(*pairs, settings={"steps": 2, "hand_steps": 200, "align_steps": 2}).method
    env, misses, grasps = Sorting(side=SIDE), [], []
    for episode, demo in demonstrated(env, range(3000, 3010)):
        lessons = method.lessons(*pair(onlooker.Recording.from_arrays([episode]), [demo]))
        grasps.append(episode["action"][:, 2].argmax() + 1 in lessons.subgoals)
        misses.append(np.linalg.norm(lessons.poses[-1, :2] - (2 * env.hand[::-1] - 1)))
    assert np.median(misses) < 0.2
    assert sum(grasps) >= 7


def test_a_saved_agent_acts_alike_and_the_commands_use_it(agent, pairs, command, tmp_path):
    (robot, demo), twin = scene(2001, (1, 1)), tmp_path / "agent"
    agent.save(twin)
    agents = agent, onlooker.load(twin)
    for each in agents:
        each.reset(demo=demo)
    assert np.array_equal(*(each.act(robot.observe()) for each in agents))
    write_video("demo.mp4", np.repeat(np.repeat(demo, 4, 1), 4, 2), 10)
    Image.fromarray(robot.observe()).save("start.png")
    code, result, _ = command("imitate agent --demo demo.mp4 --start start.png --json")
    assert (code, result["subgoals"][0]["frame"]) == (0, 0)
    assert Image.open(result["output"]).height > 3 * 128
    write_video("run.mp4", pairs[0][0]["camera"], 10, FOR_LEARNING)
    write_video("shown.mp4", pairs[1][0], 10, FOR_LEARNING)
    progress = [
        each["progress"]
        for each in command("imitate agent --demo shown.mp4 --along run.mp4 -o both.mp4 --json")[1]["subgoals"]
    ]
    assert np.corrcoef(progress, np.arange(len(onlooker.open("both.mp4")[0])))[0, 1] > 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda demo: {"demo": demo[:1].repeat(9, 0)}, "Nothing moves"),
        (lambda demo: {"demo": 255 - demo}, "same camera"),
        (lambda demo: {"demo": demo, "goal": demo[0]}, "either a goal or a demo"),
        (lambda demo: {"goal": demo[0]}, "no planner"),
    ],
)
def test_what_cannot_be_followed_is_refused_before_the_robot_moves(agent, change, message):
    with pytest.raises(InputError, match=message):
        agent.reset(**change(scene(2002, (0, 0))[1]))


def test_pix2pix_learns_to_draw_and_needs_no_commands(pairs, tmp_path):
    recording = onlooker.Recording([episode.only(["camera"]) for episode in pairs[0][:12]], 10)
    settings = BRIEF | {"steps": 60, "width": 8, "depth": 3, "batch": 8, "learning_rate": 5e-3}
    onlooker.Imitator.fit(recording, pairs[1][:12], method="pix2pix", settings=settings).save(tmp_path / "model")
    imitator, view = onlooker.load(tmp_path / "model"), recording[0]["camera"][0]
    assert {"generator", "discriminator"} <= imitator.card.history.keys()
    assert abs(imitator.follow(pairs[1][0]).step(view).picture - view.astype(int)).mean() < 25  # mid grey gives 75


def test_play_trains_the_controller_but_not_the_imitator(pairs):
    play = onlooker.Recording.from_arrays(explore(Sorting(side=SIDE), episodes=2, steps=12), fps=10)
    agent = onlooker.Agent.fit(pairs[0][:3], demos=pairs[1][:3], play=play, monitor=False, settings=BRIEF_AGENT)
    assert [len(part.card.episodes) for part in (agent.imitator, agent.controller)] == [3, 5]
    assert drive(agent, Sorting(side=SIDE), max_steps=2).run.subgoals


def test_pairs_are_recorded_trained_on_scored_and_run_from_the_command_line(command):
    assert command("record tabletop-place -o own --demos shown --episodes 3")[0] == 0
    options = " ".join(f"--set {key}={value}" for key, value in BRIEF_AGENT.items())
    code, trained, _ = command(f"train own --demos shown -o agent --no-monitor --hold-out 0.3 {options} --json")
    assert (code, trained["episodes"]) == (0, 2)
    code, result, _ = command("evaluate agent own --demos shown --json")
    assert (result["episodes"], sum(each["part"] == "imitator" for each in result["scores"])) == (
        trained["held_out"],
        2,
    )
    code, result, _ = command("run agent --robot tabletop-place --demo shown/0.mp4 --max-steps 3 --json")
    assert (code, result["steps"]) == (1, 3)
    assert "already exists" in command("record tabletop-place -o other --demos shown")[2]


def test_the_demo_writes_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(chores, "STEPS", 1)
    chores.demo(tmp_path, seed=0, pairs=2, runs=1, settings=BRIEF_AGENT)
    assert (tmp_path / "report.html").read_text().count("data:video") == 2
