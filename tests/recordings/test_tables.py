import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError, OnlookerWarning
from tests.recordings.makers import make_video, numbers_of


def open_with(folder, text, frames=3, fps=10, **options):
    path = make_video(folder / "run.mp4", range(frames), fps)
    (folder / "Run.CSV").write_bytes(text if isinstance(text, bytes) else text.encode())
    return onlooker.open(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "angle,speed\n0.5,1\n-1.25,2\n3,\n",
        "angle;speed\r\n0,5;1\r\n-1,25;2\r\n3;\r\n;\r\n",
        "\ufeffangle\tspeed\n0.5\t1\n\n-1.25\t2\n3\tNaN",
        'angle, speed\n"0,5", 1\n"-1,25", 2\n3, N/A\n',
        "Drive of 3 May,\n\nangle,speed\n5e-1,1\n−1.25,2\n+3,\n",
        "Exported by logger 2\nrate,10\nangle,speed\n0.5,1\n-1.25,2\n3,\n",
        "# angle,speed\n0.5,1\n-1.25,2\n3,nan\n",
        ",angle,file,speed\n0,0.5,a;1.png,1\n1,-1.25,b;2.png,2\n2,3,c;3.png,\n",
        "angle,speed\n-,-\n0.5,1\n# lap two\n-1.25,2\n3,#N/A\n",
        "sep=;\nangle;speed\n0.5;1\n-1.25;2\n3;\n",
    ],
)
def test_a_table_gives_the_same_streams_however_it_was_saved(tmp_path, text):
    recording = open_with(tmp_path, text)
    assert recording.vectors == ["angle", "speed"]
    np.testing.assert_array_equal(recording[0]["angle"], [[0.5], [-1.25], [3]])
    np.testing.assert_array_equal(recording[0]["speed"], [[1], [2], [np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4\n", "2 rows for 3 frames"),
        ("1,2\n3,4\n5,6\n", "no header"),
        ("a,b\n1,2\n3,oops\n5,6\n", "Line 3 .* 'oops' under 'b'"),
        ("a,b\n1,5,2\n3,5,4\n5,5,6\n", "decimal commas"),
        ("a\tb\n1,250\t2\n3,500\t4\n5\t6\n", "decimals or thousands"),
        ("a;b\n1.5;2\n3,5;4\n5;6\n", "other numbers have a decimal point"),
        ("a,b\n1,2\n#DIV/0!,4\n5,6\n", "Line 3 .* '#DIV/0!' under 'a'"),
        ("a,b\nrad,m/s\n1,2\n3,4\n5,6\n", "row of units"),
        ("a,A\n1,2\n3,4\n5,6\n", "two columns called"),
        ("a,b\n1,2\n3,4\n5", "Line 4 .* too few cells"),
        ("a,b\n1,2\n3,4\n5,6\n".encode("utf-16"), "CSV UTF-8"),
        ("time,a\n1700000000,1\n1700000001,2\n", "from the video's start"),
        ("", "no column of numbers"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause_but_its_video_still_opens(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        open_with(tmp_path, text)
    assert len(open_with(tmp_path, text, streams=["camera"])[0]) == 3


@pytest.mark.parametrize("seed", range(5))
def test_each_frame_takes_the_latest_earlier_row(tmp_path, seed):
    rng = np.random.default_rng(seed)
    times = np.append(rng.choice(3000, rng.integers(40, 90), replace=False), 3000)
    rows = "".join(f"{time},{time}\n" for time in times)  # in no order
    episode = open_with(tmp_path, "Time (ms),value\n" + rows, frames=30)[0]
    frames = [frame for frame in range(30) if frame * 100 >= times.min()]
    assert numbers_of(episode["camera"]) == frames
    assert episode["value"][:, 0].tolist() == [max(t for t in times if t <= frame * 100) for frame in frames]


@pytest.mark.parametrize("clock", [lambda i: f"{i / 30:.3f}", lambda i: 1.7e9 + i / 30, lambda i: i / 25, str])
def test_a_row_a_frame_stays_so_under_a_rounded_or_foreign_clock(tmp_path, clock):
    text = "t,value\n" + "".join(f"{clock(frame)},{frame}\n" for frame in range(30))
    assert open_with(tmp_path, text, frames=30, fps=30)[0]["value"][:, 0].tolist() == list(range(30))


def test_frames_long_after_the_last_row_are_left_out_with_a_warning(tmp_path):
    with pytest.warns(OnlookerWarning, match="does not cover"):
        assert len(open_with(tmp_path, "time,a\n0,1\n0.2,2\n", frames=30)[0]) == 5


def test_tables_in_a_folder_may_differ_in_case_order_and_extra_columns(tmp_path):
    for name, text in {"a": "x,y\n1,2", "b": "Y,X\n4,3", "c": "x,y,z\n5,6,7", "d": "x\n8"}.items():
        make_video(tmp_path / f"{name}.mp4", [0])
        (tmp_path / f"{name}.csv").write_text(text)
    with pytest.warns(OnlookerWarning, match="Only 1 of 4|no stream 'y'"):
        recording = onlooker.open(tmp_path)
    assert [(each["x"].item(), each["y"].item()) for each in recording] == [(1, 2), (3, 4), (5, 6)]
