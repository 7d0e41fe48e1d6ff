"""The training loop of every minibatch network."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.errors import TrainingError
from onlooker.learning import team
from onlooker.learning.checkpoints import Checkpoint, History, Progress
from onlooker.learning.devices import mixed_precision
from onlooker.processes import process_count, rank
from onlooker.progress import track

REPORTS = 10  # times in a run that the losses are logged and the network validated
WARM_UP = 0.03  # share of the steps
LESSON = 0.03  # likewise, for each easier kind of batch
RANKS_APART = 1_000_003  # between the seeds of two processes

Sampler = Callable[[np.random.Generator], Any]


@dataclass
class Objective:
    """A loss and the parameters that one AdamW optimiser moves to lower it. A GAN has two, which take turns."""

    name: str
    loss: Callable[[Any], Tensor]  # of a batch
    parameters: Iterable[nn.Parameter]
    learning_rate: float
    weight_decay: float = 0.0
    betas: tuple[float, float] = (0.9, 0.999)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def train(
    network: nn.Module,
    objectives: Sequence[Objective],
    sample: Sampler,
    *,
    steps: int,
    seed: int,
    identity: str,
    easier: Sequence[Sampler] = (),
    validate: Callable[[], Tensor] | None = None,
    patience: int | None = None,
    description: str = "Training",
    bf16: bool = True,
) -> History:
    """Train `network` on batches from `sample`, and go back to earlier weights if `validate` clearly prefers them.

    `identity` names the data and settings: a run with the identity of an interrupted one resumes it, and ends as that
    one would have. The first batches come from each of `easier` in turn. Training stops once `patience` validations
    in a row bring no gain. Returns each objective's loss, and the validation loss, over time.

    Under torchrun each process draws its own batches, their gradients are averaged, and all end with equal weights.
    """
    device = next(network.parameters()).device
    optimisers = [
        torch.optim.AdamW(each.parameters, each.learning_rate, each.betas, weight_decay=each.weight_decay, fused=True)
        for each in objectives
    ]
    if len(set(team.everyones(identity := f"{description} {identity} {steps} {seed} {device.type}"))) > 1:
        raise TrainingError(f"{description}: the processes differ in their data, their settings or their processors.")
    own = [rank()] * (process_count() > 1)
    checkpoint = Checkpoint(f"{identity} {own} {process_count()}", network, optimisers)
    team.follow_first(network.state_dict().values())
    with seeded(seed + RANKS_APART * rank()):
        progress = checkpoint.resume() or Progress(sums=[0.0] * len(objectives))
        network.train()
        for step in track(range(progress.step, steps), description):
            lesson = min(int(step / steps / LESSON), len(easier))
            batch = (*easier, sample)[lesson](np.random.default_rng([seed, step, *own]))
            pace = min((step + 1) / (WARM_UP * steps), 1 - step / steps)
            for position, (objective, optimiser) in enumerate(zip(objectives, optimisers, strict=True)):
                with mixed_precision(device, bf16):
                    loss = objective.loss(batch)
                what = f"{description}: the {objective.name} loss at step {step + 1}"
                progress.sums[position] += _descend(optimiser, loss, objective.learning_rate * pace, what)
            progress.step = step + 1
            if progress.step % math.ceil(steps / REPORTS) == 0 or progress.step == steps:
                progress.log([objective.name for objective in objectives])
                if validate:
                    with torch.no_grad():
                        network.eval()
                        team.average([unseen := validate().clone()])
                        progress.judge(_finite(unseen, f"{description}: the validation loss"), network)
                        network.train()
                    if patience and progress.validations_since_best >= patience:
                        break
            checkpoint.save_if_due(progress)
    network.load_state_dict(progress.best or network.state_dict())
    team.follow_first(network.state_dict().values())  # running statistics follow no gradient
    network.eval()
    checkpoint.discard()
    return progress.history


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor, learning_rate: float, what: str) -> float:
    """One step. Returns the loss."""
    weights, optimiser.param_groups[0]["lr"] = optimiser.param_groups[0]["params"], learning_rate
    optimiser.zero_grad()
    loss.backward(inputs=weights)
    if process_count() > 1:
        for each in weights:  # a weight that this batch left unused may have been used by another process's
            each.grad = torch.zeros_like(each) if each.grad is None else each.grad
        team.average([loss := loss.detach(), *(each.grad for each in weights)])
    value = _finite(loss, what)
    optimiser.step()
    return value


def _finite(loss: Tensor, what: str) -> float:
    if not math.isfinite(value := loss.item()):
        raise TrainingError(f"{what} is {value}. Lower learning_rate, or look for extreme values in the recording.")
    return value
