"""Bayesian probit regression, where a step is seen to work only if all of its conditions hold."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from onlooker.errors import TrainingError

TAILS = 1.0  # degrees of freedom of the prior: the fewer, the sooner outcomes overrule it
ITERATIONS, HALVINGS = 40, 12
PACE = 0.3  # at which the curvature follows the fit; at full pace, it and the moderation swing each other about
SETTLED = 0.02  # nats gained by an iteration


class Evidence(NamedTuple):
    bases: list[Tensor]  # for each kind of condition, (conditions, that kind's weights)
    owners: list[Tensor]  # likewise, the step that each belongs to
    worked: Tensor  # for each step


class Prior(NamedTuple):
    """A Student's t for each group of weights."""

    mean: Tensor
    scale: Tensor
    groups: Tensor


def holds(probits: Tensor) -> Tensor:
    """The normal distribution function, in place."""
    return probits.mul_(math.sqrt(0.5)).erf_().add_(1).mul_(0.5)


def fit_posterior(evidence: Evidence, prior: Prior) -> tuple[Tensor, Tensor, list[float]]:
    """The most probable weights, a square root of their covariance, and the loss at each iteration.

    Fisher scoring moves the weights. MacKay's update widens the prior of a group whose weights strain against it.
    """
    weights, precision, losses, exact = prior.mean, prior.scale**-2, list[float](), evidence
    information = precision.diag()

    def loss(weights: Tensor) -> float:
        logs = _log_chances(evidence, weights)[0]
        likelihood = torch.where(evidence.worked, logs, (-logs.expm1()).log()).sum()
        return float((precision * (weights - prior.mean) ** 2).sum() / 2 - likelihood)

    def pooled(values: Tensor) -> Tensor:
        return prior.groups.bincount(values)[prior.groups]

    for _ in range(ITERATIONS):
        gradient, latest = _score(evidence, weights)
        information = information.lerp(latest, PACE) if losses else latest
        factor, failed = torch.linalg.cholesky_ex(information + precision.diag())
        if failed:
            raise TrainingError("The outcomes cannot be fitted. Look for a plan with extreme values, and skip it.")
        covariance, before = torch.cholesky_inverse(factor), loss(weights)
        move = covariance @ (gradient - precision * (weights - prior.mean))
        for _ in range(HALVINGS):
            if (after := loss(weights + move)) <= before:
                weights = weights + move
                break
            move = move / 2
        losses.append(min(after, before))
        drift = (covariance * (latest - information)).sum().abs()
        if len(losses) > 1 and before - losses[-1] < SETTLED and drift < 5 * SETTLED:
            break
        evidence = _moderated(exact, covariance)
        determined = pooled(1 - precision * covariance.diagonal())
        precision = (determined + TAILS) / (pooled((weights - prior.mean) ** 2) + TAILS * prior.scale**2)
    return weights, covariance @ factor, losses


def _moderated(evidence: Evidence, covariance: Tensor) -> Evidence:
    """With each probit divided by √(1 + its variance), which gives the chance averaged over the posterior.

    The best fit alone is so sure of many outcomes that they would not hold the members back from contradicting them.
    """
    bases, start = [], 0
    for basis in evidence.bases:
        own = slice(start, start := start + basis.shape[1])
        bases.append(basis * (1 + ((basis @ covariance[own, own]) * basis).sum(1, keepdim=True)).rsqrt())
    return evidence._replace(bases=bases)


def _log_chances(evidence: Evidence, weights: Tensor) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
    """Of each step; and for each kind, its conditions' probits and log chances."""
    logs, parts = weights.new_zeros(len(evidence.worked)), []
    split = weights.split([basis.shape[1] for basis in evidence.bases])
    for basis, owners, own in zip(evidence.bases, evidence.owners, split, strict=True):
        probits = basis @ own
        parts.append((probits, torch.special.log_ndtr(probits)))
        logs.index_add_(0, owners, parts[-1][1])
    return logs.clamp(max=-1e-200), parts


def _score(evidence: Evidence, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The log-likelihood's gradient, and the Fisher information."""
    (logs, parts), slopes = _log_chances(evidence, weights), []
    for basis, owners, (probits, own_logs) in zip(evidence.bases, evidence.owners, parts, strict=True):
        hazard = (-(probits**2) / 2 - own_logs).exp() / math.sqrt(2 * math.pi)
        slopes.append(basis.new_zeros(len(logs), basis.shape[1]).index_add_(0, owners, hazard[:, None] * basis))
    slope, odds = torch.cat(slopes, 1), 1 / (-logs).expm1()
    gradient = torch.where(evidence.worked, 1, -odds) @ slope
    return gradient, (slope * odds[:, None]).T @ slope
