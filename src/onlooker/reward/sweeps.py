"""Compiled loops for one goal. Nodes are renumbered from the goal outwards, so that a sweep carries values far."""

import numba
import numpy as np

_compiled = numba.njit(cache=True, nogil=True)

HUGE = 1e100  # at which scaled values go back into their logarithms
BAND = 4  # rings of nodes around the goal that settle together


@_compiled
def reachable(offsets: np.ndarray, heads: np.ndarray, starts: np.ndarray, goal: int) -> np.ndarray:
    """The nodes that a path from the starts can visit before it ends."""
    seen, waiting = np.zeros(len(offsets) - 1, np.bool_), list(starts)
    seen[starts] = True
    while waiting:
        node = waiting.pop()
        for slot in range(offsets[node], offsets[node + 1] if node != goal else 0):
            if not seen[heads[slot]]:
                seen[heads[slot]] = True
                waiting.append(heads[slot])
    return seen


@_compiled
def renumbered(
    offsets: np.ndarray, edges: np.ndarray, heads: np.ndarray, order: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The adjacency of the nodes in `order`, without the edges that leave them or leave the first."""
    new_offsets, new_edges, new_heads = np.zeros(len(order) + 1, np.int32), np.empty_like(edges), np.empty_like(heads)
    count = 0
    for place in range(1, len(order)):
        for slot in range(offsets[order[place]], offsets[order[place] + 1]):
            if places[heads[slot]] >= 0:
                new_edges[count], new_heads[count] = edges[slot], places[heads[slot]]
                count += 1
        new_offsets[place + 1] = count
    return new_offsets, new_edges[:count], new_heads[:count]


@_compiled
def log_sweep(
    offsets: np.ndarray, edges: np.ndarray, heads: np.ndarray, rewards: np.ndarray, values: np.ndarray
) -> None:
    """One soft backup of each node, which no size of reward upsets."""
    for node in range(1, len(values)):
        best, total = -np.inf, 0.0
        for slot in range(offsets[node], offsets[node + 1]):
            best = max(best, rewards[edges[slot]] + values[heads[slot]])
        for slot in range(offsets[node], offsets[node + 1]):
            total += np.exp(rewards[edges[slot]] + values[heads[slot]] - best)
        values[node] = best + np.log(total)


@_compiled
def relative(
    offsets: np.ndarray, edges: np.ndarray, heads: np.ndarray, rewards: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """exp(reward + value after - value before) for each edge: the policy, once the values are right."""
    weights = np.empty(len(edges))
    for node in range(len(values)):
        for slot in range(offsets[node], offsets[node + 1]):
            weights[slot] = np.exp(min(rewards[edges[slot]] + values[heads[slot]] - values[node], 200))
    return weights


@_compiled
def settle(
    offsets: np.ndarray, heads: np.ndarray, weights: np.ndarray, scaled: np.ndarray, tolerance: float, repeats: int
) -> bool:
    """One pass of Gauss-Seidel on `scaled = weights @ scaled`, and whether nothing changed.

    Paths seldom turn back far, so a band of nodes that moves outwards is swept until it settles.
    """
    width = 1
    for node in range(1, len(scaled)):
        if offsets[node] < offsets[node + 1]:
            width += abs(heads[offsets[node]] - node)
    width, still = max(BAND * width // len(scaled), 16), True
    for first in range(1, len(scaled), width):
        for _ in range(repeats):
            change = False
            for node in range(max(1, first - width), min(first + 2 * width, len(scaled))):
                total = 0.0
                for slot in range(np.uint32(offsets[node]), np.uint32(offsets[node + 1])):
                    total += weights[slot] * scaled[np.uint32(heads[slot])]
                if total > HUGE:
                    return False
                change |= node < first + width and total > scaled[node] * (1 + tolerance)
                scaled[node] = total
            still &= not change
            if not change:
                break
    return still


@_compiled
def flow(offsets: np.ndarray, heads: np.ndarray, policy: np.ndarray, mass: np.ndarray, least: float) -> np.ndarray:
    """The expected visits to each node, as `mass` moves by the policy until it reaches the goal. Uses `mass` up."""
    visits, last = np.zeros(len(mass)), len(mass) - 1
    while last > 0:
        top = last
        last = 0
        for node in range(top, 0, -1):
            moving = mass[node]
            if moving > least:
                visits[node] += moving
                mass[node] = 0
                for slot in range(offsets[node], offsets[node + 1]):
                    mass[heads[slot]] += moving * policy[slot]
                    if heads[slot] >= node:
                        last = max(last, int(heads[slot]))
    return visits


@_compiled
def share_out(
    offsets: np.ndarray, edges: np.ndarray, policy: np.ndarray, visits: np.ndarray, counts: np.ndarray
) -> None:
    """Add each node's visits to the counts of its edges."""
    for node in np.flatnonzero(visits):
        for slot in range(offsets[node], offsets[node + 1]):
            counts[edges[slot]] += visits[node] * policy[slot]
