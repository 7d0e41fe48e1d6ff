"""`method="servo"`: find the hand in the view and in the sub-goal, and steer from one pose to the other."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from onlooker.control.approaches import Approaches, Batch
from onlooker.control.controller import ControlMethod, Source
from onlooker.data.film import Film
from onlooker.data.observations import View, all_vectors
from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.hand import POSE, HandFinder
from onlooker.learning.methods import require_positive
from onlooker.learning.networks import perceptron, reserve
from onlooker.learning.odometry import odometry
from onlooker.learning.pixels import as_floats
from onlooker.learning.roles import steadiest_camera
from onlooker.learning.sketches import Sketches
from onlooker.learning.training import Objective, train
from onlooker.numerics import regression
from onlooker.recordings import Recording, fit_size, resize
from onlooker.recordings.identity import digest
from onlooker.recordings.pictures import SIDE

BATCH = 192
PLACE_NOISE, LOOKS_NOISE = 0.005, 0.1  # in half pictures; in standard deviations
STATE_NOISE, ODOMETRY_NOISE = 0.01, 0.05  # likewise
NUMB = 0.1  # the chance in training that the state is only guessed from the view


@dataclass(frozen=True)
class ServoConfig:
    width: int = 256
    steps: int | None = None  # of training; by default from the recording's length
    hand_steps: int = 1000  # of learning to find the hand, unless an imitator has done so
    drawn: float = 0.75  # the share of its examples whose sub-goal an imitator drew, if there is one
    learning_rate: float = 3e-3

    def __post_init__(self) -> None:
        require_positive(self, "width", "steps", "hand_steps", "learning_rate")
        if not 0 <= self.drawn < 1:
            raise InputError(f"The setting drawn is a share from 0 up to 1, not {self.drawn}.")


class ServoModel(ControlMethod):
    """For an arm before a fixed camera. Where the recording has no state, the commands sent so far stand in for it."""

    name, Config = "servo", ServoConfig
    config: ServoConfig
    learns_from_sketches = True

    camera: Tensor  # its position among the observations
    switches: Tensor  # which commands are
    speeds: Tensor
    pose_scale: Tensor
    state_mean: Tensor
    state_scale: Tensor
    state_guess: Tensor  # weights from the hand's pose to the state
    anchors: Tensor  # from the state to the commands that are positions
    mean: Tensor  # of the targets
    scale: Tensor

    def __init__(self, config: ServoConfig, card: Card) -> None:
        super().__init__(config, card)
        self.hand = HandFinder()
        reserve(self, "camera", "switches", "speeds", "pose_scale", "state_mean", "state_scale", "state_guess")
        reserve(self, "anchors", "mean", "scale")

    def build(self) -> None:
        inputs, outputs = 2 * POSE + 3 + len(self.state_mean), self.card.horizon * len(self.mean)
        self.network = perceptron([inputs, *[self.config.width] * 3, outputs], last_gain=0.1)

    @property
    def commands_positions(self) -> bool:
        return not self.speeds.any()

    def reckon(self, odometry: np.ndarray | None, command: np.ndarray) -> np.ndarray | None:
        return command if odometry is None else command + odometry * self.speeds.numpy()

    def fit(self, recording: Recording, device: torch.device, sketches: Sketches | None = None) -> History:
        config, horizon, seen = self.config, self.card.horizon, self.card.streams["observation"]
        candidates = [stream for stream in seen if not sketches or stream.name == sketches.camera]
        camera = steadiest_camera(recording, candidates, "The method servo")
        film, self.camera = Film(recording, camera.name, fit_size(camera.shape, SIDE)), torch.tensor(seen.index(camera))
        targets = self.commands.fit(recording)
        if sketches:
            self.hand = deepcopy(sketches.hand)
        else:
            self.hand.fit(film, targets, horizon, steps=config.hand_steps, seed=self.card.seed, device=device)
        poses = self.hand.to(device).locate(film)
        states = self._fit_states(recording, film)
        self.pose_scale, self.state_guess = poses.std(0) + 1e-6, regression.ridge(poses, states)
        self.mean = targets.mean(0)
        self.anchors = self._fit_anchors(states, targets)
        soon = targets[film.timeline.later(horizon // 2)]
        self.scale = (soon - self._baseline(states)).square().mean(0).sqrt() + 1e-6
        self.build()
        examples = Approaches(film, poses, targets, self.scale, horizon, sketches, config.drawn)
        loss = partial(self._loss, states=states, targets=targets)
        history = train(
            self.network.to(device),
            [Objective("commands", loss, self.network.parameters(), config.learning_rate, weight_decay=0.1)],
            partial(examples.sample, BATCH),
            steps=config.steps or int(np.clip(2 * len(film), 500, 10_000)),
            seed=self.card.seed,
            identity=digest(targets.numpy(), states.numpy(), examples.poses.numpy(), horizon, config),
            description="Training the controller (servo)",
            bf16=False,
        )
        self.cpu()
        return history

    def _fit_states(self, recording: Recording, film: Film) -> Tensor:
        """The standardised state, or odometry, of every frame."""
        commands, states = (all_vectors(recording, self.card.streams[role]) for role in ("action", "state"))
        spec = self.card.get_action_spec()
        self.switches = torch.tensor(spec.get_mask("gripper"))
        self.speeds = torch.tensor(spec.get_mask("velocity", "choice"))
        values = torch.tensor(states if states.size else odometry(commands, self.speeds.numpy(), film.timeline))
        self.state_mean, self.state_scale = values.mean(0), torch.where(values.std(0) > 1e-6, values.std(0), torch.inf)
        return (values - self.state_mean) / self.state_scale

    def _fit_anchors(self, states: Tensor, targets: Tensor) -> Tensor:
        if state_streams := self.card.streams["state"]:
            return self.commands.fit_anchors(states, targets, state_streams)
        # The odometry of a position or a gripper is its previous command.
        is_anchored = self.commands.get_target_mask("position", "gripper")
        is_own_column = torch.arange(states.shape[1])[:, None] == self.commands.column
        return is_own_column * is_anchored * targets.std(0)

    def _loss(self, batch: Batch, states: Tensor, targets: Tensor) -> Tensor:
        noise = torch.cat([torch.full((2,), PLACE_NOISE), LOOKS_NOISE * self.pose_scale[2:]])
        hands, felt = batch.hands + noise * torch.randn_like(batch.hands), states[batch.starts]
        felt = felt + (STATE_NOISE if self.card.streams["state"] else ODOMETRY_NOISE) * torch.randn_like(felt)
        numb = torch.rand(len(felt), 1) < NUMB
        felt = torch.where(numb, regression.predict(hands[:, 0], self.state_guess), felt)
        predicted = self._predict(hands, felt, numb)
        errors = predicted - ((targets[batch.steps] - self._baseline(felt)[:, None]) / self.scale).to(predicted)
        # Speeds must add up to the right place, even where the moment of arrival is uncertain.
        drift = errors[..., self.speeds[self.commands.column]].cumsum(1)
        urgency = torch.logspace(0, -0.7, self.card.horizon).to(errors)
        return _huber(errors).mean((0, 2)) @ urgency + _huber(drift).sum(2).mean() / 2

    def act(
        self,
        view: View,
        subgoal: View,
        state: View,
        source: Source,
        odometry: np.ndarray | None = None,
        hands: np.ndarray | None = None,
    ) -> Tensor:
        camera = self.card.streams["observation"][int(self.camera)]
        if camera.name not in subgoal:
            raise InputError(f"This controller steers by {camera.name!r}, so the sub-goal must include it.")
        pictures = [resize(each[camera.name], fit_size(camera.shape, SIDE)) for each in (view, subgoal)]
        poses = self.hand(as_floats(np.stack(pictures))) if hands is None else torch.tensor(hands)
        known = np.hstack(list(state.values())) if state else None if self.card.streams["state"] else odometry
        if known is None:
            felt = regression.predict(poses[:1], self.state_guess)
        else:
            felt = (torch.tensor(known[None]) - self.state_mean) / self.state_scale
        changes = self._predict(poses[None], felt, torch.tensor([[known is None]]))[0] * self.scale
        actions = self.commands.decode(self._baseline(felt) + changes)
        if odometry is not None:  # unsure of the moment, the network would begin to lift while the fingers close
            on = torch.cat([torch.tensor(odometry[None]), actions]) > (self.commands.low + self.commands.high) / 2
            actions[(on.diff(dim=0) & self.switches).any(1, keepdim=True) & self.speeds] = 0
        return actions

    def _baseline(self, felt: Tensor) -> Tensor:
        return felt @ self.anchors + self.mean

    def _predict(self, hands: Tensor, felt: Tensor, numb: Tensor) -> Tensor:
        """`hands` (batch, 2, POSE) are the poses in the views and in the sub-goals."""
        way = hands[:, 1] - hands[:, 0]
        inputs = [hands[:, 0] / self.pose_scale, way / self.pose_scale, (8 * way[:, :2]).tanh(), felt, numb]
        outputs = self.network(torch.cat(inputs, 1).to(next(self.network.parameters())))
        return outputs.unflatten(1, (self.card.horizon, -1))


def _huber(errors: Tensor) -> Tensor:
    return functional.huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=0.3)
