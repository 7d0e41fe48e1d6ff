"""One run of a robot: named streams that share their timestamps."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.recordings.frames import Frames
from onlooker.recordings.identity import digest
from onlooker.recordings.pictures import Size


@dataclass(frozen=True)
class Stream:
    """What a stream holds at one step: a picture (height, width, 3) or a vector (size,)."""

    name: str
    kind: Literal["picture", "vector"]
    shape: tuple[int, ...]
    columns: tuple[str, ...] = ()

    def fits(self, other: "Stream") -> bool:
        """Whether one can stand in for the other: any two cameras, or vectors with the same columns."""
        same_columns = not (self.columns and other.columns) or self.columns == other.columns
        return self.kind == other.kind and (self.kind == "picture" or (self.shape == other.shape and same_columns))


@dataclass(frozen=True)
class Vectors:
    """A vector stream that has not been read yet. `load` gives float32 (steps, size)."""

    load: Callable[[], np.ndarray]
    size: int
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: np.ndarray, columns: tuple[str, ...] = ()) -> "Vectors":
        """Wrap values that are already in memory."""
        return cls(partial(np.asarray, values, np.float32), values.shape[1], columns)

    @cached_property
    def values(self) -> np.ndarray:
        return self.load()

    def __getitem__(self, rows: np.ndarray) -> "Vectors":
        return replace(self, load=partial(self._at, rows))

    def _at(self, rows: np.ndarray) -> np.ndarray:
        return self.values[rows]


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """`episode[name]` gives float32 (steps, size) for a vector stream, and lazy `Frames` for a camera."""

    id: str
    timestamps: np.ndarray  # seconds on the source's clock, one a step
    contents: Mapping[str, Frames | Vectors]
    identify: Callable[[], str]  # computes the fingerprint
    task: str = ""
    absent: Mapping[str, str] = field(default_factory=dict)  # why a stream that the source declares is not here
    remark: str = ""  # what the user should be told about how it was read

    def __len__(self) -> int:
        return len(self.timestamps)

    def __contains__(self, name: object) -> bool:
        return name in self.contents

    def __getitem__(self, name: str) -> Any:
        content = self._content(name)
        return content.values if isinstance(content, Vectors) else content

    def __repr__(self) -> str:
        return f"Episode({self.id!r}, {len(self)} steps, streams {list(self.contents)})"

    @property
    def streams(self) -> dict[str, Stream]:
        return {
            name: Stream(name, "picture", content.shape[1:])
            if isinstance(content, Frames)
            else Stream(name, "vector", (content.size,), content.columns)
            for name, content in self.contents.items()
        }

    @cached_property
    def fingerprint(self) -> str:
        """Names the contents of the source episode, wherever it is stored and however it was selected or cut."""
        return self.identify()

    @property
    def span(self) -> tuple[float, float]:
        """The first and last time of the source episode that this covers, both included."""
        return float(self.timestamps[0]), float(self.timestamps[-1])

    def pictures(self, name: str, size: Size | None = None) -> np.ndarray:
        """A camera's pictures as uint8 (steps, *size, 3), decoded once and then cached. Do not write to it."""
        frames = self._content(name)
        if not isinstance(frames, Frames):
            cameras = [stream.name for stream in self.streams.values() if stream.kind == "picture"]
            raise InputError(f"{name!r} holds vectors, not pictures. The cameras are: {listed(cameras)}.")
        return frames.resized(size or frames.source.size)

    def cache_key(self, name: str) -> str:
        """A name that changes whenever `episode[name]` would."""
        content = self._content(name)
        return content.key if isinstance(content, Frames) else digest(content.values)

    def take(self, steps: np.ndarray) -> "Episode":
        """The episode made of these steps."""
        contents = {name: content[steps] for name, content in self.contents.items()}
        return replace(self, timestamps=self.timestamps[steps], contents=contents)

    def only(self, names: Iterable[str]) -> "Episode":
        """The episode made of these streams."""
        return replace(self, contents={name: self._content(name) for name in names})

    def _content(self, name: str) -> Frames | Vectors:
        if name not in self.contents:
            raise InputError(f"Episode {self.id} has no stream {name!r}. Its streams are: {listed(self.contents)}.")
        return self.contents[name]


def fingerprint_of(contents: Mapping[str, Frames | Vectors]) -> str:
    """A name for the contents of a whole source episode."""
    ordered = (contents[name] for name in sorted(contents))
    return digest(*(each.values if isinstance(each, Vectors) else each.source.identity(each.rows) for each in ordered))
