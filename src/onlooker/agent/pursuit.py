"""One attempt to reach one goal. Distances are in the planner's space, where a horizon usually covers 1."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from onlooker.agent.attempt import KEPT, Attempt
from onlooker.agent.navigator import Navigator
from onlooker.agent.places import LEG
from onlooker.agent.route import Route
from onlooker.control import Controller
from onlooker.data.observations import Observation, View, read_view
from onlooker.learning.methods import require_positive
from onlooker.planning import NoWay
from onlooker.recordings.pictures import SIDE, fit_size, halved

MOST_TIMES_LOST = 2  # plans in a row that may fail because the view is unfamiliar
DOUBT = 6  # horizons without progress, after which new plans shun the way ahead
JAMMED = 1.0  # a robot that gets no farther in all that time is stuck
OBJECT_TOLERANCE = 4.0  # radii from its position in the goal, within which an object has arrived
PROGRESS = 0.05  # a smaller gain does not count


@dataclass(frozen=True)
class PursuitConfig:
    reach: float | None = None  # how far along the walkthrough the sub-goal lies; by default 1 or 1.5
    off_course: float = 1.0  # how far the robot may stray before it plans anew
    arrival: float = 0.25  # how near the goal is certainly near enough
    noise: float = 0.5  # added to commands while recovering, in units of their usual change; 0 for none
    patience: int = 60  # horizons without progress before it gives up
    caution: float = 200.0  # the detour, in usual moves of the planner's graph, that is worth e times the chance

    def __post_init__(self) -> None:
        require_positive(self, "reach", "off_course", "arrival", "patience", "caution")


class Pursuit(Attempt):
    def __init__(self, navigator: Navigator, controller: Controller, goal: View, config: PursuitConfig) -> None:
        super().__init__(controller.card.seed)
        self.navigator, self.controller, self.goal, self.config = navigator, controller, _lighter(goal), config
        self.planner = planner = navigator.planner
        self.same_episodes = (
            planner.card.episodes == controller.card.episodes and planner.card.fps == controller.card.fps
        )
        # Predicted speeds are averages and so too low, which a farther sub-goal makes up for.
        self.reach = config.reach or (1.0 if controller.method.commands_positions else 1.5)
        self.route: Route | None = None
        self.shunned: deque[int] = deque(maxlen=KEPT)  # nodes that it was heading for when it got no farther
        self.since_plan = self.times_lost = 0
        self.farthest = 0.0  # from the start
        self.trail: deque[np.ndarray] = deque(maxlen=DOUBT * controller.horizon)  # its latest positions
        self.least_left, self.since_progress = np.inf, 0  # on this route
        self.least_ever, self.wasted = np.inf, 0  # on any; wasted steps count from the last record

    def act(self, observation: Observation) -> np.ndarray | None:
        streams = self.controller.card.streams
        observation = _lighter(read_view(observation, streams["observation"] + streams["state"], "observation"))
        position, horizon = self.planner.locate(observation), self.controller.horizon
        route = self.route or self._plan(observation)
        if isinstance(route, NoWay):
            return self.stop("no-way", f"no way: {route}")
        stray = route.advance(position)
        if stray > self.config.off_course + self.planner.method.resolution and self.since_plan >= horizon:
            route = self._replan(observation, route)
        if self.times_lost >= MOST_TIMES_LOST:
            return self.stop("no-way", "no way: what the robot sees now is like nothing recorded")
        to_goal = self._note_progress(route, position)
        if self._arrived(route, to_goal) and self._are_objects_at_goal(observation):
            return self.stop("reached", "reached the goal")
        if self.wasted > self.config.patience * horizon:
            return self.stop("stuck", f"stuck: no nearer to the goal for {self.wasted} steps")
        command = self._choose_command(observation, route)
        self.since_plan += 1
        return command

    @property
    def stalled(self) -> bool:
        """A shorter new plan counts as progress, even for a robot that cannot move, so its trail is asked too."""
        jammed = len(self.trail) == self.trail.maxlen and np.linalg.norm(np.ptp(self.trail, axis=0)) < JAMMED
        return bool(jammed or self.wasted > DOUBT * self.controller.horizon)

    @property
    def is_far(self) -> bool:
        """Whether the goal is still beyond the controller."""
        return self.route is not None and self.route.remaining > self.reach

    def _choose_command(self, observation: View, route: Route) -> np.ndarray:
        if not self.queue:
            is_stalled = self.since_progress > self.controller.horizon
            commands = (self._recover if is_stalled else self._follow)(observation, route)
            self.queue = list(commands[:1] if self.controller.method.commands_moves else commands)
        return self.queue.pop(0)

    def _are_objects_at_goal(self, observation: View) -> bool:
        return self.planner.method.measure_object_distance(observation, self.goal) <= OBJECT_TOLERANCE

    def _follow(self, observation: Observation, route: Route) -> np.ndarray:
        return self._head_for(observation, route, self.reach)[: 1 + self.controller.horizon // 6]

    def _head_for(self, observation: Observation, route: Route, reach: float) -> np.ndarray:
        index, sources = route.ahead(reach), route.walkthrough.sources
        # The goal has no recorded pose, but the view before it is close, and will do until the robot is there.
        source = sources[index] or (sources[index - 1] if route.passed < index - 1 else None)
        return self.controller.act(
            observation, route.walkthrough.view(index), source=source if self.same_episodes else None
        )

    def _recover(self, observation: Observation, route: Route) -> np.ndarray:
        """Try another plan and another sub-goal, keep at it for longer, and shake harder the longer it takes."""
        if self.since_plan > 2 * self.controller.horizon:
            if self.wasted > DOUBT * self.controller.horizon:
                path = route.walkthrough.path
                self.shunned.extend(path[route.passed * len(path) // len(route.positions) :][:LEG])
            route = self._replan(observation, route)
        actions = self._head_for(observation, route, self.reach * self.rng.uniform(0.3, 2))
        strength = self.config.noise * min(2, self.wasted / self.controller.horizon / 3)
        return self.controller.shake(actions, strength, self.rng)[: self.rng.integers(self.controller.horizon) + 1]

    def _plan(self, observation: Observation) -> Route | NoWay:
        self.since_plan = 0
        answer = self.navigator.search(observation, self.goal, self.shunned)
        self.times_lost = self.times_lost + 1 if answer is NoWay.UNFAMILIAR_START else 0
        if isinstance(answer, NoWay):
            return answer
        self.note(answer)
        self.route, self.queue, self.least_left = Route(answer), [], np.inf
        return self.route

    def _replan(self, observation: Observation, route: Route) -> Route:
        """A new route or, from a view that has none, the old one, which may still lead back."""
        new = self._plan(observation)
        return route if isinstance(new, NoWay) else new

    def _note_progress(self, route: Route, position: np.ndarray) -> float:
        """Update the clocks, and return the distance to the goal."""
        # However it got there, and whatever it has planned since, the first plan held as far as the robot has come.
        distances = np.linalg.norm(self.walkthroughs[0].positions - position, axis=1)
        if distances.min() <= self.config.off_course:
            self.followed = max(self.followed, int(distances.argmin()) / (len(distances) - 1))
        self.trail.append(position)
        self.farthest = max(self.farthest, float(distances[0]))
        subgoal = route.ahead(self.reach)
        left = route.milestones[-1] - route.milestones[subgoal] + np.linalg.norm(route.positions[subgoal] - position)
        if left < self.least_left - PROGRESS:
            self.least_left, self.since_progress = left, 0
        else:  # regaining lost ground is not being stuck
            self.since_progress, self.wasted = self.since_progress + 1, self.wasted + 1
        if left < self.least_ever - PROGRESS:
            self.least_ever, self.wasted = left, 0
        return float(np.linalg.norm(route.positions[-1] - position))

    def _arrived(self, route: Route, to_goal: float) -> bool:
        """Near both the goal and the end of the way. Once the robot stops gaining, a little farther will do."""
        near = self.config.arrival
        if self.wasted > self.controller.horizon:
            # It must have come farther than is left, or a jammed robot would count as having arrived.
            near = max(near, min(self.farthest, max(2 * near, min(1.0, 1.5 * self.planner.method.resolution))))
        return to_goal <= near and route.remaining <= 2 * self.reach


def _lighter(view: View) -> View:
    """Large pictures are halved once, and not by each model in turn. Sub-goals then come at that size too."""
    return {name: halved(each, fit_size(each.shape, SIDE)) if each.ndim == 3 else each for name, each in view.items()}
