"""Towers of blocks with uneven mass. A step is a block as it is turned, and where its middle goes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from onlooker.errors import InputError, listed
from onlooker.feasibility import balance
from onlooker.feasibility.blocks import BLOCK_COLUMNS, LARGEST, checked_blocks, read_blocks
from onlooker.feasibility.domain import Objective, Searchable

ROTATIONS = Rotation.create_group("O").as_matrix().round()  # the 24 ways that a block can lie
TALLEST = 30
OVERLAP = 0.05  # the least share of the way from touching edges to lying centred
LEAN = 1.25  # a search reaches this far, where 1 is the limit of an ideal tower


def tallest(towers: np.ndarray) -> np.ndarray:
    return towers[..., 6].sum(1)


def overhang(towers: np.ndarray) -> np.ndarray:
    """How far the top block reaches past the bottom one, along y."""
    far = towers[..., 8] + towers[..., 5] / 2
    return far[:, -1] - far[:, 0]


def unsupported(towers: np.ndarray) -> np.ndarray:
    """The area of the blocks' undersides that rests on nothing."""
    upper, lower = towers[:, 1:, 4:6], towers[:, :-1, 4:6]
    shared = np.minimum(np.minimum(upper, lower), (upper + lower) / 2 - abs(np.diff(towers[..., 7:], axis=1))).clip(0)
    return (upper[..., 0] * upper[..., 1] - shared[..., 0] * shared[..., 1]).sum(1)


OBJECTIVES = {"tallest": tallest, "overhang": overhang, "unsupported": unsupported}


class Stacking(Searchable):
    """Towers of two to `height` of `blocks`; by default up to five.

    A block is a row: its mass, its centre of mass from its middle (x, y, z), and its size (x, y, z), in kg and m.
    A step adds the position of its middle (x, y) from that of the bottom block.
    """

    columns = (*BLOCK_COLUMNS, "x", "y")
    dials, first_step_works = 2, True

    def __init__(self, blocks: Any, height: int | None = None, names: Sequence[str] | None = None) -> None:
        self.blocks = checked_blocks(blocks)
        self.height = height = min(5, len(self.blocks)) if height is None else height
        most = min(len(self.blocks), TALLEST)
        if not isinstance(height, int | np.integer) or not 2 <= height <= most:
            raise InputError(f"With {len(self.blocks)} blocks, the height must be from 2 to {most}, not {height!r}.")
        self.names = [str(number + 1) for number in range(len(self.blocks))] if names is None else list(map(str, names))
        if not len(self.names) == len(set(self.names)) == len(self.blocks):
            raise InputError(f"Give each of the {len(self.blocks)} blocks a name of its own, not {listed(self.names)}.")
        self.lengths, self.choices = range(2, height + 1), (len(self.blocks), 3, 2, 2, 2)
        mass, length = self.blocks[:, 0].mean(), self.blocks[:, 4:].mean()
        self.scales = [2 * mass] + [0.3 * length] * 8  # lengths share one unit, since they are added and compared
        self.poses = np.stack([_turned(self.blocks, rotation) for rotation in ROTATIONS], 1)
        self._by_switches = np.array([_by_switches(*each) for each in zip(self.blocks, self.poses, strict=True)])
        self._poses = KDTree(self.poses.reshape(-1, 7))
        # Blocks that are alike share a kind, and are used up in order.
        self._kind = np.array([min(like) // len(ROTATIONS) for like in self._poses.query_ball_point(self.blocks, 1e-9)])
        self._rank = np.tril(self._kind[:, None] == self._kind, -1).sum(1)

    @classmethod
    def read(cls, path: str | Path, height: int | None = None) -> "Stacking":
        """From a CSV file with a row a block."""
        blocks, names = read_blocks(Path(path))
        return cls(blocks, height, names)

    def next_steps(self, plans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        block = (rng.random((len(plans), len(self.blocks))) - self._used(plans)).argmax(1)
        pose = self.poses[block, rng.integers(len(ROTATIONS), size=len(plans))]
        if not plans.shape[1]:
            return np.pad(pose, [(0, 0), (0, 2)])
        room = (pose[:, 4:6] + plans[:, -1, 4:6]) / 2
        return np.c_[pose, plans[:, -1, 7:] + room * rng.normal(0, 0.5, room.shape).clip(OVERLAP - 1, 1 - OVERLAP)]

    def build(self, switches: np.ndarray, dials: np.ndarray) -> np.ndarray:
        blocks = switches[..., 0].copy()
        for step in range(1, blocks.shape[1]):  # a block that is taken gives way to the next
            while (taken := (blocks[:, :step] == blocks[:, step, None]).any(1)).any():
                blocks[taken, step] = (blocks[taken, step] + 1) % len(self.blocks)
        towers = np.empty((*blocks.shape, 9))
        towers[..., :7] = self._by_switches[blocks, *np.moveaxis(switches[..., 1:], -1, 0)]
        balance.lean(towers, LEAN * dials, OVERLAP)
        return towers

    def encode(self, plans: np.ndarray) -> np.ndarray:
        """With each position taken from the block below, as the paper's actions are."""
        return np.concatenate([plans[..., :7], np.diff(plans[..., 7:], axis=1, prepend=plans[:, :1, 7:])], -1)

    def features(self, plans: np.ndarray) -> np.ndarray:
        """What may keep a hand from placing the block: its shape and weight, and how high it goes."""
        top = plans[:, -1]
        return np.c_[top[:, 0], top[:, 4:7], tallest(plans)]

    def margins(self, plans: np.ndarray) -> np.ndarray:
        return balance.edges(np.ascontiguousarray(plans, float), 0.1 * self.blocks[:, 4:].mean())

    def equivalents(self, plans: np.ndarray) -> list[np.ndarray]:
        """Quarter turns about the vertical."""
        turns = Rotation.from_euler("z", [[0], [90], [180], [270]], degrees=True).as_matrix().round()
        return [np.concatenate([_turned(plans, turn), plans[..., 7:] @ turn[:2, :2].T], -1) for turn in turns]

    def objective(self, name: str) -> Objective:
        if name not in OBJECTIVES:
            raise InputError(f"There is no objective {name!r}. Choose from: {listed(OBJECTIVES)}.")
        return OBJECTIVES[name]

    def fault(self, plans: np.ndarray) -> str | None:
        sizes = plans[..., 4:7]
        if min(plans[..., 0].min(), sizes.min()) <= 0:
            return "a mass or a size is not above 0"
        if sizes.max() > LARGEST or abs(plans[..., [1, 2, 3, 7, 8]]).max() > TALLEST * sizes.max():
            return "a length is too large to be in metres"
        return None

    def describe(self, plan: np.ndarray) -> list[dict[str, Any]]:
        try:
            names = [self.names[block] for block in self.identify(plan)[0]]
        except InputError:  # outcomes may come from towers of other blocks
            names = [""] * len(plan)
        return [{"block": name} | step for name, step in zip(names, super().describe(plan), strict=True)]

    def identify(self, tower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `blocks` each step uses, and the rotation (3, 3) from its row there to how it lies."""
        used = self._used(tower[None, :0])[0]
        blocks, rotations = list[int](), []
        for step in tower:
            misfit = abs(self.poses - step[:7]).max(2) + 1e9 * used[:, None]
            block, rotation = np.unravel_index(misfit.argmin(), misfit.shape)
            if misfit.min() > 1e-4 * step[:7].max():
                raise InputError(f"Step {len(blocks) + 1} of the tower is none of the blocks that are left.")
            used[block] = True
            blocks.append(int(block))
            rotations.append(ROTATIONS[rotation])
        return np.array(blocks), np.array(rotations)

    def _used(self, plans: np.ndarray) -> np.ndarray:
        kinds = self._kind[self._poses.query(plans[..., :7])[1] // len(ROTATIONS)]
        return (kinds[..., None] == self._kind).sum(1) > self._rank


def _turned(blocks: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    return np.concatenate([blocks[..., :1], blocks[..., 1:4] @ rotation.T, blocks[..., 4:7] @ abs(rotation.T)], -1)


def _by_switches(block: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """A block's poses (3, 2, 2, 2, 7), arranged so that a switch means the same for every block.

    The switches: which side lies along y, from short to long; which end of it is the heavy one; whether the longer of
    the other sides is upright; and which end of that is heavy.
    """
    x, y, z = (abs(ROTATIONS) @ block[4:].argsort().argsort()).T
    heavy = ROTATIONS @ np.copysign(1, block[1:4])
    return poses[np.lexsort([heavy[:, 2], z > x, heavy[:, 1], y])].reshape(3, 2, 2, 2, 7)
