import subprocess
import sys

import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError
from tests.recordings.makers import CAMERA, make_frames, make_lerobot, numbers_of


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return make_lerobot(tmp_path_factory.mktemp("dataset"), {1: 3, 4: 90, 10: 3, 12: 3, 30: 3}, "v3.0", fps=30)


@pytest.mark.parametrize("episodes", ["12, 1,10-20", [1, "10", np.int64(12)]])
def test_episodes_are_selected_by_id(dataset, episodes):
    assert [episode.id for episode in onlooker.open(dataset, episodes=episodes)] == ["1", "10", "12"]


def test_a_number_selects_the_id_that_carries_it(tmp_path):
    for name in ("run01", "run07", "run08"):
        make_frames(tmp_path / name, [0])
    assert [episode.id for episode in onlooker.open(tmp_path, episodes="1,run08")] == ["run01", "run08"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": [0]}, "no episode '0'. Its episodes are: 1, 4, 10, 12, 30"),
        ({"episodes": "13-29"}, "no episode '13-29'"),
        ({"episodes": []}, "episodes is empty"),
        ({"streams": ["actions"]}, f"no stream 'actions'. Its streams are: action, {CAMERA}"),
        ({"fps": 0}, "fps must be"),
        ({"fps": 1e12}, "over the limit"),
        ({"split": "pauses"}, "split must be"),
        ({"split": float("nan")}, "split must be"),
    ],
)
def test_a_wrong_option_says_what_would_be_right(dataset, options, message):
    with pytest.raises(InputError, match=message):
        onlooker.open(dataset, **options)


@pytest.mark.parametrize("seed", range(8))
def test_resampled_and_split_steps_show_the_latest_sample_in_every_stream(dataset, seed):
    rng = np.random.default_rng(seed)
    fps, split = int(rng.integers(2, 70)), rng.uniform(0.3, 4)
    recording = onlooker.open(dataset, episodes=4, fps=fps, split=split)
    wanted = [400 + step * 30 // fps for step in range(89 * fps // 30 + 1)]
    assert [number for part in recording for number in numbers_of(part[CAMERA])] == wanted
    assert np.concatenate([part["action"][:, 0] for part in recording]).tolist() == wanted
    assert all(part.span[1] - part.span[0] < split for part in recording)
    assert recording.fps == fps


def test_a_path_that_is_no_recording_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no recording at .*absent"):
        onlooker.open(tmp_path / "absent")
    with pytest.raises(InputError, match="Give a LeRobot dataset"):
        onlooker.open(tmp_path)


def test_recordings_do_not_import_torch():
    subprocess.run(
        [sys.executable, "-c", "import sys, onlooker.recordings; sys.exit('torch' in sys.modules)"], check=True
    )
