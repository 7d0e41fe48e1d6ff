"""What the default monitor remembers of one stream, and how it scores that stream's frames."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

from onlooker.learning.networks import reserve
from onlooker.monitoring.bank import Bank, distances
from onlooker.monitoring.cues import PICTURE_CUES, VECTOR_CUES, Cue, Norms
from onlooker.monitoring.method import Reading
from onlooker.monitoring.senses import Descriptions, Eye, Joints, kept_share, running_mean
from onlooker.monitoring.speeds import relative_speeds
from onlooker.recordings import Stream

WEIGHED = "patches", "pixels", "surprise", "flow"
EVENNESS = 0.3  # of the mean distance, which every cell is allowed on top of its own
WHOLE_PICTURE = 0.7  # how much less a cue counts as the reason if it cannot say where


class Knowledge(NamedTuple):
    """What frames are measured against. A stream of vectors has only banks."""

    banks: list[Bank]
    ellipses: np.ndarray = np.zeros(0)  # (sets, rows, columns, 2, 2)
    weights: np.ndarray = np.zeros(0)  # (WEIGHED, rows, columns)

    def maps(self, frames: Descriptions) -> Descriptions:
        """For each cue, how strange each cell is: (frames, rows, columns)."""
        maps = distances(self.banks, frames)
        if "flow" in frames:
            maps |= {name: maps[name] * each for name, each in zip(WEIGHED, self.weights, strict=True)}
            maps["speed"] = relative_speeds(frames["flow"], self.ellipses)
        return maps


def mean_squares(banks: list[Bank], chunks: Iterable[Descriptions]) -> np.ndarray:
    """How far normal frames lie from the banks: (WEIGHED, rows, columns)."""
    maps = (distances(banks, chunk) for chunk in chunks)
    return np.square(np.concatenate([np.stack([each[name] for name in WEIGHED], 1) for each in maps])).mean(0)


def weights_for(squares: np.ndarray) -> np.ndarray:
    """A cell counts for more the more closely normal frames are matched there."""
    sizes = np.sqrt(squares) + 1e-6
    allowed = gaussian_filter(sizes, (0, 1, 1)) + EVENNESS * sizes.mean((1, 2), keepdims=True)
    return allowed.mean((1, 2), keepdims=True) / allowed


class Recall(nn.Module):
    units: Tensor  # of a vector's columns
    ellipses: Tensor
    weights: Tensor
    norms: Tensor
    bank_count: Tensor

    def __init__(self, stream: Stream, side: int, fps: float) -> None:
        super().__init__()
        self.stream, self.side, self.fps = stream, side, fps
        self._use(PICTURE_CUES if stream.kind == "picture" else VECTOR_CUES)
        self.banks = nn.ModuleList()
        reserve(self, "units", "ellipses", "weights", "norms")
        self.register_buffer("bank_count", torch.tensor(0))

    def build(self) -> None:
        kinds = (Eye if self.stream.kind == "picture" else Joints).KINDS
        self.banks.extend(Bank(kinds) for _ in range(int(self.bank_count)))
        self._use(dict(islice(self.cues.items(), self.norms.shape[1])))  # a saved monitor keeps the cues that it had

    def knowledge(self) -> Knowledge:
        return Knowledge(cast(list[Bank], list(self.banks)), self.ellipses.numpy(), self.weights.numpy())

    def keep(self, known: Knowledge) -> None:
        self.banks, self.bank_count = nn.ModuleList(known.banks), torch.tensor(len(known.banks))
        self.ellipses, self.weights = torch.tensor(known.ellipses), torch.tensor(known.weights)

    def sense(self) -> Callable[[np.ndarray], Descriptions]:
        """A function that describes the frames of one run."""
        if self.stream.kind == "picture":
            return Eye(self.stream.shape, self.side, self.fps)
        return Joints(self.units.numpy(), self.fps)

    def levels(self, run: Iterable[Descriptions], known: Knowledge) -> np.ndarray:
        """The logarithm of each cue's running mean over the chunks of one run: (frames, cues)."""
        amounts = np.vstack([self._amounts(known.maps(chunk)) for chunk in run])
        means = list(map(running_mean, amounts.T, self.kept))
        return np.log(np.transpose(means) + self.tolerance)

    def watcher(self) -> Callable[[np.ndarray], Reading]:
        sense, known, norms, means = self.sense(), self.knowledge(), Norms(*self.norms.numpy()), 0 * self.kept

        def watch(value: np.ndarray) -> Reading:
            maps = known.maps({kind: each[None] for kind, each in sense(value).items()})
            means[:] = self.kept * means + (1 - self.kept) * self._amounts(maps)[0]
            levels = np.log(means + self.tolerance)
            records, rises = norms.records(levels), norms.rises(levels)
            score = float(max(records.max(), rises.max()))
            cue = list(self.cues.values())[(records * self.favour if records.max() == score else rises).argmax()]
            if self.stream.kind == "vector":
                return Reading(score, cue.why, self.stream.name)
            heat = maps[cue.map][0] if cue.map else np.ones_like(known.weights[0])
            return Reading(score, cue.why, self.stream.name, {self.stream.name: heat * (score / (heat.max() or 1))})

        return watch

    def _use(self, cues: dict[str, Cue]) -> None:
        self.cues = cues
        self.tolerance, self.kept, self.favour = np.transpose(
            [
                (cue.tolerance, kept_share(cue.seconds, self.fps), 1 if cue.map else WHOLE_PICTURE)
                for cue in cues.values()
            ]
        )

    def _amounts(self, maps: Descriptions) -> np.ndarray:
        """(frames, cues). A fourth-power mean notices one odd cell, and many slightly odd ones too."""
        squares = (np.square(maps[name], dtype=float).reshape(len(maps[name]), -1) for name in self.cues)
        return np.array([np.vecdot(each, each) / each.shape[1] for each in squares]).T ** 0.25
