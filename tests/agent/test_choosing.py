"""Preferences and practice, on a point that can pass a pillar on either side."""

import json
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import onlooker
from onlooker.agent import PursuitConfig
from onlooker.errors import InputError, OnlookerWarning
from onlooker.imitation import Subgoal
from onlooker.monitoring import Verdict
from onlooker.recordings import write_lerobot
from onlooker.worlds.explore import explore

PILLAR = np.array([0.0, 0.1]), 0.45  # so the southern way is the shorter between points south of 0.1
WEST, EAST = np.array([-0.8, -0.2]), np.array([0.8, -0.2])


class Yard(gymnasium.Env):
    action_space, observation_space = gymnasium.spaces.Box(-1, 1, (2,)), gymnasium.spaces.Box(-1, 1, (2,))
    metadata = {"render_fps": 10}  # noqa: RUF012

    def __init__(self, mud=False):
        self.mud, self.track = mud, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.track = [(options or {}).get("start", PILLAR[0])]
        while self.blocked(self.track[0]) or self.sunk(self.track[0]):
            self.track = [self.np_random.uniform(-1, 1, 2)]
        return self.track[0], {}

    def step(self, action):
        here, there = self.track[-1], (self.track[-1] + 0.05 * action).clip(-1, 1)
        self.track.append(here if self.blocked(there) or self.sunk(here) else there)
        return self.track[-1], 0.0, False, False, {}

    def blocked(self, point):
        return np.linalg.norm(point - PILLAR[0]) < PILLAR[1]

    def sunk(self, point):
        return self.mud and abs(point[0]) < 0.1 and point[1] < 0


class Jammed:
    observe, send, stop = lambda _: WEST, lambda *_: None, lambda _: None


gymnasium.register("MuddyYard", Yard, kwargs={"mud": True})


def northern_runs(count, rng):
    for number in range(count):
        angles = np.linspace(np.pi + rng.uniform(0.1, 0.5), -rng.uniform(0.1, 0.5), 50)[:: (-1) ** number]
        yield {"state": PILLAR[0] + rng.uniform(0.6, 0.8) * np.c_[np.cos(angles), np.sin(angles)]}


def goes_north(points):
    return all(y > 0.1 for x, y in points if abs(x) < 0.2)


@pytest.fixture(scope="module")
def walks():
    return onlooker.Recording.from_arrays(explore(Yard(), episodes=120, steps=80), fps=10)


@pytest.fixture(scope="module")
def polite(walks):
    settings = {"controller.width": 64, "controller.steps": 500, "agent.patience": 4}
    preferred = list(northern_runs(8, np.random.default_rng(0)))
    return onlooker.Agent.fit(walks, preferred=preferred, monitor=False, settings=settings)


@pytest.fixture
def plain(polite):
    return polite.replace(reward=None)


def drive(agent, yard):
    return agent.run(onlooker.GymRobot(yard, options={"start": WEST}), EAST, max_steps=300)


def test_it_goes_the_way_that_people_go_though_that_is_longer(polite, plain, tmp_path):
    polite.save(tmp_path)
    for agent, north in (plain, False), (polite, True), (onlooker.load(tmp_path), True):
        assert drive(agent, yard := Yard()).status == "reached"
        assert goes_north(yard.track) == north
    assert len(polite.plan(WEST, EAST)) > len(plain.plan(WEST, EAST))


def test_a_place_that_people_avoid_can_still_be_the_goal(polite):
    assert polite.run(onlooker.GymRobot(yard := Yard(), options={"start": WEST}), [0, -0.6]).status == "reached"
    assert yard.track[-1] == pytest.approx([0, -0.6], abs=0.12)


def test_the_planner_leads_to_an_imitators_subgoal_that_lies_behind_the_pillar(plain):
    start, end = np.array([-0.5, 0.1]), np.array([0.5, 0.1])
    method = SimpleNamespace(camera=plain.card.streams["observation"][0], hand=None)

    def step(view, jumped):
        there = np.linalg.norm(view["state"] - end) < 0.1
        return Subgoal(view["state"], end, 0, float(there), there, None)

    imitator = SimpleNamespace(method=method, follow=lambda _: SimpleNamespace(method=method, step=step))
    for planner, status in (None, "stuck"), (plain.planner, "reached"):
        agent = plain.replace(planner=planner, imitator=imitator)
        run = agent.run(onlooker.GymRobot(Yard(), options={"start": start}), demo="any", max_steps=300)
        assert (run.status, len(run.walkthroughs)) == (status, int(status == "reached"))


def test_too_few_preferred_runs_are_refused_before_anything_trains(walks, monkeypatch):
    monkeypatch.setattr(onlooker.Planner, "fit", None)
    with pytest.raises(InputError, match="at least 5 runs"):
        onlooker.Agent.fit(walks, preferred=list(northern_runs(2, np.random.default_rng(0))))
    with pytest.raises(InputError, match="needs 'state'"):
        onlooker.Agent.fit(walks, preferred=[{"other": np.zeros((9, 2))}] * 5)


def test_practice_finds_the_mud_and_plans_show_their_chance(plain, tmp_path):
    rash = plain.plan(WEST, EAST)
    assert rash.chance is None and drive(plain, Yard(mud=True)).status == "stuck"
    assert len(plain.practise(Yard(mud=True), 12)) == len(plain.feasibility.outcomes) == 12
    plain.save(tmp_path)
    for agent in plain, onlooker.load(tmp_path):
        run = drive(agent, yard := Yard(mud=True))
        assert run.status == "reached" and goes_north(yard.track) and run.chance > 0.8
        assert agent.feasibility.predict([agent.feasibility.domain.of(rash.path)]) < 0.7


def test_a_robot_that_nobody_frees_ends_practice_and_blames_nothing_more(plain):
    with pytest.warns(OnlookerWarning, match="still stuck"):
        assert len(plain.practise(Jammed(), 10)) == 1
    assert plain.feasibility.outcomes.succeeded == [0]


@pytest.mark.parametrize(("calm", "failures"), [(3, 0), (45, 1)])
def test_an_alarm_counts_against_a_plan_only_once_the_robot_has_stalled(plain, calm, failures):
    scores = iter([0] * calm + [2])
    monitor = SimpleNamespace(reset=lambda awake: None, step=lambda _: Verdict(next(scores), "frozen", "state"))
    agent = plain.replace(monitor=monitor, config=PursuitConfig())
    [run] = agent.practise(Jammed(), 1)
    assert (run.status, run.steps) == ("alarm", calm)
    assert (agent.feasibility.outcomes.succeeded if agent.feasibility else []) == [0] * failures


def test_the_command_line_practises_keeps_each_run_and_trains_on_them(plain, command, tmp_path):
    plain.save("agent")
    code, result, _ = command("practise agent --robot MuddyYard --trials 4 -o agent --json")
    assert (code, len(result["trials"]), len(onlooker.load("agent").feasibility.outcomes)) == (0, 4, 4)
    assert 0 < command("plan agent --start -0.8,0.5 --goal 0.8,0.5 --json")[1]["chance"] < 1
    kept = [json.loads(path.read_text()) for path in tmp_path.glob("onlooker-runs/*/run.json")]
    assert sorted(kept, key=str) == sorted(result["trials"], key=str)
    assert sorted(map(len, onlooker.open("onlooker-runs"))) == sorted(run["steps"] + 1 for run in kept)
    assert command("train onlooker-runs --only controller -o again --set steps=20 --hold-out 0")[0] == 0


def test_the_command_line_takes_preferred_runs(walks, command):
    write_lerobot("walks", [{name: each[name] for name in ("state", "action")} for each in walks], fps=10)
    write_lerobot("liked", northern_runs(6, np.random.default_rng(1)), fps=30)
    assert command("train walks --preferred liked --no-monitor --set controller.steps=10 -o agent")[0] == 0
    assert goes_north(onlooker.load("agent").plan(WEST, EAST).observations)
