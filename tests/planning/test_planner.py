from itertools import pairwise

import cv2
import numpy as np
import pytest

import onlooker
from benchmarks.particles import is_right, white_noise
from onlooker.errors import InputError
from onlooker.planning import NoWay
from onlooker.worlds.particles import Particles

QUICK = {"steps": 30}


@pytest.mark.parametrize("layout", ["tunnels", "rescaled-door-key"])
def test_answers_agree_with_the_worlds_geometry(layout):
    world = Particles(layout)
    planner = onlooker.Planner.fit(white_noise(world, seed=3, episodes=250), horizon=5)
    queries = [(world.reset()[0], world.reset()[0]) for _ in range(100)]
    walkthroughs = [planner.plan(*query) for query in queries]
    assert 20 < walkthroughs.count(None) < 80
    answers = [each and each.observations for each in walkthroughs]
    assert sum(is_right(world, *query, answer) for query, answer in zip(queries, answers, strict=True)) >= 95


def ball(x, size=(60, 80)):
    picture = np.full((*size, 3), 70, np.uint8)
    return cv2.circle(picture, (int(16 * x * size[1]), 8 * size[0]), 2 * size[0], (250, 120, 0), -1, cv2.LINE_AA, 4)


@pytest.fixture(scope="module")
def rolling():
    """A ball only ever rolls to the right, and no episode covers the whole way."""
    rng = np.random.default_rng(0)
    places = [np.linspace(start, start + 0.4, rng.integers(25, 35)) for start in np.linspace(0.1, 0.5, 12)]
    recording = onlooker.Recording.from_arrays([{"camera": np.stack([ball(x) for x in xs])} for xs in places], fps=10)
    return places, recording, onlooker.Planner.fit(recording, horizon=5)


def test_a_walkthrough_joins_episodes_in_steps_within_the_horizon(rolling):
    places, recording, planner = rolling
    start, goal = ball(0.12), ball(0.88)
    walkthrough = planner.plan(start, goal)

    assert np.array_equal(walkthrough.observations[0], start)
    assert np.array_equal(walkthrough.observations[-1], goal)
    assert walkthrough.sources[0] is walkthrough.sources[-1] is None
    assert len({episode for episode, _ in walkthrough.sources[1:-1]}) > 1
    xs = [0.12, *(places[episode][step] for episode, step in walkthrough.sources[1:-1]), 0.88]
    assert all(abs(b - a) <= 5 * 0.4 / 24 for a, b in pairwise(xs))
    for picture, (episode, step) in zip(walkthrough.observations[1:-1], walkthrough.sources[1:-1], strict=True):
        assert np.abs(picture.astype(int) - recording[episode]["camera"][step]).mean() < 2


def test_what_was_never_undone_stays_one_way(rolling):
    assert rolling[2].search(ball(0.8), ball(0.2)) is NoWay.UNCONNECTED
    assert rolling[2].plan(ball(0.8), ball(0.2)) is None


@pytest.mark.parametrize(
    "strange",
    [
        np.zeros((60, 80, 3), np.uint8),
        np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8),
        np.roll(ball(0.5), 22, axis=0),
    ],
    ids=["black", "noise", "ball elsewhere"],
)
def test_it_says_which_end_is_like_nothing_recorded(rolling, strange):
    assert rolling[2].search(strange, ball(0.8)) is NoWay.UNFAMILIAR_START
    assert rolling[2].search(ball(0.2), strange) is NoWay.UNFAMILIAR_GOAL


def test_pictures_of_another_size_give_a_walkthrough_of_that_size(rolling):
    walkthrough = rolling[2].plan(ball(0.2, (240, 320)), ball(0.8, (240, 320)))
    assert np.stack(walkthrough.observations).shape[1:] == (240, 320, 3)


def test_a_loaded_planner_and_a_refitted_one_answer_alike(rolling, tmp_path):
    _, recording, planner = rolling
    planner.save(tmp_path)
    expected = planner.plan(ball(0.2), ball(0.8))
    for other in onlooker.load(tmp_path), onlooker.Planner.fit(recording, horizon=5):
        walkthrough = other.plan(ball(0.2), ball(0.8))
        assert walkthrough.sources == expected.sources
        assert np.array_equal(walkthrough.observations, expected.observations)


@pytest.mark.parametrize("lengths", [[40], [40, 1, 2], [8] * 3])
def test_one_episode_or_very_short_ones_are_enough(lengths):
    recording = onlooker.Recording.from_arrays([{"x": np.linspace(0, 1, length)} for length in lengths])
    planner = onlooker.Planner.fit(recording, settings=QUICK)
    assert planner.plan([0], [1]) is not None
    assert planner.search([0], [30]) is NoWay.UNFAMILIAR_GOAL


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.ones(30), "Nothing moves"), (np.r_[np.arange(9), np.nan, np.arange(20)], "Episode 0 has NaN .* at step 9")],
)
def test_a_useless_recording_is_refused_with_the_cause(values, message):
    with pytest.raises(InputError, match=message):
        onlooker.Planner.fit(onlooker.Recording.from_arrays([{"x": values}]), settings=QUICK)


@pytest.mark.parametrize(
    ("start", "message"), [([1, 2], "must be 1 numbers"), ([np.nan], "NaN"), ({"y": [0]}, "lacks x. It has: y")]
)
def test_a_bad_start_is_named(start, message):
    planner = onlooker.Planner.fit(onlooker.Recording.from_arrays([{"x": np.arange(30.0)}]), settings=QUICK)
    with pytest.raises(InputError, match=message):
        planner.plan(start, [3])
