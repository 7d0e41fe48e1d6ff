"""The tutorial's commands, the examples, and the manual's links."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

import onlooker
from tests.conveyor import FPS, belt, with_stranger

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BRIEFLY = {
    "record rooms-hazards -o": " --episodes 10",
    "train": " --set planner.steps=20 --set controller.steps=20 --set controller.conv_steps=0 --set agent.patience=1"
    " --set controller.pairs=500 --set planner.tolerance=10",
    "practise": " --no-keep",
}


@pytest.mark.filterwarnings("ignore::onlooker.errors.OnlookerWarning")
def test_the_tutorial_runs_at_a_smaller_size(command, tmp_path):
    for line in re.findall(r"^onlooker (.+)", (ROOT / "docs/tutorial.md").read_text(), re.M):
        line += "".join(more for start, more in BRIEFLY.items() if line.startswith(start))
        code, _, errors = command(line.replace("--trials 20", "--trials 1"))
        assert code in ((0, 1) if line.startswith(("plan", "run", "evaluate")) else (0,)), (line, errors)
    assert len(list(tmp_path.glob("onlooker-runs/*/report.html"))) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], name


def test_the_ros_node_alarms_at_a_stranger_and_at_a_silent_camera(monkeypatch):
    for module in "rclpy", "rclpy.qos", "sensor_msgs.msg":
        monkeypatch.setitem(sys.modules, module, MagicMock())
    monkeypatch.setitem(sys.modules, "std_msgs.msg", SimpleNamespace(Float32=dict, String=dict))
    runs = onlooker.Recording.from_arrays([{"camera": belt(seed)["camera"]} for seed in range(20)], fps=FPS)
    node, monitor = MagicMock(create_publisher=lambda *_: MagicMock()), onlooker.Monitor.fit(runs)
    watchman, said = runpy.run_path(ROOT / "examples/ros2_monitor.py")["Watchman"](node, monitor, "/camera"), []
    watchman.alarms.publish = lambda message: said.append((step, message["data"]))
    frames = with_stranger(belt(50)["camera"], 20, 22)
    for step in range(50):
        if step < len(frames):
            fields = {"height": 48, "width": 64, "step": 192, "encoding": "bgr8", "is_bigendian": 0}
            watchman.receive(SimpleNamespace(data=frames[step, ..., ::-1].tobytes(), **fields))
        watchman.judge()
    assert said[0] == (20, "unusual appearance in camera, at the top right") and said[-1] == (49, "camera is frozen")
