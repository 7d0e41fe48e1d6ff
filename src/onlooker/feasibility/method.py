"""What every model of feasibility is: an ensemble that gives a chance to the last step of a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.errors import InputError
from onlooker.feasibility.domain import Domain
from onlooker.feasibility.outcomes import Batch, Outcomes
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import Choice, require_positive

HOPELESS = 1e-6  # a plan that no member gives this chance is not followed further
AT_ONCE = 4096  # steps of plans

Strategy = Literal["sequential", "incremental", "greedy", "complete", "random"]


@dataclass(frozen=True)
class FeasibilityConfig:
    """The settings that all methods share, with the paper's values."""

    members: int = 10  # of the ensemble
    strategy: Strategy = "sequential"  # how experiments are chosen
    initial: int = 40  # experiments that are chosen at random first
    candidates: int = 5000  # plans that are scored in a round
    knobs: bool = False  # whether most candidates come from the domain's `build`, where it has one

    def __post_init__(self) -> None:
        require_positive(self, "candidates")
        if self.members < 2:
            raise InputError(f"An ensemble needs at least 2 members to disagree, not {self.members}.")


class FeasibilityMethod(Choice):
    """Its parameters and buffers are saved. Each fit starts from a new instance."""

    Config = FeasibilityConfig
    per_step = True  # False if `forward` gives the chance of the whole plan

    def __init__(self, config: Any, domain: Domain) -> None:
        super().__init__()
        self.config, self.domain = config, domain

    def fit(self, outcomes: Outcomes, seed: int, device: torch.device) -> History:
        """Learn on `device`, end on the CPU, and return the losses."""
        raise NotImplementedError

    def blind_share(self, outcomes: Outcomes) -> float:
        """The share of the next experiments to choose at random."""
        return float(self.config.strategy == "random" or len(outcomes) < self.config.initial)

    def lessons(self, outcomes: Outcomes) -> Iterator[Batch]:
        """What `forward` should say: plans, and whether each worked."""
        return outcomes.steps() if self.per_step else outcomes.wholes()

    def forward(self, plans: np.ndarray) -> Tensor:
        """Each member's chance that the last step works if those before it did, (count, members)."""
        raise NotImplementedError

    @torch.no_grad()
    def last(self, plans: np.ndarray) -> Tensor:
        """`forward`, in pieces that stay in the processor's cache."""
        size = max(1, AT_ONCE // plans.shape[1])
        return torch.cat([self(plans[start : start + size]) for start in range(0, len(plans), size)])

    def step_chances(self, plans: np.ndarray) -> Tensor:
        """`last` for each step, (count, steps, members), and 0 once a plan is hopeless."""
        chances = torch.zeros(*plans.shape[:2], self.config.members)
        alive, reached = np.arange(len(plans)), torch.ones(len(plans), self.config.members)
        for step in range(plans.shape[1]):
            chances[alive, step] = latest = self.last(plans[alive, : step + 1])
            hopeful = ((reached := reached * latest).amax(1) > HOPELESS).numpy()
            alive, reached = alive[hopeful], reached[hopeful]
            if not len(alive):
                break
        return chances

    def chances(self, plans: np.ndarray) -> Tensor:
        """Each member's chance that the whole plan works, (count, members)."""
        return self.step_chances(plans).prod(1) if self.per_step else self.last(plans)


class Standardise(nn.Module):
    """Scales each number by how it varies over examples, (..., numbers)."""

    mean: Tensor
    scale: Tensor

    def __init__(self, examples: np.ndarray, scales: Sequence[float] | None = None) -> None:
        super().__init__()
        examples = examples.reshape(-1, examples.shape[-1])
        self.register_buffer("mean", torch.tensor(examples.mean(0, dtype=float)))
        spread = np.where(np.ptp(examples, axis=0) > 0, examples.std(0), 1) if scales is None else scales
        self.register_buffer("scale", torch.tensor(spread, dtype=torch.float64))

    def forward(self, values: np.ndarray) -> Tensor:
        given = torch.as_tensor(
            values if values.dtype == np.float32 else np.array(values, float), device=self.mean.device
        )
        return ((given - self.mean.to(given)) / self.scale.to(given)).float()
