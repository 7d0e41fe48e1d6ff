import base64
import io
import re
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

import onlooker
from onlooker import worlds
from onlooker.cli import main
from onlooker.recordings import write_lerobot, write_video
from onlooker.reports.page import write_report
from onlooker.workflows import flat, rope
from tests.arm import FPS, demonstrate


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for line in (
        f"record particles -o {folder}/walks --episodes 200 --steps 60",
        f"train {folder}/walks -o {folder}/agent --set controller.width=64 --set controller.steps=600",
    ):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
    return folder


def test_evaluate_scores_only_the_episodes_that_train_held_out(command, trained):
    code, result, _ = command(f"evaluate {trained}/agent {trained}/walks --json")
    seen = {each.id for each in onlooker.load(trained / "agent").card.episodes}
    assert (code, len(seen), result["left_out"]) == (0, 180, 180)
    assert set(result["episodes"]) == {str(id) for id in range(200)} - seen
    [against_the_mean] = [score for score in result["scores"] if score["baseline"] == "the mean command"]
    assert against_the_mean["value"] < 0.9 * against_the_mean["baseline_value"]


def test_plan_draws_a_way_or_says_why_there_is_none(command, trained, tmp_path):
    (tmp_path / "walkthrough.png").write_text("mine")
    code, result, _ = command(f"plan {trained}/agent --start -0.6,0.8 --goal 0.6,0.8 --json")
    assert (code, result["views"][0], result["views"][-1]) == (0, "start", "goal")
    assert Image.open(result["output"]).width > 500
    assert (tmp_path / "walkthrough.png").read_text() == "mine"
    for goal, why in ("0.6,-0.8", "unconnected"), ("9,9", "unfamiliar_goal"):
        code, result, _ = command(f"plan {trained}/agent --start -0.6,0.8 --goal {goal} --json")
        assert (code, result["why"]) == (1, why)


def test_run_reaches_a_goal_and_films_it(command, trained):
    start = worlds.make("particles").reset(seed=0)[0]
    goal = f"{-0.6 * np.sign(start[0])},{0.7 * np.sign(start[1])}"
    code, result, _ = command(f"run {trained}/agent --robot particles --goal {goal} -o run.mp4 --json")
    assert (code, result["status"]) == (0, "reached")
    assert len(onlooker.open("run.mp4")[0]) == result["steps"] + 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect nowhere", "no recording at 'nowhere'"),
        ("train {0}/walks -o {0}/walks", "not an Onlooker model, so it is left alone"),
        ("train {0}/walks -o new --set width", "KEY=VALUE"),
        ("train {0}/walks -o new --only planer", "planner"),
        ("record particles -o {0}/walks", "already exists"),
        ("evaluate {0}/walks {0}/walks", "not an Onlooker model"),
        ("evaluate {0}/agent {0}/walks --fps 5", "Add --fps 10"),
        ("plan {0}/agent --start 3:0 --goal 3:9", "--recording"),
        ("plan {0}/agent --start 3:0 --goal 3:60 --recording {0}/walks", "steps 0 to 59"),
        ("plan {0}/agent --start a,b --goal 0,0", "2 numbers"),
        ("run {0}/agent --robot particles", "Give one with --goal"),
        ("run {0}/agent --robot rooms --goal 0,0", "lacks observation.state"),
        ("demo attic", "Choose from: arm, rooms"),
    ],
)
def test_a_mistake_gives_one_message_and_no_output(command, trained, line, message):
    code, out, err = command(line.format(trained))
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert message in err


def test_inspect_flags_a_black_camera_and_draws_a_sheet(command):
    episodes = [demonstrate(seed) for seed in range(3)]
    episodes[1]["side"][:] = 0
    write_lerobot("arm", episodes, fps=FPS)
    code, result, _ = command("inspect arm --episodes 1-2 --json")
    assert (code, [each["steps"] for each in result["episodes"]]) == (0, [len(e["top"]) for e in episodes[1:]])
    assert [(each["episode"], each["stream"], each["kind"]) for each in result["faults"]] == [("1", "side", "black")]
    assert Image.open(result["sheet"]).height > 4 * 128


def test_a_plain_video_gives_a_planner_that_takes_picture_files(command):
    frames = demonstrate(0)["top"]
    write_video("phone.mp4", frames, FPS)
    Image.fromarray(frames[0]).save("start.png")
    code, result, err = command("train phone.mp4 -o model --set steps=50 --json")
    assert (code, result["kind"]) == (0, "planner")
    assert "warning: phone.mp4 has no commands" in err
    code, result, _ = command("plan model --start start.png --goal phone:-1 --recording phone.mp4 -o way.mp4 --json")
    assert code == 0
    assert len(onlooker.open("way.mp4")[0]) == len(result["views"]) > 10


def test_the_demo_writes_one_page_that_holds_its_media(tmp_path):
    settings = {"planner.steps": 20, "controller.steps": 20, "controller.conv_steps": 0, "agent.patience": 1}
    flat.demo(tmp_path, seed=0, episodes=6, trials=1, settings=settings)
    addresses = re.findall(r'(?:src|href|poster)="([^"]*)"', (tmp_path / "report.html").read_text())
    assert all(address.startswith("data:") for address in addresses)
    videos = [base64.b64decode(each.split(",")[1]) for each in addresses if each.startswith("data:video")]
    assert [next(av.open(io.BytesIO(video)).decode(video=0)).width for video in videos] == [256] * 5
    assert onlooker.load(tmp_path / "agent").card.fps == 5


def test_the_rope_demo_imagines_and_pokes(tmp_path, monkeypatch):
    monkeypatch.setattr(rope, "POKES", 1)
    settings = {"planner.warm_up": 60, "planner.steps": 2, "planner.batch": 8, "controller.steps": 5}
    result = rope.demo(tmp_path, seed=0, episodes=3, runs=1, settings=settings | {"planner.tolerance": 100})
    page, agent = (tmp_path / "report.html").read_text(), onlooker.load(result["agent"])
    assert (agent.planner.method.name, agent.controller.method.name) == ("causal-infogan", "pointing")
    assert all(words in page for words in ("in 1 pokes", "The first walkthrough", "data:video"))


def test_the_graph_planner_has_no_states_to_show(command, trained):
    code, _, error = command(f"states {trained}/agent")
    assert (code, "--method causal-infogan" in error) == (2, True)


def test_text_in_a_report_stays_text(tmp_path):
    write_report(tmp_path / "page.html", title="<script>", lead="", facts={"<script>": "<script>"}, sections=[])
    assert "<script>" not in (tmp_path / "page.html").read_text()


def test_help_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "onlooker", "--help"], capture_output=True, text=True
    )
    assert "evaluate" in ran.stdout
    assert not re.search(r"\b(torch|numpy|cv2|mujoco)\b", ran.stderr)
