"""The six models as one: plan, follow the sub-goals, recover, watch, and say why it stopped."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from torch import Tensor

from onlooker.agent import practice
from onlooker.agent.attempt import Attempt, Status
from onlooker.agent.envelope import Envelope
from onlooker.agent.following import Following
from onlooker.agent.guided_task import GuidedTask
from onlooker.agent.navigator import Navigator
from onlooker.agent.places import Experience
from onlooker.agent.preference import Preferred
from onlooker.agent.pursuit import Pursuit, PursuitConfig
from onlooker.agent.robots import Robot, as_robot
from onlooker.agent.running import RECENT, Log, Loop, Operator, Run
from onlooker.agent.supervision import PolicyFunction, PolicyTask, Supervision
from onlooker.agent.training import LEARNERS, fit_parts
from onlooker.control import Controller, Policy
from onlooker.control.chunks import ChunkModel
from onlooker.data.action_spec import ActionOverrides, ActionSpec
from onlooker.data.observations import Observation, View, read_view
from onlooker.errors import InputError
from onlooker.imitation import Imitator, Subgoal
from onlooker.imitation.pairing import Demo, Demos
from onlooker.learning.card import Card
from onlooker.learning.methods import override
from onlooker.learning.model import Packed, Saveable, prefixed, under
from onlooker.learning.roles import Names
from onlooker.monitoring import Monitor, Verdict
from onlooker.planning import NoWay, Planner, Walkthrough
from onlooker.recordings import Recording
from onlooker.reward import Reward

if TYPE_CHECKING:
    import gymnasium

PARTS: dict[str, Any] = LEARNERS | {"reward": Reward, "feasibility": Experience}
SHARED_POLICY = "controller"  # stored in place of a policy whose network is the controller's


class Agent(Saveable):
    """Does the demonstrated task, drives to a goal image, follows a video, or supervises a `policy` of yours."""

    def __init__(
        self,
        planner: Planner | None = None,
        controller: Controller | None = None,
        config: PursuitConfig | None = None,
        *,
        imitator: Imitator | None = None,
        monitor: Monitor | None = None,
        reward: Reward | None = None,
        feasibility: Experience | None = None,
        policy: Policy | PolicyFunction | None = None,
        envelope: Envelope | None = None,
    ) -> None:
        learned_policy = policy if isinstance(policy, Policy) else None
        described = controller or learned_policy or (monitor if policy else None)
        if described is None or (policy and not learned_policy and not monitor):
            raise InputError("An agent needs a controller, an onlooker.Policy, or a policy of yours and a monitor.")
        self.card: Card = described.card  # a controller's or a Policy's also names the actions
        seen = self.card.streams["observation"]
        if planner and planner.card.streams["observation"] != seen:
            raise InputError(f"{planner} and {controller} must be trained on the same observation streams.")
        if imitator and imitator.method.camera not in seen:
            raise InputError(f"{imitator} draws for a camera that {controller} was not trained on.")
        self.planner, self.controller, self.config = planner, controller, config or PursuitConfig()
        self.imitator, self.monitor, self.policy, self.envelope = imitator, monitor, policy, envelope
        self.reward, self.feasibility = reward, feasibility
        self.verdict: Verdict | None = None  # the monitor's, on the latest observation
        self._attempt: Attempt | None = None
        self._navigator: tuple[tuple, Navigator] | None = None
        self._recent: deque[View] = deque(maxlen=max(2, round(RECENT * self.card.fps)))

    @classmethod
    def fit(
        cls,
        recording: Recording,
        *,
        observation: Names = None,
        state: Names | Literal[False] = None,
        action: Names = None,
        action_spec: ActionOverrides = None,
        policy: bool | None = None,
        training_scale: float | None = None,
        demos: Demos = None,
        play: Recording | None = None,
        preferred: Preferred = None,
        horizon: int | None = None,
        monitor: bool = True,
        false_alarms: float | str = 0.01,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """Fit its models. `settings` has keys such as "planner.width", "controller.method" and "agent.reach".

        It learns a `Policy` if the recording holds demonstrations, or if `policy` is True. `training_scale`
        multiplies the length of its training. `action_spec` overrides the inferred kinds of action columns.

        With `demos`, as `Imitator.fit` takes them, it also learns to imitate. `play` holds more episodes of the same
        robot, without demonstrations, for the planner and the controller. `preferred` holds a few runs, seen by the
        same cameras, that go the way people like. They need no commands.
        """
        parts = fit_parts(
            recording,
            {"observation": observation, "state": state, "action": action, "action_spec": action_spec},
            policy=policy,
            training_scale=training_scale,
            demos=demos,
            play=play,
            preferred=preferred,
            horizon=horizon,
            monitor=monitor,
            false_alarms=false_alarms,
            settings=settings or {},
            seed=seed,
            device=device,
        )
        return cls(**parts)

    @property
    def parts(self) -> dict[str, Any]:
        """The models that it has, by name."""
        parts = {name: getattr(self, name) for name in PARTS}
        return {name: part for name, part in parts.items() if part and not (name == "policy" and self.is_supervising)}

    @property
    def is_supervising(self) -> bool:
        """Whether its policy is the user's own code, rather than an `onlooker.Policy`."""
        return self.policy is not None and not isinstance(self.policy, Policy)

    @property
    def action_spec(self) -> ActionSpec | None:
        """What each action column means."""
        return self.card.action_spec

    def replace(self, **parts: Any) -> Self:
        """An agent that shares all else with this one, as in `replace(monitor=None)` or `replace(policy=mine)`."""
        own: dict[str, Any] = {"config": self.config, "policy": self.policy, "envelope": self.envelope}
        return type(self)(**self.parts | own | parts)

    def card_for(self, recording: Recording) -> Card:
        """Its card, checked against a recording of the robot. A policy may see and command all that is recorded."""
        self.card.check_fit(recording)
        if not self.is_supervising:
            return self.card
        return Controller.describe(recording, observation=None, state=None, action=None, horizon=1, seed=0)[0]

    @property
    def status(self) -> Status:
        return self._current().status

    @property
    def reason(self) -> str:
        """The status in a sentence."""
        return self._current().reason

    @property
    def walkthrough(self) -> Walkthrough | None:
        """The plan being followed."""
        return plans[-1] if (plans := self._current().walkthroughs) else None

    @property
    def subgoal(self) -> Subgoal | None:
        """Where a demonstration is leading it."""
        return subgoals[-1] if (subgoals := self._current().subgoals) else None

    @property
    def navigator(self) -> Navigator:
        """Made anew whenever its models have changed."""
        if not self.planner:
            raise InputError("This agent has no planner, so it cannot aim for a goal.")
        sources = self.planner, self.reward, self.feasibility, self.config.caution
        if not self._navigator or self._navigator[0] != sources:
            self._navigator = sources, Navigator(*sources)
        return self._navigator[1]

    def plan(self, start: Observation, goal: Observation) -> Walkthrough | None:
        """As the planner's, but by its preferences and its practice, and with the `chance` that it works."""
        return None if isinstance(way := self.navigator.search(start, goal), NoWay) else way

    def reset(self, goal: Observation = None, *, demo: Demo = None, task: str | None = None) -> None:
        """Aim for a `goal`, which may give only some of the streams, or do what a `demo` shows.

        With neither, it does the demonstrated task, or the one named `task` if there are several. For a policy of
        your own, a goal shows how the finished task looks.
        """
        self._attempt = None
        if goal is not None:
            view = read_view(goal, self.card.streams["observation"], "goal", partial=True)
            goal = {name: value.copy() for name, value in view.items()}
        if demo is not None and (goal is not None or not self.controller or self.is_supervising):
            raise InputError("A policy takes no demo." if goal is None else "Give the agent either a goal or a demo.")
        if self.policy and demo is None and (goal is None or self.is_supervising or not self.controller):
            self._attempt = self._start_policy(self.policy, task, goal)
        elif not self.controller or (goal is None and demo is None):
            raise InputError(
                "Give the agent either a goal or a demo. It has no policy: its recording did not look like "
                "demonstrations of a task. If it is, train with policy=True (--policy)."
            )
        elif task is not None:
            raise InputError("A task is for the policy, which takes no goal and no demo. Give only one of them.")
        elif goal is not None:
            task_type = GuidedTask if isinstance(self.controller.method, ChunkModel) else Pursuit
            self._attempt = task_type(self.navigator, self.controller, goal, self.config)
        elif self.imitator:
            navigator = self.navigator if self.planner else None
            self._attempt = Following(self.imitator.follow(demo), navigator, self.controller, self.config)
        else:
            raise InputError("This agent cannot imitate. Train one with demos= (--demos).")
        self._watch_afresh()

    def act(self, observation: Observation) -> np.ndarray | None:
        """The next command, or None once the agent has stopped; `status` and `reason` then say why."""
        if (attempt := self._current()).status != "running":
            return None
        view = self._view(observation)
        if self.monitor:
            self._recent.append(view)
            self.verdict = self.monitor.step(observation)
            if self.verdict.alarm:
                return attempt.alarm(observation, self.verdict)
        return attempt.act(observation)

    def resume(self, *, accept: bool = False, standing: Sequence[Observation] = ()) -> None:
        """Go on after an alarm. It comes again if its cause is still there, unless you `accept` that as normal.

        `standing` are observations in a row since the robot stopped, which are then accepted too.
        """
        if self.status != "alarm" or not self.monitor:
            raise InputError(f"Only an alarm can be resumed from, and the status is {self.status}.")
        if accept:
            self.monitor.accept(list(self._recent))
            self.monitor.accept([self._view(each) for each in standing] or [self._recent[-1]] * 2)
        self._current().carry_on()
        self._watch_afresh()

    def run(
        self,
        robot: "Robot | gymnasium.Env",
        goal: Observation = None,
        *,
        demo: Demo = None,
        task: str | None = None,
        max_steps: int | None = None,
        operator: Operator | None = None,
        log: Log | None = None,
    ) -> Run:
        """Drive until the agent stops. A Gymnasium environment is reset first; a `GymRobot` lets you choose how.

        After an alarm, `operator(verdict)` may answer "resume", "accept" or "abort", while the robot stands still.
        """
        robot = as_robot(robot)
        try:
            self.reset(goal, demo=demo, task=task)
            loop = Loop(self, self._current(), robot, max_steps, log)
        except BaseException:
            robot.stop()
            raise
        return loop.run(operator)

    def practise(
        self,
        robot: "Robot | gymnasium.Env",
        trials: int = 20,
        *,
        strategy: str = "sequential",
        reset: Callable[[Run], Any] | None = None,
        operator: Operator | None = None,
        log: Log | None = None,
    ) -> list[Run]:
        """Drive to recorded views of its own choice, and from then on avoid what failed.

        `reset(run)` is called between trials, to free the robot or to put it elsewhere. An environment needs none.
        """
        if self.is_supervising:
            raise InputError("Practice corrects the agent's own plans, and a policy has none.")
        model = Experience.of(self.navigator.planner, self.feasibility, strategy)
        robot = as_robot(robot, seed=self.card.seed + model.asked)
        return practice.practise(self, model, robot, trials, reset, operator=operator, log=log)

    def pack(self) -> Packed:
        if self.is_supervising:
            raise InputError("A policy is your own code, so it cannot be saved. Save agent.monitor.")
        description: dict[str, Any] = {"kind": "Agent", "config": asdict(self.config)}
        description["envelope"] = self.envelope and asdict(self.envelope)
        tensors: dict[str, Tensor] = {}
        for part, model in self.parts.items():
            if part == "policy" and self.controller and model.method is self.controller.method:
                description[part] = SHARED_POLICY
                continue
            description[part], own = model.pack()
            tensors |= prefixed(part, own)
        return description, tensors

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        saved = description.get("envelope")
        parts: dict[str, Any] = {"envelope": saved and Envelope(**saved)}
        for part, kind in PARTS.items():
            if description.get(part) == SHARED_POLICY:
                parts[part] = Policy(parts["controller"].method)
            elif part in description:
                parts[part] = kind.unpack(description[part], under(part, tensors))
        return cls(**parts, config=override(PursuitConfig(), description["config"]))

    def _start_policy(self, policy: Policy | PolicyFunction, task: str | None, goal: View | None) -> Attempt:
        if self.monitor:
            return Supervision(policy, task, self.monitor, goal)
        if goal is not None:
            raise InputError("This agent has neither a controller nor a monitor, so it has no use for a goal.")
        return PolicyTask(policy, task, self.card.seed)

    def _view(self, observation: Observation) -> View:
        """A copy. The state must be there: a guess from the picture is too rough to drive by."""
        view = read_view(observation, self.card.streams["observation"] + self.card.streams["state"], "observation")
        return {name: value.copy() for name, value in view.items()}

    def _watch_afresh(self) -> None:
        self.verdict = None
        self._recent.clear()
        if self.monitor:
            self.monitor.reset(awake=True)  # no command may go out unwatched

    def _current(self) -> Attempt:
        if self._attempt is None:
            raise InputError(
                "The agent has no goal yet. Call agent.reset() first, with goal=picture or demo=frames if needed."
            )
        return self._attempt
