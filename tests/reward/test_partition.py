"""The sums over paths, against enumeration and closed forms, by each of the three ways to compute them."""

import numpy as np
import pytest
from scipy.special import comb, gammaln, logsumexp

from benchmarks.grids import terrain
from onlooker import Graph, OnlookerError, Reward
from onlooker.reward import partition
from onlooker.reward.partition import Partition
from onlooker.reward.trips import Trips


@pytest.fixture(params=["shared factors", "factors for each goal", "sweeps"], autouse=True)
def way(request, monkeypatch):
    if request.param != "shared factors":
        monkeypatch.setattr(Partition, "_shared", lambda *_: None)
    if request.param == "sweeps":
        monkeypatch.setattr(partition, "MOST_NODES", 0)


def given(edges):
    sources, targets, rewards = zip(*edges, strict=True)
    return Reward.given(Graph(sources, targets, np.array(rewards, float)), [1])


def random_trips(seed):
    rng = np.random.default_rng(seed)
    sources, targets = np.c_[rng.integers(7, size=(2, 14)), [range(7), np.roll(range(7), 1)]]  # with loops and twins
    reward = given(zip(sources, targets, rng.uniform(-3, -1.5, 21), strict=True))
    return reward, [reward.sample(*rng.integers(7, size=2), 1, seed=each)[0] for each in range(12)]


@pytest.mark.parametrize("seed", range(4))
def test_likelihoods_match_a_sum_over_every_length(seed):
    reward, paths = random_trips(seed)
    weights = np.zeros((7, 7))
    np.add.at(weights, (reward.world.sources, reward.world.targets), np.exp(reward.rewards))
    for path, found in zip(paths, reward.log_likelihood(paths), strict=True):
        onward = weights * (np.arange(7) != path[-1])[:, None]
        total = sum(np.linalg.matrix_power(onward, length)[path[0], path[-1]] for length in range(200))
        assert found == pytest.approx(np.log(weights[path[:-1], path[1:]].prod() / total), abs=1e-8)


@pytest.mark.parametrize("loss", [Trips.loss, Trips.action_loss])
def test_gradients_match_differences(loss):
    reward, paths = random_trips(5)
    trips, nudges = reward.evidence(paths), 1e-5 * np.eye(21)
    slopes = [(loss(trips, reward.rewards + each)[0] - loss(trips, reward.rewards - each)[0]) / 2e-5 for each in nudges]
    np.testing.assert_allclose(loss(trips, reward.rewards)[1], slopes, atol=1e-4)


def test_samples_come_as_often_as_their_likelihood_says():
    reward = given([(0, 1, -0.5), (1, 0, -0.7), (1, 2, -1), (0, 2, -2)])
    paths = reward.sample(0, 2, 3000)
    for path in [0, 2], [0, 1, 2], [0, 1, 0, 2]:
        assert paths.count(path) / 3000 == pytest.approx(np.exp(reward.log_likelihood([path])[0]), abs=0.025)


@pytest.mark.parametrize("size", [-1000, 1000])
def test_huge_rewards_neither_overflow_nor_vanish(size):
    reward = given([(0, 1, size), (1, 3, size), (0, 2, size + 1), (2, 3, size), (0, 3, 2 * size - 1), (3, 0, -3000)])
    ways = [[0, 1, 3], [0, 2, 3], [0, 3]]
    np.testing.assert_allclose(reward.log_likelihood(ways), [0, 1, -1] - logsumexp([0, 1, -1]))
    assert reward.route(0, 3) == [0, 2, 3]
    np.testing.assert_allclose(
        reward.evidence(ways).loss(reward.rewards)[1][2], 3 * np.exp(1 - logsumexp([0, 1, -1])) - 1
    )


def test_a_long_way_does_not_underflow():
    cells = np.arange(60 * 60).reshape(60, 60)
    sources, targets = np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()], np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]
    reward = Reward.given(Graph(sources, targets, np.ones(len(sources))), [-20])
    assert reward.log_likelihood([[*cells[0], *cells[1:, -1]]])[0] == pytest.approx(2 * gammaln(60) - gammaln(119))


def test_a_grid_with_many_loops_matches_a_dense_solve():
    graph = terrain(20, 1, np.random.default_rng(0))
    reward, weights = Reward.given(graph, [-1.45]), np.zeros((400, 400))
    weights[graph.sources, graph.targets] = np.exp(-1.45) * (graph.sources != 399)
    total = np.linalg.inv(np.eye(400) - weights)[0, 399]
    assert total > 10 * comb(38, 19) * np.exp(-1.45 * 38)
    assert reward.log_likelihood([reward.route(0, 399)])[0] == pytest.approx(-1.45 * 38 - np.log(total), abs=1e-7)


def test_only_circles_on_the_way_can_diverge():
    chain = [(0, 1, -1), (1, 2, -1)]
    for harmless in [(2, 1, 5)], [(1, 3, -1), (3, 3, 2)], [(4, 4, 2), (4, 1, -1)]:
        assert given(chain + harmless).log_likelihood([[0, 1, 2]])[0] == pytest.approx(0)
    for endless in [(1, 0, 2)], [(1, 1, -0.5), (1, 1, -0.5)]:
        with pytest.raises(OnlookerError, match="circle"):
            given(chain + endless).log_likelihood([[0, 1, 2]])


def test_a_path_ends_when_it_first_arrives_and_standing_still_is_no_step():
    reward = given([(0, 1, -1), (1, 0, -1), (1, 2, -1), (2, 1, -1), (0, 2, -3)])
    plain, *alike = reward.log_likelihood([[0, 1, 2], [0, 1, 2, 2, 2], [0, 0, 1, 1, 2], [0, 1, 2, 1, 2]])
    assert plain < 0 and alike == [pytest.approx(plain)] * 3
    assert reward.log_likelihood([[0, 1, 0, 1, 2], [1]]).tolist() == [pytest.approx(plain - 2), 0]
