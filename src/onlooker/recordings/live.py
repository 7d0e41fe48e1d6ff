"""A live camera, at a chosen rate."""

import queue
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from onlooker.errors import InputError, warn

BACKLOG = 4  # frames; a slow reader loses the oldest, and never falls further behind
STARTING, STALL = 10.0, 0.25  # seconds: until the first frame, and between two
TRIAL = 3.0  # seconds over which the rate is checked


def live_frames(camera: str, fps: float) -> Generator[tuple[float, np.ndarray], None, None]:
    """Pictures from a camera's number, device or address, with their seconds since the first.

    A camera that stalls is seen as frozen: its last picture repeats. The frames end when it goes away.
    """
    if Path(camera).is_file():
        raise InputError(f"{camera} is a file, not a live camera. Give it without --camera.")
    capture = cv2.VideoCapture(int(camera) if camera.isdecimal() else camera)
    if not capture.isOpened():
        raise InputError(f"Cannot open the camera {camera!r}. Give its number, such as 0, its device or its address.")
    if 0 < capture.get(cv2.CAP_PROP_FPS) < 0.9 * fps:
        capture.set(cv2.CAP_PROP_FPS, fps)
    if 0 < (offered := capture.get(cv2.CAP_PROP_FPS)) < 0.9 * fps:
        capture.release()
        raise InputError(f"The camera gives {offered:g} fps, but {fps:g} are needed. Train with --fps {offered:g}.")
    frames: queue.Queue[tuple[float, np.ndarray]] = queue.Queue(BACKLOG)
    enough = threading.Event()
    reader = threading.Thread(target=_read, args=(capture, fps, frames, enough), daemon=True)
    reader.start()
    try:
        try:
            began, picture = frames.get(timeout=STARTING)
        except queue.Empty:
            raise InputError(f"The camera {camera!r} sent no picture in {STARTING:g} s.") from None
        taken, fresh, count = began, began, 0
        while taken == fresh or reader.is_alive():
            yield taken - began, picture
            if (count := count + 1) == round(TRIAL * fps) + 1 and (rate := TRIAL * fps / (taken - began)) < 0.8 * fps:
                warn(f"Only {rate:.3g} of {fps:g} frames a second arrive, so motion looks too fast. Train with --fps.")
            try:
                fresh, picture = frames.get(timeout=1 / fps + STALL * (taken == fresh))
                taken = fresh
            except queue.Empty:
                taken = time.monotonic()
    finally:
        enough.set()
        reader.join(1 + 1 / fps)


def _read(capture: cv2.VideoCapture, fps: float, frames: queue.Queue, enough: threading.Event) -> None:
    due = -np.inf
    while not enough.is_set() and capture.grab():
        now = time.monotonic()
        if now >= due - 0.25 / fps and (picture := capture.retrieve()[1]) is not None:
            due = max(due + 1 / fps, now + 0.5 / fps) if now < due + 1 / fps else now + 1 / fps
            if frames.full():
                with suppress(queue.Empty):
                    frames.get_nowait()
            frames.put((now, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)))
    capture.release()
