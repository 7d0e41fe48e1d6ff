"""A run on disk as it happens, in files that can be read however it ends."""

import json
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.data.observations import Observation, View, read_view
from onlooker.learning.card import Card
from onlooker.recordings import Frames, write_lerobot
from onlooker.recordings.encoding import FOR_TAPING, Encoder
from onlooker.recordings.video import Video

BACKLOG = 60  # steps that may wait for the encoder
STEPS = "steps.jsonl"  # a line that describes the streams, and then each step's vectors and command


class Recorder:
    """Writes on another thread, so that the loop does not wait."""

    def __init__(self, folder: Path, card: Card) -> None:
        self.folder, self.fps, self.streams = folder, card.fps, card.streams["observation"] + card.streams["state"]
        self.cameras = [stream.name for stream in self.streams if stream.kind == "picture"]
        self.encoders: dict[str, Encoder] = {}
        self.files, self.worker, self.backlog = ExitStack(), ThreadPoolExecutor(1), deque[Future]()
        self.lines = self.files.enter_context((folder / STEPS).open("w", buffering=1))
        actions = card.streams.get("action") or []
        columns = {stream.name: stream.columns for stream in [*self.streams, *actions] if stream.columns}
        sizes = {stream.name: stream.shape[0] for stream in actions}
        print(json.dumps([self.fps, self.cameras, columns, sizes]), file=self.lines)

    def add(self, observation: Observation, command: np.ndarray | None) -> None:
        view = read_view(observation, self.streams, "observation")
        while self.backlog and (self.backlog[0].done() or len(self.backlog) > BACKLOG):
            self.backlog.popleft().result()
        self.backlog.append(self.worker.submit(self._write, view, command if command is None else np.array(command)))

    def close(self) -> None:
        with self.files, self.worker:
            for each in self.backlog:
                each.result()

    def _write(self, view: View, command: np.ndarray | None) -> None:
        for number, name in enumerate(self.cameras):
            if name not in self.encoders:
                encoder = Encoder(self.folder / f"{number}.mkv", view[name].shape[:2], self.fps, FOR_TAPING)
                self.encoders[name] = self.files.enter_context(closing(encoder))
            self.encoders[name].add(view[name])
        vectors = {name: value for name, value in view.items() if value.ndim == 1}
        print(json.dumps([vectors, command], default=np.ndarray.tolist), file=self.lines)


class Tape:
    """The steps that a `Recorder` wrote whole. At a stop, the last command is repeated."""

    def __init__(self, folder: Path) -> None:
        *lines, _ = (folder / STEPS).read_text().split("\n")  # the last is empty, or torn
        (self.fps, cameras, self.columns, self.sizes), *steps = map(json.loads, lines)
        videos = {name: Video(folder / f"{number}.mkv") for number, name in enumerate(cameras) if steps}
        steps = steps[: min(map(len, videos.values()), default=None)]
        self.seen: dict[str, Any] = {name: Frames(video, np.arange(len(steps))) for name, video in videos.items()}
        for name in steps[0][0] if steps else ():
            self.seen[name] = np.array([vectors[name] for vectors, _ in steps], np.float32)
        sent = [command for _, command in steps if command is not None]
        moved = np.array([command is not None for _, command in steps], bool)
        self.commands = np.array(sent)[(moved.cumsum() - 1).clip(0)] if sent else np.zeros((0, 0))
        # The robot stood still while the operator decided, so each stretch between stops is an episode.
        stretches = np.split(np.arange(len(self.commands)), np.flatnonzero(~moved) + 1)
        self.stretches = [each for each in stretches if len(each) > 1]

    def write_dataset(self, folder: Path) -> None:
        parts = np.split(self.commands, np.cumsum(list(self.sizes.values()), dtype=int)[:-1], axis=1)
        streams = self.seen | dict(zip(self.sizes or ["action"], parts, strict=True))
        episodes = ({name: values[steps] for name, values in streams.items()} for steps in self.stretches)
        write_lerobot(folder, episodes, fps=self.fps, columns=self.columns)
