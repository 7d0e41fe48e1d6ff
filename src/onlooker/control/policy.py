"""Which commands do the demonstrated task?"""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from onlooker.control.chunks import ChunkModel
from onlooker.control.controller import Controller, ControlMethod
from onlooker.control.execution import ChunkExecutor
from onlooker.data.action_spec import ActionOverrides
from onlooker.data.observations import Observation, read_view
from onlooker.errors import InputError, listed
from onlooker.learning.card import Card
from onlooker.learning.methods import choose_method
from onlooker.learning.model import Model
from onlooker.learning.roles import Names
from onlooker.perception.base import ImageEncoder
from onlooker.recordings import Recording


class Policy(Model[ChunkModel]):
    """The controller's network, given no sub-goal. Call `reset` before each run, and `act` at the recording's rate."""

    kind, family = "Policy", ControlMethod

    def __init__(self, method: ChunkModel) -> None:
        super().__init__(method)
        self._executor: ChunkExecutor | None = None
        self._run_count = 0

    @classmethod
    def fit(
        cls,
        recording: Recording,
        *,
        observation: Names = None,
        state: Names | Literal[False] = None,
        action: Names = None,
        action_spec: ActionOverrides = None,
        training_scale: float | None = None,
        method: Any = "chunks",
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """Learn the task, or the tasks, that the episodes of `recording` demonstrate.

        Args:
            observation: The streams to see. By default every camera.
            state: The joint state's streams, or False for none.
            action: The commands' streams.
            action_spec: Overrides of the inferred kinds, such as `{"wrist.pos": "velocity"}`.
            training_scale: Multiplies the number of training steps.
            settings: Overrides of the fields of `ChunksConfig`.
        """
        roles: dict[str, Any] = {"observation": observation, "state": state, "action": action}
        card, _ = Controller.describe(recording, **roles, action_spec=action_spec, horizon=None, seed=seed)
        scale = {} if training_scale is None else {"training_scale": training_scale}
        return cls.fit_card(recording, card, method, {**(settings or {}), **scale}, device)

    @classmethod
    def fit_card(
        cls,
        recording: Recording,
        card: Card,
        method: Any,
        settings: Mapping[str, Any] | None,
        device: str | None,
        takes_subgoals: bool = False,
    ) -> Self:
        """The second half of `fit`. With `takes_subgoals`, `Controller(policy.method)` is a controller too."""
        if not issubclass(kind := choose_method(cls.family, method, settings)[0], ChunkModel):
            raise InputError(f"The method {kind.name} needs a sub-goal, so it cannot be a policy. Use chunks.")
        card.tasks = sorted({episode.task for episode in recording})
        return cls._fit(recording, card, method, settings, device, takes_subgoals=takes_subgoals)

    @property
    def tasks(self) -> list[str]:
        """The task texts that it was trained on."""
        return list(self.card.tasks)

    @property
    def encoders(self) -> dict[str, ImageEncoder]:
        """The fitted encoder of each camera."""
        return self.method.encoders.cameras

    def reset(self, task: str | None = None) -> None:
        """Begin a run. `task` is one of `tasks`, and may be left out if there is only one."""
        self._executor = None
        self._executor = ChunkExecutor(self.method, self.card.seed + self._run_count, self.find_task_index(task))
        self._run_count += 1

    def act(self, observation: Observation) -> np.ndarray:
        """The next action (action size,), in the recording's units and range. `observation` includes the state."""
        view = read_view(observation, self.card.inputs, "observation")
        if self._executor is None:
            self.reset()
        assert self._executor is not None
        return self._executor.act(view)

    def find_task_index(self, task: str | None) -> int:
        """The index of `task` in `tasks`. Letter case and white space matter only where they tell two tasks apart."""
        tasks = self.card.tasks
        if task is None and len(tasks) == 1:
            return 0
        if task in tasks:
            return tasks.index(task)
        matches = [index for index, each in enumerate(tasks) if task and _normalize_text(each) == _normalize_text(task)]
        if len(matches) == 1:
            return matches[0]
        if tasks == [""]:
            raise InputError(f"The recording had no task texts, so the task {task!r} is unknown. Leave it out.")
        problem = "has several tasks" if task is None else f"was not trained on the task {task!r}"
        raise InputError(f"The policy {problem}. Give one of these as task= (--task): {listed(map(repr, tasks))}.")


def _normalize_text(text: object) -> str:
    return " ".join(str(text).casefold().split()).rstrip(".")
