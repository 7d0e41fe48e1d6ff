import numpy as np
import pytest

from onlooker import worlds
from onlooker.worlds.errands import errands


@pytest.fixture(scope="module")
def env():
    return worlds.make("rooms-hazards")


@pytest.mark.parametrize(("aside", "across"), [(0.0, True), (0.05, True), (0.2, False), (-0.2, False)])
def test_the_ramp_carries_only_a_robot_that_keeps_to_its_middle(env, aside, across):
    env.reset(options={"pose": (-0.8, -0.75 + aside, 0)})
    *_, info = (env.step(np.array([0.8, 0]))[-1] for _ in range(30))
    assert (info["ramp"], info["carpet"], info["pose"][0] > 1) == (True, False, across)


def test_people_cross_the_ramp_and_keep_off_the_carpet(env):
    crossed = [dict(env.unwrapped.crossed) for _ in errands(env, episodes=8, seed=0)]
    assert any(each["ramp"] for each in crossed) and not any(each["carpet"] for each in crossed)


@pytest.mark.parametrize("seed", range(3))
def test_an_intruder_shows_from_the_step_that_was_asked_for(env, seed):
    env.reset(seed=seed, options={"intruder": 6})
    pictures = [env.step(np.zeros(2))[0]["overhead"].astype(int) for _ in range(6)]
    assert (abs(np.diff(pictures[2:], axis=0)).max((1, 2, 3)) > 20).tolist() == [False, False, True]
