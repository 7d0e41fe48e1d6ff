"""What the networks have learned, in the recording's own terms."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from onlooker.data.observations import Observation, View
from onlooker.planning.causal.discrete import Binary, Discrete
from onlooker.planning.causal.objective import CausalGan
from onlooker.planning.states import ContinuousStates, DiscreteStates, States
from onlooker.recordings import Stream

SWEEP = torch.linspace(-0.9, 0.9, 7)


def states_of(
    gan: CausalGan, codes: Tensor, streams: Sequence[Stream], encode: Callable[[Observation], Tensor]
) -> States:
    """`codes` are some recorded ones, or none if there are cameras."""
    scenes, system = gan.scenes, gan.system

    def views(states: Tensor) -> list[View]:
        scene = gan.draw(states)
        return [scenes.view(scene, index, {each.name: each.shape for each in streams}) for index in range(len(states))]

    vectors = [codes[:, scenes.columns[name]] / each.gain + each.mean for name, each in scenes.vectors.items()]
    sample = torch.cat([codes[:, :0], *vectors], 1).numpy()
    if not isinstance(system, Discrete):
        sweeps = [views(SWEEP[:, None] * direction) for direction in torch.eye(system.size)]
        return ContinuousStates(sweeps, sample, system.encode(codes).numpy())
    visited = np.flatnonzero((system.witnessed + system.witnessed.T).sum(1))
    sources, targets, chances = system.moves()
    return DiscreteStates(
        views=dict(zip(visited.tolist(), views(system.states[visited]), strict=True)),
        moves=dict(zip(zip(sources.tolist(), targets.tolist(), strict=True), chances.tolist(), strict=True)),
        places=system.prototypes.numpy(),
        bits=system.bits.int().numpy() if isinstance(system, Binary) else None,
        of=lambda observation: int(encode(observation).argmax()),
        sample=sample,
        sample_states=system.label(codes).numpy(),
    )
