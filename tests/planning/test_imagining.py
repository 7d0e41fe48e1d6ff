import copy
import math

import numpy as np
import pytest
import torch

import onlooker
from onlooker.errors import InputError, OnlookerWarning, TrainingError
from onlooker.learning.training import seeded
from onlooker.planning import CausalConfig, NoWay
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.foreground import distance_to
from onlooker.planning.causal.health import Health
from onlooker.planning.causal.support import Support
from onlooker.reports import states
from onlooker.workflows.evaluate import evaluate
from tests.swing import picture, swings, tip

QUICK = {"system": "continuous", "warm_up": 250, "steps": 15, "batch": 16, "width": 48, "samples": 4}


def imagine(recording, **settings):
    names = list(recording.streams)
    return onlooker.Planner.fit(
        recording, observation=names, horizon=2, method="causal-infogan", settings=QUICK | settings
    )


@pytest.fixture(scope="module")
def tips():
    return imagine(swings(tip=tip), warm_up=700, batch=64, realism=100)


@pytest.fixture(scope="module")
def both():
    return imagine(swings(camera=picture, tip=tip), blobs=8, size=2)


def test_imagined_vectors_go_round_the_arc_and_not_along_its_chord(tips):
    path = np.array(tips.plan(tip(-1), tip(1)).observations)
    assert np.linalg.norm(path, axis=1) == pytest.approx(1, abs=0.15)  # the chord comes within 0.54
    assert abs(np.diff(np.arctan2(path[:, 1], path[:, 0]))).max() < 2 * 0.2
    assert tips.search([3, 3], tip(0)) is NoWay.UNFAMILIAR_START


def test_no_line_leads_across_a_gap_that_was_never_crossed():
    planner = imagine(swings([(-1.3, -0.6), (0.6, 1.3)], tip=tip), warm_up=80)
    assert planner.search(tip(-1), tip(1)) is NoWay.UNCONNECTED
    assert planner.plan(tip(0.7), tip(1.2))


def test_imagined_pictures_show_the_stick_where_the_imagined_tip_is(both):
    walkthrough = both.plan({"camera": picture(-1), "tip": tip(-1)}, {"camera": picture(1)})
    angles = np.linspace(-1.3, 1.3, 53)
    gallery = np.stack(list(map(picture, angles))).astype(float)
    shown = [angles[np.square(gallery - each["camera"]).sum((1, 2, 3)).argmin()] for each in walkthrough.observations]
    assert abs(np.diff(shown)).max() < 0.7
    for angle, view in zip(shown[1:-1], walkthrough.observations[1:-1], strict=True):
        assert np.arctan2(*view["tip"][::-1]) == pytest.approx(angle, abs=0.35)
        assert (view["camera"][..., 0] > 140).sum() == pytest.approx((picture(angle)[..., 0] > 140).sum(), rel=0.35)
    static = np.random.default_rng(0).integers(256, size=picture(0).shape, dtype=np.uint8)
    assert both.search({"camera": picture(0), "tip": tip(0)}, {"camera": static}) is NoWay.UNFAMILIAR_GOAL


def test_a_saved_planner_imagines_the_same_and_shows_its_states(both, tips, tmp_path):
    for planner, ends in (tips, [tip(0), tip(1)]), (both, [{"camera": picture(a), "tip": tip(a)} for a in (0, 1)]):
        planner.save(tmp_path)
        again = onlooker.load(tmp_path)
        np.testing.assert_equal(again.plan(*ends).observations, planner.plan(*ends).observations)
        assert states.draw(again.states(), again.card).std() > 10


def test_evaluate_does_not_judge_imagined_views_by_recorded_joints(tips):
    scores = evaluate(tips, swings(episodes=42, tip=tip, state=np.atleast_1d)).scores
    assert [each.measure for each in scores] == ["share of goals answered", "share without a jump, by its own measure"]


def test_the_information_bound_is_equation_4(tips):
    gan, system = tips.method.gan, tips.method.gan.system
    with seeded(0):
        pairs, _, codes = gan.imagine(system.prior(50))
    spread, steps = system.q_spread.exp(), system.transition(pairs[0]).stddev
    log_q = -(((pairs - system.encode(codes)) / spread) ** 2) / 2 - (spread * math.sqrt(2 * math.pi)).log()
    entropy = (2 * steps * math.sqrt(2 * math.pi * math.e)).log()  # of a uniform state, and a Gaussian step from it
    assert gan.information_bound(pairs, codes) == pytest.approx(float(log_q.sum() + entropy.sum()) / 50, abs=1e-3)


def test_a_generator_that_ignores_its_state_has_collapsed(tips):
    gan = copy.deepcopy(tips.method.gan)
    with seeded(0):
        health = Health(gan, Footage.of(swings(tip=tip), gan.scenes, 2, 0), 0)
    healthy = health.loss()
    assert health.collapse() is None
    gan.generator.g1[0].weight.zero_()
    assert "covers only" in health.collapse()
    assert health.loss() > 2 * healthy


def test_training_starts_again_after_a_collapse_and_gives_up_after_three(monkeypatch):
    verdicts = iter(["once", None, "one", "two", "three"])
    monkeypatch.setattr(Health, "collapse", lambda _: next(verdicts))
    with pytest.warns(OnlookerWarning, match="collapsed: once"):
        imagine(swings(episodes=8, tip=tip), warm_up=1, steps=1)
    with pytest.warns(OnlookerWarning), pytest.raises(TrainingError, match="collapsed 3 times: three"):
        imagine(swings(episodes=8, tip=tip), warm_up=1, steps=1)


@pytest.mark.parametrize("system", ["continuous", "binary"])
def test_the_papers_preset_trains_on_equation_5_alone(system, monkeypatch):
    monkeypatch.setattr(Health, "collapse", lambda _: None)
    config = CausalConfig.paper(system=system, size=3, steps=1, batch=4, samples=2, tolerance=1e6)
    planner = onlooker.Planner.fit(swings(episodes=8, camera=picture), method=config)
    assert "recorded" not in planner.card.history
    assert planner.plan(picture(0), picture(0)).observations[1].shape == picture(0).shape
    assert states.draw(planner.states(), planner.card).std() > 10


def test_a_camera_in_which_nothing_moves_has_no_say(monkeypatch):
    monkeypatch.setattr(Health, "collapse", lambda _: None)
    wall = np.full((8, 8, 3), 100, np.uint8)
    with pytest.warns(OnlookerWarning, match="ignored"):
        planner = imagine(
            swings(episodes=8, wall=lambda _: wall, tip=tip), warm_up=1, steps=1, selector="discriminator"
        )
    assert planner.plan({"wall": wall + 20, "tip": tip(0)}, {"wall": wall, "tip": tip(0.1)})


def test_too_short_a_recording_and_bad_settings_are_refused():
    with pytest.raises(InputError, match="too few to imagine from"):
        imagine(onlooker.Recording.from_arrays([{"x": np.arange(12.0)}]))
    for settings, cause in ({"realism": -1}, "realism"), ({"system": "binary", "size": 11}, "at most 10 bits"):
        with pytest.raises(InputError, match=cause):
            imagine(swings(tip=tip), **settings)


def test_support_finds_that_two_points_stay_a_fixed_length_apart():
    def sticks(length, seed):
        rng = np.random.default_rng(seed)
        ends = rng.normal(size=(1000, 2))
        return torch.tensor(np.c_[ends, ends + length * tip(rng.uniform(-3, 3, 1000)).T]).float()

    support = Support(sticks(1, 0))
    assert support.oddness(sticks(1, 1)).mean() < 0.3
    assert support.oddness(sticks(0.5, 1)).min() > 0.5


def test_the_transport_distance_grows_with_a_shift_however_far():
    masses = torch.zeros(1, 64, 64)
    masses[0, 10, 10:18] = 1
    places = torch.tensor([[[10, 10.0 + column] for column in range(8)]])
    assert distance_to(masses, places) < 1e-6
    # A shift projects to 2/π of its length on average, and the smooth absolute value is half a pixel less.
    assert distance_to(masses, places + torch.tensor([30, 40])) == pytest.approx(50 * 2 / math.pi - 0.5, rel=0.02)
