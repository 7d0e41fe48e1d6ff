import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError
from onlooker.recordings.spans import flags_of, read_spans

RECORDING = onlooker.Recording.from_arrays([{"x": np.zeros(200)}] * 2, fps=2)


def flagged(tmp_path, text, recording=RECORDING):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    return [np.flatnonzero(each).tolist() for each in flags_of(read_spans(tmp_path / "labels.csv"), recording)]


@pytest.mark.parametrize(
    "text",
    [
        "episode,start,end\n1,60.5,61.5\n",
        "clip,first_frame,last_frame,note\n1,121,123,a cat\n",
        "\ufeffMy labels\r\n\r\nEpisode;Start (s);End (s)\r\n;;\r\n001;60,5;61,5\r\n",
        "End\tStart\tVideo\n# checked twice\n1:01.5\t0:01:00.5\t1.MP4\n",
        "episode,start,end\n1,60.5 s,61 s\n1,61,61.5\n",
        "episode,start,end,label\n1,0,60,Normal\n1,60.5,61.5,cat\n0,0,9,FALSE\n",
    ],
)
def test_every_spelling_gives_the_same_frames(tmp_path, text):
    assert flagged(tmp_path, text) == [[], [121, 122, 123]]


def test_one_episode_needs_no_name(tmp_path):
    assert flagged(tmp_path, "start,end\n0,0.5\n", RECORDING[:1]) == [[0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n", "no header"),
        ("start,end\n1,2\n", "names episode ''"),
        ("episode,start,end\n7,1,2\n", "Line 2 .* names episode '7'"),
        ("episode,start,end\n1,5,2\n", "ends before it starts"),
        ("episode,start,end\n1,121,123\n", "runs from 0 to 99.5 seconds"),
        ("episode,start,end\n1,soon,3\n", "'soon' under 'start'"),
        ("episode,start,end\n1,3\n", "'' under 'end'"),
        ("episode,start,end\n1,1,5,2,5\n", "more cells"),
        ("episode;first_frame;last_frame\n1;5;1.100\n", "frame number"),
    ],
)
def test_a_label_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        flagged(tmp_path, text)
