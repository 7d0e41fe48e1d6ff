"""Fit the networks, and plan as in section 4: encode, find a route of states, and draw it."""

import numpy as np
import torch
from torch import Tensor

from onlooker.data.observations import Observation, View, read_view
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.continuous import Continuous
from onlooker.planning.causal.decoding import Decoder
from onlooker.planning.causal.defaults import fill_in
from onlooker.planning.causal.discrete import Binary, Discrete, OneHot
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.judges import SequenceClassifier
from onlooker.planning.causal.objective import CausalGan
from onlooker.planning.causal.scenes import Scene, Scenes
from onlooker.planning.causal.schedule import teach
from onlooker.planning.causal.showing import states_of
from onlooker.planning.causal.system import LatentSystem
from onlooker.planning.planner import PlanningMethod
from onlooker.planning.states import States
from onlooker.planning.walkthrough import NoWay, Walkthrough
from onlooker.recordings import Recording
from onlooker.recordings.identity import digest, spread

SYSTEMS: dict[str | None, type[LatentSystem]] = {"one-hot": OneHot, "binary": Binary, "continuous": Continuous}
CHECKED = 512  # unseen frames that say what is familiar
MAPPED = 6000  # frames
STRANGE = 2.0  # times as far off as the worst drawing of an unseen observation
HARMLESS = 1.0  # the error of one horizon's move


class CausalInfoGan(PlanningMethod):
    name, Config = "causal-infogan", CausalConfig
    config: CausalConfig

    largest_error: Tensor  # a start or goal that is drawn worse than this is unfamiliar
    sample: Tensor  # of the recorded codes, for a map of the states

    def __init__(self, config: CausalConfig, card: Card) -> None:
        super().__init__(config, card)
        for name in "largest_error", "sample":
            self.register_buffer(name, torch.zeros(()))

    def build(self, scenes: Scenes | None = None) -> None:
        scenes = scenes or Scenes(self.card.streams["observation"])
        system = SYSTEMS[self.config.system](self.config.size or 0, scenes, self.config)
        self.gan = CausalGan(scenes, system, self.config)
        self.classifier = SequenceClassifier(scenes) if self.config.selector == "classifier" else None

    def fit(self, recording: Recording, device: torch.device) -> History:
        scenes, seed = Scenes(self.card.streams["observation"]), self.card.seed
        footage = Footage.of(recording, scenes, self.card.horizon, seed)
        self.config = fill_in(self.config, scenes, footage)
        identity = digest(footage.codes.numpy(), footage.timeline.episode, footage.horizon, self.config)
        self.build(scenes)
        if isinstance(self.gan.system, Discrete):  # longer moves would blur where two states meet
            footage.gap = max(1, footage.horizon // 4)
        self.to(device)
        footage.codes = footage.codes.to(device)
        history = teach(self.gan, footage, seed, identity)
        if self.classifier:
            judging = self.classifier.fit(scenes, footage, seed, identity)
            history |= {"classifier step": judging["step"], "classifier": judging["classifier"]}
        with torch.no_grad():
            self.gan.system.settle(footage)
            unseen = footage.unseen[spread(len(footage.unseen), CHECKED)]
            errors = self._error(self.gan.system.encode(footage.codes[unseen]), footage.scene(unseen))
            margin = STRANGE if scenes.cameras else STRANGE**2  # the errors of vectors are squares
            self.largest_error = (margin * errors.max()).clamp(min=HARMLESS)
        self.sample = footage.codes[spread(len(footage.codes), 0 if scenes.cameras else MAPPED)]
        self.cpu()
        return history

    def locate(self, view: View) -> np.ndarray:
        return self.gan.system.locate(self.gan.scenes.codes(self.gan.scenes.of(view)))[0].numpy()

    def encode(self, scene: Scene) -> Tensor:
        """The state of one scene: by the posterior for vectors and else by search. If streams lack, maybe more."""
        scenes, system = self.gan.scenes, self.gan.system
        guess = scenes.codes(scene) if len(scene) == len(scenes.by_name) else None
        if guess is not None and not scenes.cameras:
            return system.encode(guess)
        return system.search(lambda states: self._error(states, scene), guess)

    def search(self, start: View, goal: View) -> Walkthrough | NoWay:
        scenes, system = self.gan.scenes, self.gan.system
        first, last = scenes.of(start), scenes.of(goal)
        source, targets = self.encode(first), self.encode(last)
        for state, scene, refusal in (
            (source, first, NoWay.UNFAMILIAR_START),
            (targets[:1], last, NoWay.UNFAMILIAR_GOAL),
        ):
            if not self._error(state, scene) <= self.largest_error * self.config.tolerance**2:
                return refusal
        if (route := system.route(source, targets)) is None:
            return NoWay.UNCONNECTED
        drawn = Decoder(self.gan, self.classifier, self.card.seed).decode(
            route, first, self.gan.draw(route[-1:]) | last
        )
        codes = scenes.codes(drawn)
        shapes = {name: value.shape for name, value in start.items()}

        def view_at(index: int) -> View:
            return start if index == 0 else goal if index == len(codes) - 1 else scenes.view(drawn, index, shapes)

        return Walkthrough([None] * len(codes), system.locate(codes).numpy(), view_at, self.card.streams["observation"])

    def states(self) -> States:
        streams = self.card.streams["observation"]

        def encode(observation: Observation) -> Tensor:
            return self.encode(self.gan.scenes.of(read_view(observation, streams, "observation")))

        return states_of(self.gan, self.sample, streams, encode)

    def _error(self, states: Tensor, scene: Scene) -> Tensor:
        return self.gan.generator.error(self.gan.draw(states), scene)
