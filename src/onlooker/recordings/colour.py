"""Converting video frames between pixel formats."""

from collections.abc import Callable
from functools import partial
from typing import Any

import av
from av.video.reformatter import VideoReformatter

SMALL = 256 * 256  # pixels below which a codec's threads cost more than they save

PYAV = int(av.__version__.split(".")[0])
# From version 17 PyAV shares each frame among threads, which costs more than converting a robot camera's frame.
_ONE_THREAD: dict[str, Any] = {"threads": 1} if PYAV >= 17 else {}


def converter(size: tuple[int, int], pixel_format: str) -> Callable[[av.VideoFrame], av.VideoFrame]:
    """A function that gives frames this size and format, and keeps its tables from one frame to the next."""
    return partial(VideoReformatter().reformat, width=size[1], height=size[0], format=pixel_format, **_ONE_THREAD)
