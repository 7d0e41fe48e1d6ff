"""One camera's pictures at a small size, by their frames on the timeline."""

import numpy as np

from onlooker.data.timeline import Timeline
from onlooker.recordings import Recording
from onlooker.recordings.identity import digest, spread


class Film:
    def __init__(self, recording: Recording, camera: str, shape: tuple[int, int]) -> None:
        self.camera, self.shape, self.timeline = camera, shape, Timeline.of(map(len, recording))
        self.episodes = [episode.pictures(camera, shape) for episode in recording]

    def __len__(self) -> int:
        return len(self.timeline)

    def __getitem__(self, frames: np.ndarray) -> np.ndarray:
        places = zip(self.timeline.episode[frames.ravel()], self.timeline.step[frames.ravel()], strict=True)
        pictures = np.stack([self.episodes[episode][step] for episode, step in places])
        return pictures.reshape(*frames.shape, *self.shape, 3)

    def sample(self, count: int) -> np.ndarray:
        """Pictures spread over the recording."""
        return self[spread(len(self), count)]

    @property
    def key(self) -> str:
        """Names the pictures, for checkpoints."""
        return digest(self.timeline.first, self.sample(64))
