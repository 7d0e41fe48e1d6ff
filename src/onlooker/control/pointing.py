"""`method="pointing"`: choose a place in the picture, and the command to carry out there."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.control.controller import ControlMethod, Source
from onlooker.control.places import cell_places, change_places, place_weights, sample_steps
from onlooker.data.film import Film
from onlooker.data.observations import View
from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import require_positive
from onlooker.learning.networks import channels_last, reserve
from onlooker.learning.training import Objective, train
from onlooker.learning.trunk import Trunk, as_rows
from onlooker.recordings import Recording, fit_size, resize
from onlooker.recordings.identity import digest, spread

BATCH, VALIDATED = 32, 512  # pairs
NEXT_VIEW = 0.5  # extra share of pairs that are one step apart, since only they show one command's exact effect
PROPOSALS = 2  # a cell
SHARPEST = 0.06  # the least spread of a proposal, in standard deviations of the commands


@dataclass(frozen=True)
class PointingConfig:
    side: int = 32  # pixels along the longer side of the pictures
    width: int = 32  # filters
    steps: int | None = None  # of training; by default from the recording's length
    learning_rate: float = 4e-3

    def __post_init__(self) -> None:
        require_positive(self, "side", "width", "steps", "learning_rate")


class PointingModel(ControlMethod):
    """A mixture density network (Bishop, 1994) in which each cell of the picture proposes commands.

    Many pokes lead towards one sub-goal, and their average misses the object, so this gives the likeliest one. A
    proposal is a linear function of its cell's place plus what the cell sees, so a poke learned here serves everywhere.
    """

    name, Config = "pointing", PointingConfig
    config: PointingConfig

    mean: Tensor  # of the targets
    scale: Tensor

    def __init__(self, config: PointingConfig, card: Card) -> None:
        super().__init__(config, card)
        self.camera = card.streams["observation"][0]
        if self.camera.kind != "picture":
            raise InputError(f"The method pointing needs a camera as its first observation, not {self.camera.name!r}.")
        self.shape = fit_size(self.camera.shape, config.side)
        reserve(self, "mean", "scale")

    def build(self) -> None:
        self.network = Proposer(self.config.width, len(self.mean))

    @property
    def commands_moves(self) -> bool:
        return True

    def fit(self, recording: Recording, device: torch.device) -> History:
        config, horizon = self.config, self.card.horizon
        film, targets = Film(recording, self.camera.name, self.shape), self.commands.fit(recording)
        self.mean, self.scale = targets.mean(0), targets.std(0).clamp(min=1e-6)
        targets, timeline = (targets - self.mean) / self.scale, film.timeline
        self.build()
        sample = sample_steps(timeline)
        self.network.by_place.data = place_weights(change_places(film, sample), targets[sample])
        seen, unseen = timeline.split(self.card.seed)

        def draw(starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            gaps = np.where(rng.random(len(starts)) < NEXT_VIEW, 1, rng.integers(horizon, size=len(starts)) + 1)
            return np.stack([starts, timeline.later(gaps, starts)])

        def loss(pairs: np.ndarray) -> Tensor:
            weights, centres, spreads = self.network(_pixels(film[pairs]).to(device))
            return -log_likelihood(weights, centres, spreads, targets[pairs[0]].to(device)).mean()

        validation = draw(unseen[spread(len(unseen), VALIDATED)], np.random.default_rng(self.card.seed))
        history = train(
            self.network.to(device),
            [Objective("surprise", loss, self.network.parameters(), config.learning_rate, weight_decay=0.05)],
            lambda rng: draw(rng.choice(seen, BATCH), rng),
            steps=config.steps or int(np.clip(len(timeline) // 5, 500, 6000)),
            seed=self.card.seed,
            identity=digest(targets.numpy(), film[sample[:10]], horizon, config),
            validate=(lambda: loss(validation)) if len(unseen) else None,
            description="Training the controller (pointing)",
        )
        self.cpu()
        return history

    def act(self, view: View, subgoal: View, state: View, source: Source) -> Tensor:
        if self.camera.name not in subgoal:
            raise InputError(f"This controller points into {self.camera.name!r}, so the sub-goal must include it.")
        pair = np.stack([resize(each[self.camera.name], self.shape) for each in (view, subgoal)])
        weights, centres, _ = self.network(_pixels(pair[:, None]))
        best = centres[0, weights.argmax()] * self.scale + self.mean
        return self.commands.decode(best.expand(self.card.horizon, -1))


def log_likelihood(log_weights: Tensor, centres: Tensor, spreads: Tensor, targets: Tensor) -> Tensor:
    """Of each target under its mixture of Laplace distributions, up to a constant."""
    return (log_weights - ((targets[:, None] - centres).abs() / spreads + spreads.log()).sum(2)).logsumexp(1)


class Proposer(Trunk):
    """Looks at a view and its sub-goal."""

    def __init__(self, width: int, targets: int) -> None:
        super().__init__(6, width)
        self.head = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, PROPOSALS * (1 + 2 * targets))
        )
        self.by_place = nn.Parameter(torch.zeros(3, targets))
        channels_last(self)

    def forward(self, pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log weights (batch, proposals), and centres and spreads (batch, proposals, targets)."""
        hidden = self.describe(pairs)
        outputs = self.head(as_rows(hidden)).float().unflatten(2, (PROPOSALS, -1))
        cells = cell_places(*hidden.shape[2:]).to(outputs)
        places = (cells[..., None] * self.by_place).sum(1)  # a matrix product would drop to bf16
        offsets, spreads = outputs[..., 1:].chunk(2, -1)
        return (
            outputs[..., 0].flatten(1).log_softmax(1),
            (places[:, None] + offsets).flatten(1, 2),
            SHARPEST + spreads.flatten(1, 2).sigmoid(),
        )


def _pixels(pairs: np.ndarray) -> Tensor:
    """The view and its change, (batch, 6, height, width), from uint8 (2, batch, height, width, 3)."""
    view, subgoal = torch.from_numpy(pairs) / 128
    return torch.cat([view - 0.5, 2 * (subgoal - view)], 3).permute(0, 3, 1, 2)
