import csv
import multiprocessing
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import onlooker
from onlooker import Experiment, OnlookerError, Parameters
from onlooker.feasibility.sheets import add_from, tell_from, write_sheet
from onlooker.reports.experiments import instructions

ACTIONS = 'steps = 2\n[parameters]\nspeed = { min = 0, max = 2 }\ngrip = ["soft", "=firm"]\nforce = [5, 20]\n'
BLOCKS = "name,mass,com_x,com_y,com_z,dim_x,dim_y,dim_z\n$a$,.2,.01,0,0,.06,.05,.1\nb,.1,0,0,0,.05,.05,.08\n"


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "actions.toml").write_text(ACTIONS)
    return Experiment.new(tmp_path / "bench", Parameters.read(tmp_path / "actions.toml"), settings={"candidates": 100})


def outcomes(experiment):
    return [trial.succeeded for trial in experiment.trials()]


def test_towers_are_asked_for_drawn_told_reviewed_and_planned(command):
    Path("blocks.csv").write_text(BLOCKS)
    assert command("experiment new bench --blocks blocks.csv")[0] == 0
    asked = command("experiment ask bench --count 2 --json")[1]["experiments"]
    assert {step["block"] for step in asked[0]["steps"]} == {"$a$", "b"}
    assert np.asarray(Image.open(asked[1]["picture"])).std() > 10
    assert command("experiment tell bench 1=all --json")[1] == {"recorded": [1], "open": [2]}
    status = command("experiment status bench --save model --json")[1]
    assert (status["outcomes"], status["worked"], status["enough"]) == (1, 1, False) and Path(status["plot"]).exists()
    assert onlooker.load("model").outcomes.succeeded == [2]
    best = command("experiment plan bench --objective tallest --json")[1]
    assert best["reward"] == pytest.approx(0.18) and 0.5 < best["chance"] <= 1


def test_instructions_give_edges_from_those_of_the_block_below():
    domain = onlooker.Stacking([[0.2, 0.01, 0, 0, 0.06, 0.05, 0.1], [0.1, 0, 0, 0, 0.04, 0.05, 0.08]], 2, "ab")
    assert instructions(domain, np.c_[domain.blocks, [[0, 0], [0.005, -0.012]]])[1:] == [
        ["a", "60 × 50 × 100", "10 right", "", ""],
        ["b", "40 × 50 × 80", "even", "15 in", "12 out"],
    ]


def test_open_experiments_come_back_until_they_are_told_or_skipped(experiment):
    first = experiment.ask(3)
    experiment.tell({1: 2, 3: None})
    assert [(each.number, each.plan.tolist()) for each in experiment.ask(3)] == [(2, first[1].plan.tolist())]
    assert [each.number for each in experiment.ask(2, more=True)] == [4, 5]
    assert experiment.model().outcomes.succeeded == [2]


def test_an_outcome_changes_only_on_purpose_and_the_model_forgets_the_old_one(experiment, command):
    plans = [trial.plan for trial in experiment.ask(3)]
    command("experiment tell bench 1=0 2=1")
    for line, message in ("3=2 1=all", "--correct"), ("3=2 9=1", "1 to 3"), ("3=no", "how many"), ("3=1 3=2", "second"):
        assert message in command(f"experiment tell bench {line}")[2]
    assert outcomes(experiment) == [0, 1, None]
    command("experiment tell bench 1=all --correct")
    fresh = onlooker.Feasibility(experiment.domain)
    fresh.tell(plans[:2], [2, 1])
    np.testing.assert_array_equal(experiment.model().predict(plans), fresh.predict(plans))


def test_two_writers_lose_nothing(experiment):
    def work(_):
        own = Experiment(experiment.folder)
        return [len(own.tell({trial.number: trial.number % 3})) for _ in range(3) for trial in own.ask(3, more=True)]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(2))) == [[1] * 9] * 2
    assert outcomes(experiment) == [number % 3 for number in range(1, 19)]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("delay", [0, 0.004, 0.011, 0.03])
def test_a_kill_keeps_every_confirmed_outcome_and_no_half_batch(experiment, delay):
    context = multiprocessing.get_context("fork")
    confirmed = context.RawValue("i", 0)

    def write():
        for batch in range(1000):
            experiment.add("own", {f"{batch}{part}": (np.array([[1, 0, 5]]), 1) for part in "abcde"})
            confirmed.value += 5

    (writer := context.Process(target=write, daemon=True)).start()
    while not confirmed.value and writer.is_alive():
        time.sleep(0.001)
    time.sleep(delay)
    os.kill(writer.pid, signal.SIGKILL)
    writer.join()
    assert confirmed.value and outcomes(experiment) in ([1] * confirmed.value, [1] * (confirmed.value + 5))


def test_a_filled_in_sheet_is_imported_once_and_never_overwritten(experiment, command):
    sheet = Path(command("experiment ask bench --count 4 --json")[1]["sheet"])
    rows = list(csv.reader(sheet.read_text("utf-8-sig").splitlines()))
    assert not any(cell.startswith("=") for row in rows for cell in row)
    marks = ["worked", "Yes", "yes", "1", "0", "no", "", "", ""]
    typed = "\n".join(";".join([*row[:-1], mark]).replace(".", ",") for row, mark in zip(rows, marks, strict=True))
    sheet.write_text(typed)
    command("experiment ask bench")
    assert sheet.read_text() == typed
    assert [tell_from(sheet, experiment), tell_from(sheet, experiment)] == [[1, 2, 3], []]
    assert outcomes(experiment) == [2, 1, 0, None]


def test_exported_outcomes_import_into_another_folder(experiment, tmp_path):
    experiment.tell({trial.number: trial.number % 3 for trial in experiment.ask(6)})
    write_sheet(tmp_path / "all.csv", experiment.domain, experiment.trials())
    other = Experiment.new(tmp_path / "other", experiment.domain)
    add_from(tmp_path / "all.csv", other)
    assert outcomes(other) == outcomes(experiment)
    np.testing.assert_allclose(other.model().outcomes.plans, experiment.model().outcomes.plans)
    with pytest.raises(OnlookerError, match="already"):
        add_from(tmp_path / "all.csv", experiment)


def test_files_of_ones_own_keep_apart_and_can_be_corrected(experiment, tmp_path):
    def imported(name, rows, correct=False):
        (tmp_path / name).write_text(f"trial,speed,grip,force,worked\n{rows}")
        return add_from(tmp_path / name, experiment, correct)

    assert imported("monday.csv", "1,1,soft,5,no\n2,2,soft,5,no") == [1, 2]
    assert imported("tuesday.csv", "1,1,soft,5,no\n2,0,soft,5,yes") == [3, 4]
    with pytest.raises(OnlookerError, match="other values"):
        imported("monday.csv", "1,1,soft,5,no\n2,1.5,soft,5,no")
    assert imported("monday.csv", "1,1,soft,5,no\n2,1.5,soft,5,no", correct=True) == [5]
    assert outcomes(experiment) == [0, None, 0, 1, 0]


def test_a_rounded_and_trimmed_sheet_still_fits_but_another_plan_does_not(tmp_path):
    (tmp_path / "blocks.csv").write_text(BLOCKS)
    experiment, sheet = (
        Experiment.new(tmp_path / "bench", onlooker.Stacking.read(tmp_path / "blocks.csv")),
        tmp_path / "sheet.csv",
    )
    first, second = (trial.plan.round(3) for trial in experiment.ask(2))

    def fill(*rows):
        np.savetxt(
            sheet, rows, "%g", ",", header=",".join(["experiment", *experiment.domain.columns, "worked"]), comments=""
        )

    fill([1, *first[0], 1], [1, *first[1] + np.eye(9)[8] * 0.005, 1])
    with pytest.raises(OnlookerError, match="another plan"):
        tell_from(sheet, experiment)
    fill([1, *first[0], 1], [1, *first[1], 1], [2, *second[0], 0])
    tell_from(sheet, experiment)
    assert outcomes(experiment) == [2, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,soft,5,yes\na,1,soft,5,", "Line 4 .* Write yes"),
        ("a,1,soft,5,no\na,1,soft,5,yes", "Line 4 .* Write yes"),
        ("a,1,hard,5,no", "Choose from: soft, =firm"),
        ("a,fast,soft,5,no", "'fast' under 'speed'"),
        ("a,500,soft,5,no", "speed lies far outside 0 to 2"),
        (",1,soft,5,no", "names no experiment"),
        ("a,1,soft,5,yes\n" * 3, "one step too many"),
    ],
)
def test_an_unclear_sheet_is_refused_whole(experiment, tmp_path, rows, message):
    (tmp_path / "own.csv").write_text(f"experiment,speed,grip,force,worked\nfine,1,soft,5,no\n{rows}")
    with pytest.raises(OnlookerError, match=message):
        add_from(tmp_path / "own.csv", experiment)
    assert not experiment.trials()


def test_a_table_of_counts_is_imported(experiment, tmp_path):
    experiment.ask(4)
    (tmp_path / "counts.csv").write_text("Monday\n\nExperiment\tSucceeded\tNote\n1\tall\n2\t\n4\t1\twobbled\n")
    assert tell_from(tmp_path / "counts.csv", experiment) == [1, 4]
    assert outcomes(experiment) == [2, None, None, 1]


def test_a_folder_with_other_things_is_left_alone(experiment, command):
    assert "left alone" in command("experiment new bench --actions actions.toml")[2]
    assert "holds no experiment" in command("experiment ask elsewhere")[2]


def test_values_keep_to_their_ranges_steps_and_lists():
    domain = Parameters({"a": {"min": -1, "max": 1.2, "step": 0.5}, "b": [3, 7.5], "c": ["x", "y"]})
    values = domain.sample(300, 1, np.random.default_rng(0))[:, 0]
    assert [sorted(set(column)) for column in values.T] == [[-1, -0.5, 0, 0.5, 1], [3, 7.5], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speed = [1, 2]", "under a line"),
        ("[parameters]\nspeed = { min = 2, max = 1 }", "min < max"),
        ("[parameters]\nspeed = [1, 'fast']", "list of words or a list of numbers"),
        ("[parameters]\nspeed = [1, 2]\nsteps = 3", "above"),
        ("steps = 0\n[parameters]\nspeed = [1, 2]", "whole number"),
        ("[parameters]\nspeed = 1..2", "line 2"),
    ],
)
def test_a_faulty_description_is_named(tmp_path, text, message):
    (tmp_path / "actions.toml").write_text(text)
    with pytest.raises(OnlookerError, match=f"actions.toml.*{message}"):
        Parameters.read(tmp_path / "actions.toml")


def test_an_experiment_can_start_in_the_working_folder(experiment, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Experiment.new(".", experiment.domain).ask(2)
    assert len(Experiment(".").trials()) == 2
