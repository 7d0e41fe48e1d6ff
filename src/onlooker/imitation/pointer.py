"""The network that reads a demonstration and points to where the robot's hand should go next."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.imitation.lessons import STAGE, Question
from onlooker.learning.hand import POSE
from onlooker.learning.networks import channels_last, perceptron
from onlooker.learning.pixels import as_floats, grid, recolour, sample_at
from onlooker.learning.trunk import Trunk, as_rows, layer

HEADS = 2  # things in the demonstration that it can attend to
CONTEXT = 64  # numbers for the stage of the task
WATCHER = 24  # filters
LEVELS = 4  # of each colour in the palette
REACH = 7  # cells across which the hand may lie from its thing


class Evidence(NamedTuple):
    """A question as the pointer reads it. Maps are uint8 amounts of change, with their channels last."""

    demo_maps: np.ndarray  # each frame against the empty scene, and the later ones against the first
    demo_first: np.ndarray
    own_maps: np.ndarray  # the view and the start against the empty scene, and against each other
    start: np.ndarray
    view: np.ndarray

    @classmethod
    def of(cls, question: Question, demo_scene: np.ndarray, scene: np.ndarray) -> "Evidence":
        demo, start, view = question[:3]
        frames = [np.ascontiguousarray(demo[:, moment]) for moment in range(demo.shape[1])]
        demo_scene, scene = np.tile(demo_scene, (len(view), 1, 1, 1)), np.tile(scene, (len(view), 1, 1, 1))
        shown = [(each, demo_scene) for each in frames] + [(each, frames[0]) for each in frames[1:]]
        return cls(_maps(shown), frames[0], _maps([(view, scene), (start, scene), (view, start)]), start, view)


def _maps(pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    shape = pairs[0][0].shape
    differences = (cv2.absdiff(*(each.reshape(-1, *shape[2:]) for each in pair)) for pair in pairs)
    return cv2.merge([cv2.transform(each, np.ones((1, 3))) for each in differences]).reshape(*shape[:3], -1)


class Looks(nn.Module):
    """Sorts each cell into kinds of appearance. They begin as a palette of colours; shapes can be learned."""

    def __init__(self) -> None:
        super().__init__()
        palette = torch.cartesian_prod(*[torch.linspace(-0.8, 0.8, LEVELS)] * 3)
        self.palette, self.sharpness = nn.Parameter(palette), nn.Parameter(torch.tensor(2.0))
        self.shapes = nn.Sequential(layer(1, 16, 4, size=8), nn.Conv2d(16, len(palette), 1))
        nn.init.zeros_(self.shapes[1].weight)  # type: ignore[arg-type]

    def forward(self, colours: Tensor, foreground: Tensor) -> Tensor:
        """(batch, cells, kinds), from the cells' colours and a map (batch, 1, height, width)."""
        nearness = 2 * colours @ self.palette.T - self.palette.square().sum(1)
        padded = functional.pad(foreground, (0, -foreground.shape[3] % 4, 0, -foreground.shape[2] % 4))
        return (self.sharpness.exp() * nearness + as_rows(self.shapes(padded))).softmax(2)


def cell_colours(pictures: Tensor, foreground: Tensor) -> tuple[Tensor, Tensor]:
    """The colour (batch, cells, 3) of the foreground in each cell, and how much of it there is."""
    weights = foreground.square().square() + 1e-3
    amounts, sums = (functional.avg_pool2d(each, 4, ceil_mode=True) for each in (weights, weights * pictures))
    return as_rows(sums / amounts), as_rows(amounts)


class Pointer(nn.Module):
    """Attends to things in the demonstration, and marks those that look like them in the robot's view.

    What to attend to is judged from change alone, and looks are compared by histogram back-projection (Swain and
    Ballard, 1991). So colours are matched rather than memorised.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.watcher, self.attention = Trunk(9, WATCHER), nn.Linear(WATCHER, HEADS)
        self.looks, self.tint = Looks(), nn.Parameter(torch.zeros(4, 3))  # cameras differ in their colours
        self.seer, self.marks = Trunk(6, width), nn.Conv2d(HEADS + 4, width, 1)
        self.context = perceptron([(HEADS + 1) * WATCHER + 3 * HEADS + width + STAGE + POSE - 2, 128, CONTEXT])
        self.modulation = nn.Linear(CONTEXT, 2 * width + HEADS)
        self.heat, self.offsets = nn.Linear(width, 1), nn.Parameter(torch.zeros(HEADS, REACH * REACH))
        self.ending, self.bearing = (perceptron([width + CONTEXT, 128, outputs]) for outputs in (1, POSE))
        channels_last(self)

    def forward(
        self, evidence: Evidence, stage: Tensor, pose: Tensor, colours: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A heat map's logits (batch, rows, columns), the cells of the view, and the context.

        `pose` is the hand's, and `colours` a change of them, as from `pixels.recolouring`.
        """
        here = pose[:, :2]
        demo_maps, first, maps, start, view = (as_floats(each, here.device).permute(0, 3, 1, 2) for each in evidence)
        if self.training:  # things of other colours stand out less
            contrast = 0.6 + 0.4 * torch.rand_like(here[:, :1, None, None])
            demo_maps, maps = (each.mul_(contrast).add_(contrast - 1) for each in (demo_maps, maps))
        wanted, summary = self._watch(demo_maps, first, colours)
        recoloured = recolour(view.permute(0, 2, 3, 1), colours).permute(0, 3, 1, 2)
        cells = self.seer.fine(torch.cat([recoloured.to(maps), maps], 1))
        found = self._find(wanted, start, maps[:, 1:2], colours)
        size = cells.shape[2:]
        context = self.context(torch.cat([summary, cells.amax((2, 3)), 2 * stage, 2 * pose[:, 2:]], 1))
        gains, biases, gates = self.modulation(context)[..., None, None].split([cells.shape[1]] * 2 + [HEADS], 1)
        way = grid(*size).to(here) - here[:, None]
        marks = torch.cat([(1 + 100 * found).log(), way, (5 * way).tanh()], 2).unflatten(1, size).permute(0, 3, 1, 2)
        cells = self.seer.widen(functional.relu(cells * (1 + gains) + biases + self.marks(marks)))
        # This short way to the answer gives attention something to learn from, before the rest is any good.
        found = found.mT.unflatten(2, size) * gates.softmax(1)
        near = functional.conv2d(found, (4 * self.offsets).softmax(1).view(1, -1, REACH, REACH), padding=REACH // 2)
        return self.heat(as_rows(cells)).float().view(-1, *size) + (near[:, 0].float() + 1e-4).log(), cells, context

    def done(self, cells: Tensor, context: Tensor, here: Tensor) -> Tensor:
        """The logit that the task is finished, from what is at the hand."""
        return self.ending(_read(cells, context, here))[:, 0].float()

    def pose_at(self, cells: Tensor, context: Tensor, there: Tensor) -> Tensor:
        """The whole pose of the hand in the sub-goal, given its rough place."""
        pose = self.bearing(_read(cells, context, there)).float()
        return torch.cat([there + pose[:, :2] / 8, pose[:, 2:]], 1)

    def _watch(self, maps: Tensor, first: Tensor, changes: Tensor) -> tuple[Tensor, Tensor]:
        """The kinds (batch, HEADS, kinds) of the things attended to, and a summary."""
        cells, foreground = as_rows(self.watcher.describe(maps)), (maps[:, :1] + 1) / 2
        colours, amounts = cell_colours(first, foreground)
        colours = recolour(colours + colours @ self.tint[:3] + self.tint[3], changes)
        weights = (self.attention(cells) + amounts.log()).mT.softmax(2)
        summary = [(weights @ cells).flatten(1), (weights @ colours).flatten(1), cells.amax(1)]
        return weights @ self.looks(colours, foreground), torch.cat(summary, 1)

    def _find(self, wanted: Tensor, picture: Tensor, foreground: Tensor, changes: Tensor) -> Tensor:
        """(batch, cells, HEADS): the chance that a cell holds what a head attends to."""
        colours, amounts = cell_colours(picture, foreground := (foreground + 1) / 2)
        kinds = self.looks(recolour(colours, changes), foreground) * amounts
        return (kinds @ (wanted / (kinds.sum(1, keepdim=True) + 0.1)).mT).float()


def _read(cells: Tensor, context: Tensor, places: Tensor) -> Tensor:
    return torch.cat([sample_at(cells, places[:, None, None]).flatten(1), context], 1)
