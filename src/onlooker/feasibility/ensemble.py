"""The paper's model: an ensemble of networks, trained anew in every round and stopped early."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.errors import InputError
from onlooker.feasibility.domain import Domain
from onlooker.feasibility.method import FeasibilityConfig, FeasibilityMethod, Standardise
from onlooker.feasibility.networks import GraphNetwork, TopDownLstm
from onlooker.feasibility.outcomes import Batch, Outcomes
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import require_positive
from onlooker.learning.training import Objective, train
from onlooker.recordings.identity import digest

PATIENCE = 2  # validations without a gain by any member

Examples = list[tuple[Tensor, Tensor]]  # steps and labels, for each length


@dataclass(frozen=True)
class EnsembleConfig(FeasibilityConfig):
    per_step: bool = True  # the paper's Θss; False is its Θcomp, a model of whole plans
    width: int = 64
    validation: float = 0.2  # share of the experiments
    augment: bool = True  # with the domain's equivalents, such as quarter turns
    epochs: int = 50  # at most
    batch: int = 16
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "width", "epochs", "batch", "learning_rate")
        if not 0 < self.validation < 1:
            raise InputError(f"The setting validation must lie between 0 and 1, not {self.validation}.")
        if not self.per_step and self.strategy not in ("complete", "random"):
            raise InputError(f"The strategy {self.strategy} needs per_step=True. Without it, use complete or random.")


class TowerGraph(FeasibilityMethod):
    name = "tgn"
    Config = EnsembleConfig

    def __init__(self, config: EnsembleConfig, domain: Domain) -> None:
        super().__init__(config, domain)
        examples = domain.encode(domain.examples())
        self.per_step, self.standardise = config.per_step, Standardise(examples, domain.scales)
        self.assumed = int(domain.first_step_works)
        self.network = self.new_network(examples.shape[-1])

    def new_network(self, inputs: int) -> nn.Module:
        return GraphNetwork(self.config.members, inputs, self.config.width, every_pair=False)

    def lessons(self, outcomes: Outcomes) -> Iterator[Batch]:
        return outcomes.steps(self.assumed + 1) if self.per_step else outcomes.wholes()

    def forward(self, plans: np.ndarray) -> Tensor:
        if plans.shape[1] <= self.assumed:
            return torch.ones(len(plans), self.config.members)
        return self.network(self.standardise(self.domain.encode(plans))).sigmoid().T

    def fit(self, outcomes: Outcomes, seed: int, device: torch.device) -> History:
        order, held = np.random.default_rng(seed).permutation(len(outcomes)), self.config.validation * len(outcomes)
        unseen, seen = (self._examples(outcomes.take(part), device) for part in np.split(order, [math.ceil(held)]))
        if not seen or not unseen:
            return {}
        sizes = np.array([len(labels) for _, labels in seen])
        learner = copy.deepcopy(self.network.to(device))
        stopping = EarlyStopping(learner, self.network, self.config.members).to(device)

        def sample(rng: np.random.Generator) -> Examples:
            steps, labels = seen[rng.choice(len(seen), p=sizes / sizes.sum())]
            rows = rng.integers(len(labels), size=self.config.batch)
            return [(steps[rows], labels[rows])]

        def loss(batch: Examples) -> Tensor:
            return cross_entropy(learner, batch).mean()

        history = train(
            stopping,
            [Objective("cross-entropy", loss, learner.parameters(), self.config.learning_rate)],
            sample,
            steps=max(10, self.config.epochs * int(sizes.sum()) // self.config.batch),
            seed=seed,
            identity=digest(repr(self.config), repr(outcomes.succeeded), *outcomes.plans),
            validate=lambda: stopping.keep_better(cross_entropy(learner, unseen)),
            patience=PATIENCE,
            bf16=False,
        )
        self.cpu()
        return history

    def _examples(self, outcomes: Outcomes, device: torch.device) -> Examples:
        examples = []
        for plans, worked in self.lessons(outcomes):
            alike = self.domain.equivalents(plans) if self.config.augment else [plans]
            steps = self.standardise(self.domain.encode(np.concatenate(alike)))
            examples.append((steps.to(device), torch.tensor(worked, device=device).float().repeat(len(alike))))
        return examples


class FullyConnected(TowerGraph):
    name = "fcgn"

    def new_network(self, inputs: int) -> nn.Module:
        return GraphNetwork(self.config.members, inputs, self.config.width, every_pair=True)


class Lstm(TowerGraph):
    name = "lstm"

    def new_network(self, inputs: int) -> nn.Module:
        return TopDownLstm(self.config.members, inputs, self.config.width)


class EarlyStopping(nn.Module):
    """Copies each member of `learner` into `best` whenever it validates better than it has before."""

    losses: Tensor

    def __init__(self, learner: nn.Module, best: nn.Module, members: int) -> None:
        super().__init__()
        self.learner, self.best = learner, best
        self.register_buffer("losses", torch.full((members,), torch.inf))

    def keep_better(self, losses: Tensor) -> Tensor:
        better = losses < self.losses
        for kept, new in zip(self.best.parameters(), self.learner.parameters(), strict=True):
            kept[better] = new[better]
        self.losses[better] = losses[better]
        return self.losses.mean()


def cross_entropy(network: nn.Module, examples: Examples) -> Tensor:
    """Each member's mean binary cross-entropy."""
    logits = torch.cat([network(steps) for steps, _ in examples], 1)
    labels = torch.cat([labels for _, labels in examples]).expand_as(logits)
    return nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(1)
