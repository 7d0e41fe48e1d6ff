"""The paper's networks, each an ensemble run as one: from (count, steps, numbers) to logits (members, count)."""

import torch
from torch import Tensor, nn

from onlooker.learning.networks import Linears, perceptrons


class GraphNetwork(nn.Module):
    """A node for each step sums messages from later steps (or all others), and is updated. Their mean is read out."""

    def __init__(self, members: int, inputs: int, width: int, every_pair: bool) -> None:
        super().__init__()
        self.members, self.every_pair = members, every_pair
        self.message = perceptrons(members, [2 * inputs, width, width], nn.LeakyReLU).append(nn.LeakyReLU())
        self.update = perceptrons(members, [inputs + width, width, width], nn.LeakyReLU).append(nn.LeakyReLU())
        self.output = perceptrons(members, [width, width, 1], nn.LeakyReLU)

    def forward(self, nodes: Tensor) -> Tensor:
        count, steps, _ = nodes.shape
        joined = torch.ones(steps, steps, device=nodes.device).triu(1)
        receivers, senders = (joined + joined.T if self.every_pair else joined).nonzero().T
        nodes = nodes.transpose(0, 1)
        pairs = torch.cat([nodes[receivers], nodes[senders]], -1).flatten(0, 1)
        messages = self.message(pairs.expand(self.members, -1, -1)).unflatten(1, (len(senders), count))
        sums = messages.new_zeros(self.members, steps, *messages.shape[2:]).index_add(1, receivers, messages)
        updated = self.update(torch.cat([nodes.expand(self.members, -1, -1, -1), sums], -1).flatten(1, 2))
        return self.output(updated.unflatten(1, (steps, count)).mean(1))[..., 0]


class TopDownLstm(nn.Module):
    """An LSTM that reads the last step first."""

    def __init__(self, members: int, inputs: int, width: int) -> None:
        super().__init__()
        self.members, self.width = members, width
        self.gates = Linears(members, inputs + width, 4 * width)
        self.output = perceptrons(members, [width, width, 1], nn.LeakyReLU)

    def forward(self, steps: Tensor) -> Tensor:
        hidden = cell = steps.new_zeros(self.members, len(steps), self.width)
        for step in steps.flip(1).unbind(1):
            gates = self.gates(torch.cat([step.expand(self.members, -1, -1), hidden], -1))
            write, keep, read, new = gates.chunk(4, -1)
            cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
            hidden = read.sigmoid() * cell.tanh()
        return self.output(hidden)[..., 0]
