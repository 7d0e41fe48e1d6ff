"""Metropolis-Hastings for a posterior that is roughly a standard normal, and the diagnostics of its chains."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from onlooker.progress import track

CHAINS, ROUND = 4, 125  # draws a chain between checks
FREEDOM, WIDER = 5, 1.1  # of the Student's t that proposes independent draws
LOCAL = 0.2  # the share of proposals that are random steps instead
WARM_UP, ACCEPTED = 8, 0.3  # rounds at most, and the share of proposals that ends them
R_HAT = 1.02  # at most


@dataclass(frozen=True)
class Chains:
    draws: np.ndarray  # (chains, draws, dimensions)
    acceptance: float

    @property
    def r_hat(self) -> float:
        """The worst dimension's: about 1 once all half-chains look alike."""
        within, total = self._variances()
        return float(np.sqrt(total / within).max())

    @property
    def effective(self) -> float:
        """The worst dimension's number of independent draws, by Geyer's initial positive sequence."""
        halves, (within, total) = self._halves(), self._variances()
        length, centred = halves.shape[1], halves - halves.mean(1, keepdims=True)
        lagged = np.fft.irfft(abs(np.fft.rfft(centred, 2 * length, axis=1)) ** 2, axis=1)[:, :length].mean(0) / length
        pairs = (1 - (within - lagged) / total)[: length // 2 * 2].reshape(length // 2, 2, -1).sum(1)
        return float(halves[..., 0].size / max(1, (2 * (pairs * (pairs > 0).cumprod(0)).sum(0) - 1).max()))

    def _halves(self) -> np.ndarray:
        length = self.draws.shape[1] // 2
        return np.concatenate([self.draws[:, :length], self.draws[:, -length:]])

    def _variances(self) -> tuple[np.ndarray, np.ndarray]:
        halves = self._halves()
        within = halves.var(1, ddof=1).mean(0) + 1e-300
        return within, halves.var(1).mean(0) + halves.mean(1).var(0, ddof=1) + 1e-150


def sample(
    loss: Callable[[np.ndarray], float], size: int, effective: int, most: int, rng: np.random.Generator
) -> Chains:
    """Draw from exp(-loss) until the chains agree and are worth `effective` draws, or there are `most`.

    The first rounds fit the proposal to their draws, until enough of it is accepted, and are thrown away.
    """
    centre, root = np.zeros(size), np.eye(size)
    points = [point if np.isfinite(loss(point)) else 0 * point for point in 2 * rng.normal(size=(CHAINS, size))]
    losses, rounds, accepted = list(map(loss, points)), list[np.ndarray](), []

    def proposal_loss(point: np.ndarray) -> float:
        return (FREEDOM + size) / 2 * np.log1p((np.linalg.solve(root, point - centre) ** 2).sum() / FREEDOM)

    for number in track(count(), "Sampling"):
        draws, moves = np.empty((CHAINS, ROUND, size)), 0
        for chain, step in np.ndindex(CHAINS, ROUND):
            noise, old = root @ rng.normal(size=size), points[chain]
            if rng.random() < LOCAL:
                new, bias = old + 2 * noise / np.sqrt(size), 0.0
            else:
                new = centre + noise * np.sqrt(FREEDOM / rng.chisquare(FREEDOM))
                bias = proposal_loss(new) - proposal_loss(old)
            if np.log(rng.random()) < losses[chain] - (new_loss := loss(new)) + bias:
                points[chain], losses[chain], moves = new, new_loss, moves + 1
            draws[chain, step] = points[chain]
        if not rounds and (number < 2 or (number < WARM_UP and moves < ACCEPTED * CHAINS * ROUND)):
            settled = draws[:, ROUND // 5 :].reshape(-1, size)
            centre = settled.mean(0)
            root = WIDER * np.linalg.cholesky(0.9 * np.cov(settled.T).reshape(size, size) + 0.1 * root @ root.T)
            continue
        rounds.append(draws)
        accepted.append(moves / (CHAINS * ROUND))
        chains = Chains(np.concatenate(rounds, 1), float(np.mean(accepted)))
        if (chains.r_hat <= R_HAT and chains.effective >= effective) or chains.draws[..., 0].size >= most:
            break
    return chains
