"""A stochastic world with a horizon, and the soft Bellman backup of maximum causal entropy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from onlooker.errors import InputError
from onlooker.reward import backups
from onlooker.reward.evidence import checked_features

KEPT = 1 << 26  # numbers of the policy that are kept between the two passes; the rest is worked out again
LARGEST_SOLUTION = 1 << 28  # horizon × states × actions


@dataclass(frozen=True)
class Solution:
    values: np.ndarray  # (horizon, states)
    q: np.ndarray  # (horizon, states, actions)
    policy: np.ndarray  # likewise
    occupancy: np.ndarray  # (horizon + 1, states); what has ended stays in its terminal state


class MDP:
    """`transitions` is (states, actions, states), or a sparse matrix with a row for each state's each action.

    `features` is (states, features) or (states, actions, features). A `terminal` state pays its reward once, and ends
    the episode. `initial` is the chance of starting in each state, by default even over those that are not terminal.
    """

    def __init__(
        self,
        transitions: Any,
        features: ArrayLike | None = None,
        *,
        horizon: int,
        discount: float = 1.0,
        terminal: ArrayLike = (),
        initial: ArrayLike | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.transitions = _checked_transitions(transitions)
        self.states = states = self.transitions.shape[1]
        self.actions = actions = self.transitions.shape[0] // states
        if not (isinstance(horizon, int | np.integer) and horizon > 0 and 0 <= discount <= 1):
            raise InputError(f"Give a whole horizon above 0 and a discount from 0 to 1, not {horizon!r}, {discount!r}.")
        self.horizon, self.discount, self.columns = int(horizon), float(discount), columns
        self.terminal = np.asarray(terminal) if np.size(terminal) else np.zeros(0, int)
        self.terminal = np.flatnonzero(self.terminal) if self.terminal.dtype == bool else self.terminal
        if len(np.intersect1d(self.terminal, np.arange(states))) < self.terminal.size:
            raise InputError(f"Give terminal states as different numbers from 0 to {states - 1}, or as booleans.")
        self.ended = np.isin(np.arange(states), self.terminal)
        sums = self.transitions.sum(1).reshape(states, actions)
        if (wrong := ~(abs(sums - 1) < 1e-6) & ~self.ended[:, None]).any():
            state, action = np.argwhere(wrong)[0]
            raise InputError(f"The chances after action {action} in state {state} sum to {sums[state, action]}, not 1.")
        self.initial = ~self.ended / max(1, (~self.ended).sum()) if initial is None else np.asarray(initial, float)
        if self.initial.shape != (states,) or not (self.initial.min() >= 0 and abs(self.initial.sum() - 1) < 1e-6):
            raise InputError(f"initial must be a chance for each of the {states} states, with the sum 1.")
        self.features = None if features is None else np.asarray(features, float)
        if self.features is not None and self.features.shape[:-1] not in ((states,), (states, actions)):
            raise InputError(f"Give features as ({states}, n) or ({states}, {actions}, n), not {self.features.shape}.")
        # By action and then state, as the compiled steps take them, and with nothing after an end.
        rows = np.arange(states * actions).reshape(states, actions).T.ravel()
        self.onward = sparse.csr_array(self.transitions[rows].multiply(np.tile(~self.ended, actions)[:, None]))
        self.onward.eliminate_zeros()
        self._links = self.onward.indptr.astype(np.uint32), self.onward.indices.astype(np.uint32), self.onward.data

    def move_features(self) -> np.ndarray:
        """(actions × states, features)."""
        features, moves = self.features, self.actions * self.states
        if features is not None:
            features = (
                np.tile(features, (self.actions, 1)) if features.ndim == 2 else np.concatenate(features.swapaxes(0, 1))
            )
        return checked_features(features, moves)

    def solve(self, rewards: ArrayLike) -> Solution:
        """The soft values, policy and occupancy for rewards (states,) or (states, actions)."""
        rewards = np.asarray(rewards, float)
        if rewards.shape not in ((self.states,), (self.states, self.actions)) or not np.isfinite(rewards).all():
            raise InputError(f"Give finite rewards as ({self.states},) or {self.states, self.actions}.")
        if self.horizon * self.actions * self.states > LARGEST_SOLUTION:
            raise InputError(
                f"A whole solution may have {LARGEST_SOLUTION:,} steps × states × actions. Cut the horizon."
            )
        moves = np.broadcast_to(rewards.T, (self.actions, self.states)).ravel()
        stages, occupancy = list(self.stages(moves)), [self.initial]
        values, later, policy = (np.array(each) for each in zip(*stages, strict=True))
        for each in policy:
            occupancy.append(self.advance(each, occupancy[-1], np.zeros(each.shape)) + occupancy[-1] * self.ended)
        q = (moves + self.discount * (self.onward @ later.T).T).reshape(policy.shape)
        return Solution(values, q.swapaxes(1, 2), policy.swapaxes(1, 2), np.array(occupancy))

    def stages(self, rewards: np.ndarray, soft: bool = True) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each step from the first: the values, those one step later, and the policy (actions, states).

        A long horizon keeps only checkpoints, at least √horizon apart.
        """
        table = rewards.reshape(self.actions, self.states)
        span = max(math.isqrt(self.horizon), KEPT // table.size)

        def backwards(later: np.ndarray, steps: int, keep: bool) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
            done: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
            for _ in range(steps):
                values = backups.advantages(*self._links, table, self.discount * later, policy := np.empty(table.shape))
                sums = backups.normalise(np.exp(policy, out=policy) if soft else np.equal(policy, 0, out=policy))
                values += np.log(sums) if soft else 0
                done[0 if not keep else len(done) :], later = [(values, later, policy)], values
            return done

        lengths = [min(span, self.horizon - first) for first in range(0, self.horizon, span)]
        checkpoints = [np.zeros(self.states)]
        for length in lengths[:0:-1]:
            checkpoints.append(backwards(checkpoints[-1], length, keep=False)[-1][0])
        for length in lengths:
            done = backwards(checkpoints.pop(), length, keep=True)
            while done:
                yield done.pop()

    def advance(self, policy: np.ndarray, mass: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return backups.advance(*self._links, policy, mass, counts)


def _checked_transitions(transitions: Any) -> Any:
    shape = np.shape(transitions)
    dense = len(shape) == 3 and shape[0] == shape[2]
    if not all(shape) or not (dense or (len(shape) == 2 and shape[0] % shape[1] == 0)):
        raise InputError(f"Transitions must be (states, actions, states) or (states × actions, states), not {shape}.")
    matrix = sparse.csr_array(np.reshape(transitions, (-1, shape[-1])) if dense else transitions, dtype=float)
    if not (matrix.data >= 0).all():
        raise InputError("Transitions must be chances, none of them negative or NaN.")
    return matrix
