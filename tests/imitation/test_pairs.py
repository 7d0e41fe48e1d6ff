import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError
from onlooker.imitation import pair
from onlooker.imitation.pairing import as_film
from onlooker.learning.roles import observation_streams
from tests.recordings.makers import make_video, number_of, numbered, numbers_of


def folder(path, **numbers):
    for name, number in numbers.items():
        make_video(path / f"{name}.mp4", [number] * 3)
    return onlooker.open(path)


def shown(recording):
    return [number_of(episode[recording.cameras[0]][0]) for episode in recording]


def test_folders_are_matched_by_name_and_the_unmatched_are_named(tmp_path):
    own, demos = folder(tmp_path / "own", cup=1, lid=2, mug=3), folder(tmp_path / "demos", bowl=9, CUP=11, mug=13)
    with pytest.warns(UserWarning, match=r"lid of .*own; bowl of .*demos"):
        own, demos = pair(own, demos)
    assert (shown(own), shown(demos)) == ([1, 3], [11, 13])


def test_numbers_in_names_match_unless_they_may_be_offset(tmp_path):
    own = folder(tmp_path / "own", run0=0, run1=1, run2=2)
    folder(tmp_path / "demos", b_002=12, z_000=10, a_001=11)
    assert shown(pair(own, str(tmp_path / "demos"))[1]) == [10, 11, 12]
    with pytest.raises(InputError, match=r"may be offset by one: run0 of .* and take3 of"):
        pair(own, folder(tmp_path / "from_one", take1=10, take2=11, take3=12))


def test_padded_numbers_match_even_where_some_whole_names_do(tmp_path):
    own = folder(tmp_path / "own", **{"8": 8, "9": 9, "10": 10})
    assert shown(pair(own, folder(tmp_path / "demos", **{"08": 18, "09": 19, "10": 20}))[1]) == [18, 19, 20]
    with pytest.raises(InputError, match="may be offset"):
        pair(own, folder(tmp_path / "later", **{"9": 18, "10": 19, "11": 20}))


def test_a_list_is_matched_by_position_whatever_the_names(tmp_path):
    own, demos = folder(tmp_path / "own", a=1, b=2), folder(tmp_path / "demos", a=11, b=12)
    assert shown(pair(own, list(demos)[::-1])[1]) == [12, 11]
    with pytest.raises(InputError, match=r"2 episodes .* 1 demonstrations"):
        pair(own, [demos[0]])


def test_one_of_two_cameras_becomes_the_demonstration():
    streams = {"images.top": [numbered(1)] * 3, "images.side": [numbered(2)] * 3, "action": np.zeros((3, 2))}
    recording = onlooker.Recording.from_arrays([streams])
    own, demos = pair(recording, "side")
    assert (list(own.streams), shown(demos)) == (["images.top", "action"], [2])
    with pytest.raises(InputError, match=r"neither a path nor a camera.*images\.top"):
        pair(recording, "front")


def mime_pair(path, person=True):
    make_video(path / "rd_kinect_rgb.mp4", range(5))
    if person:
        make_video(path / "hd_kinect_rgb.mp4", range(100, 109))
    lines = [str({"right_s0": step / 4, "left_e1": -step}) for step in range(21)]
    (path / "joint_angles.txt").write_text("\r\n".join(["{'l_gripper_l_finger_joint': 0.0}", *lines, ""]))
    (path / "left_gripper.txt").write_text("100.0\n" * 6 + "3.5\n" * 3)
    (path / "right_gripper.txt").write_text("100.0\n")


def test_mime_gives_both_videos_and_the_joints_on_the_robots_clock(tmp_path):
    for id in "1/4315Aug02", "1/4401Aug03", "12/4315Aug02":
        mime_pair(tmp_path / id, person=id != "1/4401Aug03")
    with pytest.warns(UserWarning, match=r"1/4401Aug03: .* has no hd_kinect_rgb\.mp4"):
        recording = onlooker.open(tmp_path)
    assert [(each.id, each.task) for each in recording] == [("1/4315Aug02", "1"), ("12/4315Aug02", "12")]
    assert recording.streams["state"].columns == ("left_e1", "right_s0", "left_gripper", "right_gripper")
    assert recording[0]["state"][[0, 3]].tolist() == [[0, 0, 100, 100], [-15, 3.75, 3.5, 100]]
    assert np.array_equal(recording[0]["action"][:-1], recording[0]["state"][1:])
    assert [each.name for each in observation_streams(recording, None)] == ["rd_kinect_rgb"]
    assert numbers_of(pair(recording, "hd_kinect_rgb")[1][0]["hd_kinect_rgb"]) == [100, 102, 104, 106, 108]
    assert number_of(as_film(tmp_path / "12/4315Aug02", "hd_kinect_rgb")[0]) == 100
    assert [onlooker.open(tmp_path / part)[0].id for part in ("12", "12/4315Aug02")] == ["4315Aug02"] * 2


@pytest.mark.parametrize("line", ["__import__('os').abort()", "{'left_e1': 0.1, 'right_s", "[1, 2]"])
def test_a_line_of_joint_angles_is_read_and_never_run(tmp_path, line):
    mime_pair(tmp_path)
    (tmp_path / "joint_angles.txt").write_text("{'left_e1': 0}\n" + line)
    with pytest.raises(InputError, match=r"Line 2 of .*joint_angles\.txt"):
        onlooker.open(tmp_path)
