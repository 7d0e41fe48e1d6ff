"""HDF5, zarr, .npz and tables; several sources at once; and the Hub."""

import json
import shutil
from pathlib import Path

import cv2
import h5py
import huggingface_hub
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from imagecodecs.numcodecs import Jpeg2k, Jpegxl

import onlooker
from onlooker.errors import InputError, OnlookerWarning
from onlooker.learning.roles import action_streams, state_streams
from onlooker.recordings import write_lerobot
from tests.recordings.makers import cut_off, make_video, numbered, numbers_of

PICTURES, ACTIONS = np.array([numbered(number) for number in range(12)]), np.arange(24.0).reshape(12, 2)
PARTS = slice(0, 5), slice(5, 12)


def robomimic(path):
    with h5py.File(path := path / "lift.hdf5", "w") as file:
        for name, part in zip(("demo_2", "demo_10"), PARTS, strict=True):
            group = file.create_group(f"data/{name}")
            group["action"], group["camera"], group["next_obs/camera"] = ACTIONS[part], PICTURES[part], PICTURES[part]
            group["initial_state/pose"] = np.zeros((1, 7))
        file["mask/train"] = [b"demo_2"]
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 20}})
        file["data"].attrs["problem_info"] = json.dumps({"language_instruction": "lift it"})
    return path


def d4rl(path):
    with h5py.File(path / "maze.hdf5", "w") as file:
        file["camera"], file["action"], file["timeouts"] = PICTURES, ACTIONS, np.arange(12) == 4
    return path


def umi(path, codec):
    root = zarr.open_group(path := buffer(path))
    root.create_array("data/camera", data=PICTURES, chunks=(1, *PICTURES.shape[1:]), compressors=codec, overwrite=True)
    return path


def buffer(path, version=2, pictures=PICTURES):
    root = zarr.open_group(path := path / "push.zarr", mode="w", zarr_format=version)
    for name, values in ("data/camera", pictures), ("data/action", ACTIONS), ("meta/episode_ends", np.array([5, 12])):
        root.create_array(name, data=values)
    return path


def npz(path, **marks):
    np.savez_compressed(path / "walks.npz", camera=PICTURES.transpose(0, 3, 1, 2) / 255, action=ACTIONS, **marks)
    return path / "walks.npz"


@pytest.mark.parametrize(
    "make",
    [
        robomimic,
        buffer,
        lambda path: buffer(path, 3, PICTURES.astype(np.float32)),
        lambda path: shutil.make_archive(path / "push.zarr", "zip", buffer(path)),
        lambda path: shutil.make_archive(path / "push.zarr", "zip", path, buffer(path).name),
        lambda path: umi(path, Jpegxl()),
        lambda path: umi(path, Jpeg2k()),
        d4rl,
        lambda path: npz(path, done=np.isin(np.arange(12), [3, 4, 11])),
        lambda path: npz(path, episode_ends=[5, 12]),
        lambda path: npz(path, terminals=np.arange(12) == 4),
        lambda path: npz(path, episode_index=np.arange(12) > 4),
    ],
)
def test_episodes_keep_their_own_pictures_and_commands(tmp_path, make):
    recording = onlooker.open(make(tmp_path))
    assert (recording.cameras, recording.vectors) == (["camera"], ["action"])
    for episode, part in zip(recording, PARTS, strict=True):
        assert numbers_of(episode["camera"]) == list(range(12))[part]
        assert numbers_of(episode["camera"][[3, 0, 3]]) == [part.start + 3, part.start, part.start + 3]
        assert np.array_equal(episode["action"], ACTIONS[part])


@pytest.mark.parametrize(
    "arrays",
    [
        {"observations": np.zeros((20, 51, 9)), "actions": np.zeros((20, 50, 2)), "goal": np.zeros((20, 3))},
        {"observations": np.zeros((20, 50, 4)), "actions": np.zeros((20, 50), int)},
        {"obs": np.zeros((20, 50, 9)), "act": np.zeros((20, 50))},
        {"frames": np.zeros((3, 9, 8, 8, 3), np.uint8)},
    ],
)
def test_episodes_that_are_stacked_are_not_taken_for_steps(tmp_path, arrays):
    np.savez(tmp_path / "runs.npz", **arrays)
    with pytest.raises(InputError, match=r"\(episodes, steps, …\).*episode_ends"):
        onlooker.open(tmp_path / "runs.npz")


@pytest.mark.parametrize(
    "arrays",
    [
        {"state": np.zeros((30, 9)), "action": np.zeros((30, 9, 2))},  # chunks of commands
        {"state": np.zeros((30, 2, 7)), "action": np.zeros((30, 2, 7))},  # two arms
        {"camera": np.zeros((30, 3, 8, 8), np.uint8), "action": np.zeros((30, 3), int)},
        {"camera": np.zeros((30, 8, 8, 3), np.uint8), "action": np.zeros((30, 8))},
        {"state": np.zeros((30, 9, 4)), "action": np.zeros((30, 9, 2)), "terminals": np.arange(30) == 29},
    ],
)
def test_steps_of_several_dimensions_are_not_taken_for_episodes(tmp_path, arrays):
    np.savez(tmp_path / "run.npz", **arrays)
    assert list(map(len, onlooker.open(tmp_path / "run.npz"))) == [30]


def test_robomimic_states_its_rate_and_libero_its_task_and_both_survive_conversion(tmp_path, command):
    assert command(f"convert {robomimic(tmp_path)} -o lerobot")[0] == 0
    recording = onlooker.open("lerobot")
    assert (recording.fps, recording[1].task, numbers_of(recording[1]["observation.images.camera"])[0]) == (
        20,
        "lift it",
        5,
    )


def test_a_folder_of_aloha_episodes_with_padded_jpeg_and_a_broken_file(tmp_path):
    red = np.full((16, 16, 3), (200, 30, 0), np.uint8)
    for number in range(3):
        with h5py.File(tmp_path / f"episode_{number}.hdf5", "w") as file:
            file["action"], file["observations/qpos"], file["compress_len"] = ACTIONS, -ACTIONS, np.zeros((1, 12))
            file["observations/images/top"] = [np.pad(cv2.imencode(".jpg", red)[1], (0, 50))] * 12
            file.attrs["compress"] = True
    cut_off(tmp_path / "episode_1.hdf5")
    with pytest.warns(OnlookerWarning, match="episode_1.hdf5 cannot be read"):
        recording = onlooker.open(tmp_path)
    assert ([episode.id for episode in recording], recording.fps) == (["episode_0", "episode_2"], 50)
    assert recording[1]["observations/images/top"][7] == pytest.approx(red, abs=4)
    assert [each.name for each in action_streams(recording, None) + state_streams(recording, None, [])] == [
        "action",
        "observations/qpos",
    ]


def test_no_file_makes_us_read_another_or_run_code(tmp_path):
    (secret := tmp_path / "secret").write_bytes(bytes(range(64)))
    with h5py.File(tmp_path / "outside.h5", "w") as file:
        file.create_dataset("action", (64,), "u1", external=[(secret, 0, 64)])
    with h5py.File(tmp_path / "linked.h5", "w") as file:
        file["data"] = h5py.ExternalLink(robomimic(tmp_path), "data")
    np.savez(tmp_path / "pickled.npz", action=np.array([{}, {}]))
    chunk = buffer(tmp_path) / "data/action/0.0"
    chunk.unlink()
    chunk.symlink_to(secret)
    causes = {"outside.h5": "other files", "linked.h5": "no arrays", "pickled.npz": "pickle", "push.zarr": "outside"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            onlooker.open(tmp_path / name)


def test_a_huge_declared_picture_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("camera", (2, 10**5, 10**5, 3), "u1", chunks=(1, 8, 8, 3))
    with pytest.raises(InputError, match="over the limit"):
        onlooker.open(tmp_path / "huge.h5")


CLEAN = "episode,time,action_0,action_1,x\nb,0.0,1.5,2,7\nb,0.1,3,4,8\na,0.0,5,6,9\na,0.1,7,8,\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy runs\n\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n"),
        CLEAN.replace("episode,time", "Episode,Time").replace("action_1", "ACTION_1"),
        CLEAN.replace(",0.", ",2025-01-31 14:05:09."),
        CLEAN.replace(",0.0", ",1738332309000").replace(",0.1", ",1738332309100"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "runs.csv").write_text(text, encoding="utf-8")
    recording = onlooker.open(tmp_path / "runs.csv")
    assert ([each.id for each in recording], recording.fps) == (["b", "a"], pytest.approx(10))
    assert recording[0]["action"].tolist() == [[1.5, 2], [3, 4]]
    assert np.array_equal(recording[1]["x"], [[9], [np.nan]], equal_nan=True)


def test_a_clock_that_starts_again_is_refused_and_numbered_columns_are_put_in_order(tmp_path):
    (path := tmp_path / "runs.csv").write_text("%time,a 1,a 0\n0,1,2\n0.1,3,4\n0.2,5,6\n")
    assert onlooker.open(path)[0]["a"].tolist() == [[2, 1], [4, 3], [6, 5]]
    path.write_text(path.read_text() + "0,7,8\n")
    with pytest.raises(InputError, match="jumps back after 3 rows"):
        onlooker.open(path)


def test_rounded_or_jittering_times_cost_no_step_in_conversion(tmp_path, command):
    times = np.arange(60) / 30 + np.random.default_rng(0).uniform(0, 0.004, 60)
    np.savez("run.npz", timestamp=1.7e9 + times, action=np.arange(60))
    assert command("convert run.npz -o out")[0] == 0
    assert onlooker.open("out")[0]["action"].ravel().tolist() == list(range(60))


def test_fps_resamples_a_file_that_states_its_rate_and_relabels_one_that_does_not(tmp_path):
    np.savez(tmp_path / "stated.npz", action=ACTIONS, fps=30)
    np.savez(tmp_path / "unstated.npz", action=ACTIONS)
    assert list(map(len, onlooker.open(tmp_path, fps=10))) == [4, 12]


def test_a_video_beside_other_files_is_read_and_they_are_named(tmp_path):
    make_video(tmp_path / "run.mp4", range(5))
    with pytest.warns(OnlookerWarning, match="without lift.hdf5"):
        assert len(onlooker.open(robomimic(tmp_path).parent)[0]) == 5


def test_a_date_that_could_mean_two_days_is_refused(tmp_path):
    (tmp_path / "runs.csv").write_text(CLEAN.replace(",0.", ",01/02/2025 14:05:09."))
    with pytest.raises(InputError, match="dates such as"):
        onlooker.open(tmp_path / "runs.csv")


def test_parquet_with_lists_and_no_clock_takes_the_rate_given(tmp_path):
    table = {"episode_index": [0] * 5 + [1] * 7, "action": ACTIONS.tolist(), "note": ["fine"] * 12}
    pq.write_table(pa.table(table), tmp_path / "runs.parquet")
    recording = onlooker.open(tmp_path / "runs.parquet", fps=4)
    assert (recording.fps, recording.vectors) == (4, ["action"])
    assert np.array_equal(recording[1]["action"], ACTIONS[5:])


def test_several_sources_are_one_recording_with_their_columns_in_one_order(tmp_path):
    for name, columns in ("a", ["x", "y"]), ("b", ["y", "x"]), ("c", ["u", "v"]):
        write_lerobot(tmp_path / name, [{"action": ACTIONS}] * 2, fps=10, columns={"action": columns})
    with pytest.warns(OnlookerWarning, match="columns u, v, not x, y"):
        recording = onlooker.open([tmp_path / name for name in "abc"])
    assert [episode.id for episode in recording] == ["a/0", "a/1", "b/0", "b/1"]
    assert np.array_equal(recording[2]["action"], ACTIONS[:, ::-1])


def test_only_a_name_with_the_prefix_goes_to_the_hub(tmp_path, monkeypatch):
    asked = []

    def download(name, repo_type):
        asked.append((name, repo_type))
        if name != "someone/pushes":
            raise ConnectionError
        return str(write_lerobot(tmp_path / "snapshot", [{"action": ACTIONS}], fps=10))

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert len(onlooker.open(Path("hf:someone/pushes"))[0]) == 12
    for path, cause in ("someone/pushes", "write hf:someone/pushes"), ("hf:../x", "no dataset's name"):
        with pytest.raises(InputError, match=cause):
            onlooker.open(path)
    assert asked == [("someone/pushes", "dataset")]
    with pytest.raises(InputError, match="Check its name and the network"):
        onlooker.open("hf:someone/else")
