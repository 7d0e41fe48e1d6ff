"""The moves that every demonstration contains, such as opening and closing the gripper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlooker.data.action_spec import ActionSpec

QUANTILE = 0.1  # "every" leaves out this fraction of the demonstrations, which may be faulty
MIN_RELATIVE_RANGE = 0.25  # of a column's range over the whole recording


def find_move_ends(values: np.ndarray, threshold: float) -> list[tuple[int, int]]:
    """The step at which each rise or fall of `values` first exceeds `threshold`, and its direction: 1 or -1."""
    moves: list[tuple[int, int]] = []
    low = high = values[0]
    for step, value in enumerate(values):
        low, high = min(low, value), max(high, value)
        direction = 1 if value - low > threshold else -1 if high - value > threshold else 0
        if direction:
            low = high = value
            if not moves or moves[-1][1] != direction:
                moves.append((step, direction))
    return moves


@dataclass(frozen=True)
class RequiredMove:
    """How often one position or gripper column rises or falls by `threshold`, at least."""

    column: int
    name: str
    threshold: float
    count: int

    def is_in(self, actions: np.ndarray) -> bool:
        return len(actions) > 0 and len(find_move_ends(actions[:, self.column], self.threshold)) >= self.count


def find_required_moves(demonstrations: Sequence[np.ndarray], spec: ActionSpec) -> list[RequiredMove]:
    """From the actions (steps, columns) of each demonstration."""
    ranges = np.quantile([np.ptp(actions, axis=0) for actions in demonstrations], QUANTILE, axis=0)
    is_large = ranges > MIN_RELATIVE_RANGE * np.ptp(np.vstack(demonstrations), axis=0)
    moves = []
    for column in np.flatnonzero(is_large & spec.get_mask("position", "gripper")).tolist():
        threshold = float(ranges[column] / 3)
        counts = [len(find_move_ends(actions[:, column], threshold)) for actions in demonstrations]
        count = int(np.quantile(counts, QUANTILE, method="lower"))
        moves.append(RequiredMove(column, spec.columns[column].name, threshold, count))
    return moves
