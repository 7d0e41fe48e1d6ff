"""`method="pix2pix"`: the generator of Sharma et al. (2019), a U-Net with a conditional adversarial loss and L1."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.errors import InputError
from onlooker.imitation.lessons import Answer, Lessons, Question
from onlooker.imitation.method import ImitationConfig, ImitationMethod
from onlooker.learning.adversarial import ConditionalGan
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import require_positive
from onlooker.learning.networks import channels_last
from onlooker.learning.pixels import as_bytes, as_floats
from onlooker.learning.training import Objective, train
from onlooker.learning.unet import PatchGan, UNet
from onlooker.recordings.identity import digest

INPUTS = 12  # channels: the view, and the demonstration at t, t + k and t + 2k


@dataclass(frozen=True)
class Pix2PixConfig(ImitationConfig):
    width: int = 16  # filters of the first layers
    depth: int = 5
    halvings: int = 2  # in the discriminator
    dropout: float = 0.0
    batch: int = 16
    l1_weight: float = 100.0  # the paper's λ
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "width", "depth", "halvings", "batch", "learning_rate")


@dataclass(frozen=True)
class PaperPix2PixConfig(Pix2PixConfig):
    """The published settings of pix2pix, which the paper builds on, with as many layers as 64 pixels allow."""

    width: int = 64
    depth: int = 6
    halvings: int = 3
    dropout: float = 0.5
    batch: int = 1
    learning_rate: float = 2e-4


class Pix2Pix(ImitationMethod):
    name, Config = "pix2pix", Pix2PixConfig
    config: Pix2PixConfig

    def __init__(self, config: Pix2PixConfig, card: Card) -> None:
        super().__init__(config, card)
        if min(self.shape) < 3 * 2**config.halvings:
            raise InputError(
                f"Pictures of {self.shape} are too small for {config.halvings} halvings. Lower that setting."
            )
        unet = UNet(INPUTS, 3, width=config.width, depth=config.depth, dropout=config.dropout)
        judge = PatchGan(INPUTS + 3, width=config.width, halvings=config.halvings)
        self.gan = ConditionalGan(nn.Sequential(unet, nn.Tanh()), judge)
        channels_last(self.gan)

    def objectives(self) -> list[Objective]:
        """Of batches (source, target)."""
        return self.gan.objectives(learning_rate=self.config.learning_rate, l1_weight=self.config.l1_weight)

    def learn(self, lessons: Lessons, device: torch.device) -> History:
        def sample(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
            frames = rng.integers(len(lessons.film), size=self.config.batch)
            target = as_floats(lessons.film[lessons.subgoals[frames]], device).permute(0, 3, 1, 2)
            return self.source(lessons.ask(frames, rng)), target

        return train(
            self.gan.to(device),
            self.objectives(),
            sample,
            steps=self.config.steps or int(np.clip(2 * len(lessons.film), 8000, 64_000)) // self.config.batch,
            seed=self.card.seed,
            identity=digest(lessons.film.key, lessons.beats, lessons.subgoals, self.config),
            description=f"Training the imitator ({self.name})",
        )

    def draw(self, question: Question) -> Answer:
        return Answer(as_bytes(self.gan.generator(self.source(question)).permute(0, 2, 3, 1)))

    def source(self, question: Question) -> Tensor:
        demo, view = (as_floats(each, next(self.gan.parameters()).device) for each in (question.demo, question.view))
        demo = nn.functional.interpolate(torch.cat(demo[:, 1:4].unbind(1), 3).permute(0, 3, 1, 2), self.shape)
        return torch.cat([view.permute(0, 3, 1, 2), demo], 1)


class PaperPix2Pix(Pix2Pix):
    name, Config = "pix2pix-paper", PaperPix2PixConfig
