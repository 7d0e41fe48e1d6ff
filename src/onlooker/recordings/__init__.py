"""Recordings: episodes of pictures and vectors, read from the formats that robots write."""

from onlooker.recordings.cache import cache_folder, cached_array
from onlooker.recordings.encoding import write_video
from onlooker.recordings.episode import Episode, Stream
from onlooker.recordings.formats.lerobot import write_lerobot
from onlooker.recordings.frames import Frames
from onlooker.recordings.health import Fault, find_faults
from onlooker.recordings.opening import open
from onlooker.recordings.pictures import as_picture, fit_size, read_picture, resize
from onlooker.recordings.recording import Recording, Skipped

__all__ = [
    "Episode",
    "Fault",
    "Frames",
    "Recording",
    "Skipped",
    "Stream",
    "as_picture",
    "cache_folder",
    "cached_array",
    "find_faults",
    "fit_size",
    "open",
    "read_picture",
    "resize",
    "write_lerobot",
    "write_video",
]
