"""Linear relations between the columns of two tables."""

import torch
from torch import Tensor, nn


def correlations(a: Tensor, b: Tensor) -> Tensor:
    """Of each column of `a` with each of `b`; 0 where one is constant."""
    x, y = (nn.functional.normalize((each - each[0]) - (each - each[0]).mean(0), dim=0) for each in (a, b))
    return x.T @ y


def ridge(inputs: Tensor, targets: Tensor) -> Tensor:
    """Lightly penalised least squares weights; the last row is the intercept."""
    design = nn.functional.pad(inputs, (0, 1), value=1.0).double()
    penalty = 1e-4 * len(design) * torch.eye(design.shape[1])
    return torch.linalg.solve(design.T @ design + penalty, design.T @ targets.double()).float()


def predict(inputs: Tensor, weights: Tensor) -> Tensor:
    """By the weights from `ridge`."""
    return inputs @ weights[:-1] + weights[-1]
