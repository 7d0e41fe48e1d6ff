import numpy as np
import pytest

import onlooker
from onlooker import worlds
from onlooker.data.action_spec import ActionColumn, classify_name, infer_action_spec
from onlooker.errors import InputError
from onlooker.worlds.explore import explore


@pytest.fixture(scope="module")
def mobile_arm():
    """Unnamed columns: a joint target, a base velocity, a gripper and a gear. The state is the base, then the joint."""
    rng, episodes = np.random.default_rng(0), []
    for _ in range(10):
        target = np.sin(np.arange(60) / 9 + rng.uniform(0, 6))
        velocity = rng.uniform(-1, 1, 6).repeat(10)
        action = np.c_[target, velocity, np.arange(60) > rng.integers(20, 40), rng.integers(3, size=60)]
        episodes.append({"action": action, "state": np.c_[velocity.cumsum() - velocity, np.r_[target[0], target[:-1]]]})
    return onlooker.Recording.from_arrays(episodes)


def infer_columns(recording, overrides=None):
    return infer_action_spec(recording, [recording.streams["action"]], [recording.streams["state"]], overrides).columns


def test_each_column_gets_its_own_kind_and_state_column(mobile_arm):
    assert infer_columns(mobile_arm) == (
        ActionColumn("action.0", "position", "state.1"),
        ActionColumn("action.1", "velocity", "state.0"),
        ActionColumn("action.2", "gripper"),
        ActionColumn("action.3", "choice"),
    )


@pytest.mark.parametrize("seed", range(3))
def test_velocities_that_walls_often_block_are_not_positions(seed):
    walks = explore(worlds.make("particles"), episodes=60, steps=100, seed=seed)
    assert [column.kind for column in infer_columns(onlooker.Recording.from_arrays(walks))] == ["velocity"] * 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [("arm_elbow.pos", "position"), ("theta.vel", "velocity"), ("Gripper.pos", "gripper"), ("level", None)],
)
def test_names_state_kinds(name, expected):
    assert classify_name(name) == expected


def test_overrides_are_used_and_saved(mobile_arm, tmp_path):
    overrides = {"action.3": " Velocity", "action.1": "position:state.1"}
    onlooker.Policy.fit(mobile_arm, action_spec=overrides, settings={"steps": 1}).save(tmp_path / "policy")
    policy = onlooker.load(tmp_path / "policy")
    assert str(policy.action_spec).splitlines()[1::2] == ["action.1: position of state.1", "action.3: velocity"]
    assert policy.act({"state": [0, 0]})[3] % 1 != 0  # as a choice, it would be an integer
    assert infer_columns(mobile_arm, policy.action_spec) == policy.action_spec.columns


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"elbow": "position"}, "Choose from: action.0"),
        ({"action.0": "torque"}, "Choose from: position"),
        ({"action.0": "position:knee"}, "Choose from: state.0"),
        ({"action.0": "choice"}, "over 20 distinct values"),
    ],
)
def test_a_wrong_override_names_the_cause(mobile_arm, overrides, message):
    with pytest.raises(InputError, match=message):
        infer_columns(mobile_arm, overrides)
