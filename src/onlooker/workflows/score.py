"""What is held out from a model, and one figure measured on that, beside a trivial baseline's."""

from dataclasses import dataclass, replace

import numpy as np

from onlooker.errors import InputError


@dataclass(frozen=True)
class Score:
    part: str
    measure: str
    value: float
    baseline: str
    baseline_value: float
    problem: str = ""  # why the value fails the model
    advice: str = ""  # what to do about that

    def reject_if(self, condition: bool | np.bool_, problem: str, advice: str) -> "Score":
        return replace(self, problem=problem, advice=advice) if condition else self


def split(count: int, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions to train on, and about `share` of them to leave unseen."""
    if not 0 <= share < 1:
        raise InputError(f"--hold-out is a share from 0 up to 1, not {share}.")
    order, held = np.random.default_rng(seed).permutation(count), min(round(share * count), count - 1)
    return np.sort(order[held:]), np.sort(order[:held])
