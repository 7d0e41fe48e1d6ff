"""The abstract states that a planner has learned, for people and for other planners."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.data.observations import Observation, View
from onlooker.errors import InputError
from onlooker.files import staged

ONLY_BINARY = "Only a binary system has predicates for PDDL. Train with --method causal-infogan --set system=binary."


@dataclass(frozen=True, eq=False)
class ContinuousStates:
    sweeps: list[list[View]]  # what is imagined along each dimension, while the others stay at 0
    sample: np.ndarray  # (count, columns): recorded vectors, if the planner has no camera
    sample_states: np.ndarray  # (count, dimensions)


@dataclass(frozen=True, eq=False)
class DiscreteStates:
    views: dict[int, View]  # what is imagined for each state that the recording visits
    moves: dict[tuple[int, int], float]  # those that plans may make, and the chance of each if the state changes
    places: np.ndarray  # of every state, as `Planner.locate` gives them
    bits: np.ndarray | None  # (states, bits), in a binary system
    of: Callable[[Observation], int]  # the state of an observation
    sample: np.ndarray  # (count, columns): recorded vectors, if the planner has no camera
    sample_states: np.ndarray  # (count,)

    def pddl_domain(self) -> str:
        """Plain STRIPS: two predicates for each bit, since it has no negation, and an action for each move."""
        lines = ["(define (domain onlooker)", "  (:requirements :strips)"]
        lines.append(f"  (:predicates {' '.join(self._facts(0) + self._facts(-1))})")
        for source, target in self.moves:
            before, after = self._facts(source), self._facts(target)
            effects = (f"{new} (not {old})" for old, new in zip(before, after, strict=True) if old != new)
            lines += [
                f"  (:action s{source}-to-s{target}",
                "    :parameters ()",
                f"    :precondition (and {' '.join(before)})",
                f"    :effect (and {' '.join(effects)}))",
            ]
        return "\n".join(lines) + ")\n"

    def pddl_problem(self, start: Observation, goal: Observation) -> str:
        first, last = (" ".join(self._facts(self.of(each))) for each in (start, goal))
        return f"(define (problem walkthrough)\n  (:domain onlooker)\n  (:init {first})\n  (:goal (and {last})))\n"

    def _facts(self, state: int) -> list[str]:
        if self.bits is None:
            raise InputError(ONLY_BINARY)
        return [f"(bit{place}-{'on' if bit else 'off'})" for place, bit in enumerate(self.bits[state])]


States = ContinuousStates | DiscreteStates


def write_pddl(states: States, start: Observation, goal: Observation, folder: Path) -> None:
    if not isinstance(states, DiscreteStates):
        raise InputError(ONLY_BINARY)
    for name, text in ("domain", states.pddl_domain()), ("problem", states.pddl_problem(start, goal)):
        with staged(folder / f"{name}.pddl") as draft:
            draft.write_text(text, encoding="ascii")
