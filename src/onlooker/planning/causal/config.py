"""The settings of Causal InfoGAN. Those that are None follow from the recording."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from onlooker.errors import InputError
from onlooker.learning.methods import require_positive

System = Literal["one-hot", "binary", "continuous"]


@dataclass(frozen=True)
class CausalConfig:
    system: System | None = None  # one-hot for vectors of few dimensions, or else continuous
    size: int | None = None  # N of Table 1: states, bits or dimensions
    noise: int = 2  # dimensions of z
    width: int | None = None  # of the perceptrons
    blobs: int | None = None  # that a picture is painted with; 0 for deconvolutions, the default in busy scenes

    warm_up: int | None = None  # steps on the recorded terms alone
    steps: int | None = None  # on equation 5 and the recorded terms
    batch: int | None = None  # pairs
    learning_rate: float = 5e-4
    information: float = 0.1  # λ of equation 5
    variance_penalty: float = 0.1  # on the continuous system's transitions
    reconstruction: float = 100.0  # recorded observations must come back from their states
    consistency: float = 1.0  # recorded pairs must be likely transitions
    realism: float = 20.0  # what lies on plans must be like what was recorded
    waypoints: float = 0.5  # the share of imagined states that lie on plans; the rest come from the prior
    r1: float = 1.0  # on the discriminator's slope

    threshold: float = 0.01  # ε: less likely discrete transitions are not planned with
    interpolation: int | None = None  # continuous states in a plan; by default enough to keep a recorded pace
    samples: int = 32  # K: walkthroughs drawn, of which the best is kept
    temperature: float = 0.2  # of their noise
    selector: Literal["discriminator", "classifier"] | None = None  # the classifier for pictures
    tolerance: float = 1.0  # above 1, stranger starts and goals are accepted

    def __post_init__(self) -> None:
        require_positive(self, "size", "noise", "width", "steps", "batch", "learning_rate", "threshold")
        require_positive(self, "interpolation", "samples", "tolerance")
        weights = "information", "variance_penalty", "reconstruction", "consistency", "realism", "waypoints", "r1"
        for field in "blobs", "warm_up", "temperature", *weights:
            if (value := getattr(self, field) or 0) < 0:
                raise InputError(f"The setting {field} must be 0 or more, not {value}.")
        if self.blobs == 1:
            raise InputError("The setting blobs must be at least 2, or 0 for deconvolutions.")

    @property
    def hidden(self) -> list[int]:
        """The sizes of a perceptron's inner layers."""
        return [self.width or 1] * 2

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Equation 5 alone, with the authors' settings for the rope."""
        published = cls(system="continuous", size=7, batch=100, learning_rate=2e-4, interpolation=10, samples=400)
        ours = "blobs", "warm_up", "reconstruction", "consistency", "realism", "waypoints", "r1"
        plain: dict[str, Any] = dict.fromkeys(ours, 0) | {"temperature": 1.0}
        return replace(published, **plain | changes)
