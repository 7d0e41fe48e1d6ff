"""Which moment of a demonstration a view of the robot stands for, learned from pairs that differ in timing."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.data.film import Film
from onlooker.imitation.beats import BEATS, Pairs
from onlooker.imitation.lessons import STAGE
from onlooker.learning.checkpoints import History
from onlooker.learning.chunks import joined
from onlooker.learning.devices import mixed_precision
from onlooker.learning.hand import POSE
from onlooker.learning.networks import channels_last, perceptron
from onlooker.learning.pixels import as_floats, nudge, recolour, recolouring
from onlooker.learning.training import Objective, train
from onlooker.learning.trunk import layer
from onlooker.recordings.identity import digest

PAIRS, SAMPLED = 6, 12  # in a batch, and the beats of each
LAG, CHUNK = 2, 64  # beats back to a demonstration's earlier picture; frames embedded at once
STRIDE_COSTS = np.array([0.7, 0.0, 0.7, 2.0])  # of passing 0 to 3 moments of the demonstration in one of the robot's
BLUR = 0.5  # moments


class Embedder(nn.Module):
    def __init__(self, pose: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(layer(9, 24, 4, size=4), layer(24, 32, 2), layer(32, 32), layer(32, 64, 2))
        self.head = perceptron([128 + 2 * pose, 128, 64, STAGE])
        channels_last(self)

    def forward(self, moments: np.ndarray, poses: Tensor | None = None) -> Tensor:
        """(..., STAGE), from uint8 (3, ...): the film's first picture, an earlier one, and the present one.

        The earlier one tells tipping a beaker from setting it upright again. `poses` are the hand's in the last two.
        """
        pictures = as_floats(moments.reshape(3, -1, *moments.shape[-3:]), next(self.parameters()).device)
        if self.training:
            changes = recolouring(len(pictures[0])).repeat(3, 1, 1)
            pictures = recolour(pictures.flatten(0, 1), changes).view(pictures.shape)
        first, earlier, now = pictures
        cells = self.layers(torch.cat([now, now - first, 2 * (now - earlier)], -1).permute(0, 3, 1, 2))
        hand = (
            [] if poses is None else [each.flatten(0, -2).to(now) for each in (2 * poses[1], 8 * (poses[1] - poses[0]))]
        )
        stages = self.head(torch.cat([cells.mean((2, 3)), cells.amax((2, 3)), *hand], 1))
        return stages.float().unflatten(0, moments.shape[1:-3])


class Aligner(nn.Module):
    """Embeds both kinds of picture, so that those of one stage of a task lie close together.

    Training takes turns, as in Viterbi training: time warping finds the best match of each pair under the present
    embeddings, and these are then moved to make that match likelier. At first the best match is the even one.
    """

    def __init__(self) -> None:
        super().__init__()
        self.robot, self.demo = Embedder(POSE), Embedder(0)

    def fit(self, pairs: Pairs, poses: Tensor, horizon: int, *, steps: int, seed: int, device: torch.device) -> History:
        def sample(rng: np.random.Generator) -> list[np.ndarray]:
            chosen, edges = rng.integers(len(pairs.demos), size=(PAIRS, 1)), np.linspace(-1, BEATS, SAMPLED + 1)
            own, shown = rng.uniform(edges[:-1], edges[1:], (2, PAIRS, SAMPLED)).round().clip(0, BEATS - 1).astype(int)
            lags = rng.integers(1 + horizon // 2, size=own.shape) + 1
            return [_with_earlier(pairs.film, pairs.frames[chosen, own], lags), pairs.demos[chosen, _with_past(shown)]]

        def loss(batch: list[np.ndarray]) -> Tensor:
            scores = log_match(
                self.robot(nudge(pairs.film[batch[0]])[0][0], poses[batch[0][1:]]), self.demo(*nudge(batch[1])[0])
            )
            path = torch.tensor(warp(-scores.detach().cpu().numpy()), device=device)
            near = (-(torch.arange(SAMPLED, device=device) - path[..., None]).square() / (2 * BLUR**2)).softmax(2)
            return -(near * scores).sum(2).mean()

        return train(
            self.to(device),
            [Objective("alignment", loss, self.parameters(), 5e-3, weight_decay=0.1)],
            sample,
            steps=steps,
            seed=seed,
            identity=digest(pairs.film.key, pairs.demos[:, -1], horizon),
            description="Aligning the pairs",
        )

    def stages_shown(self, demo: np.ndarray) -> Tensor:
        """(BEATS, STAGE), from a demonstration's pictures on its beats."""
        return self.demo(demo[_with_past(np.arange(BEATS))])

    @torch.no_grad()
    def align(self, pairs: Pairs, poses: Tensor, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The stage of each of the robot's frames, and (pairs, BEATS): the demonstration's beat for each of its own."""
        moments = _with_earlier(pairs.film, np.arange(len(pairs.film)), 1 + horizon // 4)
        chunks = np.array_split(moments, 1 + len(pairs.film) // CHUNK, axis=1)
        with mixed_precision(next(self.parameters()).device):
            own = joined((self.robot(pairs.film[each], poses[each[1:]]) for each in chunks), len(pairs.film))
            shown = joined((self.stages_shown(demo)[None] for demo in pairs.demos), len(pairs.demos))
        return own.numpy(), warp(-log_match(own[pairs.frames], shown).numpy())


def _with_earlier(film: Film, frames: np.ndarray, lags: np.ndarray | int) -> np.ndarray:
    firsts = film.timeline.first[frames]
    return np.stack([firsts, np.maximum(frames - lags, firsts), frames])


def _with_past(beats: np.ndarray) -> np.ndarray:
    return np.stack([0 * beats, (beats - LAG).clip(0), beats])


def closeness(own: Tensor, shown: Tensor) -> Tensor:
    """(pairs, the robot's moments, the demonstration's)."""
    return -(own[:, :, None] - shown[:, None]).square().sum(-1)


def log_match(own: Tensor, shown: Tensor) -> Tensor:
    """The mean log chance that either moment picks the other."""
    scores = closeness(own, shown)
    return (functional.log_softmax(scores, 1) + functional.log_softmax(scores, 2)) / 2


def warp(costs: np.ndarray) -> np.ndarray:
    """(pairs, rows): the column of each row on the cheapest way from corner to corner that never goes back."""
    pairs, rows, columns = costs.shape
    total, strides = np.full((pairs, len(STRIDE_COSTS) - 1 + columns), np.inf), []
    reached = total[:, -columns:]
    reached[:, 0] = 0
    for row in range(1, rows):
        ways = np.lib.stride_tricks.sliding_window_view(total, len(STRIDE_COSTS), 1)[..., ::-1] + STRIDE_COSTS
        strides.append(ways.argmin(2))
        reached[:] = ways.min(2) + costs[:, row]
    path = [np.full(pairs, columns - 1)]
    for stride in reversed(strides):
        path.append(path[-1] - stride[np.arange(pairs), path[-1]])
    return np.stack(path[::-1], 1)
