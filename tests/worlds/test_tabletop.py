import numpy as np
import pytest

from onlooker import worlds
from onlooker.worlds import arm, rope, tabletop
from onlooker.worlds.camera import RayCamera
from onlooker.worlds.explore import explore


@pytest.fixture
def world():
    """With the rope laid straight along x."""
    env = worlds.make("tabletop").unwrapped
    env.lay_out(np.zeros(2 * rope.LINKS))
    return env


@pytest.mark.parametrize("pose", [arm.Pose(-0.27, 0.27, 0.05, 1.0), arm.Pose(0.2, -0.2, 0.15, -0.5, tilt=1.2)])
def test_the_actuators_take_the_fingertips_where_they_are_sent(world, pose):
    world.move([(pose, 1.0), (pose, 0.2)])
    assert world.data.site("tip").xpos == pytest.approx(pose[:3], abs=0.002)


def test_a_pinch_drags_the_rope_and_a_miss_leaves_it(world):
    before = world.points
    world.step(np.float32([0, 0.7, 1, -0.5, 0.75]))
    assert world.points == pytest.approx(before, abs=0.001)
    world.step(np.float32([*before[7] / rope.FIELD, 1, -0.5, 0.75]))
    assert world.points[7, 1] == pytest.approx(0.06, abs=0.01)


def test_a_motion_that_blows_up_is_simulated_again_in_finer_steps(world, monkeypatch):
    monkeypatch.setattr(world, "timesteps", (0.1, 0.01))
    monkeypatch.setattr(tabletop, "RUNAWAY", 30)
    before = world.points
    world.step(np.float32([*before[7] / rope.FIELD, 1, -0.5, 0.75]))
    assert world.data.time == pytest.approx(2)
    assert world.points[7, 1] == pytest.approx(0.06, abs=0.01)


def test_goals_are_far_and_their_picture_shows_the_rope_there_without_the_arm():
    env = worlds.make("tabletop")
    for seed in range(2):
        _, info = env.reset(seed=seed, options={"goal": True})
        assert info["distance"] >= rope.FAR
        columns, rows = (32 + env.unwrapped.goal * (64, -64) / 0.6).astype(int).clip(0, 63).T
        red, _, blue = info["goal"]["own"].transpose(2, 0, 1)
        assert np.median(red[rows, columns]) > 200
        assert blue.max() < 130


def test_random_pokes_are_seeded_and_move_the_rope():
    first, again = (next(explore(worlds.make("tabletop"), episodes=1, steps=12, seed=3)) for _ in range(2))
    assert np.array_equal(first["own"], again["own"])
    changed = (abs(np.diff(first["own"].astype(int), axis=0)).max(3) > 60).sum((1, 2))
    assert (changed > 20).mean() > 0.8


def test_the_third_person_camera_redraws_all_of_a_moving_arm():
    env = worlds.make("tabletop", third_person=True).unwrapped
    whole = RayCamera(env.model, "third_person", env.image_shape, oversample=2)
    whole.fixed = False
    parked = env.reset(seed=0)[0]["third_person"]
    env.move([(arm.Pose(0.2, 0.2, 0.1), 0.6)])
    assert np.array_equal(env.observe()["third_person"], whole.render(env.data))
    assert not np.array_equal(env.observe()["third_person"], parked)
