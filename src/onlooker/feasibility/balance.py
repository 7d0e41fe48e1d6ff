"""Where the weight on each contact of a tower lies. Towers are (count, blocks, 9), from the table up."""

import numba
import numpy as np

MASS, CENTRE, SIZE, POSITION = 0, 1, 4, 7  # the first column of each
SHIFTS = 9  # features of an edge, after its margin


@numba.njit(cache=True, fastmath=True)
def edges(towers: np.ndarray, near: float) -> np.ndarray:
    """For the four edges of every block but the top one, (count, edges, 1 + SHIFTS).

    First how far inside the edge the weight of the blocks above lies; then what might move the true limit. `near` is
    the distance at which having stood with a like margin before stops counting.
    """
    count, blocks, _ = towers.shape
    found = np.empty((count, 4 * (blocks - 1), 1 + SHIFTS), np.float32)
    for number, tower in enumerate(towers):
        for below in range(blocks - 1):
            for axis in range(2):
                mass = moment = lift = height = load = 0.0
                least, most = 1e9, -1e9  # of the loads that it bore before
                for above in range(below + 1, blocks):
                    if mass:
                        least, most = min(least, load), max(most, load)
                    block = tower[above]
                    mass += block[MASS]
                    moment += block[MASS] * (block[POSITION + axis] + block[CENTRE + axis])
                    lift += block[MASS] * (height + block[SIZE + 2] / 2 + block[CENTRE + 2])
                    height += block[SIZE + 2]
                    load = moment / mass - tower[below, POSITION + axis]
                reach, lift, log_mass = tower[below, SIZE + axis] / 2, lift / mass, np.log(mass)
                for side in range(2):
                    sign, edge = 1 - 2 * side, found[number, 4 * below + 2 * axis + side]
                    worse = least - load if side else load - most
                    x, y = sign * (1 - axis), sign * axis
                    edge[0], edge[1] = reach - sign * load, max(0.0, 1 - max(worse, 0.0) / near)
                    edge[2], edge[3], edge[4], edge[5] = lift, log_mass, reach, axis
                    edge[6], edge[7], edge[8], edge[9] = x, y, x * lift, y * lift
    return found


@numba.njit(cache=True)
def lean(towers: np.ndarray, leans: np.ndarray, overlap: float) -> None:
    """Set the positions from `leans` (count, blocks, 2), leaving each block at least `overlap` of the most it can have.

    At 1 or -1, the weight from that block up lies right on an edge of the block below, at the worst step of building.
    """
    for number, tower in enumerate(towers):
        for axis in range(2):
            position, size = tower[:, POSITION + axis], tower[:, SIZE + axis]
            position[:] = 0
            for lowest in range(len(tower) - 1, 0, -1):
                mass, moment, least, most = 0.0, 0.0, 1e9, -1e9
                for above in range(lowest, len(tower)):
                    mass += tower[above, MASS]
                    moment += tower[above, MASS] * (position[above] + tower[above, CENTRE + axis])
                    least, most = min(least, moment / mass), max(most, moment / mass)
                shift = leans[number, lowest, axis] * (size[lowest - 1] - most + least) / 2 - (most + least) / 2
                room = (1 - overlap) * (size[lowest - 1] + size[lowest]) / 2
                position[lowest:] += min(max(shift, -room), room)
