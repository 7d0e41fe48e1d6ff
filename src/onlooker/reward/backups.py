"""An MDP's compiled steps. Arrays are (actions, states); a transition's row is action × states + state."""

import numba
import numpy as np

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


@_compiled
def advantages(
    offsets: np.ndarray, heads: np.ndarray, chances: np.ndarray, rewards: np.ndarray, later: np.ndarray, q: np.ndarray
) -> np.ndarray:
    """Fill `q` with Q - max Q, given the values one step later, and return max Q."""
    actions, states = q.shape
    best = np.full(states, -np.inf)
    for action in range(actions):
        for state in range(states):
            row, total = action * states + state, rewards[action, state]
            for slot in range(offsets[row], offsets[row + 1]):
                total += chances[slot] * later[heads[slot]]
            q[action, state], best[state] = total, max(best[state], total)
    for action in range(actions):
        for state in range(states):
            q[action, state] -= best[state]
    return best


@_compiled
def normalise(odds: np.ndarray) -> np.ndarray:
    """Make each state's odds sum to 1, and return what they summed to."""
    sums = np.zeros(odds.shape[1])
    for row in odds:
        sums += row
    shares = 1 / sums
    for row in odds:
        row *= shares
    return sums


@_compiled
def advance(
    offsets: np.ndarray,
    heads: np.ndarray,
    chances: np.ndarray,
    policy: np.ndarray,
    mass: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Where the mass is one step later. Adds the actions that it took to `counts`."""
    (actions, states), later = policy.shape, np.zeros(len(mass))
    for action in range(actions):
        for state in range(states):
            row, moving = action * states + state, mass[state] * policy[action, state]
            counts[action, state] += moving
            for slot in range(offsets[row], offsets[row + 1]):
                later[heads[slot]] += moving * chances[slot]
    return later
