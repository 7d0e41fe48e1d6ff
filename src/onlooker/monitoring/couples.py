"""Frame-motion couples (F, O), the hierarchy's only input: small square frames and the flow that led to each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, starmap

import cv2
import numpy as np
import torch
from torch import Tensor

from onlooker.learning.flow import dense_flow
from onlooker.progress import track
from onlooker.recordings import Recording, resize
from onlooker.recordings.identity import spread

Couple = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Couples:
    frames: Tensor  # uint8 (count, 3, side, side)
    flows: Tensor  # float16 (count, 2, side, side): pixels right and down since the frame before

    @classmethod
    def of(cls, couples: Iterable[Couple]) -> "Couples":
        return cls(*(torch.from_numpy(np.stack(each)).permute(0, 3, 1, 2) for each in zip(*couples, strict=True)))

    @classmethod
    def at(cls, runs: Recording, camera: str, steps: Sequence[np.ndarray], side: int) -> "Couples":
        """The couples at these steps of each run. None may be step 0, which has no frame before it."""
        couples = []
        for run, wanted in zip(track(runs, "Measuring flow"), steps, strict=True):
            if len(needed := np.union1d(wanted - 1, wanted)):
                small = {step: shrink(each, side) for step, each in zip(needed, run[camera][needed], strict=True)}
                couples += [couple(small[step - 1], small[step]) for step in wanted]
        return cls.of(couples)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, which: Tensor) -> "Couples":
        return Couples(self.frames[which], self.flows[which])

    def split(self, size: int) -> Iterator["Couples"]:
        return map(Couples, self.frames.split(size), self.flows.split(size))

    @property
    def speeds(self) -> Tensor:
        """How far the pixels of each frame have moved, on average."""
        return torch.stack([flow.float().square().sum(0).sqrt().mean() for flow in self.flows])

    def calmest(self, share: float) -> Tensor:
        """Whether each couple is among this share with the least motion."""
        speeds = self.speeds
        return speeds <= speeds.quantile(share)


def shrink(picture: np.ndarray, side: int) -> np.ndarray:
    return np.array(resize(picture, (side, side)))  # a copy, since a live camera may reuse its buffer


def couple(before: np.ndarray, frame: np.ndarray) -> Couple:
    """The flow is measured backwards and turned round, so that it lies on the pixels of `frame`."""
    flow = -dense_flow(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (frame, before)))
    return frame, cv2.resize(flow, frame.shape[:2], interpolation=cv2.INTER_AREA).astype(np.float16)


def batches_of(pictures: Iterable[np.ndarray], side: int, size: int) -> Iterator[Couples]:
    """The couples of a whole run, from its second frame on, a few at a time."""
    couples = starmap(couple, pairwise(shrink(picture, side) for picture in pictures))
    while batch := list(islice(couples, size)):
        yield Couples.of(batch)


def thinned(flags: Sequence[np.ndarray], most: int) -> list[np.ndarray]:
    """For each run, its flagged steps but for step 0, evenly thinned to at most `most` in all."""
    steps = [np.flatnonzero(each[1:]) + 1 for each in flags]
    ends = np.cumsum([len(each) for each in steps])
    chosen = np.isin(np.arange(ends[-1]), spread(ends[-1], most))
    return [each[keep] for each, keep in zip(steps, np.split(chosen, ends[:-1]), strict=True)]
