"""A space in which views are close if the robot can soon get from one to the other.

Three parts lie side by side, because each fails alone:

- appearance, the codes themselves, keeps objects from jumping but knows nothing of walls;
- moment tells a view's near future from the rest of its episode, so it gains nothing by recognising the episode;
- region tells a stretch of an episode from other stretches, so it parts what no recording ever joins.

A learned part is trusted as far as it agrees that look-alikes from different episodes are close. On random walks both
do. On a few demonstrations region learns only which episode it is in, and fades.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.timeline import Timeline
from onlooker.learning.checkpoints import History
from onlooker.learning.networks import perceptrons
from onlooker.learning.training import Objective, train
from onlooker.perception.encoders import Encoders
from onlooker.recordings.identity import digest

APPEARANCE, MOMENT, REGION = 64, 16, 8  # sizes; appearance is per camera
STRETCHES, ANCHORS = 24, 16  # a batch has this many stretches, and this many frames of each
STRETCH = 20  # horizons
DISTRUST = (
    2.0  # a learned part counts for nothing once look-alikes are 1 / this of a horizon's change apart, in squares
)


@dataclass(frozen=True)
class EmbeddingConfig:
    steps: int | None = None  # of training; by default from the recording's length
    width: int = 128
    learning_rate: float = 5e-3
    picture_noise: float = 0.15  # added to picture codes, against learning the episodes by heart
    nuisance: float = 1.0  # and so is this much of the difference between two look-alikes


def info_nce(anchors: Tensor, positives: Tensor) -> Tensor:
    """Each anchor must pick its own positive from its group's, by squared distance. Shapes (groups, n, size)."""
    logits = 2 * anchors @ positives.mT - positives.square().sum(-1)[:, None]
    return -logits.log_softmax(-1).diagonal(dim1=1, dim2=2).mean()


class Embedding(nn.Module):
    scale: Tensor

    def __init__(self, encoders: Encoders, config: EmbeddingConfig) -> None:
        super().__init__()
        self.config, self.noisy = config, encoders.from_cameras()
        self.network = perceptrons(1, [encoders.size, config.width, config.width, MOMENT + REGION], nn.ReLU)
        self.appearance = {
            name: slice(each.start, each.start + APPEARANCE) if name in encoders.cameras else each
            for name, each in encoders.columns.items()
        }
        self.sizes = [each.stop - each.start for each in self.appearance.values()] + [MOMENT, REGION]
        self.register_buffer("scale", torch.ones(sum(self.sizes)))

    def forward(self, codes: Tensor, gain: Tensor) -> Tensor:
        """Positions of joined codes. Where a stream is missing, its appearance and the learned parts are NaN."""
        learned = self.network((codes * gain)[None])[0]
        return torch.cat([*(codes[:, columns] for columns in self.appearance.values()), learned], 1) * self.scale

    def looks(self, codes: Tensor) -> list[np.ndarray]:
        """The appearance of each stream."""
        return [codes[:, columns].numpy() for columns in self.appearance.values()]

    def fit(
        self, inputs: Tensor, timeline: Timeline, look_alikes: np.ndarray, horizon: int, seed: int, device: torch.device
    ) -> History:
        """Train moment and region on the network inputs of frames that have no pauses between them.

        `look_alikes` is (2, n): pairs of frames that are far apart in time and close in appearance.
        """
        identity = digest(inputs.numpy(), timeline.episode, horizon, repr(self.config))
        held_out = timeline.held_out(seed)
        inputs, noisy = inputs.to(device), self.noisy.to(device)
        nuisances = self.config.nuisance * (inputs[look_alikes[0]] - inputs[look_alikes[1]])
        network = self.network.to(device)

        def sample(frames: np.ndarray, rng: np.random.Generator, stretches: int = STRETCHES) -> Tensor:
            centres = rng.choice(frames, (stretches, 1))
            low = np.maximum(timeline.first[centres], centres - STRETCH * horizon // 2)
            anchors = rng.integers(low, timeline.later(STRETCH * horizon, low) + 1, (stretches, ANCHORS))
            return inputs[np.stack([anchors, timeline.later(rng.integers(1, horizon + 1, anchors.shape), anchors)])]

        def loss(batch: Tensor) -> Tensor:
            if network.training and self.noisy.any():
                drawn = nuisances[torch.randint(len(nuisances), batch.shape[:3])]
                batch = batch + noisy * (drawn + self.config.picture_noise * torch.randn_like(batch))
            outputs = network(batch.flatten(0, 2)[None]).view(*batch.shape[:3], -1)
            moment, region = outputs.split([MOMENT, REGION], -1)
            return info_nce(*moment) + info_nce(region[0].transpose(0, 1), region[1].roll(1, 1).transpose(0, 1))

        training = np.flatnonzero(~held_out)
        unseen = sample(np.flatnonzero(held_out), np.random.default_rng(seed), 8 * STRETCHES)
        history = train(
            network,
            [Objective("contrastive", loss, network.parameters(), self.config.learning_rate, weight_decay=0.05)],
            lambda rng: sample(training, rng),
            steps=self.config.steps or int(np.clip(len(timeline) // 25, 300, 1800)),
            seed=seed,
            identity=identity,
            validate=lambda: loss(unseen),
            description="Training the planner",
            bf16=False,  # eight bits cannot place a thin wall
        )
        network.cpu()
        return history

    def weigh(self, positions: Tensor, timeline: Timeline, horizon: int, look_alikes: np.ndarray) -> None:
        """Rescale each part by its trust, and the whole so that a horizon usually covers a distance of 1."""
        weights, whole = [], 0.0
        for index, part in enumerate(positions.split(self.sizes, 1)):
            change = timeline.usual_change(part.numpy(), horizon) or math.inf
            mismatch = float((part[look_alikes[0]] - part[look_alikes[1]]).square().sum(1).median())
            trust = 1.0 if index < len(self.appearance) else max(0.0, 1 - DISTRUST * mismatch / change) ** 4
            weights.append(trust / change)
            whole += trust * (change < math.inf)
        self.scale *= (torch.tensor(weights) / whole).sqrt().repeat_interleave(torch.tensor(self.sizes))
