"""From demonstrations with a small object to a policy, plans and a verdict, mostly through the command line."""

import itertools

import cv2
import gymnasium
import numpy as np
import pytest

import onlooker
from onlooker import worlds
from onlooker.cli import main
from onlooker.recordings import write_lerobot
from onlooker.workflows.moves import find_move_ends
from onlooker.workflows.replay import score_agent
from onlooker.worlds.demonstrator import record_demonstrations

pytestmark = pytest.mark.filterwarnings("ignore::onlooker.errors.OnlookerWarning")

HOME, BOX = np.array([0.5, 0.15, 0.0]), np.array([0.85, 0.6])


class SmallObjectEnv(gymnasium.Env):
    """A large hand carries an object of 4% of the image's width to a fixed position, and returns home."""

    metadata = {"render_fps": 10}  # noqa: RUF012
    action_space = gymnasium.spaces.Box(0, 1, (3,))
    observation_space = gymnasium.spaces.Dict(
        top=gymnasium.spaces.Box(0, 255, (48, 64, 3), np.uint8), state=gymnasium.spaces.Box(-1, 2, (3,))
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pose, self.object = HOME.copy(), self.np_random.uniform((0.1, 0.55), (0.55, 0.9))
        self.lighting = 110 + self.np_random.uniform(-12, 12) * np.linspace(-1, 1, 64)[:, None]
        return self.observe(), {}

    def step(self, action):
        change = 0.7 * (action - self.pose)
        if self.pose[2] > 0.6 and np.linalg.norm(self.pose[:2] - self.object) < 0.08:
            self.object = self.object + change[:2]
        self.pose = self.pose + change
        return self.observe(), 0.0, False, False, {"success": np.linalg.norm(self.object - BOX) < 0.1}

    def observe(self):
        image = np.full((48, 64, 3), self.lighting).astype(np.uint8)
        for position, radius, color in (self.pose[:2], 9, (20, 20, 20)), (self.object, 1.3, (200, 70, 60)):
            center = (16 * position * (64, 48)).astype(int).tolist()
            cv2.circle(image, center, int(16 * radius), color, cv2.FILLED, cv2.LINE_AA, shift=4)
        noise = self.np_random.normal(0, 2, (48, 64, 1))
        return {"top": (image + noise).astype(np.uint8), "state": self.pose.astype(np.float32)}

    def expert_actions(self, rng):
        waypoints = np.array([HOME, HOME, [*self.object, 0], [*self.object, 1], [*BOX, 1], [*BOX, 0], HOME, HOME])
        for start, end in itertools.pairwise(waypoints):
            yield from np.linspace(start, end, rng.integers(7, 11), dtype=np.float32)


gymnasium.register("SmallObject-v0", SmallObjectEnv, disable_env_checker=True)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demonstrations")
    episodes = record_demonstrations(SmallObjectEnv(), range(30))
    columns = {key: ["x.pos", "y.pos", "gripper.pos"] for key in ["action", "state"]}
    write_lerobot(directory / "data", episodes, fps=10, task="Carry it.", columns=columns)
    with pytest.raises(SystemExit, match="0"):
        main(f"train {directory}/data -o {directory}/agent --set policy.steps=900 --set policy.width=64".split())
    return directory


@pytest.fixture(scope="module")
def agent(directory):
    return onlooker.load(directory / "agent")


def test_the_models_share_one_network_and_one_encoder(agent):
    assert agent.policy.method is agent.controller.method
    assert agent.planner.encoders["top"].prototypes.equal(agent.policy.encoders["top"].prototypes)


def test_run_without_a_goal_does_the_task_under_the_monitor(command, directory):
    code, result, _ = command(f"run {directory}/agent --robot SmallObject-v0 --seed 100 --no-keep --json")
    assert (code, result["success"]) == (0, True)


def test_run_refuses_an_unknown_task(command, directory):
    code, _, error = command(f"run {directory}/agent --robot SmallObject-v0 --task dance --no-keep")
    assert code == 2
    assert "'Carry it.'" in error


@pytest.mark.parametrize("seed", range(100, 104))
def test_a_plan_grasps_where_the_object_is(agent, directory, seed):
    recording, env = onlooker.open(directory / "data"), SmallObjectEnv()
    episodes = [recording[int(each.id)] for each in agent.card.episodes]
    [expected] = record_demonstrations(env, [seed])
    plan = agent.plan(expected["top"][0], expected["top"][-1])
    poses = np.array([episodes[index]["state"][step] for index, step in plan.sources[1:-1]])
    env.reset(seed=seed)
    assert np.linalg.norm(poses[poses[:, 2] > 0.8][0, :2] - env.object) < 0.12


def test_following_a_plan_does_the_task(agent):
    success_count = 0
    for seed in range(100, 105):
        [expected] = record_demonstrations(SmallObjectEnv(), [seed])
        robot = onlooker.GymRobot(SmallObjectEnv(), seed=seed)
        run = agent.replace(monitor=None).run(robot, goal=expected["top"][-1], max_steps=150)
        success_count += run.status == "reached" and robot.success
    assert success_count >= 4


def test_evaluate_passes_a_working_policy_and_planner(command, directory, agent):
    agent.replace(monitor=None).save("agent")
    code, result, _ = command(
        f"evaluate agent {directory}/data --robot SmallObject-v0 --episodes 8 --max-steps 90 --json"
    )
    assert (code, result["verdict"]["problems"]) == (0, [])
    low, high = result["closed_loop"]["interval"]
    assert 0.3 < low < result["closed_loop"]["successes"] / 8 <= high


def test_evaluate_rejects_a_planner_that_skips_the_grasp(command, directory):
    # The state is the same at the start and at the end, so this planner has no reason to move.
    command(f"train {directory}/data -o planner --only planner --observation state --set steps=20")
    code, output, _ = command(f"evaluate planner {directory}/data")
    assert code == 1
    assert "plans lack moves of" in output


def test_evaluate_rejects_an_untrained_policy(command, directory):
    output = command(f"train {directory}/data -o policy --only policy --set steps=1 --set encoder=pixels")[1]
    assert "gripper of state.gripper.pos" in output
    code, output, _ = command(f"evaluate policy {directory}/data")
    assert code == 1
    assert "simulated runs lack moves of" in output


def test_a_replay_fails_an_agent_that_reports_reached_at_the_start(agent, directory):
    recording = onlooker.open(directory / "data")
    planner = onlooker.Planner.fit(recording, observation="state", settings={"steps": 20})
    controller = onlooker.Controller.fit(recording, observation="state", settings={"steps": 5})
    score = score_agent(onlooker.Agent(planner, controller), recording[:3])
    assert score.value == 0
    assert "reported reached before the task was done" in score.problem


def test_objects_draws_the_encoder(command, directory):
    code, result, _ = command(f"objects {directory}/agent {directory}/data --json")
    assert (code, cv2.imread(result["output"]).shape[0]) == (0, 304)


def test_moves_ignore_wobble_below_the_threshold():
    assert find_move_ends(np.array([0, 0.2, 0, 1, 2, 1.8, 2, 1, 0.9, 2]), 0.5) == [(3, 1), (7, -1), (9, 1)]


def test_the_operator_of_the_arm_world_succeeds_and_holding_still_does_not():
    with worlds.make("arm") as env:
        [episode] = record_demonstrations(env, [0])
        assert env.step(episode["action"][-1])[4]["success"]
        env.reset(seed=0)
        assert not env.step(episode["action"][0])[4]["success"]
