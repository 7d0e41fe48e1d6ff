"""Writing H.264 video: for people to watch, and for models to learn from."""

import os
from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np

from onlooker.errors import InputError
from onlooker.files import staged
from onlooker.recordings.colour import SMALL, converter
from onlooker.recordings.pictures import Size, as_picture
from onlooker.recordings.recording import check_rate

# Full colour resolution keeps objects a few pixels wide; short groups without B-frames keep seeking cheap.
FOR_LEARNING = {"pixel_format": "yuv444p", "preset": "ultrafast", "qp": "6", "g": "10"}
FOR_TAPING = FOR_LEARNING | {"container": "matroska"}  # unlike an mp4, it opens even if it was never closed
FOR_WATCHING = {"pixel_format": "yuv420p", "preset": "veryfast", "crf": "20", "thread_type": "frame"}
CONTAINERS = {"mp4": {"movflags": "+faststart"}, "matroska": {"flush_packets": "1", "cluster_time_limit": "0"}}
BT601 = 6  # FFmpeg's number for the colour matrix that it converts with; untagged, players guess by size


class Encoder:
    """A video file that pictures of one size are added to."""

    def __init__(self, path: Path, size: Size, fps: float, settings: dict[str, str]) -> None:
        self.size, self.count = size, 0
        options = dict(settings)
        container, pixel_format = options.pop("container", "mp4"), options.pop("pixel_format")
        self._container = av.open(str(path.absolute()), "w", format=container, options=CONTAINERS[container])
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        codec = self._stream.codec_context
        (codec.height, codec.width), codec.pix_fmt, codec.colorspace = size, pixel_format, BT601
        codec.thread_count = 1 if size[0] * size[1] < SMALL else 0
        self._convert = converter(size, pixel_format)

    def add(self, picture: np.ndarray) -> None:
        rgb = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        frame = self._convert(rgb)
        frame.pts = self.count
        self._container.mux(self._stream.encode(frame))
        self.count += 1

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())


def write_video(
    path: str | os.PathLike[str], frames: Iterable[np.ndarray], fps: float, settings: dict[str, str] = FOR_WATCHING
) -> Path:
    """Write an mp4, by default for browsers. They need even sides, so an odd one gains a copy of its last pixels."""
    fps, pictures = check_rate(fps), map(as_picture, frames)
    if (first := next(pictures, None)) is None:
        raise InputError(f"There are no frames to write to {path}.")
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give the video a file name, such as {Path(path) / 'video.mp4'}.")
    height, width, _ = first.shape
    padding = (0, height % 2), (0, width % 2), (0, 0)
    size = height + height % 2, width + width % 2
    with staged(Path(path)) as draft, closing(Encoder(draft, size, fps, settings)) as encoder:
        for picture in chain([first], pictures):
            if picture.shape != first.shape:
                raise InputError(f"Frame {encoder.count} of {path} is {picture.shape}, not {first.shape}. Resize it.")
            encoder.add(np.pad(picture, padding, "edge"))
    return Path(path)
