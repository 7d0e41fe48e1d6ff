"""The default monitor beside anomalib's PaDiM and PatchCore, on the same frames. It needs anomalib installed.

Both use ResNet-18, their fastest usual backbone, and get the same conformal threshold from runs that are set aside.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from anomalib.models.image.padim.torch_model import PadimModel
from anomalib.models.image.patchcore.torch_model import PatchcoreModel

from benchmarks import monitor
from benchmarks.result import Result
from onlooker.monitoring import Calibration
from onlooker.perception.pretrained import MEAN, STD
from onlooker.recordings import fit_size, resize
from onlooker.recordings.identity import spread

FRAMES = 600  # to learn from; both keep every frame's features in memory
SIDE = 128  # pixels along the longer side, as for the default
BATCH = 16


class Padim:
    name, remembers, has_targets = "PaDiM", 0, False

    def __init__(self, runs: list[np.ndarray], fps: float) -> None:
        torch.manual_seed(0)
        aside = spread(len(runs), min(round(1 / monitor.RATE) - 1, len(runs) // 3))
        frames = np.concatenate([run for position, run in enumerate(runs) if position not in aside])
        self.model, self.threshold = self.network().train(), 1.0
        self.model.feature_extractor.eval()
        with torch.no_grad():
            for batch in self.batches(frames[spread(len(frames), FRAMES)]):
                self.model(batch)
            self.finish()
        self.model.eval()
        peaks = np.array([self.scores(runs[position]).max() for position in aside])
        self.threshold = Calibration.conformal(peaks, monitor.RATE, 1).threshold

    def network(self) -> torch.nn.Module:
        return PadimModel("resnet18")

    def finish(self) -> None:
        self.model.fit()

    def batches(self, frames: np.ndarray) -> Iterator[torch.Tensor]:
        size = fit_size(frames.shape[1:], SIDE)
        for batch in torch.from_numpy(np.stack([resize(frame, size) for frame in frames])).split(BATCH):
            yield ((batch / 255 - torch.tensor(MEAN)) / torch.tensor(STD)).permute(0, 3, 1, 2)

    @torch.no_grad()
    def scores(self, frames: np.ndarray) -> np.ndarray:
        return (
            torch.cat([self.model(batch).pred_score.ravel() for batch in self.batches(frames)]).numpy() / self.threshold
        )

    def step(self, frame: np.ndarray) -> None:
        self.scores(frame[None])


class Patchcore(Padim):
    name = "PatchCore"

    def network(self) -> torch.nn.Module:
        return PatchcoreModel(["layer2", "layer3"], "resnet18")

    def finish(self) -> None:
        self.model.subsample_embedding(0.01)


def measure(data: Path) -> Iterator[Result]:
    for kind in monitor.Default, Padim, Patchcore:
        yield from monitor.faults(kind, data, "g1", (0.45,))
        yield from monitor.walkway(kind, data)
