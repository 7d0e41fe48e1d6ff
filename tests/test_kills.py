"""Processes that really get SIGKILL, with no chance to tidy up."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import onlooker
from onlooker import files
from onlooker.graphs import Graph
from onlooker.learning import checkpoints
from onlooker.recordings import write_lerobot
from tests.arm import FPS, demonstrate

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="forks"), pytest.mark.filterwarnings("ignore:.*fork")]

CHANGES = "open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"
# The command line, which dies as it is about to rename its fourth checkpoint or delete its monitor's notes.
DYING = """
import os, sys
from onlooker.cli import main
from onlooker.learning import checkpoints

checkpoints.SECONDS_BETWEEN_SAVES, saved = 0, []

def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".checkpoint"):
        saved.append(arguments[1])
    if (event == "os.rename" and len(saved) == 4) or (event == "shutil.rmtree" and ".partial" in str(arguments[0])):
        os.kill(os.getpid(), 9)

sys.addaudithook(watch)
main()
"""


def killed_at(moment, job):
    """Do the job in a process that is killed just before that call to the file system. False if it ended first."""

    def child():
        calls = itertools.count()
        sys.addaudithook(lambda event, _: event in CHANGES and next(calls) == moment and os.kill(os.getpid(), 9))
        job()

    (process := multiprocessing.get_context("fork").Process(target=child)).start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def a_day_later(folder):
    """And in a new process."""
    for path in folder.rglob("*"):
        os.utime(path, (0, path.stat().st_mtime - files.ABANDONED_AFTER - 1))
    files._sweep.cache_clear()


def reward(weight):
    return onlooker.Reward.given(Graph([0, 1], [1, 2], [1.0, 2.0]), [weight])


@pytest.mark.parametrize("before", [None, -1.0])
def test_a_kill_at_any_moment_of_saving_leaves_what_was_there_or_the_new_model(tmp_path, before):
    found, new = [], reward(-2.0)
    for moment in itertools.count():
        folder = tmp_path / str(moment) / "model"
        folder.parent.mkdir()
        if before:
            reward(before).save(folder)
        if not killed_at(moment, lambda folder=folder: new.save(folder)):
            break
        found.append(onlooker.load(folder).weights[0] if folder.exists() else None)
        a_day_later(folder.parent)
        reward(-3.0).save(folder)
        assert onlooker.load(folder).weights[0] == -3
        assert sorted(path.suffix for path in folder.parent.rglob("*")) == ["", ".json", ".safetensors"]
    assert [weight for weight, _ in itertools.groupby(found)] == [before, -2]


def test_a_kill_at_any_moment_of_recording_leaves_no_dataset_or_all_of_it(tmp_path):
    episodes, found = [{name: values[:5] for name, values in demonstrate(seed).items()} for seed in range(2)], set()
    write_lerobot(tmp_path / "whole", episodes, fps=FPS)
    for moment in itertools.count():
        folder = tmp_path / f"cut-{moment}"
        if not killed_at(moment, lambda folder=folder: write_lerobot(folder, episodes, fps=FPS)):
            break
        found.add(tuple(map(len, onlooker.open(folder))) if folder.exists() else None)
    assert found == {None, (5, 5)}


def test_only_drafts_whose_process_is_gone_and_in_which_nothing_changes_are_swept(tmp_path):
    gone = 999_999_999
    names = [f".{gone}-{'0' * 12}.partial", f".{gone}-{'1' * 12}.partial", ".thesis.partial"]
    for name in names:
        (tmp_path / name / "videos").mkdir(parents=True)
    with files.staged(tmp_path / "asleep") as draft:
        draft.touch()
        a_day_later(tmp_path)
        (tmp_path / names[1] / "videos" / "0.mp4").touch()  # by another machine
        reward(-1.0).save(tmp_path / "model")
    assert {path.name for path in tmp_path.iterdir()} == {*names[1:], "asleep", "model"}


def test_the_tape_of_a_run_that_was_killed_during_its_report_goes_after_a_day(tmp_path):
    (tape := tmp_path / ".tape+2025-01-31_14-05-09+real+abc").mkdir()
    (tape / "0.mkv").touch()
    onlooker.Logbook(tmp_path)
    assert tape.exists()
    a_day_later(tmp_path)
    onlooker.Logbook(tmp_path)
    assert not tape.exists()


@pytest.mark.parametrize(("part", "options"), [("planner", "--set steps=40"), ("monitor", "--false-alarms 0.3")])
def test_killed_training_goes_on_to_the_model_of_an_unbroken_run_and_leaves_no_litter(
    tmp_path, command, monkeypatch, part, options
):
    monkeypatch.setenv("ONLOOKER_CACHE", str(cache := tmp_path / "cache"))
    write_lerobot("arm", map(demonstrate, range(6)), fps=FPS)
    train = f"train arm --only {part} --device cpu {options} -o"
    assert command(f"{train} unbroken")[0] == 0
    assert subprocess.run([sys.executable, "-c", DYING, *train.split(), "model"]).returncode == -signal.SIGKILL
    assert not (tmp_path / "model").exists() and len(list(cache.glob(".*.partial*"))) == 1
    assert len(list(cache.glob("[!.]*.checkpoint"))) == (part == "planner")
    a_day_later(cache)
    steps, save = [], checkpoints.Checkpoint.save_if_due
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoints.Checkpoint, "save_if_due", lambda own, at: (steps.append(at.step), save(own, at)))
    assert command(f"{train} model")[0] == 0
    assert steps == list(range(4, 41)) * (part == "planner")
    unbroken, resumed = (onlooker.load(name).pack()[1] for name in ("unbroken", "model"))
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)
    assert all(path.suffix == ".onlooker" and not path.name.startswith(".") for path in cache.iterdir())
