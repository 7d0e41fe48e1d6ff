"""What an imitator hands to a controller."""

from dataclasses import dataclass

import numpy as np

from onlooker.learning.hand import HandFinder


@dataclass(frozen=True)
class Sketches:
    """Sub-goals drawn for frames of a recording. A controller that trains on them gets used to their flaws."""

    frames: np.ndarray  # on the recording's timeline
    poses: np.ndarray  # of the hand in each sub-goal
    camera: str
    hand: HandFinder  # already fitted to that camera
