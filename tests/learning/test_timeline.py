import numpy as np
import pytest
from scipy.spatial.distance import cdist

from onlooker.data.timeline import Timeline
from onlooker.learning.flow import coarse_flow
from onlooker.numerics.neighbors import nearest_strangers


@pytest.mark.parametrize("seed", range(8))
def test_nearest_strangers_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(8, 200), rng.integers(1, 30))).cumsum(0)
    times = np.arange(len(points))
    squares = cdist(points, points, "sqeuclidean")
    squares[abs(times[:, None] - times) <= 3] = np.inf

    found, distances = nearest_strangers(points, times, count=4, apart=3)

    np.testing.assert_allclose(distances, np.sort(squares)[:, :4], rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(
        np.take_along_axis(squares, found, 1)[found >= 0], distances[found >= 0], rtol=1e-3, atol=1e-5
    )


def test_later_stops_at_the_end_of_each_episode():
    assert Timeline.of([3, 1, 4]).later(2).tolist() == [2, 2, 2, 3, 6, 7, 7, 7]


def test_only_the_last_frame_of_a_noisy_pause_is_moving():
    position = np.r_[0, 1, 2, [3] * 20, 4, 5, [6] * 10] + np.random.default_rng(0).normal(0, 0.005, 35)
    moving = Timeline.of([35]).moving([position[:, None]], horizon=3)
    assert np.flatnonzero(moving).tolist() == [0, 1, 2, 22, 23, 24, 34]


def test_validation_takes_whole_episodes():
    timeline = Timeline.of([10] * 30)
    by_episode = timeline.held_out(0).reshape(30, 10)
    assert by_episode.all(1).sum() == by_episode.any(1).sum() == 3


def test_one_long_episode_is_validated_on_its_end():
    assert np.flatnonzero(Timeline.of([100]).held_out(0)).tolist() == list(range(90, 100))


def test_flow_measures_a_known_shift():
    scene = np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    flow = coarse_flow(scene[8:56, 8:72], scene[9:57, 6:70])
    assert flow.shape == (6, 8, 2)
    assert np.median(flow, (0, 1)) == pytest.approx([2, -1], abs=0.1)
