"""`method="memory"`: remember a fixed number of normal sights and motions, and measure how far a frame is from them."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from onlooker.data.observations import View, read_vectors
from onlooker.errors import TrainingError
from onlooker.learning.card import Card
from onlooker.learning.methods import require_positive
from onlooker.learning.threads import in_threads
from onlooker.monitoring.bank import Bank
from onlooker.monitoring.cues import Norms
from onlooker.monitoring.method import MonitorMethod, Reading, Watcher
from onlooker.monitoring.notes import Notes
from onlooker.monitoring.recall import Knowledge, Recall, mean_squares, weights_for
from onlooker.monitoring.senses import Joints
from onlooker.monitoring.speeds import ellipses_of
from onlooker.recordings import Recording

FOLDS = 4
NORM_FOLDS = 50  # norms are cheap, so each run is judged by those of nearly all the others
ACCEPTED = 0.95  # of the threshold, which an accepted run reaches at most


@dataclass(frozen=True)
class MemoryConfig:
    side: int = 128  # pixels along a picture's longer side at which motion and texture are measured
    size: int = 320  # frames, and motions a cell, that each of the four banks keeps

    def __post_init__(self) -> None:
        require_positive(self, "side", "size")


class Memory(MonitorMethod):
    """The runs are dealt into folds, with a bank each. All are learned from, and each is scored by the others."""

    name, Config = "memory", MemoryConfig

    def __init__(self, config: MemoryConfig, card: Card) -> None:
        super().__init__(config, card)
        self.by_stream = {stream.name: Recall(stream, config.side, card.fps) for stream in self.streams}
        self.recalls = nn.ModuleList(self.by_stream.values())

    def build(self) -> None:
        for recall in self.by_stream.values():
            recall.build()

    def fit_and_rehearse(self, runs: Recording, wanted: int, device: torch.device) -> dict[int, np.ndarray]:
        return _scored({recall: self._learn(recall, runs) for recall in self.by_stream.values()})

    def rehearse(self, runs: Recording) -> dict[int, np.ndarray]:
        """Each cue gets new norms, so that one in which these runs differ does not dull the others."""
        levels = {}
        for recall in self.by_stream.values():
            with Notes.of(recall, runs) as notes:
                levels[recall] = _levels(recall, notes, [recall.knowledge()])
        return _scored(levels)

    def watcher(self) -> Watcher:
        watchers = {name: recall.watcher() for name, recall in self.by_stream.items()}

        def watch(view: View) -> Reading:
            readings = [watchers[name](value) for name, value in view.items()]
            heat = {camera: each for reading in readings for camera, each in reading.heat.items()}
            return replace(max(readings, key=lambda reading: reading.score), heat=heat)

        return watch

    def accept(self, runs: Recording, threshold: float, device: torch.device) -> None:
        learned = {}
        for name, recall in self.by_stream.items():
            if own := [run for run in runs if name in run]:
                with Notes.of(recall, Recording(own, runs.fps)) as notes:
                    learned[recall] = self._enough_for(notes, recall, ACCEPTED * threshold)
        for recall, known in learned.items():
            recall.keep(known)

    def _learn(self, recall: Recall, runs: Recording) -> list[np.ndarray]:
        """Fill the memory of one stream, and return the levels of each run without its own fold."""
        if recall.stream.kind == "vector":
            recall.units = torch.from_numpy(Joints.units_of([read_vectors(run, [recall.stream]) for run in runs]))
        with Notes.of(recall, runs) as notes:
            whole, without = self._cross_fit(notes, recall.stream.kind == "picture")
            recall.keep(whole)
            return _levels(recall, notes, without)

    def _cross_fit(self, notes: Notes, pictures: bool) -> tuple[Knowledge, list[Knowledge]]:
        """What all the runs teach, and what they teach without each fold."""
        folds = [notes.runs[first::FOLDS] for first in notes.runs[:FOLDS]]
        banks = in_threads(lambda fold: Bank.of(notes.read(fold), self.config.size), folds, "Remembering")
        everything = range(len(folds))
        choices = [list(everything), *([fold for fold in everything if fold != left] for left in everything)]
        known = [Knowledge([banks[fold] for fold in choice]) for choice in choices]
        if pictures:
            flows = [notes.flows(fold) for fold in folds]
            squares = in_threads(
                lambda fold: mean_squares(known[1 + fold].banks, notes.sample(folds[fold])), everything, "Weighing"
            )
            known = [
                each._replace(
                    ellipses=ellipses_of(np.concatenate([flows[fold] for fold in choice]))[None],
                    weights=weights_for(np.mean([squares[fold] for fold in choice], axis=0)),
                )
                for each, choice in zip(known, choices, strict=True)
            ]
        return known[0], known[1:]

    def _enough_for(self, notes: Notes, recall: Recall, limit: float) -> Knowledge:
        """What is known and, where these runs need it, a bank and ellipses more. They grow until the runs pass."""
        old = new = recall.knowledge()
        norms = Norms(*recall.norms.numpy())
        for growth in 2 ** np.arange(7):
            worst = np.max([recall.levels(notes.read([run]), new).max(0) for run in notes.runs], axis=0)
            failing = {cue for cue, score in zip(recall.cues, norms.each(worst), strict=True) if score > limit}
            if not failing:
                return new
            if "speed" in failing:
                wider = ellipses_of(notes.flows(notes.runs)) / float(growth)
                new = new._replace(ellipses=np.concatenate([old.ellipses, wider[None]]))
            if failing - {"speed"} or growth == 1:
                new = new._replace(banks=[*old.banks, Bank.of(notes.read(notes.runs), self.config.size * growth)])
        raise TrainingError("These runs hold too much that is new to be accepted. Fit a new monitor, with them.")


def _levels(recall: Recall, notes: Notes, known: list[Knowledge]) -> list[np.ndarray]:
    """Of each run, against each knowledge in turn."""
    return in_threads(lambda run: recall.levels(notes.read([run]), known[run % len(known)]), notes.runs, "Calibrating")


def _scored(levels: dict[Recall, list[np.ndarray]]) -> dict[int, np.ndarray]:
    """Set each stream's norms by its levels in each run, and return the runs' scores by the norms of the others."""
    scores = []
    for recall, runs in levels.items():
        medians, peaks = (np.array([measure(each, axis=0) for each in runs]) for measure in (np.median, np.max))
        recall.norms = torch.tensor(np.array(Norms.of(medians, peaks, recall.cues.values())))
        groups = np.arange(len(runs)) % NORM_FOLDS
        norms = [Norms.of(medians[groups != g], peaks[groups != g], recall.cues.values()) for g in np.unique(groups)]
        scores.append([norms[group].scores(each) for group, each in zip(groups, runs, strict=True)])
    return {position: np.max(each, axis=0) for position, each in enumerate(zip(*scores, strict=True))}
