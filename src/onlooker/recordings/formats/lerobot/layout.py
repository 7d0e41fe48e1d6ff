"""The names and descriptions that LeRobot v3.0 expects in a dataset."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from onlooker.recordings.encoding import FOR_LEARNING
from onlooker.recordings.episode import Stream
from onlooker.recordings.formats.lerobot.metadata import BOOKKEEPING

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES_PATH = "meta/episodes/chunk-000/file-000.parquet"
FILES_A_CHUNK = 1000
FILE_MB = 100


def info(
    streams: Mapping[str, Stream],
    columns: Mapping[str, Sequence[str]],
    fps: float,
    robot_type: str | None,
    episodes: int,
    frames: int,
) -> dict[str, Any]:
    """The contents of meta/info.json."""
    rate = int(fps) if fps.is_integer() else fps
    features = {
        name: _camera(stream, rate)
        if stream.kind == "picture"
        else _vector("float32", stream.shape[0], columns.get(name))
        for name, stream in streams.items()
    }
    features |= {name: _vector("float32" if name == "timestamp" else "int64", 1, None) for name in BOOKKEEPING}
    return {
        "codebase_version": "v3.0",
        "robot_type": robot_type,
        "total_episodes": episodes,
        "total_frames": frames,
        "chunks_size": FILES_A_CHUNK,
        "data_files_size_in_mb": FILE_MB,
        "video_files_size_in_mb": FILE_MB,
        "fps": rate,
        "splits": {"train": f"0:{episodes}"},
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH if any(stream.kind == "picture" for stream in streams.values()) else None,
        "features": features,
    }


def tasks(texts: Sequence[str]) -> pa.Table:
    """meta/tasks.parquet. LeRobot reads it with pandas, and needs the text to be the frame's index."""
    index = "__index_level_0__"
    columns = [
        {"name": name, "field_name": name or index, "pandas_type": kind, "numpy_type": dtype, "metadata": None}
        for name, kind, dtype in [("task_index", "int64", "int64"), (None, "unicode", "object")]
    ]
    pandas = {"index_columns": [index], "column_indexes": [], "columns": columns, "pandas_version": "2.3.3"}
    return pa.table({"task_index": range(len(texts)), index: texts}, metadata={"pandas": json.dumps(pandas)})


def _vector(dtype: str, size: int, names: Sequence[str] | None) -> dict[str, Any]:
    return {"dtype": dtype, "shape": [size], "names": list(names) if names else None}


def _camera(stream: Stream, fps: float) -> dict[str, Any]:
    height, width, channels = stream.shape
    video = {"height": height, "width": width, "codec": "h264", "pix_fmt": FOR_LEARNING["pixel_format"]}
    video |= {"is_depth_map": False, "fps": fps, "channels": channels}
    return {
        "dtype": "video",
        "shape": list(stream.shape),
        "names": ["height", "width", "channels"],
        "info": {f"video.{key}": value for key, value in video.items()} | {"has_audio": False},
    }
