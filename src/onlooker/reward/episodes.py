"""Demonstrations in an MDP: episodes, or only how often each state was visited."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from onlooker.errors import InputError
from onlooker.reward.evidence import Evidence, Loss
from onlooker.reward.mdp import MDP


class InMDP(Evidence):
    safe = 0.0

    def __init__(self, mdp: MDP) -> None:
        self.mdp, self.features = mdp, mdp.move_features()

    def places(self) -> Any:
        """Each state."""
        return sparse.vstack([sparse.eye_array(self.mdp.states)] * self.mdp.actions, "csr")


class Episodes(InMDP):
    """Each is a list of states, or of (state, action) pairs, from the first step on. It may stop early.

    Where actions are not given, the likelihood sums over those that could have led to the next state.
    """

    def __init__(self, mdp: MDP, episodes: Sequence[Any]) -> None:
        super().__init__(mdp)
        rows = [self._steps(np.asarray(episode), number) for number, episode in enumerate(episodes)]
        self.count, table = len(episodes), np.concatenate([np.zeros((0, 5), int), *rows])
        owners, times, states, actions, after = table[table[:, 1].argsort(kind="stable")].T
        options = states[:, None] + mdp.states * np.arange(mdp.actions)
        leads = (
            mdp.onward[options.ravel(), after.clip(0).repeat(mdp.actions)].reshape(options.shape)
            if len(table)
            else options
        )
        chosen = actions[:, None] == np.arange(mdp.actions)
        fits = np.where(actions[:, None] < 0, leads, chosen & ((leads > 0) | (after[:, None] < 0)))
        if (impossible := ~fits.any(1)).any():
            at = impossible.argmax()
            raise InputError(
                f"Episode {owners[at]} goes from state {states[at]} to {after[at]} in step {times[at] + 1}, which "
                f"{'no' if actions[at] < 0 else 'its'} action {'can' if actions[at] < 0 else 'cannot'} do."
            )
        with np.errstate(divide="ignore"):
            self._keep(owners, times, options, np.log(fits))

    def __len__(self) -> int:
        return self.count

    def take(self, positions: np.ndarray) -> Self:
        part, numbers = copy.copy(self), np.full(self.count, -1)
        numbers[positions], part.count = np.arange(len(positions)), len(positions)
        own = numbers[self.owners] >= 0
        part._keep(numbers[self.owners[own]], self.times[own], self.options[own], self.fits[own])
        return part

    def loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        logs, gradient = self._follow(rewards, soft=True)
        return -logs.sum(), gradient

    def action_loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        logs, gradient = self._follow(rewards, soft=False)
        return -logs.sum(), gradient

    def log_likelihoods(self, rewards: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, self._follow(rewards, soft=True)[0], self.count)

    def _follow(self, rewards: np.ndarray, soft: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each step's log-likelihood, and the loss's gradient, which flows forwards as the policy's visits do."""
        mdp, logs = self.mdp, np.zeros(len(self.times))
        gradient, mass = np.zeros((mdp.actions, mdp.states)), np.zeros(mdp.states)
        for time, (_, later, policy) in enumerate(mdp.stages(rewards, soft)):
            mass = mdp.advance(policy, mass, gradient)
            if time < len(self.by_time):
                steps, onward, back = self.by_time[time]
                options = self.options[steps]
                q = rewards[options] + mdp.discount * (onward @ later).reshape(options.shape)
                expected, shown = _softmax(q), _softmax(q + self.fits[steps])
                logs[steps], pull = shown[1] - expected[1], (expected[0] - shown[0]).ravel()
                np.add.at(gradient.ravel(), options.ravel(), pull)
                mass += back @ pull
            mass *= mdp.discount
        return logs, gradient.ravel()

    def _keep(self, owners: np.ndarray, times: np.ndarray, options: np.ndarray, fits: np.ndarray) -> None:
        self.owners, self.times, self.options, self.fits = owners, times, options, fits
        bounds = times.searchsorted(np.arange(times.max(initial=-1) + 2))
        steps = list(map(slice, bounds, bounds[1:]))
        rows = [self.mdp.onward[options[each].ravel()] for each in steps]
        self.by_time = [(each, onward, onward.T) for each, onward in zip(steps, rows, strict=True)]
        self.taken = np.bincount(options.ravel(), _softmax(fits)[0].ravel(), len(self.features))

    def _steps(self, episode: np.ndarray, number: int) -> np.ndarray:
        """Rows of episode, time, state, action and next state, with -1 for what is unknown."""
        mdp, paired = self.mdp, episode.ndim == 2
        if not len(np.atleast_1d(episode)) or episode.dtype.kind not in "iu" or episode.shape[1:] not in ((), (2,)):
            raise InputError(f"Episode {number} must be whole numbers: states, or (state, action) pairs.")
        states, actions = episode.astype(int).T if paired else (episode.astype(int), np.full(len(episode), -1))
        if (unknown := (states < 0) | (states >= mdp.states) | (actions >= mdp.actions) | (actions < paired - 1)).any():
            raise InputError(
                f"Episode {number} has {episode[unknown.argmax()]} in step {unknown.argmax() + 1}, which the MDP lacks."
            )
        length = min(int(np.r_[mdp.ended[states], True].argmax()), len(states) - (not paired))
        if length > mdp.horizon:
            raise InputError(f"Episode {number} has {length} steps, but the horizon is {mdp.horizon}. Raise it.")
        rows = np.c_[np.full(len(states), number), np.arange(len(states)), states, actions, np.r_[states[1:], -1]]
        return rows[:length]


class Occupancy(InMDP):
    """The discounted visits to each state in one episode, Σₜ γᵗ P(sₜ), which the fit matches (Ziebart, 2010)."""

    tolerance = 1e-3

    def __init__(self, mdp: MDP, visits: Any) -> None:
        super().__init__(mdp)
        self.visits = np.asarray(visits, float)
        if self.visits.shape != (mdp.states,) or not (np.isfinite(self.visits) & (self.visits >= 0)).all():
            raise InputError(f"An occupancy is a number of visits, 0 or more, for each of the {mdp.states} states.")
        if mdp.features is not None and mdp.features.ndim == 3:
            raise InputError("Visits to states cannot weigh features of actions. Give episodes, or features by state.")
        whole = (mdp.discount ** np.arange(mdp.horizon)).sum()
        least = 0 if mdp.ended.any() else whole * 0.999
        if not least <= self.visits.sum() <= whole * 1.001 or self.visits[mdp.ended].sum() > 1.001:
            raise InputError(
                f"The occupancy sums to {self.visits.sum():g}, but the {mdp.horizon} discounted steps of an episode to "
                f"{whole:g}. Leave out the state after the last step, and count a terminal state once."
            )
        self.taken = np.tile(self.visits / mdp.actions, mdp.actions)

    def __len__(self) -> int:
        return 1

    def loss(self, rewards: np.ndarray, ceiling: float = np.inf) -> Loss:
        mdp = self.mdp
        counts, mass, worth = np.zeros((mdp.actions, mdp.states)), mdp.initial, 0.0
        for time, (values, _, policy) in enumerate(mdp.stages(rewards)):
            worth += 0 if time else mdp.initial @ values
            mass = mdp.discount * mdp.advance(policy, mass, counts)
        return worth - self.taken @ rewards, counts.ravel() - self.taken

    def error(self, gradient: np.ndarray) -> float:
        return abs(gradient.reshape(self.mdp.actions, -1).sum(0)).max()

    def take(self, *_: Any, **__: Any) -> Any:
        raise InputError("An occupancy has no single episodes or actions. Use the method maxent, or give episodes.")

    action_loss = log_likelihoods = take


def _softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row, and its log-sum-exp."""
    sums = np.logaddexp.reduce(logits, 1)
    return np.exp(logits - sums[:, None]), sums
