"""One reader a format. A reader returns None for a path that is not in its format."""

from collections.abc import Callable
from pathlib import Path

from onlooker.recordings.formats import datasets, hdf5, lerobot, mime, npz, picture_folders, replay, ros, tables, videos
from onlooker.recordings.formats.source import Source

# Tried in order. The names appear in the message for a path that none of them reads.
FORMATS: dict[str, Callable[[Path], Source | None]] = {
    "a LeRobot dataset (the folder that holds meta/info.json)": lerobot.read,
    "a MIME dataset (<task>/<id>/rd_kinect_rgb.mp4)": mime.read,
    "a video or a folder of videos": videos.read,
    "a folder of LeRobot datasets": datasets.read,
    "a folder of frames or a folder of such folders": picture_folders.read,
    "ROS bags": ros.read,
    "HDF5 files": hdf5.read,
    "a zarr replay buffer": replay.read,
    ".npz files": npz.read,
    "CSV or Parquet tables": tables.read,
}
