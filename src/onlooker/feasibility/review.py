"""How learning has gone, and whether more experiments are worth their time."""

import math
from dataclasses import dataclass

import numpy as np

from onlooker.feasibility.model import Feasibility
from onlooker.progress import track

STAGES, PROBES, BANDS = 12, 2000, 5
FEWEST = 30  # outcomes; before that, doubt says more of the prior than of the world
CONTRAST = 10  # steps that must have worked, and as many failed, before the limit between them can be known
AHEAD, WORTHWHILE = 50, 0.01  # so many more experiments must take this much off the doubt


@dataclass(frozen=True)
class Review:
    counts: list[int]  # of outcomes, at each stage of learning
    doubts: list[float]  # at each: by how much members differ on the chance of a borderline plan
    forecasts: np.ndarray  # the chance that was given to each step before the model had learned of it
    worked: np.ndarray  # whether it did
    rarer: int  # steps that worked, or steps that failed

    @property
    def gain(self) -> float:
        """What `AHEAD` more experiments should take off the doubt, which falls as the root of their number."""
        return self.doubts[-1] * (1 - math.sqrt(self.counts[-1] / (self.counts[-1] + AHEAD)))

    @property
    def telling(self) -> bool:
        return self.counts[-1] >= FEWEST and self.rarer >= CONTRAST

    @property
    def enough(self) -> bool:
        return self.telling and self.gain < WORTHWHILE

    def calibration(self) -> np.ndarray:
        """For each band of forecasts that has any: their mean, the share that worked, and their number."""
        bands = np.minimum(self.forecasts * BANDS, BANDS - 1).astype(int)
        members = [bands == band for band in np.unique(bands)]
        return np.reshape(
            [(self.forecasts[own].mean(), self.worked[own].mean(), own.sum()) for own in members], (-1, 3)
        )

    @property
    def calibration_error(self) -> float | None:
        forecast, share, count = self.calibration().T
        return float(np.average(abs(forecast - share), weights=count)) if len(count) else None


def doubt(model: Feasibility) -> float:
    """The members' standard deviation, over random plans weighted by how open their outcome is."""
    rng, lengths = np.random.default_rng(0), model.domain.lengths
    opinions = model.opinions(model.domain.cut(model.domain.sample(PROBES, lengths[-1], rng), rng))
    openness = opinions.mean(1) * (1 - opinions.mean(1))
    return float(np.average(opinions.std(1), weights=openness.clip(1e-9)))


def review(model: Feasibility) -> Review:
    """Replays the outcomes in order, so that each forecast comes from earlier ones alone."""
    outcomes = model.outcomes
    counts = np.unique(np.linspace(0, len(outcomes), STAGES + 1).astype(int)).tolist()
    doubts, forecasts, worked = [], [], []
    for count, until in track(list(zip(counts, [*counts[1:], len(outcomes)], strict=True)), "Reviewing"):
        earlier = model.knowing(outcomes.take(range(count)))
        doubts.append(doubt(earlier))
        later, method = outcomes.take(range(count, until) if count else []), earlier.method
        for plans, labels in method.lessons(later):
            forecasts += method.last(plans).mean(1).tolist()
            worked += labels.tolist()
    return Review(counts, doubts, np.array(forecasts), np.array(worked), outcomes.rarer())
