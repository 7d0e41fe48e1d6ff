"""ROS 1 bags, and ROS 2 bags in sqlite3 or MCAP."""

from onlooker.recordings.formats.ros.reader import read

__all__ = ["read"]
