"""What a user says of their actions: which plans there are, and what matters about them."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from onlooker.errors import InputError

LONGEST = 100  # steps in a plan

Objective = Callable[[np.ndarray], np.ndarray]  # from plans (count, steps, columns) to their rewards (count,)


class Domain(ABC):
    """A kind of plan. Set `columns` and `lengths`, and write `next_steps`; the rest is optional.

    Plans come in batches of one length, (count, steps, columns). Every beginning of a plan is a plan too.
    """

    columns: Sequence[str]  # the numbers that describe one step
    lengths: range  # how many steps an experiment may have
    first_step_works = False  # whether the paper's networks and strategies may take that for granted
    scales: Sequence[float] | None = None  # for networks, the unit of each number from `encode`; by default its spread

    _kinds: ClassVar[dict[str, type["Domain"]]] = {}

    def __init_subclass__(cls) -> None:
        Domain._kinds[cls.__name__] = cls

    @abstractmethod
    def next_steps(self, plans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A random step (count, columns) to follow each plan. The plans may have no steps yet."""

    def encode(self, plans: np.ndarray) -> np.ndarray:
        """The steps as networks should read them, (count, steps, numbers)."""
        return plans

    def features(self, plans: np.ndarray) -> np.ndarray:
        """What may decide whether the last step works, (count, features).

        By default: that step, the change from the one before, the sum of all so far, and their number.
        """
        steps = self.encode(plans)
        if self.lengths[-1] == 1:
            return steps[:, 0]
        change = steps[:, -1] - steps[:, max(steps.shape[1] - 2, 0)]
        return np.c_[steps[:, -1], change, steps.sum(1), np.full(len(steps), steps.shape[1])]

    def margins(self, plans: np.ndarray) -> np.ndarray:
        """Known ways for the last step to fail, all of one kind: (count, ways, 1 + features).

        Each is a rough margin of safety, positive where it should hold, and then whatever might shift it.
        """
        return np.zeros((len(plans), 0, 1))

    def equivalents(self, plans: np.ndarray) -> list[np.ndarray]:
        """The plans, and others that should fare alike. The paper's networks train on them all."""
        return [plans]

    def objective(self, name: str) -> Objective:
        raise InputError(f"{type(self).__name__} has no objective {name!r}. Pass a function of plans instead.")

    def describe(self, plan: np.ndarray) -> list[dict[str, Any]]:
        """Each step's values by name, for a person to carry out."""
        return [dict(zip(self.columns, step, strict=True)) for step in plan.tolist()]

    def words(self, column: str) -> Sequence[str]:
        """The words that this column's numbers 0, 1, … stand for, if it is a choice."""
        return ()

    def fault(self, plans: np.ndarray) -> str | None:
        """What is impossible about any of these plans."""
        return None

    def sample(self, count: int, length: int, rng: np.random.Generator, start: np.ndarray | None = None) -> np.ndarray:
        """Random plans that carry on from `start`, (count, steps, columns)."""
        plans = np.zeros((count, 0, len(self.columns))) if start is None else start
        while plans.shape[1] < length:
            steps = np.asarray(self.next_steps(plans, rng), float)
            if steps.shape != (count, len(self.columns)):
                raise InputError(f"next_steps must return the shape {count, len(self.columns)}, not {steps.shape}.")
            plans = np.concatenate([plans, steps[:, None]], 1)
        return plans

    def cut(self, plans: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Each of these plans of full length, cut to a random one."""
        return [plan[:length] for plan, length in zip(plans, rng.choice(self.lengths, len(plans)), strict=True)]

    def examples(self, count: int = 300) -> np.ndarray:
        """Random plans of full length, the same each time."""
        return self.sample(count, self.lengths[-1], np.random.default_rng(0))

    def to_json(self) -> dict[str, Any]:
        """The class's name, and its constructor's arguments, which it must keep in attributes of the same names."""
        try:
            arguments = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
            saved = {"kind": type(self).__name__, "arguments": json.loads(json.dumps(arguments, default=_listed))}
            saved["arrays"] = [name for name in arguments if isinstance(arguments[name], np.ndarray)]
            if not np.array_equal(self.examples(), Domain.from_json(saved).examples()):
                raise ValueError("made anew from its attributes, it offers other plans")
            return saved
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot save a {type(self).__name__}: {error}. Keep each of its constructor's arguments, unchanged, "
                "in an attribute of the same name, as numbers, text, lists, dicts or arrays."
            ) from error

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Domain":
        if saved["kind"] not in Domain._kinds:
            raise InputError(f"The domain {saved['kind']!r} is unknown. Import your subclass of Domain first.")
        arrays = {name: np.array(saved["arguments"][name]) for name in saved["arrays"]}
        return Domain._kinds[saved["kind"]](**saved["arguments"] | arrays)


class Searchable(Domain):
    """A domain whose plans can be built from a few knobs a step, which lets a search turn them."""

    choices: Sequence[int]  # how many positions each of a step's switches has
    dials: int  # how many numbers from -1 to 1 a step has besides

    @abstractmethod
    def build(self, switches: np.ndarray, dials: np.ndarray) -> np.ndarray:
        """Plans from whole numbers (count, steps, len(choices)) and from (count, steps, dials)."""

    def knobs(self, count: int, length: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Arguments for `build`, drawn evenly."""
        switches = rng.integers(np.array(self.choices, int), size=(count, length, len(self.choices)))
        return switches, rng.uniform(-1, 1, (count, length, self.dials))


def check_domain(domain: Any) -> None:
    if not isinstance(domain, Domain):
        raise InputError(f"Give a domain, such as onlooker.Stacking(blocks), not a {type(domain).__name__}.")
    lengths = getattr(domain, "lengths", None)
    if not (isinstance(lengths, range) and lengths.step == 1 and 1 <= lengths.start < lengths.stop <= LONGEST + 1):
        raise InputError(f"A domain's lengths must be a range within 1 to {LONGEST} steps, not {lengths!r}.")
    if not len(getattr(domain, "columns", ())):
        raise InputError("A domain must name its columns: the numbers that describe a step.")
    plans = domain.examples(7)
    for name, dimensions in ("encode", 3), ("features", 2), ("margins", 3):
        given = getattr(domain, name)(plans)
        if np.ndim(given) != dimensions or len(given) != len(plans) or not np.isfinite(given).all():
            raise InputError(
                f"For plans of the shape {plans.shape}, a domain's {name} must give finite numbers in {dimensions} "
                f"dimensions, the first for the plans. It gave the shape {np.shape(given)}."
            )


def _listed(array: np.ndarray) -> Any:
    return array.tolist()
