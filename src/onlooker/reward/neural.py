"""A small network of the features on top of a linear reward, stopped when unseen paths no longer gain."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from onlooker.learning.networks import perceptron
from onlooker.reward.evidence import Evidence, Loss
from onlooker.reward.method import Fit
from onlooker.reward.optimiser import descend

PATIENCE, GAIN = 10, 1e-3  # so many iterations must lower the loss on unseen paths by this share


def add_network(fit: Fit, seen: Evidence, unseen: Evidence, width: int, iterations: int) -> bool:
    """Refine the fit, and say whether it stopped early as it should."""
    rows, moves = np.unique(seen.features, axis=0, return_inverse=True)
    inputs = torch.tensor((rows - rows.mean(0)) / np.where(np.ptp(rows, axis=0) > 0, rows.std(0), 1)).float()
    network, base = perceptron([inputs.shape[1], width, width, 1], last_gain=0), fit.rewards
    parameters = list(network.parameters())

    def outputs(position: np.ndarray) -> tuple[Tensor, np.ndarray]:
        vector_to_parameters(torch.tensor(position).float(), parameters)
        added = network(inputs)[:, 0]
        return added, base + added.detach().numpy()[moves]

    @torch.enable_grad()
    def loss(position: np.ndarray, ceiling: float) -> Loss:
        added, rewards = outputs(position)
        value, gradient = seen.loss(rewards, ceiling)
        pulls = torch.autograd.grad(added, parameters, torch.tensor(np.bincount(moves, gradient)).float())
        return value + position @ position / 2, parameters_to_vector(pulls).numpy() + position

    best, kept = np.inf, 0
    for iteration, point in enumerate(descend(loss, parameters_to_vector(parameters).detach().double().numpy())):
        if (score := unseen.surprise(rewards := outputs(point.position)[1])) < best * (1 - GAIN):
            best, kept, fit.rewards = score, iteration, rewards
        if iteration >= min(kept + PATIENCE, iterations):
            break
    fit.diagnostics["best_iteration"] = kept
    return iteration < iterations
