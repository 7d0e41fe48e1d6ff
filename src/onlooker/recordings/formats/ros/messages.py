"""What ROS messages hold: pictures, and named numbers."""

from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from functools import lru_cache
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from natsort import index_natsorted
from PIL import Image

from onlooker.errors import InputError, listed
from onlooker.recordings.formats.columns import depth_picture
from onlooker.recordings.limits import check_size
from onlooker.recordings.pictures import as_picture, decode_picture, picture_size

CAMERAS = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
JOINTS = "sensor_msgs/msg/JointState"
LONGEST = 2000  # numbers in an array that is a stream; a longer one is a map or a point cloud
BY_JOINT = ".positions", ".velocities", ".accelerations", ".effort"  # the arrays of a JointTrajectoryPoint
BOOKKEEPING = "header", "layout", "stamp", "covariance"

# For each encoding: a number's type, the numbers in a pixel, and OpenCV's way from there to RGB.
ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "rgb8": ("u1", 3, None),
    "rgba8": ("u1", 4, None),
    "rgb16": ("u2", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "bgr16": ("u2", 3, cv2.COLOR_BGR2RGB),
    "mono8": ("u1", 1, None),
    "8uc1": ("u1", 1, None),
    "mono16": ("u2", 1, None),
    "16uc1": ("u2", 1, None),
    "32fc1": ("f4", 1, None),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGRBG2RGB),
}
DEPTHS = "16uc1", "32fc1"


def picture_of(message: Any, name: str) -> np.ndarray:
    """From an Image or a CompressedImage, also as rclpy and rospy deliver them."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format") and message.format.lower().startswith(DEPTHS):
        start = data[:16].tobytes().find(b"\x89PNG")  # compressedDepth puts a header first
        if start < 0 or not message.format.lower().startswith("16uc1"):
            raise InputError(f"{name} is {message.format}. Of compressed depths, only 16UC1 as PNG can be read.")
        picture_size(file := BytesIO(data[start:].tobytes()), name)
        return depth_picture(np.asarray(Image.open(file)))
    if hasattr(message, "format"):
        return decode_picture(BytesIO(data.tobytes()), f"{name} ({message.format})")
    if (encoding := message.encoding.lower()) not in ENCODINGS:
        raise InputError(f"{name} has the encoding {message.encoding!r}. These can be read: {listed(ENCODINGS)}.")
    (kind, channels, conversion), height, width = ENCODINGS[encoding], message.height, message.width
    check_size(height, width, name)
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    if message.step < (row := width * channels * dtype.itemsize) or len(data) < height * message.step:
        raise InputError(f"{name} has too few bytes for {width}×{height} pixels of {message.encoding}.")
    rows = data[: height * message.step].reshape(height, -1)[:, :row]
    pixels = np.ascontiguousarray(rows).view(dtype).astype(kind).reshape(height, width, channels)
    if encoding in DEPTHS:
        return depth_picture(pixels)
    return as_picture(pixels if conversion is None else cv2.cvtColor(pixels, conversion))


def numbers_of(message: Any) -> dict[str, float]:
    """Each number under its field's name, such as linear.x, data.0 or position.elbow."""
    if message.__msgtype__ == JOINTS:  # the order of the joints may change from one message to the next
        names = message.name or range(LONGEST)
        return {
            f"{field}.{joint}": value
            for field in ("position", "velocity", "effort")
            for joint, value in zip(names, getattr(message, field), strict=False)
        }
    return dict(_flattened(message, "", ()))


def _flattened(value: Any, name: str, joints: tuple[str, ...]) -> Iterator[tuple[str, float]]:
    """`joints` are those that an enclosing trajectory names."""
    if is_dataclass(value):
        joints = tuple(getattr(value, "joint_names", joints))
        for field in fields(value):
            if field.default is MISSING and not field.name.endswith(BOOKKEEPING):  # a constant has a default
                yield from _flattened(getattr(value, field.name), f"{name}.{field.name}".lstrip("."), joints)
    elif isinstance(value, np.ndarray) and len(value) == len(joints) and name.endswith(BY_JOINT):
        yield from ((f"{name}.{joints[at]}", value.item(at)) for at in _natural_order(joints))
    elif isinstance(value, np.ndarray):
        yield from ((f"{name}.{at}", each) for at, each in enumerate(value.tolist() if len(value) <= LONGEST else ()))
    elif isinstance(value, list):
        for at, each in enumerate(value if len(value) <= LONGEST else ()):
            yield from _flattened(each, f"{name}.{at}", joints)
    elif isinstance(value, int | float):
        yield name, value


_natural_order = lru_cache(index_natsorted)
