"""The adapter on a stand-in with LeRobot's interface. test_lerobot.py has the real package."""

import dataclasses
import time
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import onlooker
from onlooker.agent import LeRobot, hardware
from onlooker.agent.envelope import Envelope
from onlooker.errors import InputError, RobotError
from onlooker.learning.card import Card

MOTORS = ("elbow.pos", "gripper.pos", "x.vel")
RNG = np.random.default_rng(0)


def picture(colour):
    return (colour + RNG.integers(0, 9, (8, 8, 3))).astype(np.uint8)


def recorded_agent():
    """Joints go from 0 to 20 by 2 a step, and the speed from 0 to 1."""
    ramp = np.linspace(0, 1, 11)[:, None] * (20, 20, 1)
    cameras = {"images.top": [picture((200, 0, 0))] * 11, "images.wrist": [picture((0, 0, 200))] * 11}
    recording = onlooker.Recording.from_arrays([cameras | {"state": ramp[:, :2], "action": ramp}], fps=100)
    *seen, state, action = recording.streams.values()
    state, action = (
        dataclasses.replace(state, columns=("main_elbow", "main_gripper")),
        dataclasses.replace(action, columns=MOTORS),
    )
    card = Card.of(recording, seed=0, horizon=5, observation=seen, state=[state], action=[action])
    return SimpleNamespace(card=card, envelope=Envelope.of(recording, card))


class Machine:
    def __init__(self):
        self.action_features = dict.fromkeys(MOTORS[::-1], float)
        self.observation_features = self.action_features | {"wrist": (8, 8, 3), "top": (8, 8, 3)}
        self.readings, self.sent = {"elbow.pos": 4.0, "gripper.pos": 10.0, "x.vel": 0.0}, []

    def get_observation(self):
        return {"top": picture((200, 0, 0)), "wrist": picture((0, 0, 200))} | self.readings

    def send_action(self, action):
        self.sent.append([action[key] for key in MOTORS])


@pytest.fixture
def robot():
    return LeRobot(Machine(), recorded_agent())


def test_a_gripper_keeps_its_grip_through_a_handover(robot):
    robot.observe()
    robot.send([4, 8, 0])  # the fingers stay at 10, on the thing that they hold
    robot.stop()
    robot.observe()
    assert robot.send([4, 6, 0])[1] == pytest.approx(6)


def test_commands_keep_to_the_recorded_range_speed_and_rate(robot):
    assert robot.observe()["state"].tolist() == [4, 10]
    began = time.monotonic()
    for _ in range(12):
        robot.send([99, -99, 0.25])
    assert time.monotonic() - began >= 0.12
    steps = np.arange(1, 13)
    expected = np.c_[(4 + 2 * steps).clip(max=20), (10 - 2 * steps).clip(0), (0.1 * steps).clip(max=0.25)]
    np.testing.assert_allclose(robot.robot.sent, expected, atol=1e-5)


@pytest.mark.parametrize("readable", [True, False])
def test_stopping_halts_the_base_holds_the_arm_and_keeps_the_grip(robot, readable):
    robot.observe()
    robot.send([6, 8, 0.1])
    robot.robot.readings["elbow.pos"] = 5 if readable else np.nan
    robot.stop()
    np.testing.assert_allclose(robot.robot.sent[1:], [[6, 8, 0], [5, 8, 0]][: 1 + readable], atol=1e-5)


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        ({"elbow.pos": 45.0}, "elbow.pos is at 45, but the recording has it from 0 to 20"),
        ({"gripper.pos": np.nan}, "gripper.pos as nan"),
        ({"top": picture((0, 0, 180)), "wrist": picture((220, 20, 0))}, "look swapped"),
    ],
)
def test_a_robot_unlike_the_recording_is_never_moved(robot, readings, message):
    robot.robot.readings |= readings
    with pytest.raises(RobotError, match=message):
        robot.observe()
    robot.stop()
    assert not robot.robot.sent


def test_a_stale_camera_and_a_nan_command_are_refused(robot, monkeypatch):
    monkeypatch.setattr(hardware, "STALE", 0.005)
    robot.robot.readings["wrist"] = picture((0, 0, 200))
    robot.observe()
    with pytest.raises(RobotError, match="finite"):
        robot.send([4, np.nan, 0])
    robot.send([4, 10, 0])
    with pytest.raises(RobotError, match="wrist has shown the same"):
        robot.observe()


def test_a_dry_run_sends_nothing():
    robot = LeRobot(Machine(), recorded_agent(), dry_run=True)
    robot.observe()
    robot.send([6, 8, 0.1])
    robot.stop()
    assert not robot.robot.sent


def test_motors_and_cameras_must_match_by_name():
    for features, key, message in (
        ("action", "x.vel", "has x.vel in action"),
        ("observation", "top", "camera images.top"),
    ):
        del getattr(machine := Machine(), f"{features}_features")[key]
        with pytest.raises(InputError, match=message):
            LeRobot(machine, recorded_agent())


def test_a_base_may_slow_down_at_once(robot):
    robot.observe()
    for speed in 1, 1, 1, 0:
        robot.send([4, 10, speed])
    assert [command[2] for command in robot.robot.sent] == pytest.approx([0.1, 0.2, 0.3, 0], abs=1e-5)


def test_a_stop_that_fails_tries_the_base_itself_says_so_and_can_be_repeated(robot):
    robot.observe()
    robot.send([4, 10, 1])
    robot.robot.send_action, robot.robot.stop_base = Mock(side_effect=OSError("unplugged")), Mock()
    with pytest.raises(RobotError, match="Cut its power"):
        robot.stop()
    robot.robot.stop_base.assert_called_once()
    del robot.robot.send_action
    robot.stop()
    assert robot.robot.sent[-1] == [4, 10, 0]
