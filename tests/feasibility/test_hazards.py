import numpy as np
import pytest

from onlooker import Domain, Feasibility


class Doors(Domain):
    """Each step goes through one of four doors, or through two at once."""

    columns, lengths = tuple("abcd"), range(1, 3)

    def next_steps(self, plans, rng):
        return np.eye(4)[rng.integers(4, size=len(plans))]

    def features(self, plans):
        return plans[:, -1]


A, B, C, D = np.eye(4)


def test_one_thing_a_step_has_the_gamma_posterior():
    model = Feasibility(Doors(), method="hazards", settings={"rarity": 0.5, "exposure": 2})
    model.tell([[A, B], [A, B], [B, A], [C]], [1, 2, 0, 1])
    shapes, rates = np.array([0.5, 2.5, 0.5, 0.5]), np.array([4, 4, 3, 2])
    assert model.predict([[A], [B], [C], [D]]) == pytest.approx((rates / (rates + 1)) ** shapes, abs=0.002)


def test_failures_are_blamed_on_what_they_share_and_the_doubtful_is_asked_for():
    model = Feasibility(Doors(), method="hazards")
    model.tell([[A + B], [A + C]], [0, 0])
    a, b, c, d = model.predict([[A], [B], [C], [D]])
    assert a < 0.35 and min(b, c, d) > 0.95
    assert np.array_equal(model.ask(1, among=[[D], [A]])[0], [A])
