"""Watch recordings or a live camera, and write what the monitor saw."""

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from onlooker.data.observations import Observation, streams_of
from onlooker.errors import InputError, listed
from onlooker.files import free_name, occupied
from onlooker.interrupts import handling
from onlooker.monitoring import Monitor, Verdict
from onlooker.monitoring.guard import DEAD
from onlooker.monitoring.runs import conformed
from onlooker.monitoring.verdicts import WatchLog
from onlooker.progress import track
from onlooker.recordings import Recording, write_video
from onlooker.recordings.live import live_frames
from onlooker.reports import alarms
from onlooker.reports.sheets import save_picture

Steps = Iterable[tuple[float, Observation, Verdict]]
Row = dict[str, str | float]


def check_folder(folder: Path) -> None:
    """Videos are named after episodes, so they must never land beside a user's own."""
    if occupied(folder):
        raise InputError(f"{folder} already exists, and is left alone. Choose a new or empty folder.")


def watch_recording(monitor: Monitor, recording: Recording, folder: Path, *, video: bool = True) -> list[Row]:
    """Write a video and a timeline of each episode, and `events.csv`, whose rows are returned."""
    check_folder(folder)
    runs = [conformed(episode, monitor.card) for episode in recording]  # mistakes show before anything is written
    rows: list[Row] = []
    for run in runs if len(runs) == 1 else track(runs, "Watching"):
        steps = monitor.follow(run)
        rows += _report(monitor, run.id, steps if len(runs) > 1 else track(steps, "Watching", len(run)), folder, video)
        alarms.write_events(folder / "events.csv", rows)
    return rows


def watch_camera(
    monitor: Monitor,
    camera: str,
    folder: Path,
    *,
    announce: Callable[[float, Verdict], None],
    seconds: float | None = None,
    until_alarm: bool = False,
    video: bool = True,
) -> list[Row]:
    """As `watch_recording`, until the time is up or Ctrl-C. `announce` is called as each event begins."""
    check_folder(folder)
    if len(monitor.cameras) != 1 or len(monitor.card.streams["observation"]) != 1:
        names = listed(stream.name for stream in monitor.card.streams["observation"])
        raise InputError(f"A live camera gives one picture, but the monitor needs: {names}. Train one on that camera.")

    def steps(frames: Iterable[tuple[float, np.ndarray]]) -> Steps:
        log = WatchLog(keep_heat=False)
        for time, picture, verdict in _judged(monitor, frames):
            if log.add(time, verdict):
                announce(time, verdict)
                alarms.write_events(folder / "events.csv", [alarms.event_row("live", each) for each in log.events])
            yield time, {monitor.cameras[0]: picture}, verdict
            if stopped.is_set() or (until_alarm and verdict.alarm) or (seconds and time >= seconds):
                return

    with _stop_signals() as stopped, closing(live_frames(camera, monitor.card.fps)) as frames:
        rows = _report(monitor, "live", steps(frames), folder, video)
    alarms.write_events(folder / "events.csv", rows)
    return rows


def _judged(
    monitor: Monitor, frames: Iterable[tuple[float, np.ndarray]]
) -> Iterator[tuple[float, np.ndarray, Verdict]]:
    """A camera that goes away is an alarm, however long normal runs may stand still."""
    monitor.step(np.full((8, 8, 3), 128, np.uint8))  # compiling now, and not while frames queue up
    monitor.reset()
    for time, picture in frames:
        yield time, picture, monitor.step(picture)
    yield time + 1 / monitor.card.fps, picture, Verdict(DEAD, "frozen", monitor.cameras[0])


def _report(monitor: Monitor, id: str, steps: Steps, folder: Path, video: bool) -> list[Row]:
    log = WatchLog(keep_heat=False)
    plot = free_name(folder / (re.sub(r"[^\w-]", "_", id)[:100] + ".png"))

    def logged() -> Steps:
        for time, observation, verdict in steps:
            log.add(time, verdict)
            yield time, observation, verdict

    if video and monitor.cameras:
        frames = (alarms.overlay(streams_of(observation), verdict, time) for time, observation, verdict in logged())
        write_video(plot.with_suffix(".mp4"), frames, monitor.card.fps)
    else:
        deque(logged(), maxlen=0)
    save_picture(alarms.timeline(log.watch(), f"Episode {id}"), plot)
    return [alarms.event_row(id, event) for event in log.events]


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """Ctrl-C or a supervisor's signal is how a live watch ends, so it must leave time to finish the files."""
    stopped = threading.Event()
    with handling(lambda *_: stopped.set()):
        yield stopped
