import numpy as np
import pytest
from PIL import Image

from onlooker.errors import InputError
from onlooker.recordings import Recording, Stream, as_picture, fit_size, read_picture, resize

GREY = np.arange(120, dtype=np.uint8).reshape(10, 12) * 2
RGB = np.stack([GREY] * 3, axis=-1)


def test_arrays_become_streams_without_a_copy():
    frames, actions = np.stack([RGB] * 4), np.ones((4, 2), np.float32)
    recording = Recording.from_arrays([{"camera": frames, "action": actions, "reward": [1, 2, 3, 4]}], fps=2)
    episode = recording[0]
    assert list(recording.streams.values()) == [
        Stream("camera", "picture", (10, 12, 3)),
        Stream("action", "vector", (2,)),
        Stream("reward", "vector", (1,)),
    ]
    assert np.shares_memory(episode["action"], actions)
    assert np.shares_memory(episode.pictures("camera", (10, 12)), frames)
    assert (episode["reward"].dtype, episode.span) == (np.float32, (0, 1.5))
    with pytest.raises(InputError, match="Its streams are: camera, action, reward"):
        episode["state"]


def test_slices_and_lists_of_positions_give_recordings():
    recording = Recording.from_arrays([{"camera": [np.zeros((8 + n, 9, 3), np.uint8)] * n} for n in range(1, 5)])
    assert [len(episode) for episode in recording[1::2]] == [2, 4]
    assert [episode.id for episode in recording[[3, 0]]] == ["3", "0"]
    assert recording[[3]].streams["camera"].shape == (12, 9, 3)


def test_a_dark_frame_is_scaled_like_the_rest_of_its_episode():
    frames = np.stack([np.full((8, 8), 1.0), np.full((8, 8), 200.0)])
    assert np.asarray(Recording.from_arrays([{"camera": frames}])[0]["camera"])[:, 0, 0, 0].tolist() == [1, 200]


def test_the_cache_key_follows_an_array_that_is_changed_in_place():
    frames = np.stack([RGB] * 40)
    episode = Recording.from_arrays([{"camera": frames}])[0]
    before = episode.cache_key("camera")
    frames[17, 3, 3, 0] += 1
    assert episode.cache_key("camera") != before


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        ([], "at least one episode"),
        ({"a": [1]}, "one dict an episode"),
        ([np.zeros(3)], "must be a dict"),
        ([{"a": []}], "no steps"),
        ([{"a": [1, 2], "b": [1]}], "a has 2, b has 1"),
        ([{"a": [[1, 2], [3]]}], "differ in shape"),
        ([{"a": ["left"]}], "Give numbers"),
        ([{"a": RGB}], "one picture"),
        ([{"a": [RGB, RGB[1:]]}], "frames differ"),
        ([{"a": [RGB / 127 - 1]}], "0–1 or 0–255"),
        ([{"a": [1]}, {"a": [[1, 2]]}], "same streams"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(episodes, message):
    with pytest.raises(InputError, match=message):
        Recording.from_arrays(episodes)


@pytest.mark.parametrize(
    "array",
    [
        GREY,
        GREY[..., None],
        RGB / 255,
        RGB * 1.0,
        RGB.tolist(),
        GREY * np.uint16(257),
        RGB.transpose(2, 0, 1),
        np.dstack([RGB, GREY // 2]),
    ],
)
def test_every_usual_form_gives_the_same_picture(array):
    picture = as_picture(array)
    assert picture.dtype == np.uint8
    assert np.array_equal(picture, RGB)


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((2, 8, 8, 3)), RGB * np.nan, np.broadcast_to(np.uint8(0), (10**5, 10**5, 3))]
)
def test_what_is_not_a_picture_is_refused(array):
    with pytest.raises(InputError):
        as_picture(array)


@pytest.mark.parametrize(("shape", "size"), [((480, 640), (48, 64)), ((270, 480), (36, 64)), ((101, 75), (13, 9))])
def test_resizing_averages_over_areas(shape, size):
    def weights(old, new):
        edges, pixels = np.linspace(0, old, new + 1)[:, None], np.arange(old)
        return (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0) * new / old

    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    exact = weights(shape[0], size[0]) @ picture.transpose(2, 0, 1) @ weights(shape[1], size[1]).T
    assert np.abs(resize(picture, size) - exact.transpose(1, 2, 0)).mean() < 1.5


def test_fitting_keeps_the_aspect_and_never_enlarges():
    assert [fit_size(shape, 64) for shape in [(480, 640, 3), (20, 30), (1000, 2)]] == [(48, 64), (20, 30), (64, 1)]


def test_picture_files_are_upright_and_keep_sixteen_bits_in_range(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(RGB).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    Image.fromarray(GREY * np.uint16(257)).save(tmp_path / "deep.png")
    assert np.abs(read_picture(tmp_path / "turned.jpg").astype(int) - np.rot90(RGB, -1)).max() <= 2
    assert np.array_equal(read_picture(tmp_path / "deep.png"), RGB)
    with pytest.raises(InputError, match="no picture at"):
        read_picture(tmp_path / "absent.png")
