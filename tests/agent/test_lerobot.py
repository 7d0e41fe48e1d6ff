"""`onlooker run` on LeRobot's own SO-101 class, with a mock motor bus and cameras. It needs the extra `lerobot`."""

import dataclasses
import signal
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image

import onlooker
from onlooker.agent import make_robot
from onlooker.agent.connection import connected
from onlooker.cli import main
from onlooker.recordings import write_lerobot
from onlooker.recordings.episode import Vectors
from tests.arm import FPS, Arm, demonstrate

follower = pytest.importorskip("lerobot.robots.so_follower.so_follower")

MOTORS = "shoulder_pan", "shoulder_lift", "gripper", "elbow_flex", "wrist_flex", "wrist_roll"  # not the robot's order
CAMERA = "{type: opencv, index_or_path: 0, width: 40, height: 40, fps: 10}"


def in_degrees(joints):
    return 100 * np.concatenate([joints, joints / 2], -1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    names, shown = tuple(f"{motor}.pos" for motor in MOTORS), [demonstrate(seed) for seed in range(30)]
    episodes = [
        dataclasses.replace(
            each,
            contents=each.contents | {key: Vectors.of(in_degrees(each[key]), names) for key in ("state", "action")},
        )
        for each in onlooker.Recording.from_arrays(shown, fps=FPS)
    ]
    settings, place = {"controller.conv_steps": 300, "controller.pairs": 10_000}, tmp_path_factory.mktemp("robot")
    onlooker.Agent.fit(onlooker.Recording(episodes, FPS), policy=False, monitor=False, settings=settings).save(
        place / "agent"
    )
    streams = ({name: each[name] for name in each.streams} for each in episodes)
    write_lerobot(place / "recording", streams, fps=FPS, columns={"state": names, "action": names})
    Image.fromarray(demonstrate(100)["top"][-1]).save(place / "goal.png")
    return place


@pytest.fixture
def bench(monkeypatch, folder, tmp_path, capsys):
    arm, bus = Arm(), MagicMock(is_connected=False)
    arm.reset(seed=100)
    bus.connect.side_effect = lambda: setattr(bus, "is_connected", True)
    bus.disconnect.side_effect = lambda _: setattr(bus, "is_connected", False)
    bus.sync_read.side_effect = lambda *_, **__: dict(zip(MOTORS, in_degrees(arm.joints).tolist(), strict=True))
    bus.sync_write.side_effect = lambda _, goals: arm.step(np.array([goals[motor] for motor in MOTORS[:3]]) / 100)

    def make_bus(motors, **_):
        bus.motors = motors
        return bus

    def make_camera(name):
        camera = MagicMock(is_connected=False, read_latest=lambda: arm.observe()[name])
        camera.connect.side_effect = lambda: setattr(camera, "is_connected", True)
        return camera

    def run(*more, task=(str(folder / "agent"), "--goal", f"top={folder / 'goal.png'}")):
        cameras = f"cameras={{top: {CAMERA}, side: {CAMERA}}}"
        options = [
            part for each in ("port=mock", f"calibration_dir={tmp_path}", cameras) for part in ("--option", each)
        ]
        with pytest.raises(SystemExit) as ended:
            main(["run", *task, "--robot", "lerobot:so101_follower", "--keep", str(tmp_path / "runs"), *options, *more])
        return ended.value.code, "".join(capsys.readouterr())

    monkeypatch.setattr(follower, "SerialMotorsBus", make_bus)
    monkeypatch.setattr(
        follower, "make_cameras_from_configs", lambda configs: {name: make_camera(name) for name in configs}
    )
    return SimpleNamespace(arm=arm, bus=bus, run=run)


def test_it_carries_the_block_and_leaves_the_torque_on(bench):
    code, said = bench.run("--max-steps", "150")
    assert code == 0, said
    assert np.linalg.norm(bench.arm.block - bench.arm.target) < 0.15
    bench.bus.disconnect.assert_called_once_with(False)


def test_a_monitor_alone_supervises_a_saved_act_policy_within_the_recordings_limits(bench, folder, tmp_path):
    import torch
    from lerobot.configs.types import FeatureType, PolicyFeature
    from lerobot.policies.act.modeling_act import ACTConfig, ACTPolicy
    from lerobot.policies.factory import make_pre_post_processors

    inputs = {
        "observation.state": PolicyFeature(FeatureType.STATE, (6,)),
        "observation.images.top": PolicyFeature(FeatureType.VISUAL, (3, 40, 40)),
    }
    small = {"dim_model": 16, "dim_feedforward": 16, "chunk_size": 4, "n_action_steps": 4, "device": "cpu"}
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (6,))}
    config = ACTConfig(input_features=inputs, output_features=outputs, pretrained_backbone_weights=None, **small)
    # Untrained, it asks for about the mean, which lies far outside the recording.
    statistics = {
        name: {"mean": torch.full((6,), 500.0), "std": torch.ones(6)} for name in ("observation.state", "action")
    }
    statistics["observation.images.top"] = {"mean": torch.zeros(3, 1, 1), "std": torch.ones(3, 1, 1)}
    for part in ACTPolicy(config), *make_pre_post_processors(config, dataset_stats=statistics):
        part.save_pretrained(tmp_path / "act")
    recording = onlooker.open(folder / "recording")
    onlooker.Monitor.fit(recording).save(tmp_path / "monitor")
    task = str(tmp_path / "monitor"), "--policy", f"lerobot:{tmp_path / 'act'}", "--recording", recording.source
    code, said = bench.run("--max-steps", "40", task=task)
    assert code == 1 and "alarm" in said, said
    [kept] = onlooker.open(tmp_path / "runs")
    assert kept.streams["action"] == recording.streams["action"]
    assert (np.diff(kept["action"][:-1, 0]) > 0).all() and kept["action"].max() <= 100


def test_a_dry_run_writes_no_goal(bench):
    assert "none of them sent" in bench.run("--dry-run", "--max-steps", "3")[1]
    bench.bus.sync_write.assert_not_called()
    bench.bus.torque_disabled.assert_not_called()


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_holds_the_position(bench, interrupt):
    held = bench.bus.sync_read.side_effect()
    bench.bus.sync_read.side_effect = lambda *_, **__: (
        signal.raise_signal(interrupt) if bench.bus.sync_read.call_count == 2 else held
    )
    assert bench.run()[0] == 130
    moved, stopped = bench.bus.sync_write.call_args_list
    assert stopped == moved
    bench.bus.disconnect.assert_called_once_with(False)


@pytest.mark.parametrize(
    ("fault", "more", "message"),
    [
        (lambda bench: bench.arm.joints.fill(1.8), [], "degrees against percent"),
        (lambda bench: setattr(bench.bus, "is_calibrated", False), [], "lerobot-calibrate"),
        (lambda bench: None, ["--option", "prot=x"], "prot"),
    ],
)
def test_it_refuses_to_start(bench, fault, more, message):
    fault(bench)
    code, said = bench.run(*more)
    assert code == 2 and message in said
    bench.bus.sync_write.assert_not_called()
    assert not bench.bus.is_connected


def test_two_arms_take_dotted_options_and_both_keep_their_torque(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "SerialMotorsBus", lambda motors, **_: MagicMock(motors=motors, is_connected=False))
    options = {"id": "007", "calibration_dir": str(tmp_path), "left_arm_config.port": "a", "right_arm_config.port": "b"}
    robot = make_robot("bi_so_follower", options)
    for arm in robot.left_arm, robot.right_arm:
        arm.bus.connect.side_effect = lambda bus=arm.bus: setattr(bus, "is_connected", True)
    with connected(robot, configure=True):
        assert robot.id == "007"
    for arm in robot.left_arm, robot.right_arm:
        arm.bus.disconnect.assert_called_once_with(False)
