"""Making and connecting one of LeRobot's robots, so that it never goes limp when the connection ends."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, reduce
from importlib import import_module
from typing import Any

from onlooker.errors import InputError, RobotError, listed, needing

LIMP = "disable_torque_on_disconnect"


def make_robot(kind: str, options: Mapping[str, str]) -> Any:
    """A LeRobot `Robot`, not yet connected. The options are as `lerobot-record` takes them after `--robot.`."""
    with needing("lerobot", "A real robot, with Python 3.12 or later,"):
        import draccus
        import yaml
        from lerobot import cameras, robots
    for package in cameras, robots:  # importing a kind registers it
        for module in pkgutil.iter_modules(package.__path__):
            with suppress(ImportError):
                import_module(f"{package.__name__}.{module.name}")
    if kind not in (known := robots.RobotConfig.get_known_choices()):
        raise InputError(f"LeRobot has no robot {kind!r}. Choose from: {listed(sorted(known))}.")
    given: dict[str, Any] = {"type": kind}
    try:
        for key, text in options.items():
            *parents, name = key.split(".")
            value = text if name in ("id", "port") else yaml.safe_load(text)  # an id of 007 is not 7
            reduce(lambda table, parent: table.setdefault(parent, {}), parents, given)[name] = value
        return robots.make_robot_from_config(draccus.decode(robots.RobotConfig, given))
    except (draccus.utils.DraccusException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"The options do not fit {kind}: {error} {error.__cause__ or ''}") from error


@contextmanager
def connected(robot: Any, configure: bool) -> Iterator[None]:
    """LeRobot cuts the torque while it configures the motors, so that waits for the calibration's check."""
    parts = [robot, *(getattr(robot, side) for side in ("left_arm", "right_arm") if hasattr(robot, side))]
    if not (motorised := [part for part in parts if hasattr(part.config, LIMP)]) and _has_own_joints(robot):
        raise RobotError(f"{robot.name} has no option to keep its torque on afterwards, so it could fall.")

    def checked(part: Any, own_configure: Any) -> None:
        if not part.is_calibrated:
            raise RobotError(f"{robot.name} does not match its calibration. Give its id, or run lerobot-calibrate.")
        if configure:
            own_configure()

    with ExitStack() as stack:
        stack.callback(_disconnect, robot, motorised)
        for part in motorised:
            setattr(part.config, LIMP, False)
            part.configure = partial(checked, part, part.configure)
            stack.callback(delattr, part, "configure")
        try:
            robot.connect(**{"calibrate": False} if "calibrate" in inspect.signature(robot.connect).parameters else {})
        except OSError as error:
            raise RobotError(f"Cannot connect to {robot.name}: {error}") from error
        yield


def _has_own_joints(robot: Any) -> bool:
    """A client's joints belong to its host."""
    return not robot.name.endswith("_client") and not all(key.endswith(".vel") for key in robot.action_features)


def _disconnect(robot: Any, motorised: list[Any]) -> None:
    """LeRobot's own does nothing for a robot that is only partly connected."""
    if robot.is_connected:
        robot.disconnect()
        return
    for part in motorised:
        with suppress(Exception):
            part.bus.disconnect(False)
        for camera in part.cameras.values():
            with suppress(Exception):
                camera.disconnect()
