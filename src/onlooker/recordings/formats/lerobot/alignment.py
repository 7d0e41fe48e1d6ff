"""Which frames of a video belong to an episode's steps. Where that is in doubt, the episode is refused."""

from typing import NamedTuple

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.timing import rate_of
from onlooker.recordings.video import Video

SPARE_FRAMES = 2  # that a recorder may write after the last step


class Clip(NamedTuple):
    """Where the metadata puts an episode in a video that it shares with others."""

    start: float
    end: float
    length: int


def frames_of_own_video(video: Video, times: np.ndarray) -> np.ndarray:
    """In a video of one episode: frame for step if the counts agree, whatever rate is declared, and else by time."""
    if len(video) == len(times):
        return np.arange(len(video))
    rows = _by_time(video, times)
    if rows is None or len(video) - rows[-1] > SPARE_FRAMES + len(video) / len(times):
        raise InputError(f"{video.path} has {len(video)} frames for {len(times)} steps.")
    return rows


def starts_by_count(video: Video, clips: dict[int, Clip], fps: float) -> dict[int, int]:
    """Each episode's first frame, if the clips fill the video exactly. Times drift in long videos; counts do not."""
    ordered = sorted(clips, key=clips.__getitem__)
    begins, ends, lengths = np.transpose(list(clips.values()))
    # Some writers end a clip at its last frame and others after it, but no clip may differ from the rest.
    surpluses = [(ends - begins) * rate - lengths for rate in (fps, rate_of(video.times) or fps)]
    fitting = any(np.abs(surplus).max() < 1.5 and np.ptp(surplus) < 0.99 for surplus in surpluses)
    starts = np.cumsum([0, *(clips[episode].length for episode in ordered)])
    return dict(zip(ordered, starts.tolist(), strict=False)) if fitting and starts[-1] == len(video) else {}


def frames_by_time(video: Video, clip: Clip, times: np.ndarray) -> np.ndarray:
    """In a shared video that holds other frames too, such as those of an episode that is no longer listed."""
    rows = _by_time(video, clip.start + times)
    if rows is None or video.times[rows[-1]] > clip.end + 0.25 / video.declared_fps:
        raise InputError(f"{video.path} has no {len(times)} frames at {clip.start:.3f} to {clip.end:.3f} s.")
    return rows


def _by_time(video: Video, times: np.ndarray) -> np.ndarray | None:
    """The frame at each time, if every one is within a quarter of a frame."""
    tolerance = 0.25 / video.declared_fps
    rows = np.searchsorted(video.times, times - tolerance).clip(max=len(video) - 1)
    return rows if (np.abs(video.times[rows] - times) <= tolerance).all() else None
