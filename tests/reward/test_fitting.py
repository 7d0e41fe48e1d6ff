from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import onlooker
from benchmarks.grids import terrain
from onlooker import Graph, Map, OnlookerError, Reward
from onlooker.errors import OnlookerWarning
from onlooker.reward import Fit
from onlooker.reward.distances import modified_hausdorff
from onlooker.reward.sampler import Chains

GRID, TRUTH = terrain(7, 3, np.random.default_rng(0)), np.array([-1.5, -3.0, -0.5])
FORK = Graph(["a", "a", "b"], ["c", "b", "c"], [3.0, 1.0, 1.0], columns=["length"])
DIRECT, AROUND = ["a", "c"], ["a", "b", "c"]


def walks(rewards, count, seed=0):
    walker, rng = Reward(GRID, Fit(rewards, TRUTH), {}), np.random.default_rng(seed)
    trips = [(rng.integers(1, 48), rng.choice([0, 48])) for _ in range(count // 5)]
    return [path for number, trip in enumerate(trips) for path in walker.sample(*trip, 5, seed=number + 999 * seed)]


def test_a_fork_has_the_weight_and_interval_of_a_coin():
    reward = Reward.fit(FORK, [DIRECT] * 20 + [AROUND] * 80, model="linear")
    assert reward.converged and reward.route("a", "c") == AROUND and reward.route("c", "a") is None
    np.testing.assert_allclose(reward.intervals()[0], stats.norm.interval(0.9, np.log(0.25), 0.25), atol=2e-3)
    assert reward.sample("c", "a") == []


def test_weights_are_in_the_features_own_units():
    paths = walks(GRID.features @ TRUTH, 200)
    scaled = Graph(GRID.sources, GRID.targets, GRID.features * (1, 1e6, 1e-6))
    plain, other = (Reward.fit(graph, paths, model="linear") for graph in (GRID, scaled))
    np.testing.assert_allclose(other.weights * (1, 1e6, 1e-6), plain.weights, rtol=1e-3)
    low, high = plain.intervals(0.999).T
    assert ((low < TRUTH) & (high > TRUTH)).all()


def test_a_fit_that_did_not_converge_says_so_even_when_loaded(tmp_path):
    for world, paths, options, why in [
        (FORK, [AROUND] * 9, {"model": "linear"}, "keeps rising"),
        (GRID, walks(GRID.features @ TRUTH, 50), {"model": "linear", "settings": {"iterations": 1}}, "still moving"),
        (FORK, [AROUND, DIRECT], {"method": "bayesian", "settings": {"draws": 1, "effective": 5000}}, "independent"),
    ]:
        with pytest.warns(OnlookerWarning, match=why):
            Reward.fit(world, paths, **options).save(tmp_path)
        assert not onlooker.load(tmp_path).converged
    assert Reward.fit(FORK, [AROUND] * 9).converged


def test_a_feature_given_twice_converges_with_open_intervals():
    twice = Graph(FORK.sources, FORK.targets, np.c_[FORK.features, FORK.features])
    reward = Reward.fit(twice, [[0, 2], [0, 1, 2], [0, 1, 2]], model="linear")
    assert reward.converged and reward.weights.sum() == pytest.approx(np.log(0.5), abs=1e-2)
    assert np.ptp(reward.intervals()[0]) > 100


@pytest.mark.parametrize(
    ("model", "count", "hidden"),
    [
        ("auto", 150, -4.0 * (np.random.default_rng(1).random(49) < 0.3)[GRID.targets]),
        ("auto", 400, -4.0 * (np.random.default_rng(1).random(49) < 0.3)[GRID.targets]),
        ("neural", 200, -30 * (GRID.features[:, 2] - 0.5) ** 2),
    ],
    ids=["familiarity", "offsets", "neural"],
)
def test_richer_models_find_what_a_linear_one_cannot(model, count, hidden, tmp_path):
    seen, unseen = (walks(GRID.features @ TRUTH + hidden, count, seed) for seed in (0, 1))
    rich, linear = (Reward.fit(GRID, seen, model=each) for each in (model, "linear"))
    assert rich.converged and -rich.log_likelihood(unseen).sum() < -0.9 * linear.log_likelihood(unseen).sum()
    rich.save(tmp_path)
    np.testing.assert_allclose(onlooker.load(tmp_path).log_likelihood(unseen), rich.log_likelihood(unseen))


def test_trips_to_different_regions_may_prefer_different_ways():
    """From 0 to 3 by 1 or by 2, and then down one of two long corridors. Each corridor's users keep to one side."""
    corridors = [[3, *range(4, 12)], [3, *range(12, 20)]]
    edges = [(0, 1), (0, 2), (1, 3), (2, 3), *pairwise(corridors[0]), *pairwise(corridors[1])]
    paths = [[0, 1, *corridors[0]]] * 300 + [[0, 2, *corridors[1]]] * 150 + [[0, 1, *corridors[1]]] * 10
    reward = Reward.fit(Graph(*np.transpose(edges)), paths)
    assert np.exp(reward.log_likelihood([[0, side, *corridors[1]] for side in (1, 2)])).sum() == pytest.approx(1)
    assert (reward.route(0, 11)[1], reward.route(0, 19)[1]) == (1, 2)


def test_maximum_margin_makes_unseen_optimal_routes_optimal():
    truth, trips = Reward.given(GRID, TRUTH), np.random.default_rng(0).integers(49, size=(180, 2))
    shown = [truth.route(*trip) for trip in trips[:80]]
    reward = Reward.fit(GRID, shown, method="max-margin", settings={"iterations": 80})
    assert np.mean([reward.route(*trip) == truth.route(*trip) for trip in trips[80:]]) >= 0.95
    assert np.isfinite(reward.log_likelihood(shown)).all()


@pytest.mark.parametrize("evidence", ["trajectories", "actions"])
def test_the_posterior_is_the_one_on_a_grid_of_weights(evidence):
    settings = {"evidence": evidence, "beta": 2, "prior": 1, "effective": 500}
    reward = Reward.fit(FORK, [DIRECT] + [AROUND] * 5, method="bayesian", settings=settings)
    size = np.sqrt((19 / 11 + 11 / 3) / 2)  # the feature's, over the paths' steps and over all edges
    weights = np.linspace(-4, 3, 2000)
    density = stats.binom.pmf(1, 6, stats.logistic.cdf(2 * weights)) * stats.norm.pdf(weights, 0, 1 / size)
    np.testing.assert_allclose(
        reward.intervals()[0], np.interp([0.05, 0.95], density.cumsum() / density.sum(), weights), atol=0.12
    )


def test_diagnostics_tell_good_chains_from_slow_and_from_stuck_ones():
    good = np.random.default_rng(0).normal(size=(4, 1000, 2))
    slow, stuck = good[:, :100].repeat(10, 1), good + np.arange(4)[:, None, None]
    assert Chains(good, 1).r_hat < 1.01 < 1.3 < Chains(stuck, 1).r_hat
    assert Chains(good, 1).effective > 2500 and 250 < Chains(slow, 1).effective < 550


def test_the_belief_over_goals_follows_bayes_rule():
    reward, goals, path = Reward.given(GRID, TRUTH), [6, 42, 25], [24, 17, 18, 25, 26]
    belief = reward.infer_goal(goals, prior=[1, 2, 1])
    chances = [belief.step(node) for node in path]
    finishes = [reward.route(18, goal) for goal in goals]
    odds = np.exp(reward.log_likelihood([[24, 17, *each] for each in finishes]) - reward.log_likelihood(finishes))
    np.testing.assert_allclose(chances[2], odds * [1, 2, 1] / (odds @ [1, 2, 1]))
    assert chances[0].tolist() == pytest.approx([0.25, 0.5, 0.25]) and chances[3][2] > 0.5 and chances[4][2] == 0


def test_tracks_on_a_picture_teach_the_way_round_a_pond(tmp_path):
    picture, rng = np.full((60, 80, 3), (200, 190, 170), np.uint8), np.random.default_rng(0)
    picture[12:, 28:52] = 30, 80, 200
    tracks = [np.array([(1, y), (12, 3), (28, 3), (39, y)]) + rng.uniform(-1, 1, (4, 2)) for y in range(10, 28, 2)]
    Reward.fit(Map(picture, 0.5, cell=2), tracks).save(tmp_path)
    route = onlooker.load(tmp_path).route((2, 15), (38, 15))
    assert route[[0, -1]].tolist() == [[2, 15], [38, 15]] and route[abs(route[:, 0] - 20) < 4, 1].max() < 6.5


def test_any_track_becomes_steps_between_neighbours():
    world, rng = Map(np.zeros((30, 50, 3), np.uint8), cell=3), np.random.default_rng(0)
    for track in rng.uniform(0, (50, 30), (20, 6, 2)):
        points = world.points(world.cells(track, "The track"))
        assert 0 < abs(np.diff(points, axis=0)).max(1).min() <= abs(np.diff(points, axis=0)).max() < 3.1
        assert abs(points[[0, -1]] - track[[0, -1]]).max() <= 1.5


def test_the_distance_between_tracks_of_a_known_shape():
    assert modified_hausdorff(np.array([(0, 0), (10, 0)]), np.array([(0, 0), (5, 2), (10, 0)]), 0.01) == pytest.approx(
        1, abs=0.01
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Reward.fit(FORK, [DIRECT, ["a", "b", "a", "c"]]), "Path 1 goes from b to a in step 2"),
        (lambda: Reward.fit(FORK, {"monday": ["a", "x"]}), "Path monday has the node x"),
        (lambda: Reward.fit(GRID, [[0, 1.5]]), "has the node 1.5"),
        (lambda: Reward.fit(GRID, [0, 1, 2]), "Path 0 must be a list"),
        (lambda: Reward.fit(GRID, [[3], [0, 1, 0]]), "no step"),
        (lambda: Reward.fit(Graph([0], [1], [np.nan]), [[0, 1]]), "Feature 0 is nan in row 0"),
        (lambda: Reward.fit(Graph([0, 1, 1], [1, 0, 2], [1, -1, 0]), [[0, 1, 2]], model="linear"), "circles"),
        (lambda: Reward.fit(Map(np.zeros((9, 9, 3), np.uint8)), [[(1, 1), (40, 2)]]), "resolution"),
        (lambda: Reward.given(GRID, TRUTH).route(0, 49), "no node 49"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(OnlookerError, match=message):
        mistake()


@pytest.mark.parametrize("options", [{}, {"model": "linear"}, {"method": "bayesian", "settings": {"effective": 50}}])
def test_a_closed_road_of_absurd_length_changes_nothing(options):
    closed = Graph([*GRID.sources, 10], [*GRID.targets, 30], np.r_[GRID.features, [[1, 999_999, 0]]])
    with_it, without = (Reward.fit(graph, walks(GRID.features @ TRUTH, 100), **options) for graph in (closed, GRID))
    assert with_it.converged
    np.testing.assert_allclose(with_it.weights, without.weights, rtol=0.1, atol=0.1)


def test_maximum_margin_lets_no_edge_pay():
    heights = np.random.default_rng(0).normal(size=49)
    hilly = Graph(GRID.sources, GRID.targets, np.c_[GRID.features, heights[GRID.targets] - heights[GRID.sources]])
    reward = Reward.fit(hilly, walks(GRID.features @ TRUTH, 40), method="max-margin", settings={"iterations": 100})
    assert (hilly.features @ reward.weights).max() < 0.01 * -reward.rewards.mean()


def test_round_trips_are_not_dropped_in_silence():
    with pytest.warns(OnlookerWarning, match="1 of 3 paths"):
        Reward.fit(GRID, [[0, 1, 2, 2], [0, 1, 8, 7, 0], [8, 9]])
