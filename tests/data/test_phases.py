from functools import cache

import numpy as np
import pytest

import onlooker
from onlooker.data.demonstrations import holds_demonstrations
from onlooker.data.phases import align_phases, find_warping_path
from tests.arm import demonstrate
from tests.swing import picture, swings, tip


@pytest.mark.parametrize("seed", range(5))
def test_the_warping_path_is_the_cheapest(seed):
    costs = np.random.default_rng(seed).random((5, 7))

    @cache
    def find_least_cost(row, column):
        if min(row, column) < 0:
            return 0 if row == column else np.inf
        sideways = min(find_least_cost(row - 1, column), find_least_cost(row, column - 1)) + 0.2
        return costs[row, column] + min(find_least_cost(row - 1, column - 1), sideways)

    path = find_warping_path(costs, 0.2)
    sideways_count = (np.diff(path, axis=0).sum(1) == 1).sum()
    assert costs[tuple(path.T)].sum() + 0.2 * sideways_count == pytest.approx(find_least_cost(4, 6))


def test_the_same_event_gets_the_same_phase_whatever_its_time():
    rng = np.random.default_rng(0)
    times = [np.linspace(0, 1, rng.integers(60, 120)) ** rng.uniform(0.6, 1.6) for _ in range(12)]
    phases, explained = align_phases([np.c_[np.sin(5 * time), np.tanh(30 * (time - 0.5))] for time in times])
    assert np.ptp([np.interp(0.5, time, phase) for time, phase in zip(times, phases, strict=True)]) < 0.03
    assert explained > 0.9


def test_random_walks_are_not_aligned():
    assert align_phases(list(np.random.default_rng(0).normal(size=(20, 100, 3)).cumsum(1)))[1] < 0.4


def test_demonstrations_are_told_from_exploration():
    demonstrations = onlooker.Recording.from_arrays([demonstrate(seed) for seed in range(16)])
    exploration = swings(camera=picture, tip=tip)
    assert holds_demonstrations(demonstrations, list(demonstrations.streams.values()))
    assert not holds_demonstrations(exploration, list(exploration.streams.values()))
