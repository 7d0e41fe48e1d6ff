"""Will this plan work, and what should I try to find out?"""

import copy
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from onlooker.errors import InputError, listed, whole_number
from onlooker.feasibility import acquisition
from onlooker.feasibility.domain import Domain, Objective, Searchable, check_domain
from onlooker.feasibility.method import FeasibilityMethod
from onlooker.feasibility.outcomes import Outcomes, by_length, checked_outcomes, checked_plans
from onlooker.feasibility.search import AT_ONCE, PLANNERS, Plan, Problem
from onlooker.learning.checkpoints import History
from onlooker.learning.devices import choose_device
from onlooker.learning.methods import choose_method
from onlooker.learning.model import Packed, Saveable
from onlooker.learning.training import seeded

MOST_ASKED, MOST_SAMPLES = 1000, 10_000_000
SAMPLES = 4000  # plans that a planner tries


class Feasibility(Saveable):
    """Learns which of a domain's plans work, from experiments that it chooses.

    `method` is conditions, hazards, or one of the paper's networks: tgn, fcgn or lstm.
    """

    kind = "Feasibility"

    def __init__(
        self,
        domain: Domain,
        *,
        method: Any = "conditions",
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> None:
        check_domain(domain)
        self.domain, self.device = domain, choose_device(device)
        self.seed = whole_number("The seed", seed, 0, 2**32)
        self._kind, self.config = choose_method(FeasibilityMethod, method, settings)
        self.outcomes, self.asked = Outcomes(), 0
        self.pending: list[np.ndarray] = []  # asked since the last `tell`, and so not worth asking again
        self.history: History = {}  # the losses of the latest fit
        self._fitted: FeasibilityMethod | None = None

    def __repr__(self) -> str:
        return f"Feasibility({type(self.domain).__name__}, method={self._kind.name!r}, outcomes={len(self.outcomes)})"

    @property
    def method(self) -> FeasibilityMethod:
        """The ensemble, fitted to every outcome so far."""
        if self._fitted is None:
            method = self._new_method()
            self.history = method.fit(self.outcomes, self.seed + len(self.outcomes), self.device)
            self._fitted = method.eval()
        return self._fitted

    def ask(self, count: int = 10, *, among: Any = None) -> list[np.ndarray]:
        """The most informative plans to try next, each (steps, columns): of the whole domain, or of those given."""
        count = whole_number("The count", count, 1, MOST_ASKED)
        rng = np.random.default_rng([self.seed, self.asked])
        if among is not None and not len(among := checked_plans(among, self.domain)):
            raise InputError("There are no plans to choose among.")
        method = self._fitted or self._new_method()  # random plans need no fit
        share = method.blind_share(self.outcomes)
        blind = int(share * (self.asked + count)) - int(share * self.asked)
        if among is None:
            plans = acquisition.at_random(method, blind, rng) if blind else []
        else:
            plans = [among[each].copy() for each in np.resize(rng.permutation(len(among)), blind)]
        pending = self.pending[-MOST_ASKED:] + plans
        if blind < count and among is None:
            plans = acquisition.choose(self.method, self.outcomes, pending, count - blind, rng) + plans
        elif blind < count:
            plans = acquisition.best_of(self.method, list(among), count - blind, pending) + plans
        self.pending = self.pending + plans
        self.asked += count
        return plans

    def tell(self, plans: Any, succeeded: Any) -> None:
        """Record how many steps of each plan worked. The plans need not have come from `ask`."""
        self.outcomes += checked_outcomes(plans, succeeded, self.domain)
        self._fitted, self.pending = None, []

    def knowing(self, outcomes: Outcomes) -> Self:
        """A model like this one, that was told only these outcomes."""
        other = copy.copy(self)
        other.outcomes, other._fitted = outcomes, None
        return other

    def predict(self, plans: Any) -> np.ndarray:
        """The chance that each plan works to its end."""
        return self.opinions(plans).mean(1, dtype=float)

    def opinions(self, plans: Any) -> np.ndarray:
        """That chance by each member of the ensemble, (plans, members). Their spread is the model's doubt."""
        plans = checked_plans(plans, self.domain)
        chances = np.empty((len(plans), self.config.members), np.float32)
        for batch, positions in by_length(plans):
            for start in range(0, len(batch), AT_ONCE):
                chances[positions[start : start + AT_ONCE]] = self.method.chances(batch[start : start + AT_ONCE])
        return chances

    def plan(
        self,
        objective: str | Objective,
        *,
        domain: Domain | None = None,
        length: int | None = None,
        planner: str | None = None,
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> Plan:
        """The plan with the most chance × reward, of any length or of `length` steps.

        `objective` is a name, or a function from plans (count, steps, columns) to rewards (count,). `domain` may
        offer other plans than were tried, such as towers of other blocks. `planner` is cross-entropy or monte-carlo.
        """
        check_domain(domain := domain or self.domain)
        if list(domain.columns) != list(self.domain.columns):
            raise InputError(f"The model knows steps of {listed(self.domain.columns)}, not {listed(domain.columns)}.")
        if other := [name for name in domain.columns if domain.words(name) != self.domain.words(name)]:
            raise InputError(
                f"The choices of {other[0]} must be the model's own: {listed(self.domain.words(other[0]))}."
            )
        planner = planner or ("cross-entropy" if isinstance(domain, Searchable) else "monte-carlo")
        if planner not in PLANNERS:
            raise InputError(f"There is no planner {planner!r}. Choose from: {listed(PLANNERS)}.")
        lengths = domain.lengths
        if length is not None:
            lengths = range(whole_number("The length", length, lengths[0], lengths[-1]), length + 1)
        reward = objective if callable(objective) else domain.objective(objective)
        problem = Problem(domain, lengths, self._beginnings, reward)
        rng = np.random.default_rng(whole_number("The seed", seed, 0, 2**32))
        best = PLANNERS[planner](problem, whole_number("samples", samples, 1, MOST_SAMPLES), rng)
        if best.reward <= 0:
            raise InputError("No plan has a reward above 0, which is what a failure earns. Add a constant to it.")
        return best

    def pack(self) -> Packed:
        weights = {f"method.{name}": tensor for name, tensor in self.method.state_dict().items()}
        steps = np.concatenate([np.zeros((0, len(self.domain.columns))), *self.outcomes.plans])
        outcomes = {"lengths": list(map(len, self.outcomes.plans)), "succeeded": self.outcomes.succeeded}
        description = {"kind": self.kind, **self.setup(), "asked": self.asked, "history": self.history}
        return description | {"outcomes": outcomes}, weights | {"steps": torch.from_numpy(steps)}

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        model, outcomes = cls.from_setup(description), description["outcomes"]
        model.tell(
            np.split(tensors["steps"].numpy(), np.cumsum(outcomes["lengths"], dtype=int))[:-1], outcomes["succeeded"]
        )
        model.asked, model.history, model._fitted = description["asked"], description["history"], model._new_method()
        weights = {name.removeprefix("method."): tensor for name, tensor in tensors.items() if "method." in name}
        model._fitted.eval().load_state_dict(weights)
        return model

    def setup(self) -> dict[str, Any]:
        """All but the outcomes, fit for JSON."""
        config = asdict(self.config)
        return {"domain": self.domain.to_json(), "method": self._kind.name, "config": config, "seed": self.seed}

    @classmethod
    def from_setup(cls, setup: Mapping[str, Any]) -> Self:
        domain = given if isinstance(given := setup["domain"], Domain) else Domain.from_json(given)
        return cls(domain, method=setup["method"], settings=setup["config"], seed=setup["seed"])

    def _new_method(self) -> FeasibilityMethod:
        with seeded(self.seed):
            return self._kind(self.config, self.domain)

    def _beginnings(self, plans: np.ndarray) -> np.ndarray:
        """The chance that each plan works up to each step."""
        if self.method.per_step:
            return self.method.step_chances(plans).cumprod(1).mean(2).numpy()
        return np.stack([self.method.last(plans[:, : step + 1]).mean(1) for step in range(plans.shape[1])], 1)
