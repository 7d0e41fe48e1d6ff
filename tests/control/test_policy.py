import itertools
from dataclasses import replace

import numpy as np
import pytest

import onlooker
from onlooker.control.chunk_dataset import select_moving_frames
from onlooker.data.timeline import Timeline
from onlooker.errors import InputError


def make_episode(waypoints, rng):
    """A point that pauses for three seconds, and then follows position commands through `waypoints`."""
    path = np.vstack([np.linspace(start, end, 12) for start, end in itertools.pairwise(waypoints)])
    actions = np.vstack([[path[0]] * 30, path + rng.normal(0, 0.005, path.shape), [path[-1]] * 8])
    return {"state": np.vstack([actions[:1], actions[:-1]]), "action": actions}


def run_policy(policy, task=None, step_count=50):
    policy.reset(task)
    states = [np.zeros(2)]
    for _ in range(step_count):
        states.append(policy.act({"state": states[-1]}))
    return np.array(states)


@pytest.fixture(scope="module")
def detours():
    """Half of the episodes pass an obstacle at (0, 1) on the left, and half on the right."""
    rng = np.random.default_rng(0)
    episodes = [make_episode([(0, 0), (side, 1), (0, 2)], rng) for side in [-1, 1] * 6]
    return onlooker.Recording.from_arrays(episodes, fps=10)


@pytest.fixture(scope="module")
def task_policy(detours):
    episodes = [replace(each, task=["Go left.", "Go right."][index % 2]) for index, each in enumerate(detours)]
    return onlooker.Policy.fit(onlooker.Recording(episodes, 10), settings={"steps": 400, "width": 64})


def test_the_task_text_selects_the_behavior(task_policy):
    assert run_policy(task_policy, "Go left.")[:, 0].min() < -0.7
    assert run_policy(task_policy, "go  RIGHT")[:, 0].max() > 0.7


def test_it_skips_the_pause_moves_continuously_and_rests_at_the_end(task_policy):
    states = run_policy(task_policy, "Go left.")
    assert np.linalg.norm(states[5]) > 0.2
    assert np.linalg.norm(np.diff(states, axis=0), axis=1).max() < 2 * 2**0.5 / 11
    assert abs(states[-10:] - (0, 2)).max() < 0.15


def test_after_a_reset_midway_it_continues_from_there(task_policy):
    task_policy.reset("Go left.")
    state = np.array([-0.5, 1.5])
    for _ in range(8):
        state = task_policy.act({"state": state})
    assert state[1] > 1.7


@pytest.mark.parametrize(("task", "message"), [(None, "has several tasks"), ("Dance.", "not trained on the task")])
def test_an_unclear_task_is_refused_with_the_choices(task_policy, task, message):
    with pytest.raises(InputError, match=f"{message}.*'Go left.', 'Go right.'"):
        task_policy.reset(task)


def test_the_flow_commits_to_one_of_two_modes(detours):
    policy = onlooker.Policy.fit(detours, settings={"steps": 500, "width": 64, "head": "flow"})
    runs = np.array([run_policy(policy) for _ in range(12)])
    assert np.median(np.linalg.norm(runs - (0, 1), axis=2).min(1)) > 0.5  # their mean would hit the obstacle
    assert set(np.sign(runs[:, 10, 0])) == {-1, 1}
    assert np.median(np.linalg.norm(runs[:, -1] - (0, 2), axis=1)) < 0.25


def test_a_loaded_policy_acts_as_the_saved_one(task_policy, tmp_path):
    task_policy.save(tmp_path / "policy")
    assert np.array_equal(*(run_policy(each, "Go left.") for each in (task_policy, onlooker.load(tmp_path / "policy"))))


def test_training_scale_multiplies_the_steps(detours):
    assert onlooker.Policy.fit(detours, training_scale=3, settings={"steps": 4}).card.history["step"][-1] == 12


def test_a_recording_without_actions_is_refused():
    with pytest.raises(InputError, match="called an action"):
        onlooker.Policy.fit(onlooker.Recording.from_arrays([{"camera": np.zeros((9, 8, 8, 3), np.uint8)}]))


def test_a_constant_velocity_is_no_pause():
    actions = np.repeat([0.0, 1, 0, 1, 0], 10)[:, None]
    frames = select_moving_frames(Timeline.of([50]), np.zeros((50, 0)), actions, np.array([True]), 5, hold_steps=3)
    assert frames.tolist() == [*range(10, 20), *range(30, 40), 47, 48, 49]
