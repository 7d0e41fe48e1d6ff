import cv2
import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError
from tests.arm import FPS, demonstrate

SIDE = 32


def picture(puck):
    centre = tuple(round(16 * each) for each in puck)
    return cv2.circle(np.zeros((SIDE, SIDE, 3), np.uint8), centre, 32, (255, 200, 60), cv2.FILLED, cv2.LINE_AA, 4)


def shoves(rng, steps=20):
    """A command is where the puck lies and how far to move it, in units and axes that are not the picture's."""
    puck, pictures, actions = rng.uniform(4, 28, 2), [], []
    for _ in range(steps):
        move = (puck + rng.uniform(-7, 7, 2)).clip(4, 28) - puck
        pictures.append(picture(puck))
        actions.append([100 - 10 * puck[1], puck[0], *move])
        puck = puck + move
    return {"camera": np.stack(pictures), "action": np.float32(actions)}


@pytest.fixture(scope="module")
def recording():
    rng = np.random.default_rng(0)
    return onlooker.Recording.from_arrays([shoves(rng) for _ in range(60)], fps=1)


@pytest.fixture(scope="module")
def controller(recording):
    return onlooker.Controller.fit(recording, horizon=1, settings={"side": 16, "width": 16, "steps": 400})


def test_commands_that_name_places_are_recognised_and_learned_without_calibration(controller, tmp_path):
    assert controller.method.name == "pointing"
    controller.save(tmp_path)
    for puck, move in ((8, 20), (4, -3)), ((22, 9), (-4, 4)):
        views = picture(puck), picture(np.add(puck, move))
        (command,) = controller.act(*views)
        assert command[0] == pytest.approx(100 - 10 * puck[1], abs=20)
        assert command[1:] == pytest.approx([puck[0], *move], abs=2)
        assert np.array_equal(onlooker.load(tmp_path).act(*views)[0], command)


def test_commanded_positions_are_not_taken_for_pokes_even_beside_a_noisy_column():
    episodes, rng = [demonstrate(seed) for seed in range(5)], np.random.default_rng(0)
    for each in episodes:
        each["action"] = np.c_[each["action"], rng.random(len(each["action"]))]
    recording = onlooker.Recording.from_arrays(episodes, fps=FPS)
    _, method = onlooker.Controller.describe(recording, observation=None, state=None, action=None, horizon=None, seed=0)
    assert method == "inverse"


def test_pointing_needs_a_camera():
    recording = onlooker.Recording.from_arrays([{"x": np.arange(30.0), "action": np.ones(30)}])
    with pytest.raises(InputError, match="needs a camera"):
        onlooker.Controller.fit(recording, method="pointing")
