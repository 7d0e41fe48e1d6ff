"""A demonstration and the sub-goals that it leads to, side by side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onlooker.imitation import Subgoal
from onlooker.recordings import Frames, write_video
from onlooker.recordings.identity import spread
from onlooker.reports.sheets import save_picture, sheet, side_by_side

MOST_COLUMNS = 9
FPS = 2


def draw(demo: Frames | np.ndarray, subgoals: Sequence[Subgoal]) -> np.ndarray:
    """A column for each of several moments: the demonstration, the robot's view and its sub-goal."""
    shown = [subgoals[index] for index in spread(len(subgoals), MOST_COLUMNS)]
    rows = [
        [(demo[each.frame], f"demo, frame {each.frame}") for each in shown],
        [(each.view, f"robot, {each.progress:.0%} done") for each in shown],
        [(each.picture, "its sub-goal") for each in shown],
    ]
    return sheet([[(side_by_side([picture]), caption) for picture, caption in row] for row in rows])


def save(demo: Frames, subgoals: Sequence[Subgoal], path: Path, fps: float = FPS) -> None:
    """As a picture or, if the name ends in .mp4, as a video."""
    if path.suffix.lower() == ".mp4":
        write_video(path, (side_by_side([demo[each.frame], each.view, each.picture], 256) for each in subgoals), fps)
    else:
        save_picture(draw(demo, subgoals), path)
