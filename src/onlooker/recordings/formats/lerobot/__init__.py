"""LeRobot datasets: v2.0, v2.1 and v3.0 are read, and v3.0 is written."""

from onlooker.recordings.formats.lerobot.reader import read
from onlooker.recordings.formats.lerobot.writer import write_lerobot

__all__ = ["read", "write_lerobot"]
