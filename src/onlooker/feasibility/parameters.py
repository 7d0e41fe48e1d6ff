"""A domain without Python: each step is a few ranges and choices, as a TOML file lists them."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.feasibility.domain import LONGEST, Objective, Searchable
from onlooker.recordings.headed import plain
from onlooker.recordings.table import read_text

MOST_NUMBERS = 200  # ranges and words together
RESERVED = "experiment", "step", "worked", "succeeded", "chance"  # the tables' own columns, and an objective


class Parameters(Searchable):
    """Plans of `steps` steps, or of [fewest, most].

    `parameters` gives each name a range, {"min": 0, "max": 1} with an optional "step", or a list of words or of
    numbers. In a plan, a word is its position in the list.
    """

    def __init__(self, parameters: Mapping[str, Any], steps: int | Sequence[int] = 1) -> None:
        self.parameters, self.steps = _checked(parameters), steps
        bounds: list[Any] = list(steps) if isinstance(steps, list | tuple) else [steps, steps]
        if [type(each) for each in bounds] != [int, int] or not 1 <= bounds[0] <= bounds[1] <= LONGEST:
            raise InputError(f"steps must be a whole number from 1 to {LONGEST}, or [fewest, most], not {steps!r}.")
        self.columns, self.lengths = list(parameters), range(bounds[0], bounds[1] + 1)
        self._ranges = {name: each for name, each in self.parameters.items() if isinstance(each, dict)}
        lists = {name: each for name, each in self.parameters.items() if name not in self._ranges}
        self._words = {name: each for name, each in lists.items() if isinstance(each[0], str)}
        self._values = {
            name: np.arange(len(each)) if name in self._words else np.array(each) for name, each in lists.items()
        }
        self.choices, self.dials = [len(each) for each in lists.values()], len(self._ranges)

    @classmethod
    def read(cls, path: str | Path) -> "Parameters":
        """From a TOML file with a table `parameters`, and `steps` above it if there are several."""
        try:
            described = tomllib.loads(read_text(Path(path)))
            if unknown := described.keys() - {"parameters", "steps"}:
                raise InputError(f"{listed(sorted(unknown))} must stand under a line [parameters].")
            return cls(described.get("parameters", {}), described.get("steps", 1))
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"Cannot use {path}: {error}") from error

    def next_steps(self, plans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.build(*self.knobs(len(plans), 1, rng))[:, 0]

    def build(self, switches: np.ndarray, dials: np.ndarray) -> np.ndarray:
        values = {name: each[switches[..., switch]] for switch, (name, each) in enumerate(self._values.items())}
        for dial, (name, bounds) in enumerate(self._ranges.items()):
            span = bounds["max"] - bounds["min"]
            step = bounds.get("step", 10.0 ** (math.floor(math.log10(span)) - 2))  # a number that a person can set
            last = math.floor(span / step + 1e-9)
            notches = np.floor((dials[..., dial] + 1) / 2 * (last + 1)).clip(0, last)
            values[name] = (bounds["min"] + step * notches).round(9 - math.floor(math.log10(span)))
        return np.stack([values[name] for name in self.columns], -1, dtype=float)

    def encode(self, plans: np.ndarray) -> np.ndarray:
        """With a column of 0 and 1 for each word."""
        columns = zip(self.columns, np.split(plans, len(self.columns), -1), strict=True)
        parts = [each == self._values[name] if name in self._words else each for name, each in columns]
        return np.concatenate(parts, -1, dtype=float)

    def objective(self, name: str) -> Objective:
        """`chance` alone; or the most of a number, summed over the steps; or, as `least:NAME`, the least of it."""
        numbers = [each for each in self.columns if each not in self._words]
        if name == "chance":
            return lambda plans: np.ones(len(plans))
        if (wanted := name.removeprefix("least:")) not in numbers:
            raise InputError(
                f"There is no objective {name!r}. Use chance, or NAME or least:NAME of: {listed(numbers)}."
            )
        column = self.columns.index(wanted)
        least, most = self._bounds(wanted)
        if name == wanted:
            return lambda plans: (plans[..., column] - min(least, 0)).sum(1)
        return lambda plans: most * self.lengths[-1] - plans[..., column].sum(1)

    def describe(self, plan: np.ndarray) -> list[dict[str, Any]]:
        steps = super().describe(plan)
        return [step | {name: words[int(step[name])] for name, words in self._words.items()} for step in steps]

    def words(self, column: str) -> Sequence[str]:
        return self._words.get(column, ())

    def fault(self, plans: np.ndarray) -> str | None:
        for name, words in self._words.items():
            if not np.isin(plans[..., self.columns.index(name)], self._values[name]).all():
                return f"{name} is not the position, from 0, of one of: {listed(words)}"
        for name, values in zip(self.columns, plans.T, strict=True):
            least, most = self._bounds(name)
            if abs(values - (least + most) / 2).max() > 1.5 * (most - least):
                return f"{name} lies far outside {least:g} to {most:g}"
        return None

    def _bounds(self, name: str) -> tuple[float, float]:
        values = [self._ranges[name][end] for end in ("min", "max")] if name in self._ranges else self._values[name]
        return float(min(values)), float(max(values))


def _checked(parameters: Any) -> dict[str, Any]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise InputError("Under [parameters], name at least one, as in: speed = { min = 0.1, max = 2 }")
    names = [*RESERVED, "steps", "", *map(plain, parameters)]
    checked = {}
    for name, given in parameters.items():
        if names.count(plain(name)) > 1:
            remedy = "Put it above [parameters]" if name == "steps" else "Rename it"
            raise InputError(f"The name {name!r} is taken, letter case and punctuation aside. {remedy}.")
        checked[name] = _range(name, given) if isinstance(given, Mapping) else _choices(name, given)
    if (
        sum(1 if isinstance(each, dict) or _is_number(each[0]) else len(each) for each in checked.values())
        > MOST_NUMBERS
    ):
        raise InputError(f"There may be at most {MOST_NUMBERS} ranges and words in all. Leave some out.")
    return checked


def _range(name: str, given: Mapping[str, Any]) -> dict[str, float]:
    sound = {"min", "max"} <= given.keys() <= {"min", "max", "step"} and all(map(_is_number, given.values()))
    if not (sound and 0 < given.get("step", span := given["max"] - given["min"]) <= span < math.inf):
        raise InputError(f"The range {name} needs numbers min < max, and may have a step that fits, not {dict(given)}.")
    return dict(given)


def _choices(name: str, given: Any) -> list[Any]:
    given = given.tolist() if isinstance(given, np.ndarray) else given
    listing = isinstance(given, list | tuple | range)
    choices = [str(each).lower() if isinstance(each, bool) else each for each in given] if listing else []
    words = all(isinstance(each, str) and each.strip() for each in choices)
    if not choices or not (words or all(map(_is_number, choices))):
        raise InputError(f"{name} must be {{ min = …, max = … }}, a list of words or a list of numbers, not {given!r}.")
    if len({str(each).strip().casefold() for each in choices}) < len(choices):
        raise InputError(f"{name} lists a choice twice. Remove one.")
    return choices


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
