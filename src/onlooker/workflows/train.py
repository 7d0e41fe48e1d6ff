"""Train a model, keeping some episodes aside for `evaluate`."""

from typing import Any, Literal

from onlooker.agent import Agent
from onlooker.agent.preference import Preferred
from onlooker.agent.training import LEARNERS
from onlooker.control import Controller, Policy
from onlooker.errors import InputError, warn
from onlooker.imitation import Imitator
from onlooker.imitation.pairing import Demos
from onlooker.monitoring import Monitor
from onlooker.planning import Planner
from onlooker.recordings import Recording
from onlooker.workflows.score import split

Part = Literal["planner", "imitator", "controller", "policy", "monitor"]
Trained = Agent | Planner | Imitator | Controller | Policy | Monitor
UNUSED = {
    "planner": ("state", "action", "action_spec"),
    "imitator": ("state", "horizon"),
    "controller": (),
    "policy": ("horizon",),
    "monitor": ("action", "action_spec", "horizon"),
}


def hold_out(recording: Recording, share: float, seed: int) -> tuple[Recording, Recording]:
    """Episodes to train on, and about `share` of them to leave unseen."""
    seen, unseen = split(len(recording), share, seed)
    return recording[seen], recording[unseen]


def train(
    recording: Recording,
    only: Part | None,
    *,
    demos: Demos = None,
    play: Recording | None = None,
    preferred: Preferred = None,
    method: str | None,
    monitor: bool,
    policy: bool | None = None,
    training_scale: float | None = None,
    false_alarms: str | None,
    **options: Any,
) -> Trained:
    """An agent, or only one of its models. A recording with nothing but cameras gives a planner or an imitator."""
    if only is None and not policy and not recording.vectors and options["action"] is None:
        only, advice = ("imitator", "") if demos else ("planner", " For alarms, add --only monitor.")
        warn(f"{recording.source} has no commands, so only the {only} is trained.{advice}")
    if only and (only == "imitator") != bool(demos):
        raise InputError("An imitator needs --demos, and --demos is only for an imitator or an agent.")
    if only and (play or preferred):
        raise InputError(f"--{'play' if play else 'preferred'} is for an agent. Leave it out, or leave out --only.")
    if demos:
        options["demos"] = demos
    if false_alarms is not None:
        if not (only == "monitor" or (only is None and monitor)):
            raise InputError("--false-alarms is for a monitor, and none would be trained. Add --only monitor.")
        options["false_alarms"] = false_alarms
    if only and policy is not None:
        raise InputError("--policy and --no-policy are for an agent. Leave them out, or leave out --only.")
    if training_scale is not None:
        if only not in (None, "policy"):
            raise InputError(f"--training-scale is for a policy. For the {only}, use --set steps=….")
        options["training_scale"] = training_scale
    if only is None:
        if method:
            raise InputError("--method needs --only. For an agent, use --set planner.method=… or controller.method=….")
        return Agent.fit(recording, monitor=monitor, policy=policy, play=play, preferred=preferred, **options)
    if method:
        options["method"] = method
    return LEARNERS[only].fit(recording, **{key: value for key, value in options.items() if key not in UNUSED[only]})
