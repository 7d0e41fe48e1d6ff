"""The baselines of Sharma et al. (2019) that go straight from a video to commands: end-to-end, and DAML."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from benchmarks.timing import timed
from onlooker import Recording
from onlooker.data.film import Film
from onlooker.learning.networks import perceptron
from onlooker.learning.pixels import as_floats, grid
from onlooker.learning.training import Objective, seeded, train
from onlooker.recordings.identity import spread

POINTS, HIDDEN = 32, 256
TRIAL_STEPS = 30


def steps_in(seconds: float, training: Callable[[int], object]) -> int:
    """How many steps take so long, going by a short trial."""
    training(3)
    return round(seconds * TRIAL_STEPS / timed(training, TRIAL_STEPS)[1])


class FeaturePoints(nn.Module):
    """Convolutions and a spatial softmax, as in Yu et al. (2018)."""

    def __init__(self, inputs: int, norm: Callable[[int], nn.Module]) -> None:
        super().__init__()
        sizes = (inputs, 24, 2), (24, 32, 2), (32, 32, 1), (32, 32, 1)
        layers = [each for a, b, stride in sizes for each in (nn.Conv2d(a, b, 3, stride, 1), norm(b), nn.ReLU())]
        self.layers = nn.Sequential(*layers, nn.Conv2d(32, POINTS, 3, 1, 1)).to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        heat = self.layers(pictures.permute(0, 3, 1, 2)).float()
        return (heat.flatten(2).softmax(2)[..., None] * grid(*heat.shape[2:])).sum(2).flatten(1)


class Policy(nn.Module):
    """Has the agent's `reset` and `act`, but no rule for stopping."""

    def __init__(self, recording: Recording, demos: Sequence[np.ndarray]) -> None:
        super().__init__()
        self.film, self.demos = Film(recording, recording.cameras[0], (64, 64)), demos
        self.actions, states = (torch.tensor(np.vstack([e[name] for e in recording])) for name in ("action", "state"))
        self.centre, self.scale = states.mean(0), states.std(0) + 1e-3
        self.states = (states - self.centre) / self.scale

    @classmethod
    def fit(cls, recording: Recording, demos: Sequence[np.ndarray], *, seconds: float, seed: int) -> "Policy":
        def trained(steps: int) -> Policy:
            with seeded(seed):
                policy = cls(recording, demos)
            objective = Objective("commands", policy.loss, policy.parameters(), 2e-3, weight_decay=0.05)
            train(policy, [objective], lambda rng: rng, steps=steps, seed=seed, identity=policy.film.key)
            return policy

        return trained(steps_in(seconds, trained))

    def error(self, predicted: Tensor, frames: np.ndarray) -> Tensor:
        return nn.functional.huber_loss(predicted.float(), self.actions[frames], delta=0.2)

    @torch.no_grad()
    def act(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        state = (torch.tensor(observation["state"]) - self.centre) / self.scale
        return self.command(as_floats(observation[self.film.camera][None]), state[None])[0].clamp(-1, 1).numpy()


class EndToEnd(Policy):
    """Sharma et al. (2018): from the view and the demonstration's frames around t. Both run on an even clock."""

    def __init__(self, recording: Recording, demos: Sequence[np.ndarray]) -> None:
        super().__init__(recording, demos)
        self.usual_length = np.median([len(episode) for episode in recording])
        self.watcher, self.seer = FeaturePoints(9, nn.BatchNorm2d), FeaturePoints(3, nn.BatchNorm2d)
        self.head = perceptron([4 * POINTS + len(self.scale), HIDDEN, HIDDEN, HIDDEN, self.actions.shape[1]])

    def forward(self, windows: np.ndarray, views: Tensor, states: Tensor) -> Tensor:
        return self.head(torch.cat([self.watcher(as_floats(windows)), self.seer(views), states], 1))

    def loss(self, rng: np.random.Generator) -> Tensor:
        timeline, frames = self.film.timeline, rng.integers(len(self.film), size=32)
        shares = timeline.step[frames] / (timeline.last - timeline.first)[frames]
        windows = [_window(self.demos[at], share) for at, share in zip(timeline.episode[frames], shares, strict=True)]
        return self.error(self(np.stack(windows), as_floats(self.film[frames]), self.states[frames]), frames)

    def reset(self, demo: np.ndarray) -> None:
        self.demo, self.clock = demo, -1

    def command(self, view: Tensor, state: Tensor) -> Tensor:
        self.clock += 1
        return self(_window(self.demo, self.clock / self.usual_length)[None], view, state)


def _window(demo: np.ndarray, share: float) -> np.ndarray:
    return np.dstack(demo[(np.minimum(share + np.array([0, 0.25, 0.5]), 1) * (len(demo) - 1)).astype(int)])


class Learner(nn.Module):
    def __init__(self, states: int, actions: int) -> None:
        super().__init__()
        self.points, self.bias = FeaturePoints(3, lambda width: nn.GroupNorm(1, width)), nn.Parameter(torch.zeros(20))
        self.hidden, self.head = perceptron([2 * POINTS + 20 + states, HIDDEN, HIDDEN]), nn.Linear(HIDDEN, actions)

    def forward(self, pictures: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Commands, and the features that the adaptation loss reads."""
        points = self.points(pictures)
        hidden = self.hidden(torch.cat([points, self.bias.expand(len(points), -1), states], 1)).relu()
        return self.head(hidden), torch.cat([points, hidden], 1)


class Daml(Policy):
    """Yu et al. (2018): one gradient step on a learned, temporal loss of the video adapts the policy to its task."""

    def __init__(self, recording: Recording, demos: Sequence[np.ndarray]) -> None:
        super().__init__(recording, demos)
        self.learner = Learner(len(self.scale), self.actions.shape[1])
        self.adaptation = nn.Sequential(
            nn.Conv1d(2 * POINTS + HIDDEN, 32, 4), nn.ReLU(), nn.Conv1d(32, 32, 4), nn.ReLU(), nn.Conv1d(32, 32, 1)
        )

    def adapted(self, demo: np.ndarray) -> dict[str, Tensor]:
        frames, weights = demo[spread(len(demo), 12)], dict(self.learner.named_parameters())
        features = self.learner(as_floats(frames), torch.zeros(len(frames), len(self.scale)))[1]
        loss = self.adaptation(features.T).float().square().sum()
        slopes = torch.autograd.grad(loss, list(weights.values()), create_graph=self.training, materialize_grads=True)
        return {name: weights[name] - 0.01 * slope.clamp(-30, 30) for name, slope in zip(weights, slopes, strict=True)}

    def loss(self, rng: np.random.Generator) -> Tensor:
        losses = []
        for pair in rng.integers(len(self.demos), size=2):
            frames = rng.choice(np.flatnonzero(self.film.timeline.episode == pair), 16)
            inputs = as_floats(self.film[frames]), self.states[frames]
            losses.append(self.error(functional_call(self.learner, self.adapted(self.demos[pair]), inputs)[0], frames))
        return torch.stack(losses).mean()

    def reset(self, demo: np.ndarray) -> None:
        self.weights = self.adapted(demo)

    def command(self, view: Tensor, state: Tensor) -> Tensor:
        return functional_call(self.learner, self.weights, (view, state))[0]


BASELINES = {"end-to-end": EndToEnd, "DAML": Daml}
