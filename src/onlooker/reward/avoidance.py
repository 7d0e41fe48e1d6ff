"""Places where the paths were to be expected, and did not go.

Paths show that such a place costs more than their detours, but not how much more. The likeliest weight is the least
that explains them, under which a route with more to gain would go straight through. So this takes the greatest weight
under which the paths are as likely as without it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from onlooker.errors import InputError
from onlooker.graphs.graph import follow
from onlooker.reward.evidence import Evidence
from onlooker.reward.method import Fit
from onlooker.reward.trips import Trips

ODDS = 0.05  # that a place is avoided, before any path is seen
SLIPS = 0.05  # the share of its expected visits that an avoided place still gets
GOALS, STARTS = 40, 5  # of other trips; so many starts for each goal
WEIGHTS = 2.0 ** np.arange(8)  # in units of a typical move's cost
STRANGE = 0.5  # likewise


def add_avoidance(fit: Fit, trips: Evidence, seed: int) -> None:
    if not isinstance(trips, Trips):
        raise InputError("The model avoidance is for paths in a graph or on a map.")
    places, base = trips.places(), fit.rewards

    def visits(moves: np.ndarray) -> np.ndarray:
        """Staying at a place counts about as much as passing it."""
        return -np.expm1(-moves @ places)

    def of_moves(values: np.ndarray) -> np.ndarray:
        return places @ values / places.sum(1) * trips.extents()

    paths = [trips.take(np.array([position])) for position in range(len(trips))]
    made = sum(visits(path.taken) for path in paths)
    expected = sum(visits(path.taken + path.loss(base)[1]) for path in paths)
    # Few paths may have had the choice. So a passage also counts if other trips between their ends would take it.
    likely = expected + sum(map(visits, _other_trips(trips, base, seed))) * len(paths) / (GOALS * STARTS)
    chances = expit(np.log(ODDS) + np.log(SLIPS) * made + (1 - SLIPS) * likely)  # if visits follow Poisson's law
    avoided = of_moves((chances - expit(np.log(ODDS))).clip(0))
    unit, without = -base @ trips.taken / trips.taken.sum(), trips.surprise(base)
    weights = (unit * WEIGHTS[::-1]).tolist()
    weight = next((each for each in weights if trips.surprise(base - each * avoided) <= without), 0.0)
    # In a wide passage a route would merely pass beside what is avoided, so wherever nobody went costs a little too.
    fit.rewards = base - weight * avoided - STRANGE * unit * of_moves(np.exp(-made))
    fit.diagnostics["avoidance"] = weight


def _other_trips(trips: Trips, rewards: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """How often each edge is taken on the best route between two random ends of the paths."""
    ends, graph = np.r_[trips.starts, trips.goals], trips.graph
    for goal, *starts in np.random.default_rng(seed).choice(ends, (GOALS, 1 + STARTS)).tolist():
        if found := graph.costs_to(-rewards, goal):
            yield from (np.bincount(follow(found[1], graph.targets, start), minlength=len(rewards)) for start in starts)
