"""Whether commands name places in a picture, as a poke or a pick does, and where. No calibration is needed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from onlooker.data.film import Film
from onlooker.data.observations import all_vectors
from onlooker.data.timeline import Timeline
from onlooker.learning.pixels import grid
from onlooker.numerics.regression import correlations
from onlooker.recordings import Recording, Stream, fit_size
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE

SAMPLE, FEWEST = 1000, 100  # steps
NAMES_A_PLACE = 0.25  # share of a column's variance that the place of the change must explain
AFRESH, CONTINUOUS = 0.3, 0.95  # correlations of a column with its value one step earlier


def cell_places(rows: int, columns: int) -> Tensor:
    """(cells, 3): the centre of each cell, and then a 1."""
    return functional.pad(grid(rows, columns), (0, 1), value=1.0)


def change_places(film: Film, frames: np.ndarray) -> Tensor:
    """(frames, 3): the centre of what changes in the step after each frame, as a cell place; 0 if nothing does."""
    before, after = torch.from_numpy(film[np.stack([frames, frames + 1])])
    change = (after.float() - before).square().sum(-1).flatten(1)
    return change @ cell_places(*film.shape) / change.sum(1, keepdim=True).clamp(min=1)


def place_weights(places: Tensor, targets: Tensor) -> Tensor:
    """Least squares weights (3, targets) from places to targets."""
    return torch.linalg.pinv(places) @ targets


def sample_steps(timeline: Timeline) -> np.ndarray:
    """Frames that have a successor, spread over the recording."""
    frames = np.flatnonzero(timeline.followed)
    return frames[spread(len(frames), SAMPLE)]


def commands_point(recording: Recording, seen: Sequence[Stream], commanded: Sequence[Stream]) -> bool:
    """Whether each command is a whole move at some place: two columns follow where the first camera changes next.

    So do commanded positions, but they stay close to the command before, and none of their columns is chosen afresh.
    """
    frames = sample_steps(Timeline.of(map(len, recording)))
    if len(frames) < FEWEST or any(stream.kind != "picture" for stream in seen):
        return False
    actions = torch.tensor(all_vectors(recording, commanded))
    persistence = correlations(now := actions[frames], actions[frames + 1]).diagonal()
    if not (persistence[now.std(0) > 0] < AFRESH).any():
        return False
    places = change_places(Film(recording, seen[0].name, fit_size(seen[0].shape, SIDE)), frames)
    explained = correlations(places @ place_weights(places, now), now).diagonal().square()
    return int(((explained > NAMES_A_PLACE) & (persistence < CONTINUOUS)).sum()) >= 2
