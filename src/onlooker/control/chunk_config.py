"""The settings of `method="chunks"`, and the defaults of its two heads."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from onlooker.learning.methods import require_positive
from onlooker.perception.encoders import EncoderName


class Preset(NamedTuple):
    members: int  # networks whose predictions are averaged
    width: int
    depth: int  # residual blocks
    batch_size: int
    learning_rate: float
    steps_per_frame: float
    min_steps: int
    max_steps: int


REGRESSION = Preset(
    members=4,
    width=128,
    depth=1,
    batch_size=96,
    learning_rate=4e-3,
    steps_per_frame=0.4,
    min_steps=4000,
    max_steps=10_000,
)
FLOW = Preset(
    members=2,
    width=256,
    depth=3,
    batch_size=256,
    learning_rate=3e-3,
    steps_per_frame=0.35,
    min_steps=4000,
    max_steps=20_000,
)


@dataclass(frozen=True)
class ChunksConfig:
    encoder: EncoderName = "objects"
    training_scale: float = 1.0  # multiplies the number of training steps
    head: Literal["auto", "regression", "flow"] = "auto"  # regression if the episodes can be aligned
    # These default to values that depend on the head and the recording.
    steps: int | None = None
    width: int | None = None
    learning_rate: float | None = None
    chunk_steps: int | None = None  # actions that are predicted together
    execution_steps: int | None = None  # of those, how many are sent before the next prediction

    def __post_init__(self) -> None:
        require_positive(self, "training_scale", "steps", "width", "learning_rate", "chunk_steps", "execution_steps")
