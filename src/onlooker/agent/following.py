"""One attempt to do what a demonstration shows: the imitator and the controller take turns.

Where a sub-goal is beyond the controller, the planner leads there.
"""

import numpy as np
import torch

from onlooker.agent.attempt import Attempt
from onlooker.agent.navigator import Navigator
from onlooker.agent.pursuit import Pursuit, PursuitConfig
from onlooker.control import Controller
from onlooker.data.observations import Observation, read_view
from onlooker.imitation import Guide, Subgoal
from onlooker.learning.hand import HandFinder

STALLED = 3  # horizons without progress before it tries something else


class Following(Attempt):
    def __init__(
        self, guide: Guide, navigator: Navigator | None, controller: Controller, config: PursuitConfig
    ) -> None:
        super().__init__(controller.card.seed)
        self.guide, self.navigator, self.controller, self.config = guide, navigator, controller, config
        self.bridge: Pursuit | None = None  # to a sub-goal that is too far for the controller
        self.may_bridge = True  # once for each stage of the demonstration
        self.takes_poses = _alike(guide.method.hand, getattr(controller.method, "hand", None))
        self.odometry: np.ndarray | None = None
        self.most, self.since_progress = 0.0, 0

    def act(self, observation: Observation) -> np.ndarray | None:
        view = read_view(observation, self.controller.card.streams["observation"], "observation")
        jumped = bool(self.bridge)
        self.queue = self.queue or self._cross(observation)
        if not self.queue:
            if self.subgoals and self.subgoals[-1].done:
                return self.stop("reached", "reached the end of the demonstration")
            self.subgoals.append(subgoal := self.guide.step(view, jumped=jumped))
            if subgoal.progress > self.most:
                self.most, self.since_progress, self.may_bridge = subgoal.progress, 0, True
            if self.since_progress > self.config.patience * self.controller.horizon:
                return self.stop("stuck", f"stuck: no farther than frame {subgoal.frame} of the demonstration")
            self.queue = self._begin_bridge(observation, subgoal) or list(self._commands(observation, subgoal))
        self.since_progress = 0 if self.bridge else self.since_progress + 1
        self.odometry = self.controller.method.reckon(self.odometry, self.queue[0])
        return self.queue.pop(0)

    def carry_on(self) -> None:
        super().carry_on()
        if self.subgoals and self.subgoals[-1].done:  # its last commands may not all have been sent
            self.subgoals.pop()
        if self.bridge:
            self.bridge.carry_on()

    def _begin_bridge(self, observation: Observation, subgoal: Subgoal) -> list[np.ndarray]:
        """A controller that learned from the imitator's own sketches reaches far, so it gets the first try."""
        trusted = self.controller.method.learns_from_sketches
        stalled = self.since_progress > STALLED * self.controller.horizon
        if not (self.navigator and self.may_bridge) or subgoal.done or (trusted and not stalled):
            return []
        goal, self.may_bridge = {self.guide.method.camera.name: subgoal.picture}, False
        self.bridge = Pursuit(self.navigator, self.controller, goal, self.config)
        if commands := self._cross(observation):
            self.note(self.bridge.walkthroughs[0])
        return commands

    def _cross(self, observation: Observation) -> list[np.ndarray]:
        """The planner's next command, for as long as it has a way and the sub-goal is out of reach."""
        if (bridge := self.bridge) and (command := bridge.act(observation)) is not None and bridge.is_far:
            return [command]
        self.bridge = None
        return []

    def _commands(self, observation: Observation, subgoal: Subgoal) -> np.ndarray:
        known = {"odometry": self.odometry, "hands": subgoal.hands if self.takes_poses else None}
        hints, horizon = {name: each for name, each in known.items() if each is not None}, self.controller.horizon
        actions = self.controller.act(observation, {self.guide.method.camera.name: subgoal.picture}, hints=hints)
        if subgoal.done:  # the last commands, such as letting go, may not show yet
            return actions
        if self.since_progress > STALLED * horizon:
            return self.controller.shake(actions, self.config.noise / 4, self.rng)[: self.rng.integers(horizon) + 1]
        # Asked anew at every step, a gripper that is about to close would stay about to close.
        return actions[: 1 + horizon // 4]


def _alike(finder: HandFinder, other: HandFinder | None) -> bool:
    """Whether poses mean the same to both."""
    return other is not None and torch.equal(finder.heat.weight, other.heat.weight)
