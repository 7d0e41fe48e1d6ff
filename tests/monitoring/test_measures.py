import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu, norm

from onlooker.errors import InputError
from onlooker.monitoring import Calibration, Verdict, roc
from onlooker.monitoring.calibration import Rate
from onlooker.monitoring.prototypes import farthest_first, match_pixels, nearest_distances, similar_points
from onlooker.monitoring.senses import OPPONENT
from onlooker.monitoring.speeds import ellipses_of, relative_speeds
from onlooker.monitoring.verdicts import WatchLog


@pytest.mark.parametrize("seed", range(5))
def test_auroc_is_the_mann_whitney_statistic_ties_included(seed):
    rng = np.random.default_rng(seed)
    abnormal = rng.random(300) < 0.3
    scores = (rng.normal(size=300) + abnormal).round(seed)
    expected = mannwhitneyu(scores[abnormal], scores[~abnormal]).statistic / abnormal.sum() / (~abnormal).sum()
    assert roc(abnormal, scores).auroc == pytest.approx(expected)


def test_the_equal_error_rate_of_two_bell_curves_is_known():
    bell = norm.ppf(np.linspace(0.0005, 0.9995, 1000))
    assert roc(np.arange(2000) >= 1000, np.r_[bell, bell + 2]).eer == pytest.approx(norm.cdf(-1), abs=0.002)
    assert roc([0, 1], [1, 1]).eer == 0.5
    with pytest.raises(InputError, match="All frames are normal"):
        roc([0, 0], [1, 2])


@pytest.mark.parametrize(("share", "threshold", "holds"), [(0.1, 18, 0.1), (0.14, 18, 0.1), (0.01, 19, 0.05)])
def test_the_threshold_is_the_right_order_statistic(share, threshold, holds):
    found = Calibration.conformal(np.random.default_rng(0).permutation(19) + 1.0, share, 10)
    assert (found.threshold, found.false_alarms) == (threshold, holds)


def test_a_run_that_must_alarm_counts_against_the_rate():
    found = Calibration.conformal(np.r_[1:19, np.inf], 0.05, 10)
    assert (found.threshold, found.false_alarms) == (18, 0.1)


def test_rates_are_read_as_people_write_them():
    assert {Rate.of(each) for each in (0.05, "0.05", " 5 % ", "5e-2", np.float64(0.05))} == {Rate(0.05)}
    assert {Rate.of(each) for each in ("2/h", "2 per Hour", "48/day")} == {Rate(2, hourly=True)}


@pytest.mark.parametrize("seed", range(3))
def test_searches_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    points, queries = rng.normal(size=(3, 4, 37)).astype(np.float32), rng.normal(size=(9, 3, 4)).astype(np.float32)
    for cell, chosen in enumerate(farthest_first(points, 10)):
        between, to_queries = cdist(points[cell].T, points[cell].T), cdist(queries[:, cell], points[cell].T)
        assert [between[chosen[:rank]].min(0).argmax() for rank in range(1, 10)] == chosen[1:].tolist()
        assert nearest_distances(queries, points)[:, cell] == pytest.approx(to_queries.min(1), rel=1e-5)
        assert np.array_equal(similar_points(queries[:, cell].copy(), points[cell], 2), to_queries.argsort()[:, :2])


def test_pixels_are_matched_within_one_pixel_in_the_chosen_pictures():
    rng = np.random.default_rng(0)
    picture, known = rng.integers(256, size=(1, 3, 4, 5), dtype=np.uint8), rng.integers(256, size=(3, 3, 6, 7))
    squares = np.full((1, 4, 5), 2**30, np.int32)
    match_pixels(picture, known.astype(np.uint8), np.array([[0, 2]]), squares)
    for y, x in np.ndindex(4, 5):
        near = known[[0, 2], :, y : y + 3, x : x + 3].transpose(0, 2, 3, 1).reshape(-1, 3)
        nearest = np.linalg.norm((near - picture[0, :, y, x]) @ OPPONENT.T, axis=1).min()
        assert squares[0, y, x] ** 0.5 / 3 == pytest.approx(nearest, rel=1e-4)


def test_speed_is_judged_by_how_fast_things_move_and_not_how_often():
    flows = np.zeros((1000, 1, 12, 2), np.float32)
    flows[:500, :, :6, 0] = flows[:100, :, 6:, 0] = 1
    probe = np.tile(np.float32([[1, 0], [3, 0], [0, 1]])[:, None, None], (1, 1, 12, 1))
    usual, fast, sideways = relative_speeds(probe, ellipses_of(flows)[None])[:, 0, [0, -1]]
    assert usual == pytest.approx([1, 1], abs=0.05)
    assert fast == pytest.approx(3 * usual)
    assert (sideways > 4).all()


def test_alarms_less_than_a_second_apart_are_one_event_named_after_a_dead_camera():
    log = WatchLog()
    alarms = {2: (3.0, "motion"), 4: (1.5, "frozen"), 9: (2.0, "appearance")}
    began = [log.add(100 + step / 2, Verdict(*alarms.get(step, (0.5, "motion")), "top")) for step in range(12)]
    assert np.flatnonzero(began).tolist() == [2, 9]
    found = [(event.start, event.end, event.score, event.why) for event in log.watch().events]
    assert found == [(101, 102, 3, "frozen"), (104.5, 104.5, 2, "appearance")]
