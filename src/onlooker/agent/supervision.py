"""One run of a policy, which gives the commands and does not know when it has finished or failed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from onlooker.agent.attempt import Attempt
from onlooker.control import Policy
from onlooker.data.observations import Observation, View, read_view
from onlooker.errors import InputError, RobotError, warn
from onlooker.monitoring import Monitor, Verdict
from onlooker.monitoring.ending import Course

# From an observation to one command, several in rows, or None once it is done. It may also have `reset()`.
PolicyFunction = Callable[[Observation], Any]

SETTLE, LEAST_PATIENCE = 0.5, 3.0  # seconds at rest, before it has finished and before it is stuck
MARGIN = 3  # times the longest normal run, and the longest pause in one
NEAR = 0.3  # of the greatest distance from a goal, within which it is reached


class PolicyTask(Attempt):
    """Sends a policy's commands for as long as it has any."""

    def __init__(self, policy: Policy | PolicyFunction, task: str | None, seed: int) -> None:
        super().__init__(seed)
        self.get_commands: PolicyFunction
        self.reset_policy: Callable[[], Any]
        if isinstance(policy, Policy):
            self.get_commands, self.reset_policy = policy.act, partial(policy.reset, task)
        elif task is not None:
            raise InputError("task= is for an onlooker.Policy. Give your own policy its task when you create it.")
        elif callable(policy):
            self.get_commands, self.reset_policy = policy, getattr(policy, "reset", lambda: None)
        else:
            raise InputError("A policy is a function from an observation to a command, such as my_policy.act.")
        self.steps = 0
        self.reset_policy()

    def carry_on(self) -> None:
        super().carry_on()
        self.reset_policy()  # it may hold commands for a scene that is gone

    def act(self, observation: Observation) -> np.ndarray | None:
        if not self.queue:
            if (commands := self.get_commands(observation)) is None:
                return self.stop("reached", "reached the end, says the policy")
            self.queue = list(_checked(commands))
        self.steps += 1
        return self.queue.pop(0)


class Supervision(PolicyTask):
    """Also stops once the monitor finds the task finished, or the robot stuck."""

    def __init__(self, policy: Policy | PolicyFunction, task: str | None, monitor: Monitor, goal: View | None) -> None:
        super().__init__(policy, task, monitor.card.seed)
        if not (ending := monitor.ending):
            raise InputError("This monitor does not know how runs end. Recalibrate it, or fit it anew.")
        if goal is None and not ending.usable:
            warn("The monitor's runs end in no way that it can tell, so give a goal, or have the policy return None.")
        self.fps, self.course = monitor.card.fps, Course(ending, monitor.method.streams)
        self.goal, self.farthest = goal and self.course.scaled(goal), 0.0
        self.steps_finished, self.handed_over = 0, False

    def act(self, observation: Observation) -> np.ndarray | None:
        ending = self.course.ending
        self._see(observation)
        still, finished = self.course.still / self.fps, self.steps_finished / self.fps
        # A policy that never quite comes to rest has finished too, if it keeps looking so.
        if min(still, finished) >= SETTLE or finished >= max(LEAST_PATIENCE, ending.longest / 4):
            return self._finish()
        if still > max(LEAST_PATIENCE, MARGIN * ending.longest_pause):
            return self.stop("stuck", f"stuck: nothing has moved for {still:.1f} s")
        if ending.usable and self.steps / self.fps > MARGIN * ending.longest:
            return self.stop("stuck", f"stuck: not finished after {MARGIN} times the longest normal run")
        return super().act(observation)

    def alarm(self, observation: Observation, verdict: Verdict) -> np.ndarray | None:
        """Normal runs may never stand still, so that is often the first sign of either end."""
        self._see(observation)
        if self.course.still and self.steps_finished and verdict.why in ("motion", "frozen"):
            return self._finish()
        if self.course.still and verdict.why == "motion" and not self.handed_over:  # or else it is the operator's call
            return self.stop("stuck", "stuck: it stands still where normal runs move")
        self.handed_over = True
        return super().alarm(observation, verdict)

    def _finish(self) -> np.ndarray | None:
        return self.stop("reached", f"reached {'the goal' if self.goal else 'what normal runs end in'}")

    def _see(self, observation: Observation) -> None:
        now = self.course.step(read_view(observation, self.course.streams, "observation"))
        self.steps_finished = self.steps_finished + 1 if self._looks_finished(now) else 0

    def _looks_finished(self, now: View) -> bool:
        if not self.goal:
            return self.course.looks_finished
        distance = float(np.linalg.norm(np.concatenate([now[name] - look for name, look in self.goal.items()])))
        self.farthest = max(self.farthest, distance)
        return distance < NEAR * self.farthest


def _checked(commands: Any) -> np.ndarray:
    try:
        rows = np.array(commands.tolist() if hasattr(commands, "tolist") else commands, np.float32, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"A policy must return numbers: {error}") from error
    if not rows.size or not np.isfinite(rows).all():
        raise RobotError(f"The policy's command is {commands}, which cannot be sent.")
    return rows.reshape(-1, rows.shape[-1])
