"""What an agent drives."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from onlooker.data.observations import Observation, streams_of
from onlooker.errors import InputError

if TYPE_CHECKING:
    import gymnasium


@runtime_checkable
class Robot(Protocol):
    def observe(self) -> Observation:
        """The streams now, by name."""

    def send(self, action: np.ndarray) -> np.ndarray | None:
        """Carry out one command, and return when the next is due: with the command as it was sent, if that differs."""

    def stop(self) -> None:
        """Come to rest. Called at the end of every run, also after an error."""


class GymRobot:
    """A Gymnasium environment as a robot. It is reset on creation, with `seed` and `options`.

    `names` gives the environment's key for each stream that the recording calls otherwise.
    """

    def __init__(
        self,
        env: "gymnasium.Env",
        *,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.env, self.names, self.options, self.ended = env, dict(names or {}), options, False
        self.observation, self.info = env.reset(seed=seed, options=options)

    def start_again(self, _: object = None) -> None:
        """The environment's next episode."""
        (self.observation, self.info), self.ended = self.env.reset(options=self.options), False

    @property
    def success(self) -> bool | None:
        """The environment's judgement of its own task, if it gives one."""
        flag = self.info.get("success", self.info.get("is_success"))
        return None if flag is None else bool(flag)

    def observe(self) -> Observation:
        return self.named(self.observation)

    def named(self, observation: Any) -> Observation:
        """An observation of this environment, such as a goal, under the recording's names."""
        if not isinstance(observation, Mapping):
            return observation
        streams = streams_of(observation)
        if unknown := [key for key in self.names.values() if key not in streams]:
            raise InputError(f"The environment has no observation {unknown[0]!r}. It has: {', '.join(streams)}.")
        return streams | {name: streams[key] for name, key in self.names.items()}

    def send(self, action: np.ndarray) -> None:
        space = self.env.action_space
        if space.shape is None or space.dtype is None or action.size != np.prod(space.shape):
            raise InputError(f"The agent's commands have {action.size} numbers, but the environment takes {space}.")
        command = (action if space.dtype.kind == "f" else action.round()).astype(space.dtype).reshape(space.shape)[()]
        self.observation, _, terminated, truncated, self.info = self.env.step(command)
        self.ended = bool(terminated or truncated)

    def stop(self) -> None:
        """A simulator stands still by itself."""


def as_robot(given: Any, seed: int | None = None) -> Robot:
    if not (isinstance(given, Robot) or hasattr(given, "step")):
        raise InputError(f"A robot has observe, send and stop, or is a Gymnasium environment. {given!r} is neither.")
    return given if isinstance(given, Robot) else GymRobot(given, seed=seed)
