"""Where recorded vectors lie, and how far imagined ones stray from there."""

import torch
from torch import Tensor

AXES = 20  # principal ones, whose products are studied
RIDGE = 1e-3  # share of the mean variance below which nothing counts as a rule


class Support:
    """The Christoffel function of degree 2 (Lasserre and Pauwels, 2019): a Mahalanobis distance of products of columns.

    It finds each linear or quadratic rule that the recording keeps, such as that two points stay a fixed length apart.
    """

    def __init__(self, recorded: Tensor) -> None:
        self.centre = recorded.mean(0)
        self.axes = _whitening(recorded, 0.5)[:, -AXES:]
        features = self._features(recorded)
        self.mean, self.whitening = features.mean(0), _whitening(features, 1.0)
        self.usual = self._distance(recorded).mean().clamp(min=1)

    def oddness(self, vectors: Tensor) -> Tensor:
        """(n,): 0 for those that keep the rules as well as recorded ones do."""
        return (self._distance(vectors) / self.usual).clamp(min=1).sqrt() - 1

    def _distance(self, vectors: Tensor) -> Tensor:
        return ((self._features(vectors) - self.mean) @ self.whitening).square().sum(1)

    def _features(self, vectors: Tensor) -> Tensor:
        scores = (vectors - self.centre) @ self.axes
        rows, columns = torch.triu_indices(scores.shape[1], scores.shape[1])
        return torch.cat([vectors, (scores[:, :, None] * scores[:, None])[:, rows, columns]], 1)


def _whitening(rows: Tensor, strength: float) -> Tensor:
    """Principal axes as columns, the widest last, each divided by that power of its spread."""
    variances, axes = torch.linalg.eigh(torch.atleast_2d(rows.cpu().double().T.cov()))
    return (axes / (variances + RIDGE * variances.mean() + 1e-12) ** (strength / 2)).to(rows)
