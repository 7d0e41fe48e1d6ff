import json

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

import onlooker
from onlooker.errors import InputError
from onlooker.recordings import write_lerobot, write_video
from onlooker.recordings.formats.lerobot import layout
from tests.recordings.makers import numbered, numbers_of


def small_robot(steps, seed):
    rng = np.random.default_rng(seed)
    frames = np.full((steps, 33, 47, 3), (90, 140, 200), np.uint8)
    for frame, (y, x) in zip(frames, rng.integers(0, 28, (steps, 2)), strict=True):
        frame[y : y + 5, x : x + 5] = 255, 20, 0
    return {"top": frames, "action": rng.normal(seed, size=(steps, 2)).astype(np.float32), "reward": rng.random(steps)}


@pytest.mark.parametrize("file_mb", [100, 0])
def test_what_is_written_reads_back_almost_without_loss(tmp_path, monkeypatch, file_mb):
    monkeypatch.setattr(layout, "FILE_MB", file_mb)
    episodes = [small_robot(steps, seed) for seed, steps in enumerate([25, 1, 13])]
    folder = write_lerobot(tmp_path / "set", iter(episodes), fps=12.5, task="explore", columns={"action": ["v", "w"]})
    recording = onlooker.open(folder)
    assert (recording.fps, recording[1].task, recording.streams["action"].columns) == (12.5, "explore", ("v", "w"))
    assert len(list(folder.glob("videos/top/*/*.mp4"))) == (1 if file_mb else 3)
    for written, read in zip(episodes, recording, strict=True):
        error = np.abs(np.asarray(read["top"], int) - written["top"])
        assert error.mean() < 1.5
        assert error.max() < 20
        assert np.array_equal(read["action"], written["action"])


def test_the_files_are_those_that_lerobot_reads(tmp_path):
    episodes = [small_robot(steps, seed) for seed, steps in enumerate([12, 7])]
    write_lerobot(tmp_path, episodes, fps=10, task="explore", robot_type="cart")
    info, stats = (json.loads((tmp_path / f"meta/{name}.json").read_text()) for name in ("info", "stats"))
    assert (info["codebase_version"], info["total_frames"], info["splits"]) == ("v3.0", 19, {"train": "0:2"})
    assert set(stats) == set(info["features"])
    actions = np.concatenate([episode["action"] for episode in episodes])
    for name in ("min", "max", "mean", "std"):
        assert np.allclose(stats["action"][name], getattr(np, name)(actions, axis=0))
    colours = np.concatenate([episode["top"] for episode in episodes]).mean(axis=(0, 1, 2)) / 255
    assert np.allclose(stats["top"]["mean"], colours[:, None, None])

    tasks = pq.read_table(tmp_path / "meta/tasks.parquet")
    assert tasks[tasks.schema.pandas_metadata["index_columns"][0]].to_pylist() == ["explore"]
    last = pq.read_table(tmp_path / "meta/episodes/chunk-000/file-000.parquet").to_pylist()[1]
    table = pq.read_table(tmp_path / info["data_path"].format(chunk_index=0, file_index=0)).to_pydict()
    assert (last["dataset_from_index"], last["dataset_to_index"], table["index"]) == (12, 19, list(range(19)))
    assert np.allclose(table["reward"][12:], episodes[1]["reward"])
    with av.open(str(tmp_path / info["video_path"].format(video_key="top", chunk_index=0, file_index=0))) as video:
        times = [frame.time for frame in video.decode(video=0)]
    # LeRobot refuses a frame that is further than this from its step.
    assert np.allclose(times[12:], np.add(table["timestamp"][12:], last["videos/top/from_timestamp"]), atol=1e-4)


@pytest.mark.parametrize(
    ("episodes", "options", "message"),
    [
        ([], {}, "no episodes"),
        ([small_robot(3, 0), {"action": np.zeros((3, 2))}], {}, "same streams"),
        ([{"../top": np.zeros((1, 8, 8, 3))}], {}, "Rename"),
        ([{"index": [1]}], {}, "Rename"),
        ([small_robot(3, 0)], {"columns": {"action": ["v"]}}, "action of 2"),
    ],
)
def test_a_failed_recording_leaves_nothing_behind(tmp_path, episodes, options, message):
    with pytest.raises(InputError, match=message):
        write_lerobot(tmp_path / "set", episodes, fps=10, **options)
    assert not list(tmp_path.iterdir())


def test_a_folder_with_anything_in_it_is_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_lerobot(tmp_path, [small_robot(3, 0)], fps=10)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_video_is_in_the_form_that_browsers_play(tmp_path):
    path = write_video(tmp_path / "a.mp4", (numbered(number, height=31) for number in range(9)), fps=29.97)
    with av.open(str(path)) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt, stream.height) == ("h264", "yuv420p", 32)
        assert float(stream.average_rate) == pytest.approx(29.97)
        assert numbers_of(frame.to_ndarray(format="rgb24") for frame in video.decode(stream)) == list(range(9))
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
