"""Following a plan with the policy's network."""

from typing import cast

import numpy as np

from onlooker.agent.navigator import Navigator
from onlooker.agent.pursuit import Pursuit, PursuitConfig
from onlooker.agent.route import Route
from onlooker.control import Controller
from onlooker.control.chunks import ChunkModel
from onlooker.control.execution import ChunkExecutor
from onlooker.data.observations import View


class GuidedTask(Pursuit):
    """The plan supplies sub-goals and decides when to stop.

    The network corrects its own mistakes as it does without a plan, so no noise is added to recover from a stall.
    """

    def __init__(self, navigator: Navigator, controller: Controller, goal: View, config: PursuitConfig) -> None:
        super().__init__(navigator, controller, goal, config)
        self.model = cast(ChunkModel, controller.method)
        self.reach = config.reach or max(1.0, self.model.chunk_steps / controller.horizon / 2)
        self.executor = ChunkExecutor(self.model, controller.card.seed)

    def carry_on(self) -> None:
        super().carry_on()
        self.executor = ChunkExecutor(self.model, self.controller.card.seed)

    def _choose_command(self, observation: View, route: Route) -> np.ndarray:
        subgoal = route.walkthrough.view(route.ahead(self.reach)) if self.executor.is_due else None
        return self.executor.act(observation, subgoal)
