"""Small recordings, written without Onlooker. Every picture shows its own number, so any shift is seen."""

import io
import json
from fractions import Fraction

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

CAMERA = "observation.images.top"
BITS = 12


def numbered(number, height=32):
    """A picture of black and white stripes that spell `number` in binary."""
    stripes = np.repeat((number >> np.arange(BITS)) & 1, 4).astype(np.uint8) * 255
    return np.ascontiguousarray(np.broadcast_to(stripes[None, :, None], (height, 4 * BITS, 3)))


def number_of(picture):
    return int((picture.reshape(len(picture), BITS, -1).mean(axis=(0, 2)) > 127) @ (1 << np.arange(BITS)))


def numbers_of(pictures):
    return [number_of(picture) for picture in pictures]


def make_video(path, numbers, fps=10, codec="libx264", milliseconds=None, options=None, muxer=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxer or {}) as container:
        defaults = {"libx264": {"g": "12", "bf": "2", "sc_threshold": "0", "b_strategy": "0"}}.get(codec, {})
        stream = container.add_stream(codec, fps, defaults | (options or {}))
        context = stream.codec_context
        # x265 writes past its buffers if pictures are tiny, and the process dies some time later.
        context.height, context.width = (128, 16 * BITS) if codec == "libx265" else numbered(0).shape[:2]
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if milliseconds is not None:
            context.time_base = Fraction(1, 1000)
        for step, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts = step if milliseconds is None else milliseconds[step]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def make_frames(folder, numbers, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.fromarray(numbered(number)).save(folder / name.format(number))
    return folder


def expected(episode, length):
    """The number of each step of an episode, in its pictures and in its actions."""
    return [100 * episode + step for step in range(length)]


def make_lerobot(root, lengths, version="v2.1", fps=10, true_fps=None, embedded=False):
    """`lengths` maps each episode's index to its number of steps."""
    shared = version == "v3.0"
    place = "chunk-{chunk_index:03d}/file-{file_index:03d}" if shared else "episode_{episode_index:06d}"
    chunk = "" if shared else "chunk-{episode_chunk:03d}/"
    info = {
        "codebase_version": version,
        "fps": fps,
        "chunks_size": 1000,
        "data_path": f"data/{chunk}{place}.parquet",
        "video_path": f"videos/{chunk}{{video_key}}/{place}.mp4",
        "features": {
            "action": {"dtype": "float32", "shape": [2], "names": {"motors": ["left", "right"]}},
            CAMERA: {"dtype": "image" if embedded else "video", "shape": [3, 32, 48]},
            "note": {"dtype": "string", "shape": [1]},
            "timestamp": {"dtype": "float32", "shape": [1]},
        },
    }
    (root / "meta").mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps(info))
    rate = true_fps or fps
    for group in [list(lengths)] if shared else [[episode] for episode in lengths]:
        fields = {"chunk_index": 0, "file_index": 0, "episode_chunk": 0, "episode_index": group[0], "video_key": CAMERA}
        numbers = [number for episode in group for number in expected(episode, lengths[episode])]
        table = {
            "action": [[float(number), -1.0] for number in numbers],
            "note": ["text"] * len(numbers),
            "timestamp": np.float32([number % 100 / rate for number in numbers]),
            "frame_index": [number % 100 for number in numbers],
            "episode_index": [number // 100 for number in numbers],
        }
        if embedded:
            table[CAMERA] = [{"bytes": _png(number), "path": "frame.png"} for number in numbers]
        else:
            make_video(root / info["video_path"].format(**fields), numbers, rate)
        _write(pa.table(table), root / info["data_path"].format(**fields))
    entries, start = [], 0
    for episode, length in lengths.items():
        entry = {"episode_index": episode, "tasks": [f"task {episode}"], "length": length}
        for prefix in ("data", f"videos/{CAMERA}") if shared else ():
            entry |= {f"{prefix}/chunk_index": 0, f"{prefix}/file_index": 0}
            entry |= {f"{prefix}/from_timestamp": start / rate, f"{prefix}/to_timestamp": (start + length) / rate}
        entries.append(entry)
        start += length
    if shared:
        _write(pa.Table.from_pylist(entries), root / "meta/episodes/chunk-000/file-000.parquet")
    else:
        (root / "meta/episodes.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return root


def edit_info(root, change):
    info = json.loads((root / "meta/info.json").read_text())
    change(info)
    (root / "meta/info.json").write_text(json.dumps(info))


def edit_entries(root, change):
    path = root / "meta/episodes/chunk-000/file-000.parquet"
    pq.write_table(pa.Table.from_pylist(change(pq.read_table(path).to_pylist())), path)


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])


def _write(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, row_group_size=7)


def _png(number):
    file = io.BytesIO()
    Image.fromarray(numbered(number)).save(file, "PNG")
    return file.getvalue()
