"""Rates, resampling and cutting. A step only ever takes a sample from its own time or earlier."""

import math
import re
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.episode import Episode
from onlooker.recordings.limits import check_length

SAME_TIME = 1e-6  # seconds; covers rounding in floats
SAME_RATE = 0.05  # the share by which two rates may differ and count as one
SLOWEST = 0.1  # steps a second
GAP = 5  # typical steps without a sample that make a gap
TIME = re.compile(r"[%#]?(?:t|time|time[ _]?stamp|stamp|seconds)(?:[ _.(\[/]+(s|secs?|seconds|ms|us|ns)[)\]]?)?", re.I)
UNITS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}
NOTICEABLE = 0.5  # seconds that may be left out without a warning


def latest(samples: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The position of the last sample at or before each time, or -1 where there is none."""
    return np.searchsorted(samples, times + SAME_TIME, "right") - 1


def regular(times: np.ndarray, fps: float) -> np.ndarray:
    """Exact multiples of 1 / fps if `times` are those rounded to milliseconds or to float32, and else `times`."""
    exact = times[0] + np.arange(len(times)) / fps
    return exact if np.allclose(times - times[0], exact - times[0], rtol=2e-7, atol=min(1e-3, 0.1 / fps)) else times


def rate_of(times: np.ndarray) -> float | None:
    """Steps a second, not counting gaps. One step has no rate."""
    steps = np.diff(times)
    if not (steps > 0).any():
        return None
    return float(f"{1 / steps[~_gaps(times)].mean():.9g}")


def same_rate(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=SAME_RATE)


def resample(episode: Episode, fps: float) -> Episode:
    """The episode at `fps` steps a second, each showing the latest sample."""
    start, end = episode.span
    steps = (end - start + SAME_TIME) * fps + 1
    check_length(steps, f"At {fps:g} fps, episode {episode.id}")
    times = start + np.arange(int(steps)) / fps
    return replace(episode.take(latest(episode.timestamps, times)), timestamps=times)


def cut(episode: Episode, split: float | Literal["gaps"]) -> list[Episode]:
    """Parts that last `split` seconds, or that gaps separate. Those of episode 7 are called 7.0, 7.1 and so on."""
    times = episode.timestamps
    ends = _gaps(times) if isinstance(split, str) else np.diff((times - times[0] + SAME_TIME) // split) > 0
    if not ends.any():
        return [episode]
    bounds = pairwise([0, *(np.flatnonzero(ends) + 1), len(times)])
    return [replace(episode.take(np.arange(*bound)), id=f"{episode.id}.{part}") for part, bound in enumerate(bounds)]


def pop_times(columns: dict[str, np.ndarray], table: Path, runs: bool = False) -> np.ndarray | None:
    """Take the time column out, in seconds, and put the other columns in its order.

    Where it might hold several `runs`, a time that jumps back is refused.
    """
    found = [match for name in columns if (match := TIME.fullmatch(name))]
    if not found:
        return None
    if len(found) > 1:
        raise InputError(f"{table} has two time columns, {found[0][0]!r} and {found[1][0]!r}. Rename one.")
    times = columns.pop(found[0][0])
    if times.dtype.kind in "UOMm":
        times = _since_first(times, table)
    else:
        times = times.astype(float) * UNITS.get((found[0][1] or "").lower(), 1.0)
    if not np.isfinite(times).all():
        raise InputError(f"Data row {np.argmin(np.isfinite(times)) + 1} of {table} has no time. Fill it in.")
    order, steps = np.argsort(times, kind="stable"), np.diff(times)
    if runs and (steps > 0).any() and (back := steps < -1.5 * np.median(steps[steps > 0])).any():
        raise InputError(
            f"In {table}, {found[0][0]!r} jumps back after {back.argmax() + 1} rows of an episode. If a new run begins "
            "there, add a column 'episode'; if not, sort the rows."
        )
    columns.update({name: values[order] for name, values in columns.items()})
    return times[order]


def from_start(times: Any) -> np.ndarray:
    """Seconds since the first. The size of a Unix time tells seconds from milli-, micro- and nanoseconds."""
    times = (times - times[0]) / (1000 ** np.floor(np.log10(times[0] / 1e8) / 3) if times[0] >= 1e9 else 1)
    if (rate := rate_of(times) or 1) < SLOWEST:
        raise InputError(f"Its steps are {1 / rate:,.0f} s apart. If the times are not seconds, say so, as in time_us.")
    return regular(times, round(rate) or rate)


def _since_first(dates: np.ndarray, table: Path) -> np.ndarray:
    try:
        if dates.dtype.kind in "Mm":
            return (dates - dates.min()) / np.timedelta64(1, "s")
        moments = list(map(datetime.fromisoformat, dates.tolist()))
        first = min(moments)
        return np.array([(each - first).total_seconds() for each in moments])
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The times in {table} must be seconds, or dates such as 2025-01-31 14:05:09.25: {error}"
        ) from error


def _gaps(times: np.ndarray) -> np.ndarray:
    steps = np.diff(times)
    moving = steps[steps > 0]
    return steps > GAP * (np.quantile(moving, 0.5, method="lower") if len(moving) else np.inf)
