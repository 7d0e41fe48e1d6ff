import shutil

import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError, OnlookerWarning
from tests.recordings.makers import (
    CAMERA,
    cut_off,
    edit_entries,
    edit_info,
    expected,
    make_lerobot,
    make_video,
    numbers_of,
)

LENGTHS = {0: 14, 2: 1, 3: 20, 7: 9}


def assert_own_steps(recording, ids):
    assert [episode.id for episode in recording] == [str(id) for id in ids]
    for id, episode in zip(ids, recording, strict=True):
        assert numbers_of(episode[CAMERA]) == episode["action"][:, 0].tolist() == expected(id, LENGTHS[id])


def video_of(root, episode):
    return root / f"videos/chunk-000/{CAMERA}/episode_{episode:06d}.mp4"


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("version", ["v2.0", "v2.1", "v3.0"])
def test_each_episode_has_its_own_pictures_actions_and_task(tmp_path, version, embedded):
    recording = onlooker.open(make_lerobot(tmp_path, LENGTHS, version, embedded=embedded))
    assert_own_steps(recording, LENGTHS)
    assert (recording.fps, recording.cameras, recording.vectors) == (10, [CAMERA], ["action"])
    assert recording.streams["action"].columns == ("left", "right")
    assert recording.streams[CAMERA].shape == (32, 48, 3)  # though declared channels-first
    assert (recording[2].task, recording[2].span) == ("task 3", (0, 1.9))
    assert numbers_of(recording[3].pictures(CAMERA, (16, 24))) == expected(7, 9)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda root: video_of(root, 3).unlink(), "episode_000003.mp4 is missing"),
        (lambda root: cut_off(video_of(root, 3)), "not a readable video"),
        (lambda root: make_video(video_of(root, 3), range(15)), "15 frames for 20 steps"),
        (lambda root: make_video(video_of(root, 3), range(40)), "40 frames for 20 steps"),
        (lambda root: cut_off(root / "data/chunk-000/episode_000003.parquet"), "cut off"),
        (lambda root: shutil.copy(*(root / f"data/chunk-000/episode_00000{i}.parquet" for i in (0, 3))), "0 rows"),
    ],
)
def test_a_broken_episode_is_skipped_and_shifts_no_other(tmp_path, damage, reason):
    damage(make_lerobot(tmp_path, LENGTHS))
    with pytest.warns(OnlookerWarning, match=reason):
        recording = onlooker.open(tmp_path)
    assert_own_steps(recording, [0, 2, 7])
    assert [skipped.id for skipped in recording.skipped] == ["3"]


def test_many_lost_episodes_give_one_warning_and_their_vectors_can_still_be_read(tmp_path):
    make_lerobot(tmp_path, LENGTHS)
    for episode in (0, 2, 3):
        video_of(tmp_path, episode).unlink()
    with pytest.warns(OnlookerWarning, match="Skipped 3 of the 4") as warned:
        assert_own_steps(onlooker.open(tmp_path), [7])
    assert len(warned) == 1
    assert len(onlooker.open(tmp_path, streams="action")) == 4


def test_a_camera_that_no_episode_has_is_dropped_unless_it_is_asked_for(tmp_path):
    edit_info(make_lerobot(tmp_path, LENGTHS), lambda info: info["features"].update(wrist={"dtype": "video"}))
    with pytest.warns(OnlookerWarning, match="wrist"):
        assert_own_steps(onlooker.open(tmp_path), LENGTHS)
    with pytest.raises(InputError, match=r"has 'wrist'.*missing"):
        onlooker.open(tmp_path, streams=["wrist"])


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_files_are_found_when_the_template_does_not_match_the_folders(tmp_path, version):
    (make_lerobot(tmp_path, LENGTHS, version) / "videos").rename(tmp_path / "video")
    assert_own_steps(onlooker.open(tmp_path), LENGTHS)


def test_times_that_drift_in_a_shared_video_shift_no_frame(tmp_path):
    def drift(entries):
        for position, entry in enumerate(entries):
            for side in ("from", "to"):
                entry[f"videos/{CAMERA}/{side}_timestamp"] += 0.04 * position
        return entries

    edit_entries(make_lerobot(tmp_path, LENGTHS, "v3.0"), drift)
    assert_own_steps(onlooker.open(tmp_path), LENGTHS)


def test_an_episode_dropped_from_the_list_but_not_from_the_video_shifts_no_frame(tmp_path):
    edit_entries(make_lerobot(tmp_path, LENGTHS, "v3.0"), lambda entries: entries[:2] + entries[3:])
    assert_own_steps(onlooker.open(tmp_path), [0, 2, 7])


def test_the_timestamps_overrule_a_declared_rate(tmp_path):
    with pytest.warns(OnlookerWarning, match="declares 30 fps"):
        recording = onlooker.open(make_lerobot(tmp_path, LENGTHS, "v3.0", fps=30, true_fps=10))
    assert recording.fps == pytest.approx(10)
    assert_own_steps(recording, LENGTHS)


def test_a_list_of_episodes_that_was_cut_off_loses_only_its_last_line(tmp_path):
    cut_off(make_lerobot(tmp_path, LENGTHS) / "meta/episodes.jsonl")
    with pytest.warns(OnlookerWarning, match="Line 4"):
        assert_own_steps(onlooker.open(tmp_path), [0, 2, 3])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_path": "../other/data/chunk-000/episode_{episode_index:06d}.parquet"}, "outside the dataset"),
        ({"data_path": "{nonsense}.parquet"}, "cannot be filled in"),
        ({"codebase_version": "v1.6"}, "its version is v1.6"),
        ({"fps": 0}, "its fps is 0"),
        ({"features": None}, "info.json cannot be used"),
    ],
)
def test_unusable_metadata_is_refused_with_the_cause(tmp_path, change, message):
    make_lerobot(tmp_path / "other", {0: 3})
    edit_info(make_lerobot(tmp_path / "set", {0: 3}), lambda info: info.update(change))
    with pytest.raises(InputError, match=message):
        onlooker.open(tmp_path / "set")


def test_links_may_lead_to_a_hugging_face_cache_and_nowhere_else(tmp_path):
    snapshot, blobs = make_lerobot(tmp_path / "repo/snapshots/abc", LENGTHS), tmp_path / "repo/blobs"
    blobs.mkdir()
    for number, file in enumerate([path for path in snapshot.rglob("*") if path.is_file()]):
        file.symlink_to(file.rename(blobs / str(number)))
    assert_own_steps(onlooker.open(snapshot), LENGTHS)
    with pytest.raises(InputError, match="outside the dataset"):
        onlooker.open(shutil.copytree(snapshot, tmp_path / "elsewhere", symlinks=True))


@pytest.mark.parametrize("embedded", [False, True])
def test_a_fingerprint_follows_the_contents_and_not_the_place_or_selection(tmp_path, embedded):
    original = onlooker.open(make_lerobot(tmp_path / "a", LENGTHS, embedded=embedded))
    moved = shutil.copytree(tmp_path / "a", tmp_path / "b")
    parts = onlooker.open(moved, episodes=[3], streams=["action"], fps=5, split=1)
    assert [part.fingerprint for part in parts] == [original[2].fingerprint] * 2
    assert np.allclose([part.span for part in parts], [(0, 0.8), (1, 1.8)])
    assert len({episode.fingerprint for episode in original}) == 4


def test_other_pictures_under_the_same_id_give_another_fingerprint(tmp_path):
    before = onlooker.open(make_lerobot(tmp_path, {0: 5}))[0].fingerprint
    make_video(video_of(tmp_path, 0), range(50, 55))
    assert onlooker.open(tmp_path)[0].fingerprint != before
