import pickle
import struct

import av
import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError, OnlookerWarning
from onlooker.recordings import resize, video
from tests.recordings.makers import cut_off, make_frames, make_video, number_of, numbered, numbers_of


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("a.mp4", "libx264", {"x264-params": "open-gop=1"}),
        ("a.mkv", "libx264", {}),
        ("a.ts", "libx264", {}),
        ("a.avi", "libx264", {}),
        ("a.MOV", "libx265", {"x265-params": "log-level=none:keyint=12", "preset": "ultrafast"}),
        ("a.webm", "libvpx-vp9", {"g": "12"}),
        ("a.avi", "mpeg4", {"bf": "2"}),
        ("a.avi", "mjpeg", {}),
    ],
)
def test_any_order_of_reading_gives_the_frames_asked_for(tmp_path, name, codec, options):
    recording = onlooker.open(make_video(tmp_path / name, range(60), 30, codec, options=options))
    frames = recording[0]["camera"]
    steps = np.random.default_rng(0).integers(-60, 60, 80)
    assert [number_of(frames[step]) for step in steps] == (steps % 60).tolist()
    assert numbers_of(frames) == numbers_of(np.asarray(frames)) == list(range(60))
    assert numbers_of(frames[50:5:-2]) == list(range(50, 5, -2))
    assert recording.fps == 30
    with pytest.raises(IndexError):
        frames[60]


def test_one_frame_costs_one_group_and_the_next_frame_one_more(tmp_path, monkeypatch):
    frames = onlooker.open(make_video(tmp_path / "a.mp4", range(600)))[0]["camera"]
    decoded = []

    class Counting:
        def __init__(self, path):
            self.container = av.open(str(path))

        def __getattr__(self, name):
            return getattr(self.container, name)

        def decode(self, stream):
            return (decoded.append(frame.pts) or frame for frame in self.container.decode(stream))

    monkeypatch.setattr(video, "_open", Counting)
    assert number_of(frames[500]) == 500
    assert (first := len(decoded)) <= 12
    assert [number_of(frames[step]) for step in range(501, 560)] == list(range(501, 560))
    assert len(decoded) == first + 59


@pytest.mark.parametrize(("matrix", "turns"), [((0, 1, -1, 0), -1), ((-1, 0, 0, -1), 2), ((0, -1, 1, 0), 1)])
def test_a_phone_video_is_turned_upright(tmp_path, matrix, turns):
    path = make_video(tmp_path / "a.mp4", [7])
    contents = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", contents, contents.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(contents)
    recording, upright = onlooker.open(path), np.rot90(numbered(7), turns)
    assert recording.streams["camera"].shape == upright.shape
    assert np.abs(recording[0]["camera"][0].astype(int) - upright).mean() < 3


def test_a_clip_that_was_trimmed_without_re_encoding_starts_where_players_start(tmp_path):
    whole = make_video(tmp_path / "whole.mp4", range(30))
    with av.open(str(whole)) as source, av.open(str(tmp_path / "trimmed.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                shift = round(0.5 / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                trimmed.mux(packet)
    frames = onlooker.open(tmp_path / "trimmed.mp4")[0]["camera"]
    assert (number_of(frames[20]), number_of(frames[0]), numbers_of(frames)) == (25, 5, list(range(5, 30)))


def test_a_variable_rate_keeps_true_times_and_resamples_on_earlier_frames(tmp_path):
    times = [0, 40, 130, 210, 290, 460, 500]
    path = make_video(tmp_path / "a.mkv", range(7), milliseconds=times)
    assert np.allclose(onlooker.open(path)[0].timestamps * 1000, times)
    assert numbers_of(onlooker.open(path, fps=10)[0]["camera"]) == [0, 1, 2, 4, 4, 6]


def test_split_cuts_at_gaps_and_resampling_does_not_fill_them(tmp_path):
    path = make_video(tmp_path / "a.mkv", range(7), milliseconds=[0, 100, 200, 5000, 5100, 5200, 5300])
    recording = onlooker.open(path, split="gaps", fps=5)
    assert {episode.id: numbers_of(episode["camera"]) for episode in recording} == {"a.0": [0, 2], "a.1": [3, 5]}
    assert onlooker.open(path).fps == 10


def test_a_folder_is_in_natural_order_without_its_broken_videos(tmp_path):
    for number in (10, 2, 1, 3):
        make_video(tmp_path / f"run{number}.mp4", range(number, number + 200), muxer={"movflags": "faststart"})
    cut_off(tmp_path / "run3.mp4")
    (tmp_path / "run4.mp4").write_text("ffconcat version 1.0\nfile run1.mp4\n")
    (tmp_path / "._run1.mp4").write_bytes(b"Finder's notes")
    with pytest.warns(OnlookerWarning, match="Skipped 2 of the 5"):
        recording = onlooker.open(tmp_path)
    assert [number_of(episode["camera"][0]) for episode in recording] == [1, 2, 10]


def test_a_video_at_another_rate_is_brought_to_the_usual_one(tmp_path):
    for name, fps in [("a", 10), ("b", 20), ("c", 10)]:
        make_video(tmp_path / f"{name}.mp4", range(6), fps)
    with pytest.warns(OnlookerWarning, match="to 10 fps"):
        assert numbers_of(onlooker.open(tmp_path)[1]["camera"]) == [0, 2, 4]


def test_cached_pictures_equal_resized_frames_and_follow_a_changed_source(tmp_path):
    path = make_video(tmp_path / "a.mp4", range(20))
    old = onlooker.open(path)[0]
    assert np.array_equal(old.pictures("camera", (7, 24)), [resize(frame, (7, 24)) for frame in old["camera"]])
    assert old.cache_key("camera") == onlooker.open(path)[0].cache_key("camera")
    assert old.cache_key("camera") != onlooker.open(path, fps=5)[0].cache_key("camera")
    make_video(path, range(100, 120))
    assert numbers_of(onlooker.open(path)[0].pictures("camera", (7, 24))) == list(range(100, 120))
    with pytest.raises(InputError, match="has changed since it was opened"):
        old["camera"][3]


def test_a_recording_can_be_sent_to_another_process(tmp_path):
    recording = onlooker.open(make_video(tmp_path / "a.mp4", range(8)), fps=5)
    recording[0]["camera"][1]
    assert numbers_of(pickle.loads(pickle.dumps(recording))[0]["camera"]) == [0, 2, 4, 6]


def test_frames_are_in_natural_order_and_fps_states_their_rate(tmp_path):
    (make_frames(tmp_path, range(12), "Frame_{}.PNG") / ".DS_Store").write_bytes(b"\0")
    recording = onlooker.open(tmp_path, fps=4)
    assert numbers_of(recording[0]["camera"]) == list(range(12))
    assert recording[0].span == (0, 2.75)


def test_frames_named_by_seconds_are_in_the_order_of_time(tmp_path):
    for number, name in enumerate(["1.0", "1.25", "1.5", "10"]):
        make_frames(tmp_path, [number], f"{name}.png")
    assert numbers_of(onlooker.open(tmp_path)[0]["camera"]) == [0, 1, 2, 3]


def test_each_folder_of_frames_is_an_episode_unless_a_frame_is_broken(tmp_path):
    for episode in (1, 2, 10):
        make_frames(tmp_path / f"take{episode}", range(episode, episode + 3))
    (tmp_path / "take2/3.png").write_bytes(b"")
    with pytest.warns(OnlookerWarning, match=r"3\.png is not a picture"):
        recording = onlooker.open(tmp_path)
    assert {each.id: numbers_of(each["camera"]) for each in recording} == {"take1": [1, 2, 3], "take10": [10, 11, 12]}
    assert numbers_of(recording[0].pictures("camera", (8, 12))) == [1, 2, 3]
    make_frames(tmp_path / "take1", [9], "2.png")
    assert numbers_of(recording[0].pictures("camera", (8, 12))) == [1, 9, 3]


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    path = make_video(tmp_path / "a.mp4", range(5))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert numbers_of(onlooker.open(path)[0]["camera"]) == list(range(5))
