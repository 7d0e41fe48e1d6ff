"""Camera features of whole recordings, as a policy trains on them."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from onlooker.data.timeline import Timeline
from onlooker.learning.threads import in_threads
from onlooker.perception.base import ImageEncoder
from onlooker.perception.encoders import Encoders
from onlooker.perception.stabilization import apply_disturbance, sample_disturbances
from onlooker.recordings import Recording

DISTURBANCE_SCALE = 0.8  # of the range that the stabilizer learns


def encode_disturbed_copies(encoders: Encoders, recording: Recording, copy_count: int) -> Tensor:
    """Features (frames, copy_count, size) of every frame under random lighting and small camera shifts."""

    def encode_episode(encoder: ImageEncoder, index: int) -> Tensor:
        rng = np.random.default_rng([index, *encoder.stream.name.encode()])
        images = recording[index].pictures(encoder.stream.name, encoder.shape)
        copies = []
        for _ in range(copy_count):
            disturbances = DISTURBANCE_SCALE * sample_disturbances(len(images), rng)
            copies.append(encoder.encode(np.stack(list(map(apply_disturbance, images, disturbances)))))
        return torch.stack(copies, 1)

    features = []
    for name, encoder in encoders.cameras.items():
        episodes = in_threads(partial(encode_episode, encoder), range(len(recording)), f"Augmenting {name}")
        features.append(torch.cat(episodes))
    return torch.cat(features, -1)


def track_episodes(encoders: Encoders, features: Tensor, timeline: Timeline) -> Tensor:
    """`features` (frames, ..., size) after `Encoders.track` along each episode. They are changed in place."""
    frames = timeline.starts
    while len(frames := frames[frames < timeline.last[frames]] + 1):
        features[frames] = encoders.track(features[frames], features[frames - 1])
    return features


def measure_jitter(features: Tensor, timeline: Timeline) -> Tensor:
    """Each feature's white noise, estimated from its second differences, as a fraction of its standard deviation."""
    frames = np.flatnonzero(timeline.followed & (timeline.step > 0))
    frames = frames[:: 1 + len(frames) // 50_000]
    differences = features[frames - 1] - 2 * features[frames] + features[frames + 1]
    variance = (features - features.mean(0)).square_().mean(0)
    return (differences.square().mean(0) / (6 * variance)).sqrt().nan_to_num()
