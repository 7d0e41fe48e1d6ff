"""What every attempt at a task has."""

from collections import deque
from typing import Literal

import numpy as np

from onlooker.data.observations import Observation
from onlooker.imitation import Subgoal
from onlooker.monitoring import Verdict
from onlooker.planning import Walkthrough

Status = Literal["running", "reached", "no-way", "stuck", "alarm"]

KEPT, KEPT_PLANS = 1000, 20  # of the latest sub-goals, and walkthroughs


class Attempt:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.walkthroughs: list[Walkthrough] = []
        self.subgoals: deque[Subgoal] = deque(maxlen=KEPT)
        self.followed = 0.0  # the share of the first walkthrough
        Attempt.carry_on(self)

    @property
    def stalled(self) -> bool:
        """Whether it has long got no farther, and would end stuck unless it recovers."""
        return False

    def act(self, observation: Observation) -> np.ndarray | None:
        """The next command, or None if it stops."""
        raise NotImplementedError

    def stop(self, status: Status, reason: str) -> np.ndarray | None:
        self.status, self.reason = status, reason
        return None

    def alarm(self, observation: Observation, verdict: Verdict) -> np.ndarray | None:
        """Stop, since the monitor says so."""
        return self.stop("alarm", f"alarm: {verdict}")

    def carry_on(self) -> None:
        """After a stop, in which anything may have moved."""
        self.stop("running", "on its way")
        self.queue: list[np.ndarray] = []  # commands that are yet to be sent

    def note(self, walkthrough: Walkthrough) -> None:
        self.walkthroughs.append(walkthrough)
        del self.walkthroughs[1:-KEPT_PLANS]
