"""Keeping runs: each becomes a LeRobot dataset that can be trained on, with a report in it."""

import json
import os
import shutil
import signal
import tempfile
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from onlooker.agent import Agent, Run
from onlooker.data.observations import Observation
from onlooker.errors import OnlookerError, warn
from onlooker.files import abandoned
from onlooker.interrupts import handling
from onlooker.learning.card import Card
from onlooker.monitoring import Verdict
from onlooker.reports import runs
from onlooker.workflows.tape import STEPS, Recorder, Tape

TAPE = ".tape+"  # begins the name of the hidden folder of a run that is under way; its time and kind follow


class Logbook:
    """Give it to `run` or `practise` as `log=`. `folders` lists what it has written, each named by time and status.

    `card` names the streams, in place of the agent's. A `dry_run` gets only its report. Runs that a killed process or
    a full disk left unfinished in the folder are rescued now.
    """

    def __init__(
        self, folder: str | os.PathLike[str] = "onlooker-runs", *, card: Card | None = None, dry_run: bool = False
    ) -> None:
        self.folder, self.folders, self._card, self._dry_run = Path(folder), list[Path](), card, dry_run
        for scratch in sorted(self.folder.glob(f"{TAPE}*")):
            if any(scratch.glob(STEPS)):  # which passes over the tapes of other users
                _rescue(scratch)
            elif abandoned(scratch):  # killed during its report, with its dataset written
                shutil.rmtree(scratch, ignore_errors=True)

    def begin(self, agent: Agent) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._began, self._described = f"{datetime.now():%Y-%m-%d_%H-%M-%S}", self._card or agent.card
        prefix = f"{TAPE}{self._began}+{'dry' if self._dry_run else 'real'}+"
        self._scratch, self._verdicts = Path(tempfile.mkdtemp(prefix=prefix, dir=self.folder)), list[Verdict]()
        self._held = _lock(self._scratch).acquire()
        self._recorder = Recorder(self._scratch, self._described)

    def step(self, observation: Observation, command: np.ndarray | None, verdict: Verdict | None) -> None:
        self._recorder.add(observation, command)
        self._verdicts += [runs.worth_keeping(verdict)] if verdict else []

    def end(self, run: Run) -> None:
        """A second Ctrl-C must not cost the run."""
        with handling(signal.SIG_IGN), self._held:
            self._recorder.close()
            tape, went_on = Tape(self._scratch), any(alarm.decision != "abort" for alarm in run.alarms)
            remark = "-dry" if self._dry_run else "-empty" if not tape.stretches else "-alarms" if went_on else ""
            folder = _free_folder(self.folder, self._began, run.status + remark)
            if tape.stretches and not self._dry_run:
                tape.write_dataset(folder)
            (self._scratch / STEPS).unlink()  # there is nothing left to rescue
            folder.mkdir(exist_ok=True)
            (folder / "run.json").write_text(json.dumps(summary(run), indent=2), encoding="utf-8")
            runs.write_report(folder / "report.html", run, self._described, tape.seen, tape.commands, self._verdicts)
        shutil.rmtree(self._scratch)
        self.folders.append(folder)


def summary(run: Run) -> dict[str, Any]:
    alarms = [alarm._asdict() for alarm in run.alarms]
    return {"status": run.status, "reason": run.reason, "steps": run.steps, "chance": run.chance, "alarms": alarms}


def _lock(scratch: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(scratch / "lock", timeout=0)


def _rescue(scratch: Path) -> None:
    """Unless another process is still writing there."""
    try:
        with _lock(scratch):
            _, began, kind, _ = scratch.name.split("+")
            if kind == "real" and (tape := Tape(scratch)).stretches:
                tape.write_dataset(folder := _free_folder(scratch.parent, began, "unfinished"))
                warn(f"An earlier run was never finished. What it recorded is now in {folder}.")
            (scratch / STEPS).unlink()
        shutil.rmtree(scratch)
    except filelock.Timeout:
        pass
    except (OnlookerError, OSError, ValueError) as error:
        warn(f"The unfinished run in {scratch} cannot be rescued, and is left alone: {error}")


def _free_folder(parent: Path, time: str, ending: str) -> Path:
    """The ending stays last, so that a pattern such as *_reached finds them all."""
    folders = (parent / f"{time}{f'-{number}' * (number > 1)}_{ending}" for number in count(1))
    return next(folder for folder in folders if not folder.exists())
