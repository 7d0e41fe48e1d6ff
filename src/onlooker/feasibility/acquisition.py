"""Choosing experiments by BALD: the information that an outcome gives about which member is right."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from onlooker.feasibility.domain import Searchable
from onlooker.feasibility.method import FeasibilityMethod
from onlooker.feasibility.outcomes import Outcomes, by_length

SHORTLIST = 30  # candidates for each experiment, among which a varied batch is sought
UNBUILT = 0.25  # the share of candidates that never come from `build`, in case its knobs miss something


def bald(chances: Tensor) -> Tensor:
    """The entropy of the mean less the mean entropy, in nats, over the last dimension."""

    def entropy(chance: Tensor) -> Tensor:
        chance = chance.clamp(1e-7, 1 - 1e-7)
        return -chance * chance.log() - (1 - chance) * (1 - chance).log()

    return (entropy(chances.mean(-1)) - entropy(chances).mean(-1)).clamp(min=0)


def reach(chances: Tensor) -> Tensor:
    """The chance that each step is tried, Π_{k<t} p̄ₖ, from (count, steps, members)."""
    return torch.nn.functional.pad(chances.mean(-1)[:, :-1].cumprod(1), (1, 0), value=1)


def sequential(chances: Tensor) -> Tensor:
    """Σₜ (Π_{k<t} p̄ₖ) · BALDₜ."""
    return (reach(chances) * bald(chances)).sum(1)


def varied(chances: Tensor, count: int, taken: int = 0) -> list[int]:
    """The positions of `count` plans, best first, each scored by what the earlier ones leave to learn.

    The first `taken` plans are being tried already. A step's direction is how the members differ on it. An experiment
    shrinks the doubt along its steps' directions, as in a Kalman filter, and so lowers the score of plans that ask the
    same question.
    """
    ranked = taken + sequential(chances[taken:]).argsort(descending=True, stable=True)
    shortlist = torch.cat([torch.arange(taken), ranked[: SHORTLIST * (taken + count)]])
    chances, members = chances[shortlist].double(), chances.shape[-1]
    tried, mean = reach(chances), chances.mean(-1, keepdim=True)
    gains = tried * bald(chances)
    directions = (chances - mean) * (tried[..., None] / (members * mean * (1 - mean) + 1e-9)).sqrt()
    units = torch.nn.functional.normalize(directions, dim=-1)
    known, chosen = torch.eye(members, dtype=torch.float64), list[int]()
    for turn in range(min(taken + count, len(shortlist))):
        scores = (gains * ((units @ known.inverse()) * units).sum(-1)).sum(1)
        scores[chosen] = -1
        chosen.append(best := turn if turn < taken else int(scores.argmax()))
        # A direction's squared length is the share of the outcome's variance that is doubt; the rest is noise.
        noise = (1 - directions[best].square().sum(-1, keepdim=True)).clamp(min=0.05)
        known += directions[best].T @ (directions[best] / noise)
    return shortlist[chosen[taken:]].tolist()


def at_random(method: FeasibilityMethod, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Plans of full length or, for a model of whole plans, which learns nothing of their beginnings, of any length."""
    plans = method.domain.sample(count, method.domain.lengths[-1], rng)
    return list(plans) if method.per_step else method.domain.cut(plans, rng)


def choose(
    method: FeasibilityMethod, outcomes: Outcomes, pending: list[np.ndarray], count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """`count` experiments by the method's strategy, beside those that await their outcome."""
    config, domain = method.config, method.domain
    candidates = max(config.candidates, 3 * count)
    if config.strategy == "greedy":
        return _greedy(method, count, candidates, rng)
    if config.strategy == "incremental":
        return best_of(method, _increments(method, outcomes, candidates, rng), count, pending)
    if config.knobs and isinstance(domain, Searchable):
        built = domain.build(*domain.knobs(round(candidates * (1 - UNBUILT)), domain.lengths[-1], rng))
        plans = np.concatenate([domain.sample(candidates - len(built), domain.lengths[-1], rng), built])
    else:
        plans = domain.sample(candidates, domain.lengths[-1], rng)
    return best_of(method, domain.cut(plans, rng) if config.strategy == "complete" else list(plans), count, pending)


def best_of(
    method: FeasibilityMethod, plans: list[np.ndarray], count: int, pending: Sequence[np.ndarray] = ()
) -> list[np.ndarray]:
    """A varied batch of these plans. One is repeated only if there are too few."""
    taken, offered = ({plan.tobytes(): plan for plan in each} for each in (pending, plans))
    taken = {} if offered.keys() <= taken.keys() else taken
    plans, strategy = list((taken | offered).values()), method.config.strategy
    chances = torch.ones(len(plans), max(map(len, plans)) if strategy == "sequential" else 1, method.config.members)
    for batch, positions in by_length(plans):
        if strategy == "sequential":
            chances[positions, : batch.shape[1]] = method.step_chances(batch)
        else:
            chances[positions, 0] = method.chances(batch) if strategy == "complete" else method.last(batch)
    chosen = varied(chances, count, len(taken))
    return [plans[chosen[number % len(chosen)]].copy() for number in range(count)]


def _greedy(method: FeasibilityMethod, count: int, candidates: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Each next step is the most informative, as if those before it were sure to work."""
    domain, plans = method.domain, None
    for length in range(1 + domain.first_step_works, domain.lengths[-1] + 1):
        starts = None if plans is None else np.array(plans).repeat(max(1, candidates // count), 0)
        longer = domain.sample(candidates if starts is None else len(starts), length, rng, starts)
        if starts is None:
            plans = best_of(method, list(longer), count)
        else:
            plans = [best_of(method, list(own), 1)[0] for own in np.split(longer, count)]
    return plans or []


def _increments(
    method: FeasibilityMethod, outcomes: Outcomes, candidates: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Plans that add one step to a beginning that was seen to work, with as many of each length."""
    domain = method.domain
    shortest, longest = 1 + domain.first_step_works, domain.lengths[-1]
    count = max(1, candidates // (longest - shortest + 1))
    plans = list(domain.sample(count, shortest, rng))
    for tried, worked in outcomes.steps(shortest):
        if worked.any() and tried.shape[1] < longest:
            plans += list(domain.sample(count, tried.shape[1] + 1, rng, rng.choice(tried[worked], count)))
    return plans
