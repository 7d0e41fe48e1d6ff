"""Five faults added to real frames, and how many a monitor catches within a second."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import cv2
import numpy as np

KINDS = "intruder", "frozen", "knocked", "smeared", "runaway"


def with_fault(
    kind: str, frames: np.ndarray, onset: int, fps: int, texture: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The frames before `onset`, then a second of the fault."""
    after = frames[onset : onset + fps].copy()
    height, width = after.shape[1:3]
    if kind == "intruder":  # a square of a foreign picture, a sixth of the width, which drifts to the right
        side = width // 6
        top, left = rng.integers(np.array(texture.shape[:2]) - side)
        y, x = rng.integers([height - side, width - side - fps])
        for step, frame in enumerate(after):
            frame[y : y + side, x + step : x + step + side] = texture[top : top + side, left : left + side]
    elif kind == "frozen":
        after[:] = frames[onset - 1]
    elif kind == "knocked":  # by a tenth of the picture
        shift = np.float32([[1, 0, width // 10], [0, 1, height // 10]])
        after[:] = [cv2.warpAffine(frame, shift, (width, height), borderMode=cv2.BORDER_REFLECT) for frame in after]
    elif kind == "smeared":
        after[:] = [cv2.blur(frame, (7, 7)) for frame in after]
    else:  # five times as fast
        after = frames[onset::5][:fps]
    return np.concatenate([frames[:onset], after])


def catches(
    alarms_of: Callable[[np.ndarray], np.ndarray],
    runs: Iterable[np.ndarray],
    onsets: Iterable[float],
    fps: int,
    texture: np.ndarray,
    remembers: int,
) -> tuple[dict[str, float], int]:
    """The share caught of each kind, and how many clean runs alarm. An onset after a false alarm is not scored.

    `remembers` is how many seconds before an onset can bear on the scores after it.
    """
    rng, caught, false_alarms = np.random.default_rng(0), defaultdict(list), 0
    for frames in runs:
        clean = alarms_of(frames)
        false_alarms += bool(clean.any())
        for onset in (int(share * len(frames)) for share in onsets):
            for kind in KINDS:
                faulty = with_fault(kind, frames, onset, fps, texture, rng)
                if not clean[:onset].any():
                    caught[kind].append(alarms_of(faulty[-(1 + remembers) * fps :])[-fps:].any())
    return {kind: float(np.mean(hits)) for kind, hits in caught.items()}, false_alarms
