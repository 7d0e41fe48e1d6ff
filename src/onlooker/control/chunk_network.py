"""The network of the policy and of the controller `chunks`: from observation features to a chunk of actions."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.learning.networks import Linears, perceptrons

HARMONIC_COUNT = 4
GATE_SCALE = 20.0  # lets the gates move faster than the weights
INITIAL_GATE_LOGIT = 3.0


class Inputs(NamedTuple):
    """Each is (members, batch, size), standardized."""

    features: Tensor  # of the cameras
    vectors: Tensor  # the vector observations and the state
    phase: Tensor  # from 0 to 1; NaN if it is unknown
    context: Tensor  # the task as a one-hot vector, then the sub-goal if the network takes one


def encode_harmonics(values: Tensor, cycle_count: float) -> Tensor:
    """Sines and cosines of `values` (..., 1), whose lowest frequency has `cycle_count` cycles between 0 and 1."""
    angles = 2 * math.pi * cycle_count * values * torch.arange(1, HARMONIC_COUNT + 1, device=values.device)
    return torch.cat([angles.sin(), angles.cos()], -1)


class ChunkNetwork(nn.Module):
    """An ensemble of residual perceptrons, each of which predicts the clean chunk from a noisy one and the inputs."""

    def __init__(
        self, feature_size: int, other_size: int, chunk_size: int, *, members: int, width: int, depth: int
    ) -> None:
        """`other_size` counts the vectors and the context; `chunk_size` all numbers of a chunk."""
        super().__init__()
        self.members = members
        self.gates = nn.Parameter(torch.full((members, 1, feature_size), INITIAL_GATE_LOGIT / GATE_SCALE))
        self.condition = perceptrons(members, [feature_size + other_size + 2 * HARMONIC_COUNT + 2, width, width])
        self.chunk_input = Linears(members, chunk_size + 2 * HARMONIC_COUNT, width)
        self.blocks = nn.ModuleList(perceptrons(members, [width, width, width]) for _ in range(depth))
        self.output = Linears(members, width, chunk_size + 1)

    def apply_bottleneck(self, features: Tensor) -> Tensor:
        """Pass each feature through a Gaussian channel with a learned signal-to-noise ratio."""
        signal_fraction = (GATE_SCALE * self.gates).sigmoid()
        features = features * signal_fraction.sqrt()
        if not self.training:
            return features
        noise = torch.randn_like(features[0])  # one draw serves every member
        return features + (1 - signal_fraction + 1e-6).sqrt() * noise

    def measure_information(self) -> Tensor:
        """Twice the capacity of those channels in nats, averaged over the members."""
        return functional.softplus(GATE_SCALE * self.gates).sum() / self.members

    def embed(self, inputs: Inputs) -> Tensor:
        """The condition (members, batch, width)."""
        is_known = ~inputs.phase.isnan()
        phase = inputs.phase.nan_to_num(0.5)
        phase_code = is_known * torch.cat([encode_harmonics(phase, 1.1), 3.5 * (phase - 0.5)], -1)
        return self.condition(torch.cat([inputs.features, inputs.vectors, phase_code, ~is_known, inputs.context], -1))

    def forward(
        self, condition: Tensor, noisy: Tensor | None = None, time: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The clean chunks (members, batch, chunk size), and an estimate of the phase (members, batch, 1).

        `noisy` is `time * clean + (1 - time) * noise`. Without it, the network is a plain regression.
        """
        hidden = condition
        if noisy is not None and time is not None:
            hidden = hidden + self.chunk_input(torch.cat([noisy, encode_harmonics(time, 0.25)], -1))
        for block in self.blocks:
            hidden = hidden + block(functional.layer_norm(hidden, hidden.shape[-1:]))
        outputs = self.output(hidden).float()
        return outputs[..., :-1], outputs[..., -1:]

    def sample(self, condition: Tensor, noise: Tensor, step_count: int) -> Tensor:
        """Integrate the members' mean flow from `noise` (samples, chunk size), in `step_count` Euler steps."""
        chunks = noise
        for step in range(step_count):
            noisy = chunks.expand(self.members, -1, -1)
            clean, _ = self(condition, noisy, torch.full_like(noisy[..., :1], step / step_count))
            chunks = chunks + (clean.mean(0) - chunks) / (step_count - step)
        return chunks
