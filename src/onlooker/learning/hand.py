"""Finding the robot's hand in a fixed camera's picture, learned from what moves and from the commands."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.data.film import Film
from onlooker.learning.checkpoints import History
from onlooker.learning.chunks import joined
from onlooker.learning.devices import mixed_precision
from onlooker.learning.heat import around_peak
from onlooker.learning.networks import channels_last, perceptron
from onlooker.learning.pixels import as_floats, glimpse, grid, nudge, recolour, recolouring
from onlooker.learning.training import Objective, train
from onlooker.learning.trunk import Trunk, as_rows
from onlooker.recordings.identity import digest

POSE = 10  # numbers: the hand's place, and then what else its looks tell, such as its height or its grip
WIDTH, BATCH, CHUNK = 24, 32, 256
PATCH, LEEWAY = 12, 0.25  # pixels that must look alike; half pictures by which the place may be corrected
NOISE = 0.15  # of a pixel, summed over its colours
RIGID, CLOSE = 4.0, 10.0  # weights in the loss


class HandFinder(Trunk):
    """A heat map learns where the picture will change next. Its peak is the hand, which moves even if the elbow rests.

    A small correction then holds the place steady on the hand: the pixels around it must look alike from frame to
    frame, and its movement must explain the commands, through a linear map.
    """

    def __init__(self) -> None:
        super().__init__(3, WIDTH)
        self.heat, self.pose = nn.Linear(WIDTH, 1), perceptron([WIDTH, 64, POSE])
        channels_last(self)

    def forward(self, pictures: Tensor) -> Tensor:
        """Poses (batch, POSE)."""
        return self._attend(pictures)[0]

    def locate(self, pictures: Film | np.ndarray) -> Tensor:
        """The poses in very many pictures, on the CPU."""
        device, chunks = self.heat.weight.device, np.array_split(np.arange(len(pictures)), 1 + len(pictures) // CHUNK)
        with torch.no_grad(), mixed_precision(device):
            return joined((self(as_floats(pictures[frames], device)) for frames in chunks), len(pictures))

    def fit(
        self, film: Film, commands: Tensor, horizon: int, *, steps: int, seed: int, device: torch.device
    ) -> History:
        """`commands` (frames, size) may be speeds or positions, and may have no columns."""
        timeline, commands = film.timeline, (commands - commands.mean(0)).double()
        sums = commands.cumsum(0) - commands

        def moves(starts: np.ndarray, ends: np.ndarray) -> Tensor:
            return torch.cat([sums[ends] - sums[starts], commands[ends - 1] - commands[starts - 1]], 1)

        usable = np.flatnonzero(timeline.followed & (timeline.step > 0))
        scale = moves(usable, timeline.later(1 + horizon // 2, usable)).square().mean(0).sqrt() + 1e-9
        explain = nn.Linear(POSE + 1, len(scale) + 1)  # never empty

        def sample(rng: np.random.Generator) -> np.ndarray:
            starts, gaps = rng.choice(usable, BATCH), rng.integers(horizon, size=BATCH) + 1
            return np.stack([starts, timeline.later(gaps, starts), timeline.later(1 + horizon // 6, starts)])

        def loss(frames: np.ndarray) -> Tensor:
            ((now, soon), shift), ([later], other_shift) = nudge(*film[frames[::2]]), nudge(film[frames[1]])
            pictures = as_floats(np.concatenate([now, later]), device)
            poses, heat, corrections = self._attend(recolour(pictures, recolouring(2 * BATCH)))
            change = poses[BATCH:] - poses[:BATCH] - functional.pad(other_shift - shift, (0, POSE - 2)).to(device)
            gaps = torch.tensor(frames[1] - frames[0], device=device)[:, None] / horizon
            with torch.autocast(device.type, enabled=False):
                guess = explain(torch.cat([4 * change, gaps], 1))[:, 1:]
            errors = functional.huber_loss(guess, (moves(*frames[:2]) / scale).to(guess), reduction="none", delta=2.0)
            before, after = glimpse(pictures.permute(0, 3, 1, 2), poses[:, :2], PATCH).chunk(2)
            moving = functional.cross_entropy(
                heat[:BATCH].flatten(1), _motion(pictures[:BATCH], as_floats(soon, device))
            )
            steady = RIGID * (before - after).abs().mean() + CLOSE * corrections.mean(0).square().sum()
            return moving + steady + errors.sum(1).mean()

        both = nn.ModuleList([self, explain]).to(device)
        return train(
            both,
            [Objective("hand", loss, both.parameters(), 8e-3, weight_decay=0.01)],
            sample,
            steps=steps,
            seed=seed,
            identity=digest(film.key, commands.numpy(), horizon),
            description="Finding the hand",
        )

    def _attend(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Poses, heat maps and the corrections to their peaks."""
        cells = self.describe(pictures.permute(0, 3, 1, 2))
        with torch.autocast(cells.device.type, enabled=False):  # bf16 would be too coarse
            rows = as_rows(cells).float()
            heat = self.heat(rows).view(-1, *cells.shape[2:])
            weights = around_peak(heat.detach())
            own = self.pose((weights[:, None] @ rows)[:, 0]) / 2
            corrections = LEEWAY * (own[:, :2] / 2).tanh()
            return torch.cat([weights @ grid(*heat.shape[1:]).to(heat) + corrections, own[:, 2:]], 1), heat, corrections


def _motion(before: Tensor, after: Tensor) -> Tensor:
    """(batch, cells): where the change is densest, as shares. All are 0 in a pause.

    Change counts less where it is common, as it is near the arm's base.
    """
    change = (after - before).abs().sum(-1).sub_(NOISE).clamp_(min=0)[:, None]
    change = functional.pad(change, (0, -change.shape[3] % 4, 0, -change.shape[2] % 4))
    change = functional.avg_pool2d(change, PATCH, 4, (PATCH - 4) // 2).flatten(1)
    return functional.normalize((change / (change.mean(0) + 0.3 * change.mean() + 1e-6) ** 0.7) ** 4, p=1, dim=1)
