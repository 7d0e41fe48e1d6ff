import sqlite3
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

import onlooker
from onlooker.errors import InputError, OnlookerWarning
from tests.recordings.makers import cut_off, numbered, numbers_of

START = 1_700_000_000 * 10**9
STORES = {"bag": get_typestore(Stores.ROS1_NOETIC)} | dict.fromkeys(("db3", "mcap"), get_typestore(Stores.LATEST))


def make_bag(folder, kind, messages, trailing=b""):
    """Each message is its second, topic, type and fields."""
    store, path = STORES[kind], folder / ("run.bag" if kind == "bag" else "run")
    header = {"stamp": store.types["builtin_interfaces/msg/Time"](0, 0), "frame_id": ""} | (
        {"seq": 0} if kind == "bag" else {}
    )
    plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if kind == "bag" else rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        connections = {}
        for second, topic, name, fields in sorted(messages, key=lambda each: each[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            if name.endswith("Twist"):
                fields = {key: store.types["geometry_msgs/msg/Vector3"](*value) for key, value in fields.items()}
            elif name.startswith(("sensor_msgs", "trajectory_msgs")):
                fields = fields | {"header": store.types["std_msgs/msg/Header"](**header)}
            raw = (store.serialize_ros1 if kind == "bag" else store.serialize_cdr)(store.types[name](**fields), name)
            writer.write(connections[topic], START + round(second * 1e9), bytes(raw) + trailing)
    return path


def image(second, pixels, encoding="rgb8", padding=0, trailing=0, topic="/camera"):
    rows = np.pad(
        np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1), [(0, 0), (0, padding)], constant_values=77
    )
    fields = {"height": pixels.shape[0], "width": pixels.shape[1], "encoding": encoding, "step": rows.shape[1]}
    fields |= {"is_bigendian": int(pixels.dtype.byteorder == ">"), "data": np.pad(rows.ravel(), (0, trailing))}
    return second, topic, "sensor_msgs/msg/Image", fields


def twist(second, speed):
    return second, "/cmd_vel", "geometry_msgs/msg/Twist", {"linear": (speed, 0, 0), "angular": (0, 0, -speed)}


def joints(second, **positions):
    fields = {"name": list(positions), "position": np.array(list(positions.values()), float)}
    return (
        second,
        "/joint_states",
        "sensor_msgs/msg/JointState",
        fields | dict.fromkeys(("velocity", "effort"), np.zeros(0)),
    )


def drive():
    """Pictures at 10 Hz, and commands at 4 Hz that say their own time."""
    return [image(step / 10, numbered(step)) for step in range(80)] + [twist(t, t) for t in np.arange(0.12, 8, 0.25)]


@pytest.mark.parametrize("kind", STORES)
def test_each_frame_gets_the_latest_earlier_message_in_any_order_of_reading(tmp_path, kind):
    path = make_bag(tmp_path, kind, drive(), trailing=bytes(16))
    recording = onlooker.open(path, streams="/camera,/cmd_vel:angular.z,linear.x")
    [episode], sent = recording, 0.12 + (np.arange(2, 80) / 10 - 0.12) // 0.25 * 0.25
    assert recording.fps == pytest.approx(10) and numbers_of(episode["/camera"]) == list(range(2, 80))
    assert numbers_of(episode["/camera"][[70, 3, 3, 45]]) == [72, 5, 5, 47]
    assert episode["/cmd_vel:angular.z,linear.x"] == pytest.approx(np.c_[-sent, sent])
    assert onlooker.open(tmp_path).streams["/cmd_vel"].columns[::5] == ("linear.x", "angular.z")


COLOURS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
GREY = COLOURS[..., :1].repeat(3, 2)


@pytest.mark.parametrize(
    ("pixels", "encoding", "expected"),
    [
        (COLOURS[..., ::-1], "bgr8", COLOURS),
        (np.dstack([COLOURS[..., ::-1], GREY[..., 0]]), "bgra8", COLOURS),
        (GREY[..., 0], "mono8", GREY),
        (GREY[..., 0] * np.uint16(257), "mono16", GREY),
        ((GREY[..., 0] * np.uint16(256) + np.uint16(128)).astype(">u2"), "mono16", GREY),
        ((GREY[..., 0] / 255 * 8000).round().astype(np.uint16), "16UC1", GREY),
        (np.where(GREY[..., 0] > 9, GREY[..., 0] / 255 * 8, np.nan).astype(np.float32), "32FC1", GREY * (GREY > 9)),
    ],
)
def test_encodings_with_padded_rows_and_trailing_bytes(tmp_path, pixels, encoding, expected):
    path = make_bag(tmp_path, "mcap", [image(0, pixels, encoding, padding=3, trailing=5)])
    assert onlooker.open(path)[0]["/camera"][0] == pytest.approx(expected, abs=1)


def test_compressed_pictures(tmp_path):
    Image.fromarray(COLOURS).save(file := BytesIO(), "PNG")
    fields = {"format": "rgb8; png compressed bgr8", "data": np.frombuffer(file.getvalue(), np.uint8)}
    path = make_bag(tmp_path, "bag", [(0, "/camera", "sensor_msgs/msg/CompressedImage", fields)])
    assert np.array_equal(onlooker.open(path)[0]["/camera"][0], COLOURS)


def test_joints_are_matched_by_name_though_they_change_order_and_come_from_two_nodes(tmp_path):
    messages = [joints(0, wrist=1, elbow=2), joints(0.1, grip=3), joints(0.2, elbow=4, wrist=5), joints(0.3, grip=6)]
    [episode] = onlooker.open(make_bag(tmp_path, "db3", messages))
    assert episode.streams["/joint_states"].columns == ("elbow", "grip", "wrist")
    assert episode["/joint_states"].tolist() == [[2, 3, 1], [4, 3, 5], [4, 6, 5]]


def test_a_trajectorys_joints_are_matched_by_name(tmp_path):
    def trajectory(second, **positions):
        types, none = STORES["db3"].types, np.zeros(0)
        point = types["trajectory_msgs/msg/JointTrajectoryPoint"](
            np.array(list(positions.values())), none, none, none, types["builtin_interfaces/msg/Duration"](0, 0)
        )
        return second, "/arm", "trajectory_msgs/msg/JointTrajectory", {"joint_names": [*positions], "points": [point]}

    bag = make_bag(tmp_path, "db3", [trajectory(0, j10=1.0, j2=2.0), trajectory(0.1, j2=3.0, j10=4.0)])
    [episode] = onlooker.open(bag, streams="/arm:points.0.positions")
    [stream] = episode.streams.values()
    assert stream.columns == ("points.0.positions.j2", "points.0.positions.j10")
    assert episode[stream.name].tolist() == [[2, 1], [3, 4]]


def test_an_array_that_shrinks_keeps_no_stale_value(tmp_path):
    messages = [
        (step / 10, "/joy", "sensor_msgs/msg/Joy", {"axes": np.float32(axes), "buttons": np.zeros(0, np.int32)})
        for step, axes in enumerate([[1, 2], [3], [4, 5]])
    ]
    [episode] = onlooker.open(make_bag(tmp_path, "db3", messages))
    np.testing.assert_array_equal(episode["/joy"], [[1, 2], [3, np.nan], [4, 5]])


def test_a_bag_without_definitions_whose_two_records_disagree_loses_no_message(tmp_path):
    path = make_bag(tmp_path, "db3", drive())
    with closing(sqlite3.connect(path / "run.db3")) as database, database:
        database.execute("DELETE FROM message_definitions")
        database.execute("UPDATE topics SET type_description_hash = ''")
    about = (path / "metadata.yaml").read_text()
    (path / "metadata.yaml").write_text(
        about.replace("type_description_hash: RIHS01_", "type_description_hash: RIHS01_0")
    )
    assert len(onlooker.open(path)[0]) == 78


def test_a_late_topic_and_a_camera_that_dies_are_named(tmp_path):
    messages = [*drive(), joints(7, elbow=1), *(image(step / 10, COLOURS, topic="/wrist") for step in range(50))]
    with pytest.warns(OnlookerWarning) as caught:
        [episode] = onlooker.open(make_bag(tmp_path, "mcap", messages))
    assert ["second half" in str(caught[0].message), "left out" in str(caught[1].message)] == [True, True]
    assert "/joint_states" not in episode and episode.timestamps[-1] == pytest.approx(5.4)


def test_a_picture_that_comes_once_does_not_set_the_clock(tmp_path):
    with pytest.warns(OnlookerWarning, match="/a_map: It comes seldom"):
        assert len(onlooker.open(make_bag(tmp_path, "db3", [image(0, COLOURS, topic="/a_map"), *drive()]))[0]) == 78


def lose_messages(path):
    with closing(sqlite3.connect(path / "run.db3")) as database, database:
        database.execute("DELETE FROM messages WHERE id > 20")


@pytest.mark.parametrize(
    ("kind", "messages", "harm", "streams", "cause"),
    [
        ("bag", drive(), cut_off, None, "cut off or damaged"),
        ("db3", drive(), lose_messages, None, "20 of the 112 messages"),
        ("mcap", drive(), None, "/cmd_vel:linear.w", "Its fields are: linear.x"),
        ("mcap", drive(), None, "/camera,/lidar", "no stream '/lidar'"),
        ("db3", [image(0, COLOURS, "nv24")], None, None, "encoding 'nv24'"),
        ("db3", [(0, "/talk", "std_msgs/msg/String", {"data": "hello"})], None, None, "None of the 1 messages"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, kind, messages, harm, streams, cause):
    path = make_bag(tmp_path, kind, messages)
    if harm:
        harm(path)
    with pytest.raises(InputError, match=cause):
        onlooker.open(path, streams=streams)


def test_bags_convert_to_one_lerobot_dataset(tmp_path, command):
    for name, kind in ("monday", "bag"), ("tuesday", "mcap"):
        (tmp_path / name).mkdir()
        make_bag(tmp_path / name, kind, [*drive(), joints(0, elbow=1.5)])
    assert command("convert monday tuesday -o both --streams /camera,/joint_states,/cmd_vel:linear.x,angular.z")[0] == 0
    first, second = onlooker.open("both")
    assert set(first.streams) == {"action", "observation.state", "observation.images.camera"}
    assert first.streams["action"].columns == ("linear.x", "angular.z")
    assert numbers_of(second["observation.images.camera"]) == list(range(2, 80))
    assert second["action"][0] == pytest.approx([0.12, -0.12])
