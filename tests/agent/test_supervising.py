"""A user's policy, handing over after an alarm, and keeping runs."""

import json
import os
import shutil
from concurrent.futures import wait
from itertools import chain, repeat
from unittest.mock import Mock

import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError, OnlookerWarning, RobotError
from tests.arm import FPS, Arm, demonstrate


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    recording = onlooker.Recording.from_arrays([demonstrate(seed) for seed in range(30)], fps=FPS)
    onlooker.Monitor.fit(recording, false_alarms=0.04).save(folder := tmp_path_factory.mktemp("monitor"))
    return folder


@pytest.fixture
def monitor(saved):
    return onlooker.load(saved)


def replay(commands):
    """A policy that, like most, goes on for ever."""
    commands = chain(commands, repeat(commands[-1]))
    return lambda _: next(commands)


def supervise(monitor, seed, change=lambda commands: commands, robot=onlooker.GymRobot, **options):
    agent = onlooker.Agent(policy=replay(change(demonstrate(seed)["action"])), monitor=monitor)
    return agent.run(robot(Arm(), seed=seed), **{"max_steps": 2000} | options)


class Visited:
    """A live robot. Something green stands in the corner from step 8 to the third stop."""

    def __init__(self, arm, seed):
        self.arm, self.sent, self.stops = arm, 0, 0
        arm.reset(seed=seed)

    def observe(self):
        view = self.arm.observe()
        if self.sent >= 8 and self.stops < 3:
            view["top"][30:, :10] = 40, 220, 40
        return view

    def send(self, action):
        self.sent += 1
        self.arm.step(action)

    def stop(self):
        self.stops += 1


def test_it_tells_a_finished_task_from_the_pauses_before_it(monitor):
    runs = {seed: supervise(monitor, seed) for seed in range(100, 106)}
    finished = {seed: run for seed, run in runs.items() if run.status == "reached"}
    assert len(finished) >= 5
    for seed, run in finished.items():
        shown = demonstrate(seed)["action"]
        assert np.flatnonzero(shown[:, 2])[-1] < run.steps < len(shown) + FPS


def test_a_policy_that_stalls_or_goes_through_the_motions_has_not_finished(monitor):
    assert supervise(monitor, 100, lambda commands: commands[:5]).status == "stuck"
    assert supervise(monitor, 100, lambda commands: commands * (1, 1, 0)).status in ("stuck", "alarm")


def test_a_goal_picture_says_where_to_finish(monitor):
    shown = demonstrate(100)
    gripping = np.argmax(shown["action"][:, 2] == 1) + 10
    run = supervise(monitor, 100, goal={"top": shown["top"][gripping]})
    assert run.status == "reached" and abs(run.steps - gripping) < FPS


def test_a_policy_may_answer_in_chunks_say_that_it_is_done_or_be_refused(monitor):
    answers = iter([demonstrate(100)["action"][:7], None])
    run = onlooker.Agent(policy=lambda _: next(answers), monitor=monitor).run(onlooker.GymRobot(Arm(), seed=100))
    assert (run.status, run.steps) == ("reached", 7)
    with pytest.raises(RobotError, match="nan"):
        onlooker.Agent(policy=lambda _: [0, np.nan, 0], monitor=monitor).run(robot := Visited(Arm(), 100))
    assert (robot.sent, robot.stops) == (0, 1)


def test_recalibrating_on_a_hastier_policy_ends_its_alarms_but_not_those_at_intruders(monitor):
    def hasty(seed):
        arm, commands = Arm(), demonstrate(seed)["action"][::3]
        views = [arm.reset(seed=seed)[0], *(arm.step(command)[0] for command in commands)]
        return {name: np.stack([view[name] for view in views]) for name in views[0]}

    def alarms():
        return sum(monitor.watch(hasty(seed)).alarms.any() for seed in range(200, 210))

    assert alarms() >= 8
    monitor.recalibrate(onlooker.Recording.from_arrays(map(hasty, range(100, 125)), fps=FPS))
    assert alarms() <= 2
    assert supervise(monitor, 200, robot=Visited).alarms[0].step == 8
    with pytest.raises(InputError, match="learned from every run"):
        monitor.recalibrate(onlooker.Recording.from_arrays([demonstrate(0), demonstrate(1)], fps=FPS))


@pytest.mark.parametrize(("decision", "alarms", "steps"), [("abort", 1, 8), ("resume", 3, 20), ("accept", 1, 20)])
def test_the_operator_decides_while_the_robot_stands(monitor, decision, alarms, steps):
    robot, stopped = Visited(Arm(), seed=100), []

    def operator(verdict):
        stopped.append((robot.sent, robot.stops, verdict.why))
        return decision

    run = supervise(monitor, 100, robot=lambda *_, **__: robot, operator=operator, max_steps=20)
    assert stopped == [(8, stops + 1, "appearance") for stops in range(alarms)]
    assert (run.steps, [alarm.decision for alarm in run.alarms]) == (steps, [decision] * alarms)


def test_no_command_goes_to_a_robot_whose_camera_is_black_however_often_it_resumes(monitor):
    class Blind(Visited):
        def observe(self):
            return self.arm.observe() | {"top": np.zeros((40, 40, 3), np.uint8)}

    answers = iter(["resume", "resume", "abort"])
    assert [alarm.step for alarm in supervise(monitor, 100, robot=Blind, operator=lambda _: next(answers)).alarms] == [
        0
    ] * 3


def test_a_full_disk_does_not_hide_why_the_run_ended(monitor, tmp_path, monkeypatch):
    class Runaway(Visited):
        def stop(self):
            raise RobotError("Cut its power.")

    monkeypatch.setattr("onlooker.workflows.tape.write_lerobot", Mock(side_effect=OSError("No space")))
    with pytest.raises(RobotError, match="power"), pytest.warns(OnlookerWarning, match="No space"):
        supervise(monitor, 100, robot=Runaway, log=onlooker.Logbook(tmp_path))
    with pytest.warns(OnlookerWarning, match="cannot be rescued.*No space"):
        onlooker.Logbook(tmp_path)
    monkeypatch.undo()
    with pytest.warns(OnlookerWarning, match="never finished"):
        onlooker.Logbook(tmp_path)
    [folder] = tmp_path.iterdir()
    assert len(onlooker.open(folder)[0]) == 8


@pytest.mark.parametrize("torn", [0, 7])
def test_what_a_kill_would_leave_of_a_run_is_rescued_but_a_live_one_is_left_alone(monitor, tmp_path, torn):
    shown, log = demonstrate(100), onlooker.Logbook(tmp_path / "live")
    log.begin(onlooker.Agent(policy=replay(shown["action"]), monitor=monitor))
    for step in range(40):
        log.step({name: values[step] for name, values in shown.items()}, shown["action"][step], None)
    wait(log._recorder.backlog)
    onlooker.Logbook(tmp_path / "live")
    for path in shutil.copytree(tmp_path / "live", tmp_path / "killed").glob("*/*.*"):
        os.truncate(path, path.stat().st_size - torn)
    with pytest.warns(OnlookerWarning, match="never finished"):
        onlooker.Logbook(tmp_path / "killed")
    [folder] = (tmp_path / "killed").iterdir()
    [episode] = onlooker.open(folder)
    assert folder.name.endswith("_unfinished") and len(episode) >= 35
    assert all(np.array_equal(episode[name], shown[name][: len(episode)]) for name in ("state", "action"))
    assert abs(np.asarray(episode["top"]) - shown["top"][: len(episode)].astype(int)).mean() < 3
    log._recorder.close()


def test_only_an_alarm_can_be_resumed_from(monitor):
    agent = onlooker.Agent(policy=lambda _: None, monitor=monitor)
    agent.run(Arm())
    with pytest.raises(InputError, match="status is reached"):
        agent.resume()


def test_a_run_is_kept_as_it_happened_with_an_episode_for_each_stretch(monitor, tmp_path):
    log = onlooker.Logbook(tmp_path)
    run = supervise(monitor, 100, robot=Visited, operator=lambda _: "resume", log=log)
    [folder], shown = tmp_path.iterdir(), demonstrate(100)
    first, second = onlooker.open(folder)
    assert log.folders == [folder] and folder.name.endswith("_reached-alarms")
    assert (len(first), len(second)) == (9, run.steps - 8 + 1)
    assert np.array_equal(np.vstack([first["action"][:-1], second["action"]])[:60], shown["action"][:60])
    assert np.array_equal(second["state"][:50], shown["state"][8:58])
    assert abs(np.asarray(first["top"][:8]) - shown["top"][:8].astype(int)).mean() < 3
    assert "0.8 s: unusual appearance in top, at the bottom left (resume)" in (folder / "report.html").read_text()


@pytest.mark.parametrize("steps", [0, 5])
def test_an_interrupted_run_is_kept_too(monitor, tmp_path, steps):
    class Unplugged(Visited):
        def observe(self):
            if self.sent == steps:
                raise KeyboardInterrupt
            return super().observe()

    with pytest.raises(KeyboardInterrupt):
        supervise(monitor, 100, robot=Unplugged, log=onlooker.Logbook(tmp_path))
    [folder] = tmp_path.iterdir()
    assert json.loads((folder / "run.json").read_text())["reason"] == "interrupted by KeyboardInterrupt"
    assert not steps or len(onlooker.open(folder)[0]) == steps
