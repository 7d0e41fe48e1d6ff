"""Commands that make models."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from onlooker.cli import routing
from onlooker.cli.shared import (
    EVERYTHING,
    Json,
    Output,
    Seed,
    Selection,
    Settings,
    names_in,
    pairs,
    show,
    table,
)
from onlooker.errors import InputError, listed


def train(
    recording: list[Path],
    /,
    *,
    output: Annotated[Path, Output],
    only: Literal["planner", "imitator", "controller", "policy", "reward", "monitor"] | None = None,
    demos: str | None = None,
    play: Path | None = None,
    preferred: Path | None = None,
    observation: str | None = None,
    state: str | None = None,
    action: str | None = None,
    action_kind: list[str] | None = None,
    policy: Annotated[bool | None, Parameter(negative="--no-policy")] = None,
    training_scale: float | None = None,
    horizon: int | None = None,
    resolution: float | None = None,
    false_alarms: str | None = None,
    no_monitor: bool = False,
    method: str | None = None,
    settings: Settings = None,
    hold_out: float = 0.1,
    seed: Seed = 0,
    device: str | None = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Learn an agent, or one of its models, from a recording.

    Args:
        recording: One or more, in any format. For a reward, a folder with
            paths.csv (or train.csv), and edges.csv or a picture called map.
        output: The model's folder: new, empty, or an earlier model.
        only: Train this model alone.
        demos: A person's videos of the same tasks: a folder, matched by name, or one of the recording's cameras.
        play: More episodes of the robot, without demonstrations.
        preferred: A few runs, seen by the same cameras, that go the way people like. They need no commands.
        observation: The streams to see, as a,b. By default every camera.
        state: The joint state's streams, or 'none'.
        action: The commands' streams, as a,b.
        action_kind: COLUMN=KIND or COLUMN=KIND:STATE_COLUMN, to override what was inferred. The kinds are position,
            velocity, gripper and choice.
        policy: Whether the agent learns to do the task without a goal. By default, if the episodes are demonstrations.
        training_scale: Multiplies the length of the policy's training, such as by 4 with a GPU or more time.
        horizon: Steps between a view and its sub-goal. By default half a second.
        resolution: For a reward on a map: the size of a pixel, in the tracks' unit.
        false_alarms: The share of normal runs that may alarm, or a rate such as 1/h. By default 0.05; 0.01 in an agent.
        no_monitor: Train an agent that no alarm stops.
        method: With --only: graph or causal-infogan for a planner; sketch or pix2pix for an imitator;
            inverse, resnet, pointing, servo or chunks for a controller; memory or gan-hierarchy for a monitor;
            maxent, max-margin or bayesian for a reward.
        settings: KEY=VALUE, to override a method's setting. For an agent, as in planner.width=64.
        hold_out: The share of episodes or paths left unseen, for `evaluate`.
        device: cpu, cuda or mps. By default a CUDA GPU if there is one.
    """
    if only == "reward":
        unused = demos, play, preferred, observation, state, action, horizon, false_alarms, no_monitor, device
        if any((*unused, action_kind, policy, training_scale)) or recording[1:] or selection != EVERYTHING:
            raise InputError(
                "A reward takes one folder, and only --resolution, --method, --set, --hold-out and --seed."
            )
        routing.train(recording[0], output, resolution, method, pairs(settings or [], "--set"), hold_out, seed, json)
        return
    if resolution is not None:
        raise InputError("--resolution is for a reward. Add --only reward.")

    from onlooker.imitation import pair
    from onlooker.learning.saving import check_target
    from onlooker.workflows import train as workflow

    if demos and selection.split:
        raise InputError("Each pair must show a whole task, so --demos does not go with --split. Cut the files first.")
    check_target(output)
    began, opened = time.monotonic(), selection.open(recording)
    paired, shown = (opened, None) if demos is None else pair(opened, demos)
    seen, unseen = workflow.hold_out(paired, hold_out, seed)
    model = workflow.train(
        seen,
        only,
        demos=shown and list(workflow.hold_out(shown, hold_out, seed)[0]),
        play=Selection(fps=selection.fps).open(play) if play else None,
        preferred=preferred,
        method=method,
        monitor=not no_monitor,
        false_alarms=false_alarms,
        observation=names_in(observation, opened),
        state=False if state == "none" else names_in(state, opened),
        action=names_in(action, opened),
        action_spec=pairs(action_kind or [], "--action-kind"),
        policy=policy,
        training_scale=training_scale,
        horizon=horizon,
        settings=pairs(settings or [], "--set"),
        seed=seed,
        device=device,
    )
    model.save(output)
    kind, seconds, held_out = type(model).__name__.lower(), time.monotonic() - began, [episode.id for episode in unseen]
    roles = {role: [stream.name for stream in group] for role, group in model.card.streams.items()}
    rows = [(role, listed(roles[role])) for role in roles]
    spec = model.card.action_spec
    rows += [(f"  {column.name}", str(column)) for column in spec or ()]
    rows += [("horizon", f"{model.card.horizon} steps")] * (kind not in ("monitor", "policy"))
    learned_policy = getattr(model, "parts", {kind: model}).get("policy")
    if learned_policy:
        rows += [("task", repr(task)) for task in learned_policy.tasks if task]
    elif kind == "agent":
        rows += [("policy", "none, so it needs a goal or a demo; --policy trains one")]
    calibration = getattr(getattr(model, "monitor", model), "calibration", None)
    if calibration:
        rows += [("alarms", str(calibration)), ("strangest", f"{calibration.strangest}; leave it out if not normal")]
    show(
        {"model": str(output), "kind": kind, "seconds": seconds, "horizon": model.card.horizon}
        | {"calibration": calibration and asdict(calibration)}
        | {"action_spec": spec and asdict(spec)["columns"], "tasks": learned_policy and learned_policy.tasks}
        | {"streams": roles, "episodes": len(seen), "held_out": held_out},
        json,
        f"Saved the {kind} in {output}, after {seconds:.0f} s on {len(seen)} episodes.",
        *table(rows),
        f"Episodes held out for `onlooker evaluate`: {listed(held_out)}",
    )
