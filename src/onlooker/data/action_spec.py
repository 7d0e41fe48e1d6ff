"""What each action column means: a position, a velocity, a gripper or a choice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast, get_args

import numpy as np
import torch

from onlooker.data.observations import read_vectors
from onlooker.data.timeline import Timeline
from onlooker.errors import InputError, listed
from onlooker.numerics.regression import correlations
from onlooker.recordings import Recording, Stream, fit_size
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE

ActionKind = Literal["position", "velocity", "gripper", "choice"]

MAX_CHOICE_COUNT = 20  # distinct values of a choice column
MIN_CORRELATION = 0.8  # with a state column, or with its change, for an action column to control it
MIN_MOTION_CORRELATION = 0.2  # between the change of a position column and the change of the observation
MAX_STEP = 0.3  # fraction of its range by which a position changes in one step; a velocity may jump
MIN_EXTREME_FRACTION = 0.85  # of a gripper's values lie in the outer quarters of its range
MAX_EPISODE_COUNT = 100  # that inference reads
NAME_PATTERNS: dict[ActionKind, str] = {
    "velocity": r"vel|velocity|throttle",
    "gripper": r"grip|gripper|jaw",
    "position": r"pos",
}


@dataclass(frozen=True)
class ActionColumn:
    name: str
    kind: ActionKind
    state_column: str | None = None  # the measured value that this column controls

    def __str__(self) -> str:
        return f"{self.kind} of {self.state_column}" if self.state_column else self.kind


@dataclass(frozen=True)
class ActionSpec:
    """One `ActionColumn` for each column of the action streams, in order."""

    columns: tuple[ActionColumn, ...]

    def __iter__(self) -> Iterator[ActionColumn]:
        return iter(self.columns)

    def __str__(self) -> str:
        return "\n".join(f"{column.name}: {column}" for column in self)

    def get_mask(self, *kinds: ActionKind) -> np.ndarray:
        """Whether each column has one of `kinds`."""
        return np.array([column.kind in kinds for column in self], bool)

    def find_state_indices(self, streams: Sequence[Stream]) -> np.ndarray:
        """For each position or gripper, the index of its state column among those of `streams`; otherwise -1."""
        indices = {name: index for index, name in enumerate(list_state_columns(streams))}
        found = np.array([indices.get(column.state_column or "", -1) for column in self], int)
        return np.where(self.get_mask("position", "gripper"), found, -1)


# A whole specification, or overrides of the form {column name: "KIND"} or {column name: "KIND:STATE_COLUMN"}.
ActionOverrides = ActionSpec | Mapping[str, str] | None


def classify_name(name: str) -> ActionKind | None:
    """The kind that a column's name states, such as velocity for `x.vel`."""
    words = re.findall(r"[a-z]+", name.lower())
    matches = (kind for kind, pattern in NAME_PATTERNS.items() if any(re.fullmatch(pattern, word) for word in words))
    return next(matches, None)


def list_action_columns(streams: Sequence[Stream]) -> list[str]:
    """The columns' own names where they are unique, and otherwise `STREAM.INDEX`."""
    names = [name for stream in streams for name in stream.columns]
    if len(set(names)) == sum(stream.shape[0] for stream in streams):
        return names
    return list_state_columns(streams)


def list_state_columns(streams: Sequence[Stream]) -> list[str]:
    """`STREAM.COLUMN` for each column of the vector streams. Unnamed columns are numbered from 0."""
    vector_streams = (stream for stream in streams if stream.kind == "vector")
    return [f"{each.name}.{column}" for each in vector_streams for column in each.columns or range(each.shape[0])]


def has_discrete_values(values: np.ndarray) -> bool:
    """Whether a column consists of a few distinct integers."""
    levels = np.unique(values)
    return 1 < len(levels) <= MAX_CHOICE_COUNT and bool((levels == levels.round()).all())


def infer_action_spec(
    recording: Recording, actions: Sequence[Stream], inputs: Sequence[Stream], overrides: ActionOverrides = None
) -> ActionSpec:
    """Infer each column of the streams `actions` from its name, its values, and its effect on the streams `inputs`."""
    if not actions:
        return ActionSpec(())
    sample = recording[spread(len(recording), MAX_EPISODE_COUNT)]
    timeline = Timeline.of(map(len, sample))
    vector_streams = [stream for stream in inputs if stream.kind == "vector"]
    commands = np.vstack([read_vectors(episode, actions) for episode in sample])
    states = np.vstack([read_vectors(episode, vector_streams) for episode in sample])
    evidence = _Evidence(commands, states, _measure_motion(sample, inputs), timeline)
    state_names = list_state_columns(vector_streams)
    names = list_action_columns(actions)
    columns = [_infer_column(index, name, evidence, state_names) for index, name in enumerate(names)]
    if all(column.kind in ("gripper", "choice") for column in columns):
        columns = [_reclassify_sole_gripper(column, values) for column, values in zip(columns, commands.T, strict=True)]
    spec = _apply_overrides(ActionSpec(tuple(columns)), overrides, state_names)
    for column, values in zip(spec, commands.T, strict=True):
        if column.kind == "choice" and len(np.unique(values)) > MAX_CHOICE_COUNT:
            raise InputError(f"{column.name} cannot be a choice: it has over {MAX_CHOICE_COUNT} distinct values.")
    return spec


class _Evidence:
    """Absolute correlations (action columns, state columns), and the statistics of each action column."""

    def __init__(self, commands: np.ndarray, states: np.ndarray, motion: np.ndarray, timeline: Timeline) -> None:
        self.commands = commands
        self.with_state = abs(_correlate(commands, states))
        self.with_state_change = abs(_correlate(commands, states[timeline.later(2)] - states))
        previous = commands[np.maximum(np.arange(len(timeline)) - 1, timeline.first)]
        change_correlation = _correlate(abs(commands - previous), motion[:, None])[:, 0]
        magnitude_correlation = _correlate(abs(commands), motion[:, None])[:, 0]
        is_continuous = _correlate(commands, previous).diagonal() > MIN_CORRELATION
        is_continuous &= np.quantile(abs(commands - previous), 0.99, axis=0) < MAX_STEP * np.ptp(commands, axis=0)
        is_continuous &= self.with_state_change.max(1, initial=0) < MIN_CORRELATION / 2
        # The robot moves while a position changes, but while a velocity is not zero.
        self.moves_on_change = is_continuous & (change_correlation > magnitude_correlation.clip(MIN_MOTION_CORRELATION))
        low, high = np.percentile(commands, [0.5, 99.5], axis=0)
        is_extreme = abs(commands - (low + high) / 2) > (high - low) / 4
        self.is_bimodal = is_extreme.mean(0) > MIN_EXTREME_FRACTION


def _infer_column(index: int, name: str, evidence: _Evidence, state_names: list[str]) -> ActionColumn:
    def find_match(strengths: np.ndarray) -> tuple[str | None, float]:
        strength = float(strengths.max(initial=0))
        return (state_names[strengths.argmax()] if strength > MIN_CORRELATION else None), strength

    followed, position_strength = find_match(evidence.with_state[index])
    integrated, velocity_strength = find_match(evidence.with_state_change[index])
    namesake = next((each for each in state_names if each.endswith(f".{name}")), None)
    values = evidence.commands[:, index]
    if kind := classify_name(name):
        return ActionColumn(name, kind, namesake or (integrated if kind == "velocity" else followed))
    if len(np.unique(values)) == 2 and not (integrated and has_discrete_values(values)):
        return ActionColumn(name, "gripper")
    if has_discrete_values(values):
        return ActionColumn(name, "choice")
    if followed and position_strength >= velocity_strength:
        is_zero_at_rest = (values == 0).mean() > 0.25 and values.min() < 0 < values.max()
        kind = "velocity" if is_zero_at_rest and not evidence.moves_on_change[index] else "position"
        return ActionColumn(name, kind, followed)
    if integrated:
        return ActionColumn(name, "velocity", integrated)
    if evidence.is_bimodal[index]:
        return ActionColumn(name, "gripper")
    return ActionColumn(name, "position" if evidence.moves_on_change[index] else "velocity")


def _reclassify_sole_gripper(column: ActionColumn, values: np.ndarray) -> ActionColumn:
    """No robot consists of grippers alone, so only a gripper that is named as one remains one."""
    if column.kind != "gripper" or classify_name(column.name):
        return column
    return ActionColumn(column.name, "choice" if has_discrete_values(values) else "velocity")


def _apply_overrides(spec: ActionSpec, overrides: ActionOverrides, state_names: list[str]) -> ActionSpec:
    if isinstance(overrides, ActionSpec):
        overrides = {column.name: f"{column.kind}:{column.state_column or ''}" for column in overrides}
    columns = {column.name: column for column in spec}
    for name, text in (overrides or {}).items():
        kind, separator, state_column = str(text).partition(":")
        kind = kind.strip().lower()
        if name not in columns:
            raise InputError(f"action_spec (--action-kind) names no column: {name!r}. Choose from: {listed(columns)}.")
        if kind not in get_args(ActionKind):
            raise InputError(f"{name} cannot have the kind {kind!r}. Choose from: {listed(get_args(ActionKind))}.")
        if state_column and state_column not in state_names:
            raise InputError(f"There is no state column {state_column!r}. Choose from: {listed(state_names)}.")
        if not separator and kind != "choice":
            state_column = columns[name].state_column or ""
        columns[name] = ActionColumn(name, cast(ActionKind, kind), state_column or None)
    return ActionSpec(tuple(columns.values()))


def _measure_motion(recording: Recording, streams: Sequence[Stream]) -> np.ndarray:
    """How much the streams change in the step after each frame, with each stream's mean change as its unit."""
    total = np.zeros(sum(map(len, recording)))
    for stream in streams:
        changes = []
        for episode in recording:
            if stream.kind == "picture":
                values = episode.pictures(stream.name, fit_size(stream.shape, SIDE))[:, ::2, ::2, 1].astype(np.int16)
            else:
                values = episode[stream.name]
            changes.append(abs(np.diff(values, axis=0, append=values[-1:])).reshape(len(values), -1).mean(1))
        change = np.concatenate(changes)
        total += change / (change.mean() or 1)
    return total


def _correlate(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return correlations(torch.tensor(left).double(), torch.tensor(right).double()).numpy()
