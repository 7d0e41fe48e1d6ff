"""`method="inverse"` and `method="resnet"`: regress the commands between two views."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from onlooker.control.controller import ControlMethod, Source
from onlooker.control.convolution import PairNetwork
from onlooker.control.examples import Examples
from onlooker.control.pairs import draw_pairs, pair_flows
from onlooker.control.poses import Poses
from onlooker.data.film import Film
from onlooker.data.observations import View
from onlooker.data.timeline import Timeline
from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.flow import coarse_flow, flow_size
from onlooker.learning.methods import require_positive
from onlooker.learning.networks import perceptrons, reserve
from onlooker.numerics import regression
from onlooker.perception.encoders import ENCODERS, EncoderName, Encoders
from onlooker.recordings import Recording, fit_size, resize
from onlooker.recordings.identity import digest
from onlooker.recordings.pictures import SIDE

SCARCE = 2000  # horizons of recording; with fewer, unrestrained networks learn the episodes by heart
VIEW_NOISE, STATE_NOISE, CHANGE_NOISE = 0.8, 0.3, 0.4  # on the inputs, at full restraint
HIDDEN_SUBGOAL = 0.1  # chance in training that a stream is left out of the sub-goal, if there are others


@dataclass(frozen=True)
class InverseConfig:
    encoder: EncoderName = "pixels"
    code: int = 32  # numbers a picture
    flow: bool = True  # also give the perceptrons the optical flow from the view to the sub-goal
    members: int = 2  # perceptrons whose answers are averaged
    width: int = 256
    depth: int = 3  # hidden layers
    loss: Literal["huber", "squared"] = "huber"
    steps: int | None = None  # of the perceptrons' training; by default from the recording's length
    conv_steps: int | None = None  # of a convolutional network's; 0 for none, the default where data abound
    pairs: int = 50_000  # examples with pictures; vectors get ten times as many
    learning_rate: float = 2e-3
    restraint: float | None = None  # scales weight decay and input noise; by default 1, and less where data abound

    def __post_init__(self) -> None:
        require_positive(self, "code", "members", "width", "depth", "steps", "pairs", "learning_rate")


@dataclass(frozen=True)
class ResNetConfig(InverseConfig):
    """The paper's layout: an ImageNet ResNet-18, here frozen, and then three fully connected layers."""

    encoder: EncoderName = "resnet-18"
    code: int = 128
    flow: bool = False
    members: int = 1
    loss: Literal["huber", "squared"] = "squared"
    conv_steps: int | None = 0


class InverseModel(ControlMethod):
    """Networks predict how the commands differ from a baseline: the present pose for positions, or else the mean.

    Perceptrons read the pictures' codes and flow. Where data are scarce a convolutional network reads the pixels too,
    and since the two make different errors, their answers are averaged.
    """

    name, Config = "inverse", InverseConfig
    config: InverseConfig

    change_gain: Tensor
    anchors: Tensor
    mean_target: Tensor
    target_scale: Tensor
    envelope: Tensor  # the farthest from the baseline that each step of a recorded chunk has been
    state_guess: Tensor  # weights from the view's code to the state's
    conv_steps: Tensor

    def __init__(self, config: InverseConfig, card: Card) -> None:
        super().__init__(config, card)
        self.seen = Encoders(card.streams["observation"], config.code, ENCODERS[config.encoder])
        self.felt = Encoders(card.streams["state"], config.code)
        self.poses, self.pictorial = Poses(), self.seen.from_cameras()
        self.shapes = {name: fit_size(encoder.stream.shape, SIDE) for name, encoder in self.seen.cameras.items()}
        self.flowing = list(self.shapes) if config.flow else []
        # A change is the difference of the codes, then the flows. `owner` gives the stream of each of its columns.
        self.names = list(self.seen.by_name)
        self.sizes = [each.size for each in self.seen.by_name.values()]
        self.sizes += [flow_size(self.shapes[name]) for name in self.flowing]
        owners = torch.tensor([self.names.index(name) for name in self.names + self.flowing])
        self.owner = owners.repeat_interleave(torch.tensor(self.sizes))
        reserve(self, "change_gain", "anchors", "mean_target", "target_scale", "envelope", "state_guess", "conv_steps")

    def build(self) -> None:
        config, outputs = self.config, self.card.horizon * len(self.target_scale)
        inputs = self.seen.size + self.felt.size + len(self.owner) + len(self.names)
        self.network = perceptrons(config.members, [inputs, *[config.width] * config.depth, outputs])
        self.conv = None
        if self.conv_steps > 0:
            self.conv = PairNetwork(list(self.shapes.values()), self.felt.size, config.width, outputs)

    @property
    def commands_positions(self) -> bool:
        return len(self.poses.columns) > 0

    def fit(self, recording: Recording, device: torch.device) -> History:
        config, horizon, timeline = self.config, self.card.horizon, Timeline.of(map(len, recording))
        targets, states, codes = self.commands.fit(recording), self.felt.fit(recording), self.seen.fit(recording)
        looks = [codes[:, columns].numpy() for columns in self.seen.columns.values()]
        moving = timeline.moving([*looks, states.numpy()], horizon)
        if moving.sum() <= len(recording):
            raise InputError(
                f"Nothing moves in {recording.source}, so there is nothing to learn. Try `onlooker inspect`."
            )
        count = config.pairs * (1 if self.shapes else 10)
        starts, ends = draw_pairs(timeline, moving, horizon, count, np.random.default_rng(self.card.seed))

        codes = codes * self.seen.gain
        films = {name: Film(recording, name, shape) for name, shape in self.shapes.items()}
        changes = torch.cat(
            [codes[ends] - codes[starts], *(pair_flows(films[name], starts, ends) for name in self.flowing)], 1
        )
        spreads = torch.stack([part.square().mean().sqrt() for part in changes.split(self.sizes, 1)])
        self.change_gain = torch.where(spreads > 0, 1 / spreads, 0).repeat_interleave(torch.tensor(self.sizes))
        self.state_guess = regression.ridge(codes, states)
        input_streams = self.card.streams["observation"] + self.card.streams["state"]
        self.anchors = self.commands.fit_anchors(self._vectors(codes, states), targets, input_streams)
        self.mean_target = targets.mean(0)
        self.poses.fit(targets, self.commands.get_target_mask("position") | self.anchors.any(0), timeline)
        baselines = self._baseline(codes, states)
        scale = (targets[ends - 1] - baselines[starts]).square().mean(0).sqrt()
        # Idle joints need no fine fit. But a small column may be in other units, so it is discounted only so far.
        self.target_scale = scale.median().clamp(scale, 4 * scale) + 1e-4 * self.mean_target.abs() + 1e-9
        self.envelope = torch.stack(
            [(targets[timeline.later(step)] - baselines).abs().amax(0) for step in range(horizon)]
        )

        restraint = min(1, SCARCE * horizon / len(timeline)) if config.restraint is None else config.restraint
        self.conv_steps = torch.tensor(self._choose_conv_steps(len(timeline), restraint))
        self.build()
        targets, baselines = (targets / self.target_scale).to(device), (baselines / self.target_scale).to(device)
        examples = Examples(timeline, starts, ends, targets, baselines, horizon, self.card.seed)
        present, changes = torch.cat([codes, states], 1).to(device), changes.mul_(self.change_gain).to(device)
        history = self._train_perceptrons(examples, present, changes, restraint)
        if self.conv:
            conv_history = self._train_conv(self.conv, examples, present, list(films.values()), restraint)
            history |= {"conv step": conv_history["step"], "pixels": conv_history["pixels"]}
        self.cpu()
        return history

    def _choose_conv_steps(self, frames: int, restraint: float) -> int:
        if not self.pictorial.all():  # it sees only pictures, so it cannot serve where the sub-goal is partly a vector
            return 0
        if self.config.conv_steps is not None:
            return self.config.conv_steps
        steps = min(3500, frames // 3) // len(self.shapes)
        return steps if restraint > 0.5 and steps >= 300 else 0  # barely trained, it would spoil the average

    def _train_perceptrons(self, examples: Examples, present: Tensor, changes: Tensor, restraint: float) -> History:
        spreads = VIEW_NOISE * self.pictorial, torch.full((self.felt.size,), STATE_NOISE), CHANGE_NOISE * self.pictorial
        noise = restraint * torch.cat(spreads).to(present)

        def predict(pairs: np.ndarray, noisy: bool) -> Tensor:
            given = torch.rand(len(pairs), len(self.names)) >= HIDDEN_SUBGOAL * noisy
            given[~given.any(1)] = True
            inputs = self._inputs(present[examples.starts[pairs]], changes[pairs], given.to(present.device))
            if noisy:
                inputs[:, : len(noise)] += noise * torch.randn(len(pairs), len(noise), device=present.device)
            return self._chunks(self.network(inputs.expand(self.config.members, -1, -1)))

        return examples.teach(
            self.network.to(present.device),
            predict,
            name="codes",
            loss=self.config.loss,
            steps=self.config.steps or int(np.clip(len(present) // 5, 500, 3000)),
            batch=128,
            learning_rate=self.config.learning_rate,
            weight_decay=restraint**2,
            validated=True,
            identity=digest(present.cpu().numpy(), self.config),
        )

    def _train_conv(
        self, conv: PairNetwork, examples: Examples, present: Tensor, films: list[Film], restraint: float
    ) -> History:
        def predict(pairs: np.ndarray, noisy: bool) -> Tensor:
            frames = np.stack([examples.starts[pairs], examples.ends[pairs]])
            states = present[frames[0], self.seen.size :]
            pictures = [torch.from_numpy(film[frames]).to(present.device) for film in films]
            return self._chunks(conv(pictures, states + restraint * STATE_NOISE * torch.randn_like(states)))

        return examples.teach(
            conv.to(present.device),
            predict,
            name="pixels",
            loss=self.config.loss,
            steps=int(self.conv_steps),
            batch=48,
            learning_rate=1.5 * self.config.learning_rate,
            weight_decay=0.3,
            validated=False,  # it has a single member, and is there because data are scarce
            identity=digest(present.cpu().numpy(), self.config),
        )

    def act(self, view: View, subgoal: View, state: View, source: Source) -> Tensor:
        views = self.seen.prepare(view), self.seen.prepare(subgoal)
        now, then = self.seen.encode(*views) * self.seen.gain
        felt = self.felt.encode(state)[0] if state else regression.predict(now, self.state_guess)
        pairs = {
            name: np.stack([resize(each.get(name, views[0][name]), shape) for each in views])
            for name, shape in self.shapes.items()
        }
        flows = (torch.from_numpy(coarse_flow(*pairs[name])).ravel() for name in self.flowing)
        change = torch.cat([(then - now).nan_to_num(), *flows]) * self.change_gain
        given = torch.tensor([[name in subgoal for name in self.names]])
        inputs = self._inputs(torch.cat([now, felt])[None], change[None], given)
        outputs = self.network(inputs.expand(self.config.members, -1, -1)).mean(0, keepdim=True)
        if self.conv and given.all():
            pictures = [torch.from_numpy(pair)[:, None] for pair in pairs.values()]
            outputs = (outputs + self.conv(pictures, felt[None])) / 2
        baseline = self._baseline(now, felt)
        targets = baseline + self._chunks(outputs)[0, 0] * self.target_scale
        targets = self.poses.bend(targets, *source) if source else targets
        return self.commands.decode(targets.clamp(baseline - self.envelope, baseline + self.envelope))

    def _vectors(self, codes: Tensor, states: Tensor) -> Tensor:
        return torch.cat([codes[..., ~self.pictorial], states], -1)

    def _baseline(self, codes: Tensor, states: Tensor) -> Tensor:
        return self._vectors(codes, states) @ self.anchors + self.mean_target  # the vectors have a mean of 0

    def _inputs(self, present: Tensor, changes: Tensor, given: Tensor) -> Tensor:
        return torch.cat([present, changes * given[:, self.owner], ~given], 1)

    def _chunks(self, outputs: Tensor) -> Tensor:
        return outputs.unflatten(2, (self.card.horizon, -1))


class ResNetInverseModel(InverseModel):
    name, Config = "resnet", ResNetConfig
