"""The closed loop: observe, act and send; stop the robot whatever happens; and hand over after an alarm."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, get_args, runtime_checkable

import numpy as np

from onlooker.agent.attempt import Attempt, Status
from onlooker.agent.robots import GymRobot, Robot
from onlooker.data.observations import Observation
from onlooker.errors import InputError, warn, whole_number
from onlooker.imitation import Subgoal
from onlooker.monitoring import Verdict
from onlooker.planning import Walkthrough

if TYPE_CHECKING:
    from onlooker.agent.agent import Agent

RECENT = 1.0  # seconds before an alarm, and after it, that are accepted with it

Decision = Literal["resume", "abort", "accept"]
Operator = Callable[[Verdict], Decision]


class Alarm(NamedTuple):
    step: int  # commands that were sent before it
    reason: str
    decision: Decision


@dataclass(frozen=True)
class Run:
    """How a run went. Its status is still "running" if the step limit or the environment ended it."""

    status: Status
    reason: str
    steps: int
    walkthroughs: list[Walkthrough]  # the first plan, then the latest new ones
    subgoals: list[Subgoal] = field(default_factory=list)  # drawn from a demonstration
    alarms: list[Alarm] = field(default_factory=list)
    followed: float = 0.0  # the share of the first plan's views that the robot passed
    stalled: bool = False  # whether it had long got no nearer to its goal when it ended

    @property
    def chance(self) -> float | None:
        """Of success, as the first plan gave it."""
        return self.walkthroughs[0].chance if self.walkthroughs else None


@runtime_checkable
class Log(Protocol):
    """Is told of every run, as `onlooker.Logbook` is."""

    def begin(self, agent: "Agent") -> None: ...

    def step(self, observation: Observation, command: np.ndarray | None, verdict: Verdict | None) -> None:
        """The command is None where the robot came to a stop."""

    def end(self, run: Run) -> None:
        """Called once the robot has stopped, also after an error."""


class Loop:
    def __init__(self, agent: "Agent", attempt: Attempt, robot: Robot, max_steps: int | None, log: Log | None) -> None:
        self.max_steps = None if max_steps is None else whole_number("max_steps", max_steps, 0)
        if not (log is None or isinstance(log, Log)):
            raise InputError(f"log takes an onlooker.Logbook, not {log!r}.")
        self.agent, self.attempt, self.robot, self.log = agent, attempt, robot, log
        self.steps, self.interruption, self.alarms = 0, "", list[Alarm]()
        if log:
            log.begin(agent)

    def run(self, operator: Operator | None) -> Run:
        try:
            self._drive()
            while self.attempt.status == "alarm" and self._hand_over(operator):
                self._drive()
        except BaseException as error:
            self.interruption = f"interrupted by {type(error).__name__}: {error}".removesuffix(": ")
            try:
                if self.log:
                    self.log.end(self._summary())
            except Exception as second:  # the first may say that the robot is still moving
                warn(f"The run could not be kept: {second}")
            raise
        if self.log:
            self.log.end(self._summary())
        return self._summary()

    def _drive(self) -> None:
        try:
            while (command := self.agent.act(observation := self.robot.observe())) is not None:
                if getattr(self.robot, "ended", False):
                    self.interruption = "the environment ended the episode"
                    break
                if self.steps == self.max_steps:
                    self.interruption = f"the limit of {self.max_steps} steps ran out"
                    break
                if self.log:
                    observation = deepcopy(observation)  # a robot may draw its next picture over this one
                sent = self.robot.send(command)
                self.steps += 1
                if self.log:
                    self.log.step(observation, command if sent is None else sent, self.agent.verdict)
        finally:
            self.robot.stop()
        if self.log:
            self.log.step(deepcopy(observation), None, self.agent.verdict)

    def _hand_over(self, operator: Operator | None) -> bool:
        """Whether to go on."""
        decision = operator(self.agent.verdict) if operator and self.agent.verdict else "abort"
        if decision not in get_args(Decision):
            raise InputError(f"The operator must answer resume, abort or accept, not {decision!r}.")
        self.alarms.append(Alarm(self.steps, str(self.agent.verdict), decision))
        if decision != "abort":
            self.agent.resume(accept=decision == "accept", standing=self._standing() if decision == "accept" else ())
        return decision != "abort"

    def _standing(self) -> list[Observation]:
        """What the stopped robot sees for a moment. A simulator's time stands still, so it has nothing more to show."""
        seen = []
        for _ in range(0 if isinstance(self.robot, GymRobot) else max(2, round(RECENT * self.agent.card.fps))):
            seen.append(deepcopy(self.robot.observe()))
            time.sleep(1 / self.agent.card.fps)
        return seen

    def _summary(self) -> Run:
        attempt, reason = self.attempt, self.interruption or self.attempt.reason
        plans, subgoals = list(attempt.walkthroughs), list(attempt.subgoals)
        return Run(attempt.status, reason, self.steps, plans, subgoals, self.alarms, attempt.followed, attempt.stalled)
