"""A recording: episodes that have the same streams and the same rate."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, overload

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.recordings.arrays import episode_from_arrays
from onlooker.recordings.episode import Episode, Stream


class Skipped(NamedTuple):
    """An episode that was left out, and why."""

    id: str
    reason: str


class Recording(Sequence[Episode]):
    """A sequence of episodes. A slice or a list of positions gives a smaller recording."""

    def __init__(
        self, episodes: Iterable[Episode], fps: float, *, source: str = "arrays", skipped: Iterable[Skipped] = ()
    ) -> None:
        self._episodes = list(episodes)
        self.fps = check_rate(fps)
        self.source = source
        self.skipped = list(skipped)
        # A camera's shape is that of the first episode; others may have another size.
        self.streams: dict[str, Stream] = self._episodes[0].streams if self._episodes else {}

    @classmethod
    def from_arrays(cls, episodes: Iterable[Mapping[str, Any]], fps: float = 30) -> "Recording":
        """Wrap one dict an episode, whose values are pictures (steps, height, width, 3) or vectors (steps, size)."""
        if isinstance(episodes, Mapping) or not isinstance(episodes, Iterable):
            raise InputError('Give a list with one dict an episode, such as [{"camera": frames}].')
        fps = check_rate(fps)
        made = [episode_from_arrays(streams, str(position), fps) for position, streams in enumerate(episodes)]
        if not made:
            raise InputError("A recording needs at least one episode, but the list is empty.")
        for episode in made[1:]:
            if layout(episode) != layout(made[0]):
                raise InputError(
                    f"Episode {episode.id} has {listed(layout(episode))}, but episode 0 has "
                    f"{listed(layout(made[0]))}. Give every episode the same streams."
                )
        return cls(made, fps)

    @property
    def cameras(self) -> list[str]:
        return [name for name, stream in self.streams.items() if stream.kind == "picture"]

    @property
    def vectors(self) -> list[str]:
        return [name for name, stream in self.streams.items() if stream.kind == "vector"]

    def __len__(self) -> int:
        return len(self._episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._episodes)

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Recording": ...
    def __getitem__(self, index: Any) -> "Episode | Recording":
        if isinstance(index, str):
            raise InputError(f"A recording is indexed by position, as in recording[0][{index!r}].")
        if not isinstance(index, slice) and np.ndim(index) == 0:
            return self._episodes[index]
        chosen = [self._episodes[position] for position in np.arange(len(self))[index]]
        return Recording(chosen, self.fps, source=self.source, skipped=self.skipped)

    def __repr__(self) -> str:
        return f"Recording({self.source!r}, {len(self)} episodes, {self.fps:g} fps, streams {list(self.streams)})"


def layout(episode: Episode) -> tuple[str, ...]:
    """What must agree between the episodes of a recording, in words."""
    return tuple(
        f"{name} (pictures)" if stream.kind == "picture" else f"{name} (size {stream.shape[0]})"
        for name, stream in sorted(episode.streams.items())
    )


def check_rate(fps: object) -> float:
    """`fps` as a float, if it is a rate."""
    if not isinstance(fps, Real) or not 0 < float(fps) < math.inf:
        raise InputError(f"fps must be a positive number of steps a second, not {fps!r}.")
    return float(fps)
