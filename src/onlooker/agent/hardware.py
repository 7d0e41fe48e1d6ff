"""A real robot, through LeRobot's interface, kept within what the recording shows."""

import signal
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Self

import numpy as np

from onlooker.agent.agent import Agent
from onlooker.agent.connection import connected
from onlooker.agent.envelope import Envelope, vectors_in
from onlooker.data.action_spec import classify_name
from onlooker.data.observations import View, matching_key
from onlooker.errors import InputError, RobotError, listed, warn
from onlooker.interrupts import handling
from onlooker.recordings import Recording, Stream

STALE = 0.5  # seconds for which a camera may repeat a picture exactly; a live sensor has noise
TRIES = 3  # of the command to stop
LATE = 0.1  # the share of commands that may miss their time before a run ends with a warning


class LeRobot:
    """Drives a LeRobot `Robot`, which `with` connects. With `dry_run`, it does all the same but sends nothing."""

    last: np.ndarray | None  # the latest command
    _held: np.ndarray | None = None  # the command at the latest stop
    _fresh: dict[str, tuple[np.ndarray, float]]  # each camera's picture, and since when
    _trusted: bool  # whether the latest observation was sound
    _due: float  # when the next command is
    _counts: Counter[str]  # of commands that were sent, and of those that were late

    def __init__(self, robot: Any, agent: Agent, *, recording: Recording | None = None, dry_run: bool = False) -> None:
        """`recording` sets the limits in place of the agent's own."""
        card = agent.card if recording is None else agent.card_for(recording)
        if not (envelope := agent.envelope if recording is None else Envelope.of(recording, card)):
            raise InputError("This agent does not know its recording's limits. Give the recording too (--recording).")
        self.robot, self.period, self.envelope, self.dry_run = robot, 1 / card.fps, envelope, dry_run
        seen = robot.observation_features
        self.cameras = {camera.name: _camera(camera.name, seen) for camera in card.cameras}
        self.sensors = {stream.name: _motors([stream], seen) for stream in vectors_in(card)}
        self.motors = _motors(card.streams["action"], robot.action_features)
        if undriven := [key for key in robot.action_features if key not in self.motors]:
            raise InputError(f"The robot also takes {listed(undriven)}, which the recording does not command.")
        self.speeds = np.array([key.endswith(".vel") for key in self.motors])
        self.is_gripper = np.array([classify_name(key) == "gripper" for key in self.motors])
        if card.action_spec:
            self.is_gripper |= card.action_spec.get_mask("gripper")
        if unknown := [
            key for key in self.motors if not (key.endswith(".vel") or (key.endswith(".pos") and key in seen))
        ]:
            raise InputError(f"{unknown[0]} is no measured position and no velocity, so it is unknown how to stop it.")
        self._begin()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(handling(signal.default_int_handler))  # a closed terminal then stops it as Ctrl-C does
            stack.enter_context(connected(self.robot, configure=not self.dry_run))
            stack.callback(self.stop)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def observe(self) -> View:
        """The first observation of a run is checked against the recording."""
        self._trusted = False
        raw, now = self.robot.get_observation(), time.monotonic()
        view = {name: np.array(raw[key]) for name, key in self.cameras.items()}
        for name, picture in view.items():
            if name not in self._fresh or not np.array_equal(picture, self._fresh[name][0]):
                self._fresh[name] = picture, now
            elif now - self._fresh[name][1] > STALE:
                raise RobotError(f"The camera {name} has shown the same picture for {STALE} s. Check its cable.")
        view |= {name: _numbers(raw, keys) for name, keys in self.sensors.items()}
        if self.last is None:
            self.envelope.check_cameras(view)
            keys = [key for keys in self.sensors.values() for key in keys]
            self.envelope.check_state(_numbers(raw, keys), keys)
            self.last = self._resting(raw)
        self._trusted = True
        return view

    def send(self, action: np.ndarray) -> np.ndarray:
        action = np.asarray(action, float)
        if self.last is None:
            raise RobotError("Observe the robot before sending it a command.")
        if action.shape != self.last.shape or not np.isfinite(action).all():
            raise RobotError(f"A command must be {len(self.motors)} finite numbers, not {action}.")
        self.last = self.envelope.allowed(action, self.last, self.speeds)
        self._counts["sent"] += 1
        self._command(self.last)
        now = time.monotonic()
        self._counts["late"] += bool(self._due) and now > self._due + self.period
        self._due = max(self._due, now - self.period / 2) + self.period if self._due else now + self.period
        time.sleep(max(0, self._due - now))
        return self.last

    def stop(self) -> None:
        """Velocities go to 0, and joints hold where they are. A gripper keeps its grip."""
        counts = self._counts
        if self.last is not None and counts["sent"] and not self.dry_run:
            with handling(signal.SIG_IGN):
                self._hold(np.where(self.speeds, 0, self.last))
        self._begin()
        if (late := counts["late"] / max(1, counts["sent"])) > LATE:
            warn(f"{late:.0%} of the commands came too late for the recording's {1 / self.period:g} a second.")

    def _hold(self, held: np.ndarray) -> None:
        with suppress(Exception):  # where a robot has this, it works even when `send_action` refuses
            self.robot.stop_base()
        self._held = held
        for left in reversed(range(TRIES)):
            try:
                self._command(held)  # before any reading, which may fail or take long
                break
            except Exception as error:
                if not left:
                    raise RobotError(f"The robot could not be stopped ({error}). Cut its power.") from error
        if self._trusted:
            with suppress(Exception):  # then the last target holds, which is at most a few steps ahead
                self._command(self._resting(self.robot.get_observation()))

    def _begin(self) -> None:
        self.last, self._fresh, self._due, self._counts = None, {}, 0.0, Counter()
        self._trusted = False

    def _resting(self, raw: Any) -> np.ndarray:
        """The command that changes nothing. A gripper that holds something is told more than it has closed."""
        command = np.zeros(len(self.motors))
        command[~self.speeds] = _numbers(raw, [key for key in self.motors if not key.endswith(".vel")])
        return command if self._held is None else np.where(self.is_gripper, self._held, command)

    def _command(self, values: np.ndarray) -> None:
        if not self.dry_run:
            self.robot.send_action(dict(zip(self.motors, values.tolist(), strict=True)))


def _numbers(raw: Any, keys: Sequence[str]) -> np.ndarray:
    values = np.array([raw[key] for key in keys], float)
    for position in np.flatnonzero(~np.isfinite(values))[:1]:
        raise RobotError(f"The robot reports {keys[position]} as {values[position]}. Check its cable and calibration.")
    return values


def _camera(name: str, features: Any) -> str:
    cameras = {key: shape for key, shape in features.items() if isinstance(shape, tuple)}
    if (key := matching_key(name, cameras)) is None:
        raise InputError(f"The recording has the camera {name}, but the robot's are: {listed(cameras)}. Name one so.")
    return key


def _motors(streams: Sequence[Stream], features: Iterable[str]) -> list[str]:
    """The robot's key for each column. Older recordings write main_gripper for gripper.pos."""
    keys, found = list(features), []
    for stream in streams:
        if not stream.columns:
            raise InputError(f"The recording does not name the columns of {stream.name}, so no motor can be matched.")
        for column in stream.columns:
            spellings = column, f"{column}.pos", f"{column.removeprefix('main_')}.pos"
            if not (key := next((each for each in spellings if each in keys), None)):
                raise InputError(f"The recording has {column} in {stream.name}, but the robot has: {listed(keys)}.")
            found.append(key)
    return found
