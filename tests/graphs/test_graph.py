import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import bellman_ford, floyd_warshall

from onlooker import Graph
from onlooker.errors import InputError


@pytest.mark.parametrize("seed", range(20))
def test_cheapest_path_agrees_with_floyd_warshall(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(0.1, 1, (15, 15)) * (rng.random((15, 15)) < 0.1)
    sources, targets = rng.permutation(np.argwhere(matrix)).T
    starts, goals = ({int(node): rng.random() for node in rng.choice(15, 2)} for _ in range(2))
    distances = floyd_warshall(matrix)
    best = min(starts[a] + distances[a, b] + goals[b] for a in starts for b in goals)

    path = Graph(sources, targets, nodes=15).cheapest_path(matrix[sources, targets], starts, goals)

    if best == np.inf:
        assert path is None
    else:
        steps = matrix[path[:-1], path[1:]]
        assert steps.all()
        assert starts[path[0]] + steps.sum() + goals[path[-1]] == pytest.approx(best)


def test_edges_are_one_way():
    graph = Graph([0, 1], [1, 2])
    assert graph.cheapest_path(np.ones(2), {0: 0}, {2: 0}) == [0, 1, 2]
    assert graph.cheapest_path(np.ones(2), {2: 0}, {0: 0}) is None


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Graph([0, 1], [1]), "one node an edge"),
        (lambda: Graph([-1], [1]), "whole numbers"),
        (lambda: Graph([0], [1], features=np.ones((2, 3))), "a row for each"),
        (lambda: Graph([0], [1]).cheapest_path(-np.ones(1), {0: 0}, {1: 0}), "0 or more"),
        (lambda: Graph([0], [1]).cheapest_path(np.ones(1), {0: 0}, {7: 0}), "no node 7"),
    ],
)
def test_bad_input_is_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


@pytest.mark.parametrize("seed", range(5))
def test_costs_to_a_goal_match_bellman_ford_with_negative_costs(seed):
    rng = np.random.default_rng(seed)
    sources, targets = np.nonzero((rng.random((12, 12)) < 0.25) & ~np.eye(12, dtype=bool))
    heights = 3 * rng.normal(size=12)
    costs = rng.uniform(0.1, 1, len(sources)) + heights[targets] - heights[sources]
    least, edges = Graph(sources, targets, nodes=12).costs_to(costs, 0)
    np.testing.assert_allclose(least, bellman_ford(csr_array((costs, (targets, sources)), (12, 12)), indices=0))
    np.testing.assert_allclose((costs[edges] + least[targets[edges]])[edges >= 0], least[edges >= 0])


@pytest.mark.parametrize("length", [2, 100])
def test_a_cycle_that_pays_has_no_least_cost(length):
    ring = np.arange(1, length + 1)
    graph = Graph([1, *ring], [0, *np.roll(ring, 1)], nodes=500)
    assert graph.costs_to(np.r_[1, -length, np.ones(length - 1)], 0) is None
    assert graph.costs_to(np.r_[1, 1 - length, np.ones(length - 1)], 0) is not None
