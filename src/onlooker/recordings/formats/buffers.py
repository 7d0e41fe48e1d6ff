"""Episodes that lie end to end in long arrays, as in zarr, .npz and flat HDF5 files."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.recordings.episode import Episode, Vectors
from onlooker.recordings.formats.columns import content_of, contents_of, episode_of, explained
from onlooker.recordings.formats.source import ASSUMED_FPS, Source, Wanted
from onlooker.recordings.frames import Frames
from onlooker.recordings.recording import check_rate
from onlooker.recordings.timing import TIME, from_start, pop_times

ENDS = "episode_ends"
COMMANDS = "action", "actions", "act", "acts"
FEWEST_STEPS = 8  # a shorter second dimension counts such things as arms, cameras or colours
LAST_STEPS = {"terminals", "timeouts", "dones", "done", "terminations", "truncations", "terminated", "truncated"}
EPISODE_IDS = {"episode_index", "episode_id", "episode"}
MARKS = {ENDS, "episode_starts"} | LAST_STEPS | EPISODE_IDS


@dataclass
class Buffer:
    """Each array has a `shape` and a `dtype`, and gives rows for a slice or for rising positions."""

    arrays: Mapping[str, Any]
    path: Path
    identity: str  # which changes with the contents
    stated_fps: Any = None
    assumed_fps: float = ASSUMED_FPS
    task: str = ""
    swapped: bool = False  # whether encoded pictures hold blue where red belongs

    def __post_init__(self) -> None:
        # The next observation repeats the observation, and as a camera it would show the future.
        own = {name: each for name, each in self.arrays.items() if each.shape and not name.startswith("next_")}
        lengths = Counter(each.shape[0] for name, each in own.items() if name != ENDS)
        if not lengths:
            raise InputError(f"{self.path} holds no arrays with a row for each step.")
        commands = [own[name].shape[0] for name in COMMANDS if name in own]
        self.steps = commands[0] if commands else max(lengths, key=lambda length: (lengths[length], length))
        # Far shorter arrays are no streams, but such things as the initial state.
        self.names = [name for name in own if 2 * own[name].shape[0] > self.steps and name not in MARKS]
        clocks = [name for name in self.names if TIME.fullmatch(name) and own[name].shape[1:] in ((), (1,))]
        self.clock = clocks[0] if clocks else None
        with explained(self.path):
            stated = self.arrays["fps"][...] if "fps" in self.arrays else self.stated_fps
            self.fps = None if stated is None else check_rate(np.ravel(stated).tolist()[0])

    def source(self, bounds: Mapping[str, tuple[int, int]] | None = None) -> Source:
        """`bounds` has each episode's first row and end. By default the arrays say where they are."""
        if not bounds:
            self._refuse_stacked_episodes()
        with explained(self.path):
            bounds = bounds or {str(number): each for number, each in enumerate(pairwise([0, *self._ends()]))}
        episodes = {id: partial(self._episode, id, *each) for id, each in bounds.items()}
        return Source(episodes, None if self.clock else self.fps or self.assumed_fps, bool(self.clock or self.fps))

    def _refuse_stacked_episodes(self) -> None:
        """Arrays (episodes, steps, …) would pass for one episode of wide vectors, or of grey pictures."""
        if any(math.prod(self.arrays[name].shape[1:]) == 1 for name in self.arrays.keys() & MARKS):
            return  # the file itself says where its episodes end
        long = {name: self.arrays[name] for name in self.names if self.arrays[name].shape[1:] >= (FEWEST_STEPS,)}
        commands = [each for name, each in long.items() if name in COMMANDS]
        others = [each.shape for name, each in long.items() if name not in COMMANDS and len(each.shape) > 2]
        # A vector of amounts may be as long as a picture is high by chance.
        alike = (
            shape[1] - each.shape[1] in (0, 1) and (len(shape) == 3 or len(each.shape) > 2 or each.dtype.kind != "f")
            for each in commands
            for shape in others
        )
        if any(alike) or 5 in map(len, others):
            found = listed((f"{name} {each.shape}" for name, each in long.items()), 4)
            raise InputError(
                f"The arrays in {self.path} seem to be (episodes, steps, …): {found}. Put the episodes end to end, "
                f"with an array {ENDS} of where each ends, or give them to Recording.from_arrays."
            )

    def _episode(self, id: str, start: int, end: int, _: Wanted) -> Episode:
        (contents, absent), rows = self._contents, np.arange(start, end)
        times = (rows - start) / (self.fps or self.assumed_fps)
        if self.clock and len(rows):
            columns = {self.clock: self._read(self.clock, rows).ravel(), "rows": rows}
            times, rows = from_start(pop_times(columns, self.path, runs=True)), columns["rows"]
        return episode_of(
            id, times, {name: each[rows] for name, each in contents.items()}, task=self.task, absent=absent
        )

    @cached_property
    def _contents(self) -> tuple[dict[str, Any], dict[str, str]]:
        return contents_of({name: partial(self._content, name) for name in self.names if name != self.clock})

    def _content(self, name: str) -> Frames | Vectors:
        (count, *shape), dtype = self.arrays[name].shape, self.arrays[name].dtype
        if count not in (self.steps, self.steps + 1):  # an observation may follow the last command
            raise InputError(f"{name} in {self.path} has {count} rows for {self.steps} steps.")
        read = partial(self._read, name)
        return content_of(name, self.path, (self.steps, *shape), dtype, read, self.identity, self.swapped)

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        with explained(self.path):
            return self.arrays[name][slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows]

    def _ends(self) -> list[int]:
        marks = {name: np.ravel(self.arrays[name][...]) for name in self.arrays.keys() & MARKS}
        if ENDS in marks:
            if (
                not len(ends := marks[ENDS].astype(int))
                or (np.diff(ends, prepend=0) < 0).any()
                or ends[-1] > self.steps
            ):
                raise InputError(f"{ENDS} in {self.path} must rise to at most its {self.steps} steps. Is it cut off?")
            return ends.tolist()
        last = np.zeros(self.steps - 1, bool)
        for name, values in marks.items():
            before, after = values[: self.steps - 1], values[1 : self.steps]
            # A flag may stay up for an episode's last few steps.
            last |= before != after if name in EPISODE_IDS else before > after if name in LAST_STEPS else after > 0
        return [*(np.flatnonzero(last) + 1).tolist(), self.steps]
