"""Descriptions of every frame of one stream, kept on disk while the default monitor learns from them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from onlooker.data.observations import stack, views_of
from onlooker.files import scratch
from onlooker.learning.threads import in_threads
from onlooker.monitoring.recall import Recall
from onlooker.monitoring.senses import Descriptions
from onlooker.recordings import Recording, cache_folder

CHUNK = 1000  # frames
SAMPLED_FRAMES, SAMPLED_FLOWS = 3000, 10_000  # enough to estimate a mean in each cell
WARM_UP = 2.0  # seconds before a chunk, by which running means have forgotten how they started


@dataclass(frozen=True)
class Notes:
    files: list[list[Path]]  # for each run, in order
    frames: int

    @classmethod
    @contextmanager
    def of(cls, recall: Recall, runs: Recording) -> Iterator["Notes"]:
        def write(chunk: tuple[int, int]) -> None:
            run, start = runs[chunk[0]], chunk[1]
            first, sense = max(0, start - round(WARM_UP * runs.fps)), recall.sense()
            views = views_of(run.take(np.arange(first, min(start + CHUNK, len(run)))), [recall.stream])
            steps = [sense(view[recall.stream.name]) for view in views][start - first :]
            save_file(stack(steps), paths[chunk])

        with scratch(cache_folder()) as folder:
            folder.mkdir(mode=0o700)
            chunks = [[(at, start) for start in range(0, len(run), CHUNK)] for at, run in enumerate(runs)]
            paths = {chunk: folder / f"{chunk[0]}-{chunk[1]}" for own in chunks for chunk in own}
            in_threads(write, list(paths), f"Watching {recall.stream.name}")
            yield cls([[paths[chunk] for chunk in own] for own in chunks], sum(map(len, runs)))

    @property
    def runs(self) -> range:
        return range(len(self.files))

    def read(self, runs: Iterable[int], every: int = 1) -> Iterator[Descriptions]:
        """These runs, chunk by chunk."""
        for run in runs:
            for path in self.files[run]:
                yield {kind: np.ascontiguousarray(each[::every]) for kind, each in load_file(path).items()}

    def sample(self, runs: Iterable[int]) -> Iterator[Descriptions]:
        return self.read(runs, 1 + self.frames // SAMPLED_FRAMES)

    def flows(self, runs: Iterable[int]) -> np.ndarray:
        return np.concatenate([chunk["flow"] for chunk in self.read(runs, 1 + self.frames // SAMPLED_FLOWS)])
