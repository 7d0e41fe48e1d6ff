"""Networks that several models use, and what their modules share."""

from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def channels_last(network: Network) -> Network:
    """Convolutions are faster so."""
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def reserve(module: nn.Module, *names: str) -> None:
    """Empty buffers, which fitting or loading replaces."""
    for name in names:
        module.register_buffer(name, torch.zeros(0))


class Linears(nn.Module):
    """Independent linear layers run as one: (members, batch, inputs) to (members, batch, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


def perceptrons(members: int, sizes: list[int], activation: type[nn.Module] = nn.SiLU) -> nn.Sequential:
    """An ensemble of multilayer perceptrons with these layer sizes, run as one batched network."""
    layers = [layer for pair in pairwise(sizes) for layer in (Linears(members, *pair), activation())]
    return nn.Sequential(*layers[:-1])


def perceptron(sizes: list[int], activation: type[nn.Module] = nn.SiLU, last_gain: float = 1.0) -> nn.Sequential:
    """One multilayer perceptron, for inputs of any shape. A small `last_gain` makes it begin near 0."""
    linears = [nn.Linear(*pair) for pair in pairwise(sizes)]
    for parameter in linears[-1].parameters():
        parameter.data *= last_gain
    return nn.Sequential(*[layer for linear in linears for layer in (linear, activation())][:-1])
