"""Plans that were tried, and how far each got."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from onlooker.errors import InputError
from onlooker.feasibility.domain import LONGEST, Domain

MOST_OUTCOMES = 20_000

Batch = tuple[np.ndarray, np.ndarray]  # plans of one length, and a value for each


@dataclass(frozen=True)
class Outcomes:
    plans: list[np.ndarray] = field(default_factory=list)
    succeeded: list[int] = field(default_factory=list)  # how many steps of each worked

    def __len__(self) -> int:
        return len(self.plans)

    def __add__(self, other: "Outcomes") -> "Outcomes":
        if len(self) + len(other) > MOST_OUTCOMES:
            raise InputError(f"A model learns from at most {MOST_OUTCOMES:,} experiments. Leave some out.")
        return Outcomes(self.plans + other.plans, self.succeeded + other.succeeded)

    def take(self, positions: Any) -> "Outcomes":
        return Outcomes([self.plans[each] for each in positions], [self.succeeded[each] for each in positions])

    def rarer(self) -> int:
        """The number of steps that worked, or of those that failed: whichever is less."""
        failed = sum(worked < len(plan) for plan, worked in zip(self.plans, self.succeeded, strict=True))
        return min(failed, sum(self.succeeded))

    def steps(self, shortest: int = 1) -> Iterator[Batch]:
        """Each beginning of a plan whose last step was tried, and whether it worked. The first `shortest` are one."""
        for length in range(shortest, max(map(len, self.plans), default=0) + 1):
            tried = [
                (plan[:length], worked >= length)
                for plan, worked in zip(self.plans, self.succeeded, strict=True)
                if len(plan) >= length and (worked >= length - 1 or length == shortest)
            ]
            if tried:
                yield np.array([plan for plan, _ in tried]), np.array([worked for _, worked in tried])

    def wholes(self) -> Iterator[Batch]:
        """Each plan, and whether it worked to its end."""
        for plans, positions in by_length(self.plans):
            yield plans, np.take(self.succeeded, positions) == plans.shape[1]


def by_length(plans: Sequence[np.ndarray] | np.ndarray) -> Iterator[Batch]:
    """Batches of one length, with the position that each plan had."""
    if isinstance(plans, np.ndarray):
        yield plans, np.arange(len(plans))
        return
    lengths = np.array([len(plan) for plan in plans])
    for length in np.unique(lengths):
        positions = np.flatnonzero(lengths == length)
        yield np.array([plans[each] for each in positions.tolist()]), positions


def checked_plans(plans: Any, domain: Domain) -> Any:
    """The plans as one array (count, steps, columns) if they came so, or else as a list of arrays."""
    wanted = f"Give a list of plans, each an array of 1 to {LONGEST} steps by {len(domain.columns)} columns"
    try:
        whole = isinstance(plans, np.ndarray) and plans.ndim == 3 and len(plans)
        plans = np.asarray(plans, float) if whole else [np.array(plan, float) for plan in plans]
    except (ValueError, TypeError) as error:
        raise InputError(f"{wanted}: {error}") from error
    for number, plan in enumerate(plans[:1] if whole else plans, 1):
        if plan.ndim != 2 or plan.shape[1] != len(domain.columns) or not 1 <= len(plan) <= LONGEST:
            raise InputError(f"{wanted}. Plan {number} has the shape {plan.shape}.")

    def fault(batch: np.ndarray) -> str | None:
        return domain.fault(batch) if np.isfinite(batch).all() else "a value is missing or infinite"

    for batch, positions in by_length(plans):
        if fault(batch):
            position, found = next((at, found) for at in positions if (found := fault(plans[at][None])))
            raise InputError(f"In plan {position + 1}, {found}.")
    return plans


def checked_outcomes(plans: Any, succeeded: Any, domain: Domain, first: int = 1) -> Outcomes:
    """`first` is the first plan's number in messages."""
    plans = [plan.copy() for plan in checked_plans(plans, domain)]
    if np.shape(succeeded) != (len(plans),):
        raise InputError(f"Give one count of steps for each of the {len(plans)} plans, not {np.shape(succeeded)}.")
    for number, (plan, worked) in enumerate(zip(plans, succeeded, strict=True), first):
        if (isinstance(worked, bool | np.bool_) and len(plan) > 1) or worked not in range(len(plan) + 1):
            raise InputError(f"Say how many steps of plan {number} worked, from 0 to {len(plan)}, not {worked}.")
    return Outcomes(plans, [int(worked) for worked in succeeded])
