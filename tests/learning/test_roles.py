import numpy as np
import pytest

from onlooker import Controller, Recording
from onlooker.errors import InputError

PICTURES, VECTORS = np.zeros((60, 4, 4, 3), np.uint8), np.zeros((60, 2))


def describe(cameras=(), vectors=(), fps=30, **chosen):
    recording = Recording.from_arrays([dict.fromkeys(cameras, PICTURES) | dict.fromkeys(vectors, VECTORS)], fps=fps)
    return Controller.describe(
        recording, **dict.fromkeys(["observation", "state", "action", "horizon"]) | chosen, seed=0
    )[0]


@pytest.mark.parametrize(
    ("cameras", "vectors", "observation", "state", "action"),
    [
        (["a", "b"], ["observation.state", "action", "reward"], ["a", "b"], ["observation.state"], ["action"]),
        (["image"], ["actions"], ["image"], [], ["actions"]),
        (["camera"], ["user/angle", "user/throttle"], ["camera"], [], ["user/angle", "user/throttle"]),
        ([], ["position", "action"], ["position"], [], ["action"]),
        ([], ["state", "action", "traction"], ["state"], [], ["action"]),
    ],
)
def test_roles_are_inferred_where_only_one_fits(cameras, vectors, observation, state, action):
    names = {role: [stream.name for stream in group] for role, group in describe(cameras, vectors).streams.items()}
    assert names == {"observation": observation, "state": state, "action": action}


@pytest.mark.parametrize(
    ("vectors", "chosen", "message"),
    [
        (["left_action", "right_action"], {}, "Candidates: left_action, right_action"),
        (["angle", "speed"], {}, "vector streams are: angle, speed"),
        (["action"], {"observation": "top"}, "no stream 'top'.*camera, action"),
        (["action"], {"action": "camera"}, "no stream 'camera' to be the action"),
        (["action"], {"state": "action"}, "both the action and an input"),
        (["action"], {"horizon": 0}, "from 1 up"),
        (["action"], {"horizon": 60}, "longest .* has 60 steps"),
    ],
)
def test_unclear_choices_list_the_candidates(vectors, chosen, message):
    with pytest.raises(InputError, match=message):
        describe(["camera"], vectors, **chosen)


@pytest.mark.parametrize(("fps", "horizon"), [(20, 10), (2, 5), (200, 15)])
def test_the_horizon_comes_from_the_rate_and_the_length(fps, horizon):
    assert describe(["camera"], ["action"], fps).horizon == horizon
