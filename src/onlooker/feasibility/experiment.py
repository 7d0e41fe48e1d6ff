"""Experiments at a real bench, kept in a folder.

The folder's SQLite file is the only record, so a kill or a second writer loses nothing. Rows are only ever added: a
correction is a later outcome. The model is fitted from them when it is needed.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError, OnlookerError
from onlooker.feasibility.domain import Domain
from onlooker.feasibility.model import Feasibility
from onlooker.feasibility.outcomes import MOST_OUTCOMES, checked_outcomes, checked_plans
from onlooker.files import occupied, staged

FORMAT = 1
FILE = "experiment.sqlite"
PATIENCE = 600  # seconds that one writer waits for another
TABLES = f"""
    CREATE TABLE setup (json TEXT NOT NULL);
    CREATE TABLE plans (number INTEGER PRIMARY KEY, steps TEXT NOT NULL, source TEXT, label TEXT);
    CREATE TABLE outcomes (number INTEGER NOT NULL REFERENCES plans, succeeded INTEGER, told DEFAULT CURRENT_TIMESTAMP);
    PRAGMA user_version = {FORMAT};
"""


@dataclass(frozen=True)
class Trial:
    number: int
    plan: np.ndarray
    source: str | None  # of an imported one
    label: str | None  # what it was called there
    told: bool
    succeeded: int | None  # None while it is open, and if it was skipped


class Experiment:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / FILE).is_file():
            raise InputError(f"{folder} holds no experiment. Start one with `onlooker experiment new`.")
        with self._transaction() as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise InputError(f"{folder} was made by a newer Onlooker (format {version}). Upgrade.")
            self._setup = json.loads(database.execute("SELECT json FROM setup").fetchone()[0])
        self.domain = Domain.from_json(self._setup["domain"])

    @classmethod
    def new(cls, folder: str | Path, domain: Domain, **options: Any) -> "Experiment":
        """Start in a new or empty folder. The options are those of `Feasibility`."""
        folder, setup = Path(folder), Feasibility(domain, **options).setup()
        if occupied(folder):
            raise InputError(f"{folder} exists and is not an empty folder, so it is left alone. Choose another.")
        with staged(folder / FILE) as draft, closing(sqlite3.connect(draft)) as database, database:
            database.executescript(TABLES).execute("INSERT INTO setup VALUES (?)", [json.dumps(setup)])
        return cls(folder)

    def trials(self) -> list[Trial]:
        with self._transaction() as database:
            return _trials(database)

    def model(self, trials: Sequence[Trial] | None = None) -> Feasibility:
        """What the outcomes teach: all so far, or those of these trials."""
        model, trials = Feasibility.from_setup(self._setup), self.trials() if trials is None else trials
        done = [trial for trial in trials if trial.succeeded is not None]
        model.tell([trial.plan for trial in done], [trial.succeeded for trial in done])
        model.asked, model.pending = len(trials), [trial.plan for trial in trials if not trial.told]
        return model

    def ask(self, count: int = 10, *, more: bool = False) -> list[Trial]:
        """The experiments that are still open or, if there are none or with `more`, `count` new ones."""
        with self._transaction(write=True) as database:
            trials = _trials(database)
            if not more and (still_open := [trial for trial in trials if not trial.told]):
                return still_open
            return [_add_plan(database, plan) for plan in self.model(trials).ask(count)]

    def tell(self, outcomes: Mapping[int, int | None], *, correct: bool = False) -> list[int]:
        """Record how many steps of each numbered experiment worked; None skips one. Returns those that were news.

        All are recorded, or none. An outcome that differs from an earlier one needs `correct`.
        """
        with self._transaction(write=True) as database:
            trials = {trial.number: trial for trial in _trials(database)}
            if unknown := [number for number in outcomes if number not in trials]:
                raise InputError(f"There is no experiment {unknown[0]!r}; {self.folder} has {len(trials)}.")
            return [each for each in outcomes if self._add_outcome(database, trials[each], outcomes[each], correct)]

    def add(self, source: str, outcomes: Mapping[str, tuple[np.ndarray, int]], *, correct: bool = False) -> list[int]:
        """Like `tell`, for plans of your own with their outcomes. A source and a label name one experiment."""
        with self._transaction(write=True) as database:
            trials, news = _trials(database), []
            known = {trial.label: trial for trial in trials if trial.source == source}
            elsewhere = {(trial.label or str(trial.number), trial.plan.round(8).tobytes()) for trial in trials}
            plans = {label: checked_plans([plan], self.domain)[0] for label, (plan, _) in outcomes.items()}
            if (
                len(plans) > 1
                and not known
                and {(key, each.round(8).tobytes()) for key, each in plans.items()} <= elsewhere
            ):
                raise InputError(
                    f"{self.folder} has every experiment of {source} already. If they are new, renumber them."
                )
            for label, plan in plans.items():
                if (trial := known.get(label)) and not np.array_equal(trial.plan, plan):
                    if not correct:
                        raise InputError(
                            f"{label} of {source} was imported with other values. Nothing was changed. To replace it, "
                            "use --correct; if these are new experiments, rename the file."
                        )
                    self._add_outcome(database, trial, None, correct)
                    trial = None
                trial = trial or _add_plan(database, plan, source, label)
                news += [trial.number] * self._add_outcome(database, trial, outcomes[label][1], correct)
            return news

    def _add_outcome(self, database: sqlite3.Connection, trial: Trial, succeeded: int | None, correct: bool) -> bool:
        if succeeded is not None:
            succeeded = checked_outcomes([trial.plan], [succeeded], self.domain, trial.number).succeeded[0]
        if trial.told and trial.succeeded == succeeded:
            return False
        if trial.told and not correct:
            was = "skipped" if trial.succeeded is None else f"told that {trial.succeeded} of its steps worked"
            raise InputError(f"Experiment {trial.number} was {was}. Nothing was changed; to change it, use --correct.")
        database.execute("INSERT INTO outcomes (number, succeeded) VALUES (?, ?)", [trial.number, succeeded])
        return True

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / FILE, PATIENCE, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")  # a commit then survives a power cut too
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise OnlookerError(f"Cannot use {self.folder / FILE}: {error}. Nothing was changed.") from error


def _trials(database: sqlite3.Connection) -> list[Trial]:
    latest = dict(database.execute("SELECT number, succeeded FROM outcomes ORDER BY rowid"))
    return [
        Trial(number, np.array(json.loads(steps)), source, label, number in latest, latest.get(number))
        for number, steps, source, label in database.execute("SELECT * FROM plans ORDER BY number")
    ]


def _add_plan(
    database: sqlite3.Connection, plan: np.ndarray, source: str | None = None, label: str | None = None
) -> Trial:
    added = database.execute("INSERT INTO plans VALUES (NULL, ?, ?, ?)", [json.dumps(plan.tolist()), source, label])
    if (number := added.lastrowid or 0) > MOST_OUTCOMES:
        raise InputError(f"A folder holds at most {MOST_OUTCOMES:,} experiments. Nothing was changed.")
    return Trial(number, plan, source, label, False, None)
