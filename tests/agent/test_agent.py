import gymnasium
import numpy as np
import pytest

import onlooker
from onlooker import worlds
from onlooker.errors import InputError
from onlooker.worlds.explore import explore
from tests.arm import FPS, HOME, Arm, demonstrate


@pytest.fixture(scope="module")
def guarded_agent():
    recording = onlooker.Recording.from_arrays([demonstrate(seed) for seed in range(30)], fps=FPS)
    settings = {"controller.conv_steps": 300, "controller.pairs": 10_000}
    return onlooker.Agent.fit(recording, policy=False, false_alarms=0.05, settings=settings)


@pytest.fixture(scope="module")
def arm_agent(guarded_agent):
    return onlooker.Agent(guarded_agent.planner, guarded_agent.controller)


def test_an_alarm_stops_the_robot_at_once_and_the_next_run_starts_afresh(guarded_agent, tmp_path):
    class Intruded(onlooker.GymRobot):
        sent = 0

        def send(self, action):
            super().send(action)
            self.sent += 1
            if self.sent >= 8:
                self.observation["top"][30:, :10] = 40, 220, 40

    guarded_agent.save(tmp_path)
    agent, goal = onlooker.load(tmp_path), {"top": demonstrate(100)["top"][-1]}
    run = agent.run(Intruded(Arm(), seed=100), goal)
    assert (run.status, run.steps, run.reason) == ("alarm", 8, "alarm: unusual appearance in top, at the bottom left")
    assert agent.act(Arm().reset(seed=100)[0]) is None
    runs = [agent.run(onlooker.GymRobot(Arm(), seed=s), {"top": demonstrate(s)["top"][-1]}) for s in range(100, 105)]
    assert sum(each.status == "reached" for each in runs) >= 3


@pytest.mark.parametrize("cameras", [("top", "side"), ("top",)])
def test_pauses_and_a_return_to_the_start_neither_freeze_nor_satisfy_it(arm_agent, cameras):
    done = 0
    for seed in range(100, 110):
        shown, arm = demonstrate(seed), Arm()
        run = arm_agent.run(
            onlooker.GymRobot(arm, seed=seed), {name: shown[name][-1] for name in cameras}, max_steps=150
        )
        assert run.steps > 25
        at_goal = np.linalg.norm(arm.block - arm.target) < 0.1 and np.linalg.norm(arm.joints - HOME) < 0.1
        assert at_goal or run.status != "reached"
        done += run.status == "reached"
    assert done >= 8


def test_it_does_not_drive_without_the_state_that_it_was_trained_with(arm_agent):
    observation = Arm().reset(seed=0)[0]
    arm_agent.reset(goal=observation)
    with pytest.raises(InputError, match="lacks state"):
        arm_agent.act({"top": observation["top"], "side": observation["side"]})


def test_it_stops_soon_after_the_cameras_are_covered(arm_agent):
    robot = onlooker.GymRobot(Arm(), seed=100)
    arm_agent.reset(goal={"top": demonstrate(100)["top"][-1]})
    for _ in range(10):
        robot.send(arm_agent.act(robot.observe()))
    covered = robot.observe() | {name: 0 * robot.observe()[name] for name in ("top", "side")}
    assert [arm_agent.act(covered) for _ in range(3 * arm_agent.card.horizon)][-1] is None
    assert arm_agent.status == "no-way"


def test_a_loaded_agent_acts_alike(arm_agent, tmp_path):
    arm_agent.save(tmp_path)
    goal, commands = {"top": demonstrate(5)["top"][-1]}, []
    for agent in arm_agent, onlooker.load(tmp_path):
        agent.reset(goal=goal)
        commands.append(agent.act(Arm().reset(seed=5)[0]))
    assert np.array_equal(*commands)


@pytest.fixture(scope="module")
def agent():
    walks = explore(worlds.make("particles"), episodes=250, steps=80)
    settings = {"controller.width": 64, "controller.steps": 800, "agent.patience": 8}
    return onlooker.Agent.fit(onlooker.Recording.from_arrays(walks, fps=10), settings=settings)


class Point(onlooker.GymRobot):
    """Starts left of the upper tunnel. `mishap(world, step)` may meddle, and return True to swallow a command."""

    def __init__(self, mishap=lambda world, step: False):
        super().__init__(worlds.make("particles"), options={"position": (-0.6, 0.8)})
        self.mishap, self.sent, self.stopped = mishap, 0, False

    def send(self, action):
        self.sent += 1
        super().send(0 * action if self.mishap(self.env.unwrapped, self.sent) else action)

    def stop(self):
        self.stopped = True


GOAL = np.array([0.6, 0.8])


def test_it_goes_round_a_wall_and_then_stays_stopped(agent):
    robot = Point()
    assert agent.run(robot, GOAL).status == agent.status == "reached"
    assert robot.observe() == pytest.approx(GOAL, abs=0.12)
    assert robot.stopped
    assert agent.act([0.0, 0.1]) is None


def test_it_plans_anew_when_pushed_off_course(agent):
    def push(world, step):
        if step == 12:
            world.position = np.array([-0.9, 0.9])

    assert agent.run(Point(push), GOAL).status == "alarm"
    run = onlooker.Agent(agent.planner, agent.controller).run(Point(push), GOAL)
    assert run.status == "reached"
    assert any(np.linalg.norm(plan.observations[0] - (-0.9, 0.9)) < 0.3 for plan in run.walkthroughs[1:])


def test_it_recovers_from_being_held_but_gives_up_on_a_dead_motor(agent):
    assert agent.run(Point(lambda _, step: 5 < step < 25), GOAL).status == "reached"
    run = agent.run(Point(lambda *_: True), GOAL)
    assert run.status == "stuck"
    assert run.steps < 100


@pytest.mark.parametrize(("goal", "reason"), [((0.6, -0.8), "no recorded moves"), ((5, 5), "goal is like nothing")])
def test_with_no_way_it_says_why_and_sends_nothing(agent, goal, reason):
    run = agent.run(Point(), goal)
    assert (run.status, run.steps) == ("no-way", 0)
    assert reason in run.reason


def test_a_jammed_robot_near_its_goal_has_not_reached_it(agent):
    robot = Point(lambda *_: True)
    here = agent.planner.locate(robot.observe())
    goals = (robot.observe() - (0, shift) for shift in np.arange(0, 0.5, 0.002))
    goal = next(each for each in goals if np.linalg.norm(agent.planner.locate(each) - here) > 0.35)
    assert agent.run(robot, goal).status == "stuck"


def test_the_step_limit_ends_a_run(agent):
    run = agent.run(Point(), GOAL, max_steps=3)
    assert (run.status, run.steps, run.reason) == ("running", 3, "the limit of 3 steps ran out")


def test_the_robot_is_stopped_after_an_error(agent):
    robot = Point(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        agent.run(robot, GOAL)
    assert robot.stopped


def test_it_drives_an_environment_with_discrete_actions():
    env = worlds.make("CliffWalking-v1")
    grid = gymnasium.wrappers.TransformObservation(env, lambda cell: np.float32(divmod(cell, 12)), None)
    recording = onlooker.Recording.from_arrays(explore(grid, episodes=150, steps=60), fps=4)
    driver = onlooker.Agent.fit(recording, horizon=2, settings={"controller.width": 64})
    robot = onlooker.GymRobot(grid)
    assert driver.run(robot, [0, 7], max_steps=200).status == "reached"
    assert robot.observe().tolist() == [0, 7]


def test_settings_are_checked_before_anything_trains(monkeypatch):
    monkeypatch.setattr(onlooker.Planner, "fit", None)
    recording = onlooker.Recording.from_arrays([{"x": np.arange(30.0), "action": np.ones(30)}])
    for settings, message in ({"width": 3}, "must begin with its part"), ({"controller.wdth": 3}, "no setting 'wdth'"):
        with pytest.raises(InputError, match=message):
            onlooker.Agent.fit(recording, settings=settings)
