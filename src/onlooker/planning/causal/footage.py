"""The recording as a source of pairs of observations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from onlooker.data.film import Film
from onlooker.data.timeline import Timeline
from onlooker.errors import InputError
from onlooker.planning.causal.scenes import Scene, Scenes, as_planes
from onlooker.planning.causal.support import Support
from onlooker.planning.pauses import without_pauses
from onlooker.recordings import Recording
from onlooker.recordings.identity import spread

FEWEST = 10  # steps to learn from, and to validate on
SUPPORTED = 20_000  # frames


@dataclass
class Footage:
    """Its frames without the pauses."""

    timeline: Timeline
    codes: Tensor
    frames: np.ndarray  # where each lies in the films
    films: dict[str, Film]
    vectors: dict[str, slice]
    horizon: int
    gap: int  # the most steps between the frames of a pair
    seen: np.ndarray  # the frames to learn from, each of which has a successor
    unseen: np.ndarray  # and those to validate on

    @classmethod
    def of(cls, recording: Recording, scenes: Scenes, horizon: int, seed: int) -> "Footage":
        codes = scenes.fit(recording) * scenes.gain
        looks = [codes[:, columns].numpy() for columns in scenes.columns.values()]
        frames, timeline = without_pauses(recording, looks, horizon)
        films = {name: Film(recording, name, each.shape) for name, each in scenes.cameras.items()}
        seen, unseen = timeline.split(seed)
        if min(len(seen), len(unseen)) < FEWEST:
            raise InputError(
                f"{recording.source} has {len(seen) + len(unseen)} steps of movement, too few to imagine from. "
                'Record some hundreds at least, or use method="graph".'
            )
        vectors = {name: scenes.columns[name] for name in scenes.vectors}
        scenes.measure(recording, codes[frames], timeline, horizon)
        return cls(timeline, codes[frames], frames, films, vectors, horizon, horizon, seen, unseen)

    @cached_property
    def support(self) -> Support:
        """Of its vectors."""
        return Support(torch.cat(list(self.vector_scene(self.seen[spread(len(self.seen), SUPPORTED)]).values()), 1))

    def pairs(self, among: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(2, count): frames, and frames some steps later."""
        first = rng.choice(among, count)
        return np.stack([first, self.timeline.later(rng.integers(1, self.gap + 1, count), first)])

    def scene(self, frames: np.ndarray) -> Scene:
        pictures = {name: as_planes(film[self.frames[frames]], self.codes.device) for name, film in self.films.items()}
        return pictures | self.vector_scene(frames)

    def vector_scene(self, frames: np.ndarray) -> Scene:
        return {name: self.codes[frames, columns] for name, columns in self.vectors.items()}
