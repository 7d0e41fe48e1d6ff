"""Whether a recording holds demonstrations of a task, rather than exploration or play."""

from collections.abc import Sequence

import numpy as np
import torch

from onlooker.data.observations import read_vectors
from onlooker.recordings import Episode, Recording, Stream, fit_size, resize
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE

MIN_EPISODE_COUNT, MAX_EPISODE_COUNT = 5, 100
SAMPLE_COUNT = 12  # per episode
FIRST_FRACTION = 0.3  # of each episode is skipped, since exploration may also start from one situation
MIN_CORRELATION = 0.35
MIN_SIGNIFICANCE = 4.0  # standard errors


def holds_demonstrations(recording: Recording, streams: Sequence[Stream]) -> bool:
    """Whether frames that look alike in one of `streams` lie about equally far into their episodes."""
    episodes = [episode for episode in recording[spread(len(recording), MAX_EPISODE_COUNT)] if len(episode) > 2]
    if len(episodes) < MIN_EPISODE_COUNT:
        return False
    fractions = np.linspace(FIRST_FRACTION, 1, SAMPLE_COUNT)
    progress = np.tile(fractions, len(episodes))
    episode_indices = np.arange(len(episodes)).repeat(SAMPLE_COUNT)
    threshold = max(MIN_CORRELATION, MIN_SIGNIFICANCE / len(progress) ** 0.5)
    for stream in streams:
        points = torch.tensor(
            np.vstack([_describe_frames(episode, stream, fractions) for episode in episodes])
        ).double()
        distances = torch.cdist(points, points).numpy()
        distances[episode_indices[:, None] == episode_indices] = np.inf
        neighbor_progress = progress[distances.argmin(1)]
        if neighbor_progress.std() > 1e-6 and np.corrcoef(progress, neighbor_progress)[0, 1] > threshold:
            return True
    return False


def _describe_frames(episode: Episode, stream: Stream, fractions: np.ndarray) -> np.ndarray:
    steps = (fractions * (len(episode) - 1)).round().astype(int)
    if stream.kind == "vector":
        return read_vectors(episode, [stream])[steps]
    images = episode.pictures(stream.name, fit_size(stream.shape, SIDE))[steps]
    return np.stack([resize(image, fit_size(stream.shape, 16)).ravel() for image in images])
