import mujoco
import numpy as np
import pytest

from onlooker import Stacking
from onlooker.workflows.towers import Bench, demo
from onlooker.worlds.towers import Build, kinematics, weighted_blocks
from onlooker.worlds.towers.builder import SITE
from onlooker.worlds.towers.kinematics import pose_of

DOMAIN = Stacking(weighted_blocks(4, np.random.default_rng(0)), 3)


@pytest.fixture
def bench():
    return Bench(DOMAIN, seed=0)


def tower(lean):
    switches, dials = DOMAIN.knobs(1, 3, np.random.default_rng(1))
    return DOMAIN.build(switches, dials * 0 + [[0, 0], [0, 0], [0, lean]])[0]


def hand_at(world, angles):
    world.data.qpos[:6] = angles
    mujoco.mj_kinematics(world.model, world.data)
    return pose_of(world.data.site("tip").xpos, world.data.site("tip").xmat.reshape(3, 3))


def test_inverse_kinematics_undoes_mujocos_forward_kinematics(bench):
    for angles in np.random.default_rng(0).uniform(
        [-2, -1.5, 0.5, -1.5, -1.3, -3], [2, -0.7, 1.5, 1.5, 1.3, 3], (30, 6)
    ):
        np.testing.assert_allclose(kinematics.joint_angles(hand_at(bench.world, angles)), angles, atol=1e-5)
    assert kinematics.joint_angles(pose_of((0, 0.7, 0.1), np.eye(3))) is None


def test_the_fixed_cameras_find_every_block_and_how_it_lies(bench):
    for _ in range(4):
        bench.world.reset()
        bench.builder.survey()
        for block in range(4):
            truth, found = bench.world.data.body(f"block{block}"), bench.builder.belief.poses[block]
            assert 1e-4 < np.linalg.norm(found[:3, 3] - truth.xpos) < 0.015
            np.testing.assert_allclose(found[:3, :3].ravel(), truth.xmat, atol=0.05)


def test_a_path_goes_round_a_block_that_is_in_the_way(bench):
    belief, down = bench.builder.belief, np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
    start, goal = (kinematics.joint_angles(pose_of((x, -0.1, 0.2), down)) for x in (-0.2, 0.2))
    belief.put(0, kinematics.shifted(hand_at(bench.world, (start + goal) / 2), (0, 0, 0.08)))
    path = belief.path(start, goal, None, seed=1)
    assert len(path) > 1 and np.array_equal(path, belief.path(start, goal, None, seed=1))
    bench.world.data.qpos[8:15] = belief.places[0]
    for begin, end in zip([start, *path], path, strict=False):
        for angles in np.linspace(begin, end, 50):
            hand_at(bench.world, angles)
            mujoco.mj_collision(bench.world.model, bench.world.data)
            assert belief.geoms[0] not in bench.world.data.contact.geom


def test_a_sound_tower_is_built_as_planned(bench):
    plan = tower(0.3)
    assert bench.build(plan) == Build(3, "stands")
    for block, rotation, step in zip(*DOMAIN.identify(plan), plan, strict=True):
        body = bench.world.data.body(f"block{block}")
        np.testing.assert_allclose(body.xpos[:2], SITE + step[7:], atol=0.01)
        np.testing.assert_allclose(body.xmat, rotation.ravel(), atol=0.03)


def test_the_robot_sees_a_fall_and_knows_what_it_cannot_reach(bench):
    assert bench.build(tower(1.2)) == Build(2, "fell")
    assert bench.world.positions()[DOMAIN.identify(tower(1.2))[0][2], 2] < 0.08
    assert bench.build(tower(0) + np.eye(9)[8]) == Build(0, "unplannable")


def test_the_demo_reports_each_tower(tmp_path):
    result = demo(tmp_path, seed=0, experiments=2, height=2, film=False)
    assert (tmp_path / "report.html").read_text().count("; it stood") == result["stood"] > 0
