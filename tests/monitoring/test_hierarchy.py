"""A camera looks at a patterned drum, which stands still or spins."""

from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

import onlooker
from onlooker import Monitor, Recording
from onlooker.errors import InputError
from onlooker.monitoring.couples import Couples, couple, thinned
from onlooker.monitoring.hierarchy import HierarchyConfig
from onlooker.monitoring.level import Level

SMALL = HierarchyConfig(side=16, width=8, depth=2, discriminator_depth=1, steps=60, memory=0.1)
TINY = replace(SMALL, steps=2)
DRUM = cv2.resize(np.random.default_rng(0).integers(30, 160, (6, 8, 3), np.uint8), (48, 36))
SPINNING = np.arange(40) >= 20


def film(seed, spinning=SPINNING, speed=4, patch=None):
    rng = np.random.default_rng(seed)
    frames = np.stack([np.roll(DRUM, shift, 1) for shift in speed * (rng.integers(12) + spinning.cumsum())])
    if patch:
        frames[8:16, 3:12, 33:45] = patch
    return frames + rng.integers(0, 3, frames.shape, np.uint8)


def fit(config, runs=None, **settings):
    recording = Recording.from_arrays(runs or [{"camera": film(seed)} for seed in range(4)], fps=10)
    return Monitor.fit(recording, method=config, settings=settings, false_alarms=0.5)


def levels(monitor):
    return [len(hierarchy.levels) for hierarchy in monitor.method.hierarchies]


def situations(monitor, frames):
    return np.array([verdict.situation for *_, verdict in monitor.follow(frames)])


@pytest.fixture(scope="module")
def monitor():
    return fit(replace(SMALL, max_levels=2), [{"camera": film(seed)} for seed in range(30)])


def test_flow_is_the_motion_since_the_frame_before():
    _, flow = couple(DRUM[:, :36], np.roll(DRUM, (-1, 2), (0, 1))[:, :36])
    assert np.median(flow, (0, 1)) == pytest.approx([2, -1], abs=0.2)


def test_thinning_is_even_over_runs_and_skips_first_frames():
    steps = thinned([np.ones(1001, bool), np.ones(1, bool), np.arange(4000) > 999], most=40)
    assert [len(each) for each in steps] == [10, 0, 30]
    assert (steps[0][0], steps[2][-1]) == (1, 3999)


def test_the_base_level_claims_calm_frames_and_the_next_claims_the_spinning(monitor):
    found = situations(monitor, film(100))
    assert found[0] is None
    assert np.mean(found[1:] == SPINNING[1:]) > 0.9


@pytest.mark.filterwarnings("ignore:.*cut into pieces")
def test_a_given_base_turns_the_levels_round_even_in_one_long_video():
    long = np.arange(400) % 200 >= 100
    turned = fit(SMALL, [{"camera": film(0, long)}], base="0:10.5-19.5, 0:30.5-39.9", max_levels=2)
    found = situations(turned, film(0, long))
    assert np.mean(found == ~long) > 0.9


def test_a_run_named_as_base_is_never_set_aside():
    for name in "0123":
        assert levels(fit(TINY, base=name, max_levels=1)) == [1]


def test_levels_stop_at_the_cap_or_when_no_cluster_reaches_the_threshold():
    assert levels(fit(TINY, threshold=0.01, max_levels=3)) == [3]
    assert levels(fit(TINY, threshold=1e6, max_levels=3)) == [1]


def test_a_single_gan_learns_everything():
    single = fit(SMALL, [{"camera": film(seed)} for seed in range(8)], max_levels=1)
    assert levels(single) == [1]
    assert np.mean(situations(single, film(100))[SPINNING] == 0) > 0.8


def test_a_strange_thing_is_found_where_it_is(monitor):
    *_, verdict = list(monitor.follow(film(100, patch=(250, 250, 0))))[13]
    heat = verdict.heat["camera"]
    row, column = np.unravel_index(heat.argmax(), heat.shape) / np.array(heat.shape) * (36, 48)
    assert (verdict.alarm, verdict.why, verdict.situation) == (True, "appearance", None)
    assert 2 <= row < 12 and 32 <= column < 45
    assert heat.max() == pytest.approx(verdict.score)


def test_spinning_the_wrong_way_is_strange_motion(monitor):
    verdicts = [verdict for *_, verdict in monitor.follow(film(100, speed=-4))][25:]
    assert np.mean([verdict.alarm and verdict.why == "motion" for verdict in verdicts]) > 0.8


def test_the_discriminators_distance_is_the_papers():
    level = Level(replace(TINY, score="discriminator", confidence=False))
    couples = Couples.of([couple(DRUM[:16, :16], DRUM[:16, 1:17])])
    _, (flows, frames) = level.tasks(couples)
    gan = level.gans[1]
    seen, drawn = (gan.discriminator(flows, each).sigmoid() for each in (frames, gan.generator(flows)))
    assert level.distances(couples)[0, 1].mean() == pytest.approx((seen - drawn).abs().mean().item(), rel=0.05)


@pytest.mark.parametrize("score", ["generator", "discriminator"])
def test_batches_match_live_scores_with_the_worst_of_two_cameras(score):
    runs = [{"wide": film(seed), "tiny": film(seed)[:, :5, :9], "state": np.ones((40, 2))} for seed in range(5)]
    two = fit(TINY, runs[:4], score=score)
    episode = Recording.from_arrays(runs[4:], fps=10)[0]
    readings = list(
        map(two.method.watcher(), [{"wide": a, "tiny": b} for a, b, _ in zip(*runs[4].values(), strict=True)])
    )
    assert two.method.scores(episode) == pytest.approx([reading.score for reading in readings], rel=1e-3)
    for reading in readings:
        assert reading.score == pytest.approx(reading.heat[reading.stream].max())
        assert reading.score == pytest.approx(max(heat.max() for heat in reading.heat.values()))


def test_an_accepted_run_becomes_a_level_that_changes_no_other_and_is_saved(monitor, tmp_path):
    flagged, others = film(100, patch=(250, 250, 0)), [film(101), film(102, speed=-4)]
    before, wiser = [monitor.watch(each) for each in (flagged, *others)], deepcopy(monitor)
    wiser.accept(flagged)
    wiser.save(tmp_path / "monitor")
    wiser = onlooker.load(tmp_path / "monitor")
    after = [wiser.watch(each) for each in (flagged, *others)]

    assert before[0].alarms.any() and not after[0].alarms.any()
    assert after[2].alarms.any()
    assert all((new.scores <= old.scores + 1e-6).all() for old, new in zip(before, after, strict=True))
    assert levels(wiser) == [3] and situations(wiser, flagged)[12] == 2
    weights = wiser.method.state_dict()
    assert all(
        torch.equal(weights[name], each) for name, each in monitor.method.state_dict().items() if "levels" in name
    )


def test_an_accepted_run_ends_below_any_threshold():
    method, runs = fit(TINY).method, Recording.from_arrays([{"camera": film(9)}], fps=10)
    method.accept(runs, 0.01, torch.device("cpu"))
    assert 0.005 < method.scores(runs[0]).max() <= 0.01


def test_the_papers_preset_builds_the_networks_of_pix2pix():
    with torch.device("meta"):
        gan = Level(HierarchyConfig.paper()).gans[1]
    millions = [sum(each.numel() for each in network.parameters()) / 1e6 for network in gan.children()]
    assert millions == pytest.approx([54.41, 2.77], abs=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base": "7"}, "names '7', but the episodes are: 0, 1, 2, 3"),
        ({"base": "0:2"}, "optional seconds"),
        ({"base": "0:2-1"}, "must end after it starts"),
        ({"base": "0:50-60"}, "lasts from 0 to 3.9 s"),
        ({"base": "0:0.11-0.12"}, "holds no frame"),
        ({"max_levels": 0}, "max_levels must be above 0"),
        ({"side": 4}, "side must be at least 12"),
        ({"calm_share": 2}, "at most 1"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        fit(TINY, **settings)


@pytest.mark.parametrize(
    ("run", "message"), [({"state": np.ones((40, 2))}, "needs a camera"), ({"camera": film(0)[:1]}, "two frames")]
)
def test_recordings_without_motion_pictures_are_refused(run, message):
    with pytest.raises(InputError, match=message):
        fit(TINY, [run] * 4)
