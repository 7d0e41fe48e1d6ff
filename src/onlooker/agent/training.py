"""Fitting an agent's models, which share their streams and their horizon."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from onlooker.agent.envelope import Envelope
from onlooker.agent.preference import Preferred, fit_preference, preferred_runs
from onlooker.agent.pursuit import PursuitConfig
from onlooker.control import Controller, Policy
from onlooker.data.demonstrations import holds_demonstrations
from onlooker.errors import InputError
from onlooker.imitation import Imitator
from onlooker.imitation.pairing import Demos, pair
from onlooker.learning.card import Card, Seen
from onlooker.learning.methods import choose_method, override
from onlooker.monitoring import Monitor
from onlooker.planning import Planner, PlanningMethod
from onlooker.recordings import Recording

LEARNERS: dict[str, Any] = {
    "planner": Planner,
    "imitator": Imitator,
    "controller": Controller,
    "policy": Policy,
    "monitor": Monitor,
}
DEFAULT_METHODS = {"planner": "graph", "imitator": "sketch", "policy": "chunks", "monitor": "memory"}


def fit_parts(
    recording: Recording,
    roles: dict[str, Any],
    *,
    policy: bool | None,
    training_scale: float | None,
    demos: Demos,
    play: Recording | None,
    preferred: Preferred,
    horizon: int | None,
    monitor: bool,
    false_alarms: float | str,
    settings: Mapping[str, Any],
    seed: int,
    device: str | None,
) -> dict[str, Any]:
    """The arguments of an `Agent`. Every mistake in the options is found before anything trains."""
    recording, demos = (recording, None) if demos is None else pair(recording, demos)
    card, suited = Controller.describe(recording, **roles, horizon=horizon, seed=seed, imitating=bool(demos))
    names = {role: [stream.name for stream in group] for role, group in card.streams.items()}
    everything = recording if play is None else _with_play(recording, play, card)
    card.episodes = [Seen.of(episode) for episode in everything]
    runs = None if preferred is None else preferred_runs(preferred, card)
    own = _by_part(settings)
    if own["imitator"] and not demos:
        raise InputError("Settings for the imitator need demos= (--demos).")
    if training_scale is not None:
        own["policy"]["training_scale"] = training_scale
    if policy is None:  # with demos, the video says which task is meant
        policy = bool(own["policy"]) or (not demos and holds_demonstrations(recording, card.inputs))
    if own["policy"] and not policy:
        raise InputError("Settings for the policy, and training_scale, do not go with policy=False (--no-policy).")
    shares_network = policy and suited == "inverse" and play is None and not own["controller"]
    parts: dict[str, Any] = {"config": override(PursuitConfig(), own["agent"])}
    methods = {}
    for part, default in (DEFAULT_METHODS | {"controller": suited}).items():
        method, chosen = choose_method(LEARNERS[part].family, own[part].pop("method", default), own[part])
        methods[part] = {"method": method, "settings": vars(chosen), "device": device}
    if runs and methods["planner"]["method"].roadmap is PlanningMethod.roadmap:
        raise InputError("preferred= (--preferred) needs the planner's method graph.")

    shared: dict[str, Any] = {"observation": names["observation"], "seed": seed}
    sketches = None
    if demos:
        parts["imitator"] = Imitator.fit(
            recording,
            list(demos),
            action=names["action"],
            action_spec={column.name: column.kind for column in card.get_action_spec()},
            **shared,
            **methods["imitator"],
        )
        sketches = parts["imitator"].sketch(recording, list(demos))
    if monitor:
        felt: Any = names["state"] or False
        parts["monitor"] = Monitor.fit(recording, state=felt, false_alarms=false_alarms, **shared, **methods["monitor"])
    encoders = {}
    if policy:
        policy_card = replace(card, episodes=card.episodes[: len(recording)])
        parts["policy"] = Policy.fit_card(recording, policy_card, takes_subgoals=shares_network, **methods["policy"])
        encoders = parts["policy"].encoders
    planner = Planner.fit(everything, horizon=card.horizon, encoders=encoders, **shared, **methods["planner"])
    parts["planner"] = planner
    if runs:
        parts["reward"] = fit_preference(planner, runs)
    if shares_network:
        parts["controller"] = Controller(parts["policy"].method)
    else:
        parts["controller"] = Controller.fit_card(everything, card, sketches=sketches, **methods["controller"])
    return parts | {"envelope": Envelope.of(everything, card)}


def _with_play(recording: Recording, play: Recording, card: Card) -> Recording:
    card.check_fit(play)
    names = [stream.name for group in card.streams.values() for stream in group]
    return Recording((episode.only(names) for episode in (*recording, *play)), recording.fps, source=recording.source)


def _by_part(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {part: {} for part in (*LEARNERS, "agent")}
    for key, value in settings.items():
        part, _, name = key.partition(".")
        if part not in parts or not name:
            raise InputError(f"The setting {key!r} must begin with its part: {', '.join(f'{p}.' for p in parts)}")
        parts[part][name] = value
    return parts
