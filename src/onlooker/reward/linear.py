"""A reward that is linear in the features, fitted by maximum likelihood or with a Gaussian prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # which loads its slow parts on first use

from onlooker.errors import InputError
from onlooker.reward.evidence import Diverged, Likelihood, Loss
from onlooker.reward.method import Fit
from onlooker.reward.optimiser import Point, descend, hessian

SETTLED, CLOSE = 1e-5, 1e-2  # nats above the minimum: at which the descent stops; at which it counts as converged
FLAT = 1e-2  # curvature, in nats for a squared reward of a typical move, below which the paths say nothing
OUTLYING = 10  # times the largest value on any path: a closed road of length 999,999 must not set a feature's scale
SAMPLE = 20_000  # moves that show how the features vary


class Linear:
    """Its parameters are the weights in coordinates where each changes the typical move's reward by 1.

    `prior` is the standard deviation of each feature's part in that reward. With a `constant`, it is the last weight.
    """

    def __init__(
        self,
        evidence: Likelihood,
        constant: bool = False,
        prior: float = np.inf,
        loss: Callable[..., Loss] | None = None,
    ) -> None:
        self.evidence, self.constant, self.loss = evidence, constant, loss or evidence.loss
        features = evidence.features
        if not features.shape[1] + constant:
            raise InputError("A linear reward needs features. Give some, such as each edge's length.")
        made = np.flatnonzero(taken := evidence.taken)
        largest = abs(features[made]).max(0, initial=0)
        largest = np.where(largest > 0, OUTLYING * largest, np.inf)
        sample = features[:: len(features) // SAMPLE | 1].clip(-largest, largest)
        if constant and features.size:  # features that add up to a constant leave no part for another
            self.constant = not np.allclose(sample @ np.linalg.lstsq(sample, np.ones(len(sample)))[0], 1, 0.05)
        self.sample = self._with_constant(sample)
        shown = self._with_constant(features[made]) * np.sqrt(taken[made] / taken.sum())[:, None]
        moments = (shown.T @ shown + self.sample.T @ self.sample / len(self.sample)) / 2
        self.sizes = np.sqrt(np.where(moments.diagonal() > 0, moments.diagonal(), 1))
        spreads, axes = np.linalg.eigh(moments / self.sizes / self.sizes[:, None])
        self.to_weights = axes / np.sqrt(spreads.clip(1e-4)) / self.sizes[:, None]
        self.precision = (self.sizes / prior) ** 2
        self.last_error = np.inf  # the evidence's, at the latest point

    def rewards(self, position: np.ndarray) -> np.ndarray:
        weights, features = self.to_weights @ position, self.evidence.features
        rewards = features @ weights[: features.shape[1]]
        rewards += weights[features.shape[1] :].sum()
        return rewards

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        """A gradient by the rewards, as one by the parameters."""
        return np.r_[gradient @ self.evidence.features, [gradient.sum()] * self.constant] @ self.to_weights

    def penalty(self, position: np.ndarray) -> Loss:
        weights = self.to_weights @ position
        return self.precision @ weights**2 / 2, (self.precision * weights) @ self.to_weights

    def __call__(self, position: np.ndarray, ceiling: float = np.inf) -> Loss:
        (value, gradient), (penalty, pull) = self.loss(self.rewards(position), ceiling), self.penalty(position)
        self.last_error = self.evidence.error(gradient)
        return value + penalty, self.pull_back(gradient) + pull

    def costly(self) -> np.ndarray:
        """Parameters under which moves cost about as much as is safe, and every one something if that can be."""
        design = self.sample @ self.to_weights
        position = np.linalg.lstsq(design, np.full(len(design), self.evidence.safe), rcond=1e-8)[0]
        if self.evidence.safe and (design @ position).max() > self.evidence.safe / 8:
            rows = np.unique(design.round(9), axis=0)
            rows = rows[rows.any(1)]
            found = scipy.optimize.linprog(
                -rows.sum(0), rows, np.full(len(rows), self.evidence.safe), bounds=(None, None)
            )
            position = found.x if found.success else position
        return position

    def descend(self, iterations: int) -> Point:
        costly = self.costly()
        for scale in 1, 2, 4, 16, 0:  # until the loss exists
            try:
                calm = 0
                for iteration, point in enumerate(descend(self, scale * costly)):
                    calm = (calm + 1) * (point.remaining < SETTLED * (1e-6 if self.evidence.tolerance else 1))
                    if calm > 1 or iteration >= iterations or self.last_error < self.evidence.tolerance:
                        break
                return point
            except Diverged:
                continue
        raise InputError(
            "No weights make going round in circles cost something. Add a feature that every edge has, such as its "
            "length, or use a model with a constant."
        )

    def _with_constant(self, features: np.ndarray) -> np.ndarray:
        return np.c_[features, np.ones((len(features), int(self.constant)))]


@dataclass
class Peak:
    point: Point
    root: np.ndarray  # of the parameters' covariance, so that the loss is round in `point.position + root @ x`
    fit: Fit


def fit_linear(linear: Linear, iterations: int, nudge: float | None = None) -> Peak:
    """`nudge` is the step by which the curvature is measured."""
    point, count = linear.descend(iterations), linear.evidence.features.shape[1]
    weights, trouble = linear.to_weights @ point.position, None
    fit = Fit(linear.rewards(point.position), weights[:count], float(weights[count:].sum()))
    if linear.evidence.tolerance:
        fit.diagnostics["occupancy_error"] = linear.last_error
    if linear.last_error < linear.evidence.tolerance:
        return Peak(point, np.eye(len(weights)), fit)
    curvatures, axes = np.linalg.eigh(hessian(linear, point, nudge or 1e-4))
    root, flat = axes / np.sqrt(curvatures.clip(1e-12)), axes[:, curvatures < FLAT]
    if not linear.precision.any() and flat.size and not _same_without(linear, point, flat):
        trouble = (
            "the likelihood keeps rising as some weights grow, because no path ever goes against them. Given "
            "paths, the default model and the method bayesian keep such weights finite"
        )
    elif ((point.gradient @ axes) ** 2 / curvatures.clip(FLAT)).sum() / 2 > CLOSE:
        trouble = f"the weights were still moving after {iterations} iterations. Raise the setting iterations"
    spread = (linear.to_weights @ root)[:count]
    fit.covariance, fit.trouble = spread @ spread.T, trouble
    undetermined = np.flatnonzero(np.sqrt(fit.covariance.diagonal()) * linear.sizes[:count] > 10 * FLAT**-0.5)
    fit.covariance[undetermined, undetermined] = np.inf
    return Peak(point, axes / np.sqrt(curvatures.clip(FLAT)), fit)


def _same_without(linear: Linear, point: Point, flat: np.ndarray) -> bool:
    """Whether the flat directions merely say nothing, rather than lead to ever greater weights."""
    try:
        return linear(point.position - flat @ (flat.T @ point.position))[0] < point.value + CLOSE
    except Diverged:
        return False
