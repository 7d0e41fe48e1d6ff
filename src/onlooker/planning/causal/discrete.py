"""Discrete states, one-hot or binary: trained by Gumbel-softmax, and searched by Dijkstra's algorithm."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gumbel_softmax, logsigmoid

from onlooker.errors import InputError
from onlooker.graphs import Graph
from onlooker.learning.clusters import k_means
from onlooker.learning.networks import perceptron
from onlooker.learning.training import Objective, train
from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.scenes import Scenes
from onlooker.planning.causal.system import Error, LatentSystem
from onlooker.planning.embedding import Embedding, EmbeddingConfig
from onlooker.recordings.identity import digest, spread

MOST_STATES = 1024
ACTIONS = 16  # values of the binary system's action, of 4 bits
OFTEN = 5  # recorded steps
CANDIDATES = 3  # states that a search compares, given a guess
AS_GOOD = 0.5  # a state whose error is no more above the least may be meant too
SAMPLE = 10_000  # frames that are clustered


class Discrete(LatentSystem):
    """Few enough states to list, so the other networks see each as a one-hot row, whatever T makes of it.

    Q gives each state a prototype, in a space that is close where the robot can soon go.
    """

    states: Tensor  # all of them
    witnessed: Tensor  # (count, count): how often one recorded step made each transition

    def __init__(self, count: int, scenes: Scenes, config: CausalConfig) -> None:
        super().__init__(count, scenes, config)
        self.embedding = Embedding(scenes, EmbeddingConfig())
        self.prototypes = nn.Parameter(0.3 * torch.randn(count, sum(self.embedding.sizes)))
        self.sharpness = nn.Parameter(torch.tensor(0.0))  # a logarithm
        self.register_buffer("states", torch.eye(count), persistent=False)
        self.register_buffer("witnessed", torch.zeros(count, count))

    def log_transitions(self) -> Tensor:
        """ln T(s′|s), (count, count)."""
        raise NotImplementedError

    def imitate(self, counts: Tensor, seed: int) -> None:
        """Fit T to a tally of recorded transitions, or else Q would bend to a T that knows nothing yet."""
        raise NotImplementedError

    def arrange(self, centres: Tensor) -> Tensor:
        """The centres of clusters in the order of the states that they become."""
        return centres

    def prime(self, footage: Footage, seed: int) -> None:
        codes, timeline, horizon = footage.codes.cpu(), footage.timeline, footage.horizon
        alike = np.stack([np.arange(len(codes)), timeline.look_alikes(self.embedding.cpu().looks(codes), horizon)])
        self.embedding.fit(codes, timeline, alike, horizon, seed, footage.codes.device)
        with torch.no_grad():
            self.embedding.weigh(self.locate(codes), timeline, horizon, alike)
            points = self.locate(codes[spread(len(codes), SAMPLE)])
            centres = self.arrange(k_means(points, self.size))
            self.prototypes.copy_(centres)
            self.sharpness.fill_(-(torch.cdist(points, centres).amin(1).square().mean() / 4 + 1e-4).log())
        self.embedding.requires_grad_(False)  # the other losses would blur the walls that it has found
        self.to(footage.codes.device)
        self.imitate(self._tally(footage, footage.pairs(footage.seen, 5 * SAMPLE, np.random.default_rng(seed))), seed)

    def settle(self, footage: Footage) -> None:
        self.witnessed = self._tally(footage, np.stack([footage.seen, footage.seen + 1]))

    @torch.no_grad()
    def kinds(self, footage: Footage, pairs: np.ndarray) -> Tensor:
        """The transition that each makes: a plan may hinge on a rare one, such as picking up a key."""
        labels = torch.cat([self.label(chunk) for chunk in footage.codes.split(SAMPLE)])
        return labels[pairs[0]] * self.size + labels[pairs[1]]

    def _tally(self, footage: Footage, pairs: np.ndarray) -> Tensor:
        return self.kinds(footage, pairs).bincount(minlength=self.witnessed.numel()).view_as(self.witnessed).float()

    def posterior(self, codes: Tensor) -> Tensor:
        """ln Q(s|o), (n, count)."""
        nearness = 2 * self.locate(codes) @ self.prototypes.T - self.prototypes.square().sum(1)
        return (self.sharpness.exp() * nearness).log_softmax(1).clamp(min=-30)

    def label(self, codes: Tensor) -> Tensor:
        """The number of each one's likeliest state."""
        return self.posterior(codes).argmax(1)

    def prior(self, count: int) -> Tensor:
        return self.states[torch.randint(self.size, (count,))]

    def entropy(self, states: Tensor) -> Tensor:
        table = self.log_transitions()
        return math.log(len(table)) - (table.exp() * table).sum(1).mean()

    def log_posterior(self, states: Tensor, codes: Tensor) -> Tensor:
        return (states * self.posterior(codes)).sum(1)

    def encode(self, codes: Tensor) -> Tensor:
        return self.states[self.label(codes)]

    def inconsistency(self, pairs: Tensor) -> Tensor:
        before, after = self.posterior(pairs.flatten(0, 1)).exp().chunk(2)
        surprise, shares = -((before @ self.log_transitions()) * after).sum(1).mean(), after.mean(0)
        return surprise + (shares * (shares * len(shares)).log()).sum()

    def search(self, error: Error, guess: Tensor | None) -> Tensor:
        if guess is None:
            errors, order = error(self.states).sort()
            return self.states[order[errors <= errors[0] + AS_GOOD]]
        near = self.states[self.posterior(guess)[0].topk(min(CANDIDATES, self.size)).indices]
        return near[error(near).argmin(), None]

    def chances(self) -> Tensor:
        """T, given that the state changes."""
        return self.log_transitions().fill_diagonal_(-math.inf).softmax(1)

    def moves(self) -> tuple[Tensor, Tensor, Tensor]:
        """Sources, targets and chances of the moves that plans may make: above ε, in T and in the recording too."""
        changes = self.witnessed.clone().fill_diagonal_(0)
        chances = self.chances().minimum(changes / changes.sum(1, keepdim=True).clamp(min=1))
        sources, targets = (chances > self.config.threshold).nonzero().T
        return sources, targets, chances[sources, targets]

    def route(self, start: Tensor, goal: Tensor) -> Tensor | None:
        sources, targets, chances = self.moves()
        graph = Graph(sources, targets, nodes=self.size)
        starts, goals = (dict.fromkeys(each.argmax(1).tolist(), 0.0) for each in (start, goal))
        path = graph.cheapest_path(1 / chances.numpy(), starts, goals)  # a rare move is a narrow gap
        return None if path is None else self.states[path]

    def locate(self, codes: Tensor) -> Tensor:
        return self.embedding(codes, torch.ones((), device=codes.device))


class OneHot(Discrete):
    """T(s′|s) = Softmax(sᵀθ)."""

    def __init__(self, size: int, scenes: Scenes, config: CausalConfig) -> None:
        if not 2 <= size <= MOST_STATES:
            raise InputError(f"A one-hot system has from 2 to {MOST_STATES} states, not a size of {size}.")
        super().__init__(size, scenes, config)
        self.theta = nn.Parameter(torch.zeros(size, size))

    def imitate(self, counts: Tensor, seed: int) -> None:
        self.theta.data = (counts + 1e-3).log()

    def log_transitions(self) -> Tensor:
        return self.theta.log_softmax(1)

    def transit(self, states: Tensor) -> Tensor:
        return gumbel_softmax(states @ self.theta, hard=True)


class Binary(Discrete):
    """Equation 6: given the state and a random action, a network gives each bit's chance to be set next."""

    bits: Tensor  # of each state

    def __init__(self, size: int, scenes: Scenes, config: CausalConfig) -> None:
        if size > math.log2(MOST_STATES):
            raise InputError(f"A binary system has at most {math.log2(MOST_STATES):g} bits, not a size of {size}.")
        super().__init__(2**size, scenes, config)
        bits = torch.arange(2**size)[:, None] >> torch.arange(size).flip(0) & 1
        self.register_buffer("bits", bits.float(), persistent=False)
        self.network = perceptron([size, *config.hidden, ACTIONS * size])

    def logits(self) -> Tensor:
        """Of l_i(s, a), for every state and action: (count, actions, bits). Bits tend to stay as they are."""
        signs = 2 * self.bits - 1
        return signs[:, None] + 10 * self.network(signs).unflatten(1, (ACTIONS, -1))

    def log_transitions(self) -> Tensor:
        logits = self.logits()
        given_action = logsigmoid(logits) @ self.bits.T + logsigmoid(-logits) @ (1 - self.bits).T
        return given_action.clamp(min=-60).logsumexp(1) - math.log(ACTIONS)

    def chances(self) -> Tensor:
        """The network may lose a rare move that flips many bits, so one that was seen often stays a last resort."""
        return super().chances().maximum(1.01 * self.config.threshold * (self.witnessed >= OFTEN))

    def transit(self, states: Tensor) -> Tensor:
        logits = self.logits()[states.argmax(1), torch.randint(ACTIONS, (len(states),))]
        bits = gumbel_softmax(torch.stack([logits, torch.zeros_like(logits)], 2), hard=True)[..., 0]
        differing = bits @ (1 - self.bits).T + (1 - bits) @ self.bits.T
        return (1 - differing).clamp(min=0)

    def imitate(self, counts: Tensor, seed: int) -> None:
        shares = counts.sqrt() / counts.sqrt().sum()  # the root gives rare moves an action of their own too
        objective = Objective(
            "moves", lambda _: -(shares * self.log_transitions()).sum(), self.network.parameters(), 3e-3
        )
        train(
            self,
            [objective],
            lambda _: None,
            steps=8 * len(counts),
            seed=seed,
            identity=digest(counts.cpu().numpy()),
            description="Learning transitions",
            bf16=False,
        )

    def arrange(self, centres: Tensor) -> Tensor:
        """Halve them again and again along their widest direction, so that the first bits say the most."""
        if len(centres) == 1:
            return centres
        widest = torch.linalg.svd(centres - centres.mean(0), full_matrices=False).Vh[0]
        return torch.cat([self.arrange(half) for half in centres[(centres @ widest).argsort()].chunk(2)])
