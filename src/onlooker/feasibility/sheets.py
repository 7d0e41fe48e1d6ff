"""Experiments as CSV files: a row a step, with a column `worked` for a person to fill in."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.feasibility.domain import Domain
from onlooker.feasibility.experiment import Experiment, Trial
from onlooker.recordings.headed import Headed, plain
from onlooker.recordings.table import Row, write_rows

LABEL = "experiment", "trial", "tower", "run", "number", "id"
YES, NO = ("yes", "y", "true", "ok", "1"), ("no", "n", "false", "0")

Tried = tuple[np.ndarray, int | None]  # a plan and how many of its steps worked, or None to skip it


def write_sheet(path: Path, domain: Domain, trials: Sequence[Trial]) -> None:
    rows = []
    for trial in trials:
        for step, values in enumerate(domain.describe(trial.plan)):
            tried = trial.succeeded is not None and step <= trial.succeeded
            worked = "" if not tried else "no" if step == trial.succeeded else "yes"
            rows.append({"experiment": trial.number, "step": step + 1, **values, "worked": worked})
    names = list(rows[0]) if rows else ["experiment", "step", *domain.columns, "worked"]
    write_rows(path, [names, *(map(_rounded, row.values()) for row in rows)], "utf-8-sig")


def tell_from(path: Path, experiment: Experiment, correct: bool = False) -> list[int]:
    """Record the outcomes of numbered experiments: from a sheet, or from the columns experiment and succeeded."""
    domain, trials = experiment.domain, {str(trial.number): trial for trial in experiment.trials()}
    table, groups = _read(path, domain)
    if all(table.column(name) is None for name in domain.columns):
        if (counts := table.column("succeeded", *["worked"] * (domain.lengths[-1] == 1))) is None:
            raise InputError(f"{path} needs a column succeeded, with how many steps of each experiment worked.")
        told = [(label, table.text(row, counts), table.origin(row)) for label, rows in groups.items() for row in rows]
        return experiment.tell(typed_outcomes([each for each in told if each[1]], experiment), correct=correct)
    outcomes = {}
    for label, (plan, succeeded) in _filled_in(table, groups, domain).items():
        origin, asked = table.origin(groups[label][0]), trials.get(label)
        if not asked or not _begins(asked.plan, plan) or succeeded == len(plan) < len(asked.plan):
            raise InputError(
                f"{origin} begins another plan than experiment {label} of {experiment.folder}. Nothing was changed. "
                "Restore its rows, or import experiments of your own with --own."
            )
        outcomes[asked.number] = succeeded
    return experiment.tell(outcomes, correct=correct)


def add_from(path: Path, experiment: Experiment, correct: bool = False) -> list[int]:
    """Record experiments that were not asked for, from a file laid out as a sheet."""
    filled = _filled_in(*_read(path, experiment.domain), experiment.domain)
    tried = {label: (plan, succeeded) for label, (plan, succeeded) in filled.items() if succeeded is not None}
    return experiment.add(path.name, tried, correct=correct)


def typed_outcomes(told: Sequence[tuple[str, str, str]], experiment: Experiment) -> dict[int, int | None]:
    """From each experiment's number and outcome as they were typed, and where."""
    lengths, outcomes = {str(trial.number): len(trial.plan) for trial in experiment.trials()}, dict[int, int | None]()
    for label, text, origin in told:
        if (length := lengths.get(label.strip().lstrip("0"))) is None:
            raise InputError(f"{origin} names experiment {label!r}, but they are numbered 1 to {len(lengths)}.")
        meanings: dict[str, int | None] = {"skip": None}
        meanings |= dict.fromkeys(("all", *YES), length) | dict.fromkeys(NO * (length == 1), 0)
        meanings |= {str(count): count for count in range(length + 1)}
        if (word := text.strip().lower().removesuffix(".0")) not in meanings:
            raise InputError(f"{origin} has {text!r}. Say how many steps worked, from 0 to {length}; or all; or skip.")
        if outcomes.setdefault(int(label), meanings[word]) != meanings[word]:
            raise InputError(f"{origin} gives experiment {label} a second, different outcome. Keep one.")
    return outcomes


def _read(path: Path, domain: Domain) -> tuple[Headed, dict[str, list[Row]]]:
    """The table, and each experiment's rows."""
    wanted = "experiment, and either worked (a row a step) or succeeded (a row an experiment). Add one."
    table = Headed.read(path, lambda names: {*LABEL} & {*names} and {"worked", "succeeded"} & {*names}, wanted)
    labels = table.column(*(name for name in LABEL if name not in map(plain, domain.columns)))
    groups: dict[str, list[Row]] = {}
    for row in table.rows():
        if not (label := table.text(row, labels)):
            raise InputError(f"{table.origin(row)} names no experiment. Give each row its number.")
        groups.setdefault(label.removeprefix("#").removesuffix(".0"), []).append(row)
    return table, groups


def _filled_in(table: Headed, groups: dict[str, list[Row]], domain: Domain) -> dict[str, Tried]:
    if (worked := table.column("worked", *["succeeded"] * (domain.lengths[-1] == 1))) is None:
        raise InputError(f"{table.path} has a row a step, so it needs a column worked, with yes or no for each.")
    filled = {label: rows for label, rows in groups.items() if any(row.cell(worked).strip("-") for row in rows)}
    return {label: _tried(table, rows, worked, domain) for label, rows in filled.items()}


def _begins(asked: np.ndarray, plan: np.ndarray) -> bool:
    """Whether `plan` is the beginning of the one that was asked for, but for a spreadsheet's rounding."""
    start = asked[: len(plan)]
    decimals = [
        next((places for places in range(9) if np.allclose(column.round(places), column, 0, 1e-12)), 9)
        for column in plan.T
    ]
    slack = np.minimum(0.51 * 0.1 ** np.array(decimals), 0.02 * abs(asked).max())
    return start.shape == plan.shape and bool((abs(start - plan) <= slack + 1e-9 * abs(start)).all())


def _tried(table: Headed, rows: list[Row], worked: int, domain: Domain) -> Tried:
    if (steps := table.column("step")) is not None:
        rows = sorted(rows, key=lambda row: table.number(row, steps))
        for step, row in enumerate(rows, 1):
            if table.number(row, steps) != step:
                raise table.refuse(row, steps, "Number each experiment's steps 1, 2, 3 and so on, once each.")
    if len(rows) > domain.lengths[-1]:
        raise InputError(f"{table.origin(rows[-1])} is one step too many for its experiment. Give each its own label.")
    marks = [row.cell(worked).removesuffix(".0").strip("-") for row in rows]
    succeeded = next((step for step, mark in enumerate(marks) if mark not in YES), len(marks))
    skipped = "skip" in marks
    for step in range(succeeded, len(marks)):
        if not skipped and marks[step] not in NO and (marks[step] or step == succeeded):
            raise table.refuse(
                rows[step], worked, "Write yes for each step that worked, and no for the first that did not."
            )
    plan = np.array([[_value(table, row, name, domain.words(name)) for name in domain.columns] for row in rows])
    if fault := domain.fault(plan[None]):
        raise InputError(f"{table.origin(rows[0])} begins a plan in which {fault}.")
    return plan, None if skipped else succeeded


def _value(table: Headed, row: Row, name: str, words: Sequence[str]) -> float:
    if (column := table.column(name)) is None:
        raise InputError(f"{table.path} has no column {name}. Add it.")
    if not words:
        return table.number(row, column)
    spellings = [word.strip().casefold().removeprefix("'") for word in words]
    if (text := table.text(row, column).casefold().removeprefix("'")) not in spellings:
        raise table.refuse(row, column, f"Choose from: {listed(words)}.")
    return spellings.index(text)


def _rounded(value: Any) -> str | Decimal:
    return value if isinstance(value, str) else Decimal(f"{value + 0:.10g}")
