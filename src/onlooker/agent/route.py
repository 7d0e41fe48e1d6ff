"""Where the robot is along a walkthrough."""

import numpy as np

from onlooker.planning import Walkthrough

SEARCH_AHEAD = 2.0  # horizons


class Route:
    """Progress only moves forward, and only a little at a time, so a way that returns to its start is not cut short.

    Distances are in the planner's space, where a horizon usually covers 1.
    """

    def __init__(self, walkthrough: Walkthrough) -> None:
        self.walkthrough, self.positions = walkthrough, walkthrough.positions
        steps = np.linalg.norm(np.diff(self.positions, axis=0), axis=1)
        self.milestones = np.r_[0, steps.cumsum()]
        self.passed = 0

    def advance(self, position: np.ndarray) -> float:
        """Move on to the nearest view ahead, and return the distance to it."""
        distances = np.linalg.norm(self.positions[self.passed : self.ahead(SEARCH_AHEAD) + 1] - position, axis=1)
        self.passed += int(distances.argmin())
        return float(distances.min())

    def ahead(self, reach: float) -> int:
        """The farthest view within `reach` along the way, and at least the next one."""
        farthest = int(np.searchsorted(self.milestones, self.milestones[self.passed] + reach, side="right")) - 1
        return min(max(farthest, self.passed + 1), len(self.positions) - 1)

    @property
    def remaining(self) -> float:
        return float(self.milestones[-1] - self.milestones[self.passed])
