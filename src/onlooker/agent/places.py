"""The planner's graph, cut into places: what is learned of one view then holds for those around it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from onlooker.feasibility import Domain, Feasibility
from onlooker.feasibility.domain import LONGEST
from onlooker.feasibility.outcomes import Outcomes
from onlooker.learning.clusters import k_means
from onlooker.learning.model import Packed
from onlooker.learning.training import seeded
from onlooker.planning import Planner

COUNTS = 128, 192, 256  # places in each of several cuts, so that no one border matters
SMALLEST = 4  # nodes in a place, on average
NEAREST = 4  # places of each cut that share a node
LEG = 4  # nodes
TRUST = 0.3  # the share of the prior that all places have alike
SPARSE = "data", "indices", "indptr"


def places_of(planner: Planner) -> sparse.csr_array:
    """Each node's share in each place, (nodes, places). Its shares in one cut add up to 1."""
    cuts, positions = list[sparse.csr_array](), planner.roadmap().positions
    for count in np.clip(len(positions) // SMALLEST, NEAREST, COUNTS).tolist():
        with seeded(planner.card.seed + len(cuts)):
            squares, nearest = torch.cdist(positions, k_means(positions, count)).square().topk(NEAREST, largest=False)
        shares = (-squares / ((squares[:, 1] - squares[:, 0]).median() + 1e-6)).softmax(1)
        rows = np.arange(len(positions) + 1) * NEAREST
        cuts.append(sparse.csr_array((shares.ravel(), nearest.ravel(), rows), (len(positions), count)))
    return sparse.hstack(cuts, format="csr")


def _suspicion(places: sparse.csr_array, planner: Planner) -> np.ndarray:
    """A place is likelier a hazard where the recorded robot stood still for longer, as it does when it is stuck."""
    episodes, steps = planner.roadmap().origins.numpy().T
    gaps = np.diff(steps, append=0) * (np.diff(episodes, append=-1) == 0)
    pauses = (gaps - np.median(gaps)).clip(0) + 1e-3
    return TRUST + (1 - TRUST) * (pauses @ places) / (places.sum(0) + 1) / pauses.mean()


class Legs(Domain):
    """Walkthroughs as abstract plans. A step is a few nodes in a row, and meets the places that they lie in.

    Every node lies in equally many places, as `places_of` makes them.
    """

    columns = tuple(f"node {number}" for number in range(LEG))
    lengths = range(1, LONGEST + 1)

    def __init__(self, places: sparse.csr_array, suspicion: np.ndarray) -> None:
        self.places, self.suspicion = places, suspicion

    @staticmethod
    def of(nodes: Sequence[int]) -> np.ndarray:
        """The plan along these nodes."""
        steps = min(-(-len(nodes) // LEG), LONGEST)
        return np.array(nodes, float)[np.linspace(0, len(nodes) - 1, steps * LEG).round().astype(int)].reshape(-1, LEG)

    def next_steps(self, plans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.places.shape[0], size=(len(plans), LEG))

    def features(self, plans: np.ndarray) -> np.ndarray:
        # SciPy's indexing would cost a replanning robot 15 ms.
        nodes, met = plans[:, -1].astype(int), np.zeros((len(plans), self.places.shape[1]), self.places.dtype)
        places, shares = (each.reshape(self.places.shape[0], -1) for each in (self.places.indices, self.places.data))
        np.add.at(met, (np.arange(len(plans))[:, None, None], places[nodes]), shares[nodes])
        return met / (LEG * len(COUNTS))

    def to_json(self) -> dict[str, Any]:
        return {"shape": self.places.shape}


class Experience(Feasibility):
    """The feasibility of one planner's walkthroughs."""

    domain: Legs

    @classmethod
    def of(cls, planner: Planner, earlier: "Experience | None", strategy: str) -> Self:
        domain = earlier.domain if earlier else Legs(places := places_of(planner), _suspicion(places, planner))
        model = cls(domain, method="hazards", settings={"strategy": strategy}, seed=planner.card.seed)
        if earlier:
            model.outcomes, model.asked = earlier.outcomes, earlier.asked
        return model

    def risks(self) -> np.ndarray:
        """How much passing each node lowers the logarithm of a plan's chance, beyond what was expected before.

        So a suspicion leads to a trial, and only outcomes change a route.
        """
        methods: Any = self.method, self.knowing(Outcomes()).method
        excess = (methods[0].rates.mean(1) - methods[1].rates.mean(1)).clamp(min=0).numpy()
        return np.log1p(self.domain.places @ excess / len(COUNTS)) / LEG

    def pack(self) -> Packed:
        description, tensors = super().pack()
        own = {name: getattr(self.domain.places, name) for name in SPARSE} | {"suspicion": self.domain.suspicion}
        return description, tensors | {name: torch.tensor(array) for name, array in own.items()}

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        places = sparse.csr_array(tuple(tensors[name].numpy() for name in SPARSE), description["domain"]["shape"])
        return super().unpack(description | {"domain": Legs(places, tensors["suspicion"].numpy())}, tensors)
