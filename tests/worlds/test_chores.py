import numpy as np
import pytest

from onlooker import worlds
from onlooker.worlds import things
from onlooker.worlds.camera import RayCamera
from onlooker.worlds.chores import Chore


def operated(env, seed, change=lambda action: action):
    for action in env.expert_actions(np.random.default_rng(seed)):
        observation, _, _, _, info = env.step(change(action))
    return observation, info


@pytest.mark.parametrize("kind", ["place", "pour"])
@pytest.mark.parametrize("novel", [False, True])
def test_the_operator_does_its_chore_and_no_other(kind, novel):
    env = worlds.make(f"tabletop-{kind}", novel=novel).unwrapped
    chore = env.reset(seed=3)[1]["chore"]
    assert operated(env, 0)[1]["success"]
    for env.chore in chore._replace(source=1 - chore.source), chore._replace(target=1 - chore.target):
        assert not env.step(np.zeros(5))[4]["success"]


@pytest.mark.parametrize("kind", ["place", "pour"])
def test_open_fingers_carry_nothing(kind):
    env = worlds.make(f"tabletop-{kind}").unwrapped
    env.reset(seed=3)
    info = operated(env, 0, lambda action: np.r_[action[:4], -1])[1]
    assert not info["success"]
    assert not info["reached"]


def test_grains_that_are_poured_beside_the_cup_miss_it():
    env = worlds.make("tabletop-pour").unwrapped
    source, target = env.reset(seed=3)[1]["chore"].things
    aside = -0.07 * np.sign(env.places[target, 0])
    env.places[target, 0] += aside  # where the operator aims
    actions = env.expert_actions(np.random.default_rng(0))
    env.places[target, 0] -= aside
    assert not [env.step(action)[4] for action in actions][-1]["success"]
    assert env.data.body(f"grain{source}.0").xpos[2] < 0.02


def test_a_block_that_was_held_still_falls_when_let_go():
    env = worlds.make("tabletop-place").unwrapped
    source = env.reset(seed=3)[1]["chore"].source
    block = env.data.body(f"thing{source}")
    for action in env.expert_actions(np.random.default_rng(0)):
        if env.step(action) and block.xipos[2] > 0.08:
            break
    for grip in 1, 1, 1, 1, -1, -1:
        env.step(np.r_[0, 0, 0, 0, grip])
    assert block.xipos[2] < 0.05


def test_asking_for_a_demonstration_changes_nothing_else():
    env = worlds.make("tabletop-chores")
    plain, (view, info) = env.reset(seed=5)[0], env.reset(seed=5, options={"demo": True, "chore": Chore("pour", 1, 0)})
    assert np.array_equal(plain["front"], view["front"])
    assert info["demo"].shape[1:] == (64, 64, 3)


def test_a_picture_that_was_redrawn_in_parts_is_the_whole_picture():
    env = worlds.make("tabletop-place").unwrapped
    env.reset(seed=1)
    assert np.array_equal(operated(env, 0)[0]["front"], RayCamera(env.model, "front", (64, 64), 2).render(env.data))


@pytest.mark.parametrize("seed", range(5))
def test_novel_things_are_new_and_things_never_touch(seed):
    rng = np.random.default_rng(seed)
    usual, novel = things.draw_things(rng, False), things.draw_things(rng, True)
    assert not {each.colour for each in usual} & {each.colour for each in novel}
    assert not {each[:2] for each in usual} & {each[:2] for each in novel}
    places, reach = things.draw_places(novel, rng)[:, :2], np.array([each.reach for each in novel])
    gaps = np.linalg.norm(places[:, None] - places, axis=2) - reach - reach[:, None]
    assert gaps[np.triu_indices(8, 1)].min() > 0.03
