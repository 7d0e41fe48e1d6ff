"""`method="sketch"`: point to where the hand goes next, and paint it there."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.imitation.lessons import Answer, Lessons, Question
from onlooker.imitation.method import ImitationConfig, ImitationMethod
from onlooker.imitation.painter import Painter, painting_loss
from onlooker.imitation.pointer import Evidence, Pointer
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.hand import POSE
from onlooker.learning.heat import peak, surprise
from onlooker.learning.methods import require_positive
from onlooker.learning.pixels import as_bytes, as_floats, nudge, recolouring
from onlooker.learning.training import Objective, train
from onlooker.recordings.identity import digest

BATCH, PAINTED = 32, 5  # only the painted rows keep their colours and their framing
ROUGH = 0.06  # by how much a peak may miss, in half pictures
PAINTING, POSING, ENDING = 10.0, 5.0, 3.0  # weights in the loss


@dataclass(frozen=True)
class SketchConfig(ImitationConfig):
    width: int = 32  # filters
    tells_pose: bool = True  # to the controller, which otherwise has to find the hand in the sub-goal
    learning_rate: float = 6e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "width", "learning_rate")


class Sketch(ImitationMethod):
    name, Config = "sketch", SketchConfig
    config: SketchConfig

    def __init__(self, config: SketchConfig, card: Card) -> None:
        super().__init__(config, card)
        self.pointer, self.painter = Pointer(config.width), Painter(config.width)

    def learn(self, lessons: Lessons, device: torch.device) -> History:
        film = lessons.film
        # While the hand is far from its sub-goal, only the demonstration can tell where that is.
        ways = np.square(lessons.poses[lessons.subgoals] - lessons.poses)[:, :2].sum(1)
        worth = np.cumsum(ways + 0.2 + 0.1 * lessons.done)

        def sample(rng: np.random.Generator) -> tuple[np.ndarray, Question]:
            frames = np.searchsorted(worth, worth[-1] * rng.random(BATCH))
            return frames, lessons.ask(frames, rng)

        def loss(batch: tuple[np.ndarray, Question]) -> Tensor:
            frames, question = batch
            evidence, subgoals = self._evidence(question), lessons.subgoals[frames]
            shown, _ = nudge(*evidence[:2])
            own, shift = nudge(*evidence[2:], kept=PAINTED)
            pose, aim, stage = (torch.tensor(each) for each in (question.pose, lessons.poses[subgoals], question.stage))
            pose, aim = ((each + functional.pad(shift, (0, POSE - 2))).to(device) for each in (pose, aim))
            heat, cells, context = self.pointer(
                Evidence(*shown, *own), stage.to(device), pose, recolouring(BATCH, PAINTED)
            )
            done = torch.tensor(lessons.done[frames], device=device).float()
            ending = functional.binary_cross_entropy_with_logits(self.pointer.done(cells, context, pose[:, :2]), done)
            rough = aim[:, :2] + ROUGH * torch.randn_like(aim[:, :2])
            misses = (self.pointer.pose_at(cells, context, rough) - aim).abs()
            posing = misses.mean() + 4 * misses[:, :2].mean()
            pictures = self.scene.picture, question.start[:PAINTED], question.view[:PAINTED], film[subgoals[:PAINTED]]
            scene, start, view, wanted = (as_floats(each, device) for each in pictures)
            drawn = self.painter(scene, start, view, *(each[:PAINTED] for each in (cells, context, pose, aim)))
            painting = painting_loss(drawn, wanted, view)
            return surprise(heat, aim[:, :2]) + POSING * posing + ENDING * ending + PAINTING * painting

        both = nn.ModuleList([self.pointer, self.painter]).to(device)
        return train(
            both,
            [Objective("sub-goals", loss, both.parameters(), self.config.learning_rate, weight_decay=0.1)],
            sample,
            steps=self.config.steps or int(np.clip(len(film) // 2, 500, 2200)),
            seed=self.card.seed,
            identity=digest(film.key, lessons.beats, lessons.subgoals, self.config),
            description="Training the imitator (sketch)",
        )

    def draw(self, question: Question) -> Answer:
        pose, cells, context, aim = self._point(question)
        scene, start, view = (
            as_floats(each, pose.device) for each in (self.scene.picture, question.start, question.view)
        )
        subgoals = as_bytes(self.painter(scene, start, view, cells, context, pose, aim).picture)
        done = self.pointer.done(cells, context, pose[:, :2]) > 0
        return Answer(subgoals, done.cpu().numpy(), aim.cpu().numpy() if self.config.tells_pose else None)

    def aim(self, question: Question) -> np.ndarray:
        return self._point(question)[3].cpu().numpy() if self.config.tells_pose else super().aim(question)

    def _point(self, question: Question) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        stage, pose = (torch.tensor(each, device=self.pointer.tint.device) for each in (question.stage, question.pose))
        heat, cells, context = self.pointer(self._evidence(question), stage, pose, torch.eye(3).expand(len(pose), 3, 3))
        return pose, cells, context, self.pointer.pose_at(cells, context, peak(heat))

    def _evidence(self, question: Question) -> Evidence:
        return Evidence.of(question, self.demo_scene.picture, self.scene.picture)
