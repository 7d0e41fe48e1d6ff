import csv
import re
import signal
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import onlooker
from onlooker.cli import main
from onlooker.recordings import write_video
from onlooker.workflows import patrol
from tests.conveyor import FPS, belt, with_stranger


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A monitor of plain videos; and three more videos, of which `=odd` has a stranger from 2 s to 3 s."""
    folder = tmp_path_factory.mktemp("watching")
    for seed in range(19):
        write_video(folder / "normal" / f"{seed}.mp4", belt(seed)["camera"], FPS)
    for name, frames in {"=odd": with_stranger(belt(100)["camera"], 20, 30), "fine": belt(3)["camera"] ^ 1}.items():
        write_video(folder / "test" / f"{name}.mp4", frames, FPS)
    with pytest.raises(SystemExit, match="0"):
        main(f"train {folder}/normal -o {folder}/monitor --only monitor --hold-out 0 --set size=64".split())
    return folder


def test_watch_writes_a_video_a_timeline_and_events_and_exits_with_1(command, made):
    code, result, _ = command(f"watch {made}/monitor {made}/test --json")
    [row] = csv.DictReader(Path("watch/events.csv").read_text().splitlines())
    assert (code, row["episode"], row["start"], row["where"]) == (1, "'=odd", "2.0", "top right")
    assert result["events"][0]["episode"] == "=odd"
    assert Image.open("watch/_odd.png").width > 500
    film = np.asarray(onlooker.open("watch/_odd.mp4")[0]["camera"]).astype(int)
    red = film[:, 48, 324, 0] - film[:, 48, 324, 1]
    assert len(film) == 40
    assert red[10] < 40 < red[25]


def test_a_normal_video_exits_with_0(command, made):
    code, out, _ = command(f"watch {made}/monitor {made}/test/fine.mp4 --no-video")
    assert (code, sorted(each.name for each in Path("watch").iterdir())) == (0, ["events.csv", "fine.png"])
    assert "Events: none" in out


def test_a_crash_is_not_mistaken_for_an_alarm(command, made, monkeypatch):
    monkeypatch.setattr(onlooker.Monitor, "follow", lambda *_: 1 / 0)
    assert command(f"watch {made}/monitor {made}/test")[0] == 3


def test_an_accepted_video_no_longer_alarms(command, made):
    assert command(f"accept {made}/monitor {made}/test --episodes =odd -o wiser")[0] == 0
    assert command(f"watch wiser {made}/test --no-video")[0] == 0
    assert command(f"watch {made}/monitor {made}/test --no-video")[0] == 1


@pytest.mark.parametrize("selection", ["", "--split 2"])
def test_evaluate_scores_labelled_spans(command, made, selection):
    Path("labels.csv").write_text("video,first_frame,last_frame\n=odd,20,29\n")
    code, result, _ = command(f"evaluate {made}/monitor {made}/test --labels labels.csv {selection} --json")
    scores = {each["measure"]: each for each in result["scores"]}
    assert code == 0
    assert scores["AUROC"]["value"] > 0.95 > scores["AUROC"]["baseline_value"]
    assert scores["EER"]["value"] < 0.1
    assert result["curves"]["monitor"]["true_positives"][-1] == 1
    assert Image.open(result["output"]).width > 300


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("watch {0}/monitor", "either a recording"),
        ("watch {0}/monitor {0}/test -o {0}/test", "left alone"),
        ("watch {0}/monitor {0}/test --fps 5", "fps=10"),
        ("watch {0}/monitor --camera {0}/missing", "Cannot open the camera"),
        ("watch {0}/monitor --camera {0}/test/fine.mp4", "not a live camera"),
        ("train {0}/normal -o new --false-alarms 0.1", "--only monitor"),
        ("train {0}/normal -o new --only monitor --false-alarms often", "such as '1/h'"),
        ("evaluate {0}/monitor {0}/test --labels missing.csv", "missing.csv cannot be read"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(command, made, line, message):
    code, out, err = command(line.format(made))
    assert (code, out, list(Path().iterdir())) == (2, "", [])
    assert message in err


class Camera:
    """Stands in for OpenCV's capture: gives these frames in real time, and is gone."""

    def __init__(self, frames, fps=FPS):
        self.frames, self.fps, self.released = iter(frames), fps, False

    def grab(self):
        time.sleep(1 / self.fps)
        self.frame = next(self.frames, None)
        return self.frame is not None

    def retrieve(self):
        return True, self.frame[..., ::-1]

    def get(self, _):
        return self.fps

    def set(self, *_):
        return False

    def isOpened(self):
        return True

    def release(self):
        self.released = True


def test_a_live_camera_that_dies_is_a_frozen_alarm(command, made, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Camera(belt(3)["camera"][:4]))
    code, result, err = command(f"watch {made}/monitor --camera 0 --json")
    assert (code, result["events"][-1]["why"]) == (1, "frozen")
    assert "alarm at" in err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_live_watch_with_its_files_whole(command, made, monkeypatch, request, number):
    before = signal.signal(number, signal.SIG_DFL)  # a shell starts background jobs with Ctrl-C ignored
    request.addfinalizer(lambda: signal.signal(number, before))

    def frames():
        for step, frame in enumerate(with_stranger(belt(3)["camera"], 2)):
            if step == 6:
                signal.raise_signal(number)
            yield frame

    camera = Camera(frames())
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    assert command(f"watch {made}/monitor --camera 0")[0] == 1
    assert 2 <= len(onlooker.open("watch/live.mp4")[0]) < 20
    assert "appearance" in Path("watch/events.csv").read_text()
    assert camera.released


def test_a_camera_that_is_too_slow_is_refused(command, made, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Camera([], fps=5))
    assert "Train with --fps 5" in command(f"watch {made}/monitor --camera 0")[2]


@pytest.mark.filterwarnings("ignore:.*does not support")
def test_the_patrol_demo_notices_the_pedestrian(tmp_path):
    result = patrol.demo(tmp_path, seed=0, normal_rounds=6, test_rounds=1, methods=["memory"])
    assert result["methods"]["memory"]["auroc"] > 0.85
    addresses = re.findall(r'(?:src|poster)="data:(\w+)', (tmp_path / "report.html").read_text())
    assert addresses == ["video", "image", "image", "image"]
    assert onlooker.load(tmp_path / "monitor").cameras == ["front"]
