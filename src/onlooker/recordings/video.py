"""Reading a video by frame number, exactly, whatever its codec, rate or rotation."""

import math
import os
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from onlooker.errors import InputError
from onlooker.recordings.colour import PYAV, SMALL, converter
from onlooker.recordings.frames import FrameSource
from onlooker.recordings.identity import check_unchanged, digest, stamp
from onlooker.recordings.limits import check_length, check_size
from onlooker.recordings.timing import regular

SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".ts", ".flv", ".wmv", ".gif"}
CONTAINERS = "mov,matroska,avi,mpegts,flv,asf,gif"  # never playlists, which name other files
LONG_READ = 16  # frames from which decoding on several threads pays
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if PYAV < 19 else {}  # a title need not be UTF-8

# Decoders that were left open, so that asking for frame after frame does not seek each time.
_idle: deque["_Decoder"] = deque(maxlen=8)
if hasattr(os, "register_at_fork"):  # a child must not share its parent's file positions
    os.register_at_fork(after_in_child=_idle.clear)


class Video(FrameSource):
    """A video file. Opening lists its frames, and decodes only the first."""

    def __init__(self, path: Path) -> None:
        self.path, self.stamp = path.absolute(), stamp(path)
        with _explained(path), _open(path) as container:
            stream = container.streams.video[0]
            codec = stream.codec_context
            check_size(codec.height or 1, codec.width or 1, path)
            check_length(stream.frames or 1, path)
            shown, keyframes, opening = _list_packets(container, path)
            first = _first_frame(stream, opening, path)
            tick, self.declared_fps = float(stream.time_base or 0), float(stream.guessed_rate or 30)
            # AVI keeps no time of showing for reordered H.264 frames, so those can only be counted from the start.
            self.counted = container.format.name == "avi" and codec.has_b_frames and shown == sorted(shown)
        self.pts, self.checksums = np.array(sorted(shown)).T
        self.keyframes = np.sort(keyframes[:1] if self.counted else keyframes)
        self.times = regular((self.pts - self.pts[0]) * tick, self.declared_fps)
        self.turns = round(first.rotation / 90) % 4  # anticlockwise
        self.stored_size = first.height, first.width
        self.size = (first.width, first.height) if self.turns % 2 else self.stored_size

    def __len__(self) -> int:
        return len(self.pts)

    def read(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        check_unchanged(self.path, self.stamp)
        with _explained(self.path):
            if len(rows) >= LONG_READ:
                with closing(_Decoder(self, threads=0 if math.prod(self.size) > SMALL else 1)) as decoder:
                    yield from map(decoder.picture, rows)
            else:
                decoder = self._idle_decoder()
                pictures = [decoder.picture(row) for row in rows]
                _idle.append(decoder)
                yield from pictures

    def key(self, rows: np.ndarray) -> str:
        if not len(rows):
            return ""
        # A frame depends on others of its group, so the packets between the keyframes around it all count.
        group = np.searchsorted(self.keyframes, self.pts[[rows.min(), rows.max()]], "right")
        start = np.searchsorted(self.pts, self.keyframes[group[0] - 1])
        stop = np.searchsorted(self.pts, self.keyframes[group[1]]) if group[1] < len(self.keyframes) else len(self)
        return digest(self.checksums[start:stop], rows - start, self.size, self.turns)

    def identity(self, rows: np.ndarray) -> str:
        return digest(self.checksums[rows])

    def _idle_decoder(self) -> "_Decoder":
        for decoder in list(_idle):
            if decoder.video is self:
                with suppress(ValueError):  # another thread took it first
                    _idle.remove(decoder)
                    return decoder
        return _Decoder(self, threads=1)


class _Decoder:
    """An open video and a position in it."""

    frame: av.VideoFrame | None  # the last one decoded
    reached: float  # its time, or that of the keyframe which comes next

    def __init__(self, video: Video, threads: int) -> None:
        self.video, self.threads = video, threads
        self.to_rgb = converter(video.stored_size, "rgb24")
        self._start()

    def picture(self, row: int) -> np.ndarray:
        rgb = self.to_rgb(self._find(row)).to_ndarray()
        return np.array(np.rot90(rgb, self.video.turns), order="C")  # a copy, which the caller may draw on

    def close(self) -> None:
        self.container.close()

    def _find(self, row: int) -> av.VideoFrame:
        pts, keyframes = self.video.pts[row], self.video.keyframes
        group = int(np.searchsorted(keyframes, pts, "right")) - 1
        on_the_way = self.reached <= pts and (
            row == 0 or self.reached >= min(keyframes[group], self.video.pts[row - 1])
        )
        if on_the_way and (frame := self._advance(pts)):
            return frame
        # Some containers land late when they seek, so earlier starts are tried in turn.
        for start in sorted({group, max(group - 2, 0), 0}, reverse=True):
            self._seek(start)
            if frame := self._advance(pts):
                return frame
        raise InputError(f"Frame {row} of {self.video.path} cannot be decoded. Replace the file or leave it out.")

    def _advance(self, pts: int) -> av.VideoFrame | None:
        while self.reached < pts or (self.frame is None and self.reached == pts):
            self.reached, self.frame = next(self.frames, (math.inf, None))
        return self.frame if self.reached == pts and self.frame and not self.frame.is_corrupt else None

    def _seek(self, group: int) -> None:
        if group == 0:  # not every container can seek to its very start
            self.close()
            self._start()
        else:
            self.container.seek(int(self.video.keyframes[group]), stream=self.stream)
            self._decode(group)

    def _start(self) -> None:
        self.container = _open(self.video.path)
        self.stream = self.container.streams.video[0]
        self.stream.codec_context.thread_type, self.stream.codec_context.thread_count = "AUTO", self.threads
        self._decode(0)

    def _decode(self, group: int) -> None:
        frames = self.container.decode(self.stream)
        counted, timed = zip(self.video.pts, frames, strict=False), ((frame.pts or 0, frame) for frame in frames)
        self.frames: Iterator[tuple[float, av.VideoFrame | None]] = counted if self.video.counted else timed
        self.frame, self.reached = None, self.video.keyframes[group]


def _open(path: Path) -> InputContainer:
    container = av.open(str(path.absolute()), options={"format_whitelist": CONTAINERS}, **_ANY_TAGS)
    if not container.streams.video:
        container.close()
        raise InputError(f"{path} has no video track. Give a file with pictures in it.")
    return container


def _list_packets(container: InputContainer, path: Path) -> tuple[list[tuple[int, int]], list[int], list[av.Packet]]:
    """The (time, checksum) of each frame shown, the times of keyframes, and the packets that start the video."""
    shown: list[tuple[int, int]] = []
    keyframes: list[int] = []
    opening: list[av.Packet] = []
    for packet in container.demux(video=0):
        if not packet.size:
            continue
        if packet.is_corrupt or packet.pts is None:
            raise InputError(f"{path} is cut off or damaged after {len(shown)} frames. Replace or re-encode it.")
        if packet.is_keyframe:
            keyframes.append(packet.pts)
        if keyframes and len(shown) < 2:
            opening.append(packet)
        # A clip that was cut without re-encoding starts with frames that cannot or should not be shown.
        if keyframes and packet.pts >= keyframes[0] and not packet.is_discard:
            shown.append((packet.pts, zlib.crc32(packet)))
    check_length(len(shown), path)
    return shown, keyframes, opening


def _first_frame(stream: av.VideoStream, packets: list[av.Packet], path: Path) -> av.VideoFrame:
    stream.codec_context.thread_count = 1
    for packet in [*packets, None]:
        for frame in stream.decode(packet):
            return frame
    raise InputError(f"No frame of {path} can be decoded. Replace or re-encode it.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{path} is not a readable video ({error.strerror}). Replace or re-encode it.") from error
