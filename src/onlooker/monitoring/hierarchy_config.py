"""The settings of the hierarchy of GANs."""

from dataclasses import dataclass
from typing import Literal, Self

from onlooker.errors import InputError
from onlooker.learning.methods import require_positive


@dataclass(frozen=True)
class HierarchyConfig:
    base: str | None = None  # V₀, as in "run00:2-5.5,run03"; by default the calmest motion
    calm_share: float = 0.4  # of the frames, for that default
    max_levels: int = 3  # for each camera; 1 without `base` is a single GAN, trained on everything
    threshold: float = 1.25  # θ, in mean distances of a level's own frames
    som_side: int = 3  # neurons along each side of a self-organising map

    score: Literal["generator", "discriminator"] = "generator"  # whose error makes the distance maps
    motion_weight: float = 0.4  # of the motion map, which is added to the appearance map
    memory: float = 0.6  # seconds over which a score fades; 0 scores each frame alone

    side: int = 48  # pixels; frames are stretched to a square
    half_flow: bool = True  # run the frame→flow GAN at half that size and one layer less, since flow is smooth
    confidence: bool = True  # tell the flow→frame GAN where there was texture to measure flow by
    width: int = 12  # filters in the first layer of a U-Net
    depth: int = 4  # halvings in a U-Net
    dropout: float = 0.0  # in its innermost layers, while training
    discriminator_width: int = 8
    discriminator_depth: int = 2  # halvings; 2 gives patches of 34 pixels, and 3 of 70

    frames: int = 6000  # a larger recording is thinned to this many
    epochs: int = 20  # over a level's frames,
    steps: int | None = 1000  # but at most this many steps
    batch_size: int = 8
    learning_rate: float = 4e-3
    l1_weight: float = 300.0  # λ

    def __post_init__(self) -> None:
        require_positive(self, "calm_share", "max_levels", "threshold", "som_side", "width", "depth")
        require_positive(
            self, "discriminator_width", "discriminator_depth", "frames", "epochs", "steps", "motion_weight"
        )
        require_positive(self, "batch_size", "learning_rate", "l1_weight")
        if self.calm_share > 1:
            raise InputError(f"The setting calm_share must be at most 1, not {self.calm_share}.")
        if self.memory < 0:
            raise InputError(f"The setting memory must be 0 or more seconds, not {self.memory}.")
        if not 0 <= self.dropout < 1:
            raise InputError(f"The setting dropout must be at least 0 and below 1, not {self.dropout}.")
        if self.side < (least := max(2**self.depth, 3 * 2 ** (self.discriminator_depth + self.half_flow))):
            raise InputError(
                f"The setting side must be at least {least}, not {self.side}. Or lower depth and discriminator_depth."
            )

    @classmethod
    def paper(cls) -> Self:
        """The paper's score and two levels, with the networks and training of pix2pix. It needs a GPU."""
        return cls(
            max_levels=2,
            score="discriminator",
            motion_weight=1.0,
            memory=0.0,
            side=256,
            half_flow=False,
            confidence=False,
            width=64,
            depth=8,
            dropout=0.5,
            discriminator_width=64,
            discriminator_depth=3,
            frames=2000,
            epochs=10,
            steps=None,
            batch_size=1,
            learning_rate=2e-4,
            l1_weight=100.0,
        )
