"""Planners: searches for the plan with the most chance × reward."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from onlooker.errors import InputError
from onlooker.feasibility.domain import Domain, Objective, Searchable

AT_ONCE = 20_000  # plans
ROUNDS, ELITE = 25, 0.1
PACE = 0.7  # how far the distribution moves towards the elite in a round

Chance = Callable[[np.ndarray], np.ndarray]  # that each beginning of each plan works, (count, steps)


@dataclass(frozen=True)
class Plan:
    steps: np.ndarray  # (steps, columns)
    chance: float  # that it works to its end
    reward: float  # if it does; a failure earns 0

    @property
    def expected(self) -> float:
        return self.chance * self.reward


@dataclass(frozen=True)
class Problem:
    domain: Domain
    lengths: range
    chance: Chance
    objective: Objective

    def judge(self, plans: np.ndarray) -> tuple[np.ndarray, Plan]:
        """The worth of each plan when cut at each length, (count, lengths), and the best of all."""
        chances = self.chance(plans)[:, self.lengths[0] - 1 :]
        rewards = np.stack([self._rewards(plans[:, :length]) for length in self.lengths], 1)
        worth = np.where(rewards > 0, chances * rewards, rewards)  # or a loss would look better for being unlikely
        best, cut = np.unravel_index(worth.argmax(), worth.shape)
        steps = plans[best, : self.lengths[cut]].copy()
        return worth, Plan(steps, float(chances[best, cut]), float(rewards[best, cut]))

    def _rewards(self, plans: np.ndarray) -> np.ndarray:
        rewards = np.asarray(self.objective(plans.copy()), float)
        if rewards.shape != (len(plans),) or not np.isfinite(rewards).all():
            raise InputError(
                f"An objective takes plans of the shape {plans.shape} and returns {len(plans)} finite rewards, one a "
                f"plan. This one returned the shape {rewards.shape}{' with NaN or infinity' * (rewards.ndim == 1)}."
            )
        return rewards


def monte_carlo(problem: Problem, samples: int, rng: np.random.Generator) -> Plan:
    """The paper's planner: the best of random plans."""
    counts = [min(AT_ONCE, samples - start) for start in range(0, samples, AT_ONCE)]
    return _best([problem.judge(problem.domain.sample(count, problem.lengths[-1], rng))[1] for count in counts])


def cross_entropy(problem: Problem, samples: int, rng: np.random.Generator) -> Plan:
    """Draws the domain's knobs from a distribution that is fitted, round by round, to the best plans so far."""
    domain, length, count = problem.domain, problem.lengths[-1], max(10, samples // ROUNDS)
    if not isinstance(domain, Searchable):
        raise InputError("The cross-entropy planner needs a Searchable domain. Use planner='monte-carlo'.")
    odds = [np.full((length, size), 1 / size) for size in domain.choices]
    mean, spread = np.zeros((length, domain.dials)), np.full((length, domain.dials), 0.6)
    found, (switches, dials) = [], domain.knobs(count, length, rng)
    for _ in range(ROUNDS):
        worth, best = problem.judge(domain.build(switches, dials))
        found.append(best)
        # Short plans are found first, and would crowd out better long ones if the full length did not count too.
        elite = np.argsort(-worth.max(1) - worth[:, -1])[: max(2, round(ELITE * count))]
        mean += PACE * (dials[elite].mean(0) - mean)
        spread += PACE * (dials[elite].std(0) - spread)
        dials = rng.normal(mean, spread, dials.shape).clip(-1, 1)
        for switch, own in enumerate(odds):
            own += PACE * ((switches[elite, :, switch, None] == np.arange(own.shape[1])).mean(0) - own)
            switches[..., switch] = (rng.random((count, length, 1)) > own.cumsum(1)[:, :-1]).sum(2)
    return _best(found)


def _best(plans: list[Plan]) -> Plan:
    return max(plans, key=lambda plan: plan.expected if plan.reward > 0 else plan.reward)


PLANNERS = {"cross-entropy": cross_entropy, "monte-carlo": monte_carlo}
