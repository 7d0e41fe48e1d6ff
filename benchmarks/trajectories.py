"""Figure 4 of Kurutach et al. (2018): the trajectory score of imagined walkthroughs, on the rope of `tabletop`.

Every model gets the time that our default takes to train, and plans alike: ten states on a line between two that were
found by search, drawn with the best of 400 noise samples. The classifier that scores them is trained apart from all.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

import onlooker
from benchmarks.gans import NOISE, Gan, convolutions
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import worlds
from onlooker.learning.training import Objective, seeded, train
from onlooker.planning import CausalConfig
from onlooker.planning.causal.scenes import as_planes
from onlooker.workflows.rope import EPISODES
from onlooker.worlds.explore import explore

SEED, TASKS, STATES, SAMPLES = 0, 57, 10, 400
TRIAL_STEPS = 100  # that are timed to learn a model's speed


def sequence_classifier(episodes: np.ndarray) -> nn.Module:
    """Positives are one step apart, and negatives are from different episodes."""
    network = convolutions(6, 1)

    def loss(pictures: np.ndarray) -> Tensor:
        before, after = map(as_planes, pictures)
        following, apart = (network(4 * torch.cat([before, each], 1) - 2) for each in (after, after.roll(1, 0)))
        return (softplus(-following) + softplus(apart)).mean()

    def sample(rng: np.random.Generator) -> np.ndarray:
        runs, steps = rng.choice(len(episodes), 32, replace=False), rng.integers(episodes.shape[1] - 1, size=32)
        return episodes[runs, np.stack([steps, steps + 1])]

    train(network, [Objective("", loss, network.parameters(), 2e-3)], sample, steps=2000, seed=SEED, identity="score")
    return network.requires_grad_(False)


def scores(classifier: nn.Module, walkthroughs: Tensor) -> Tensor:
    """The mean chance that neighbours are sequential, for each of (walkthroughs, pictures, 3, height, width)."""
    pairs = torch.cat([walkthroughs[:, :-1], walkthroughs[:, 1:]], 2)
    return classifier(4 * pairs.flatten(0, 1) - 2).view(len(pairs), -1).sigmoid().mean(1)


def trajectory_score(classifier: nn.Module, tasks: Tensor, encode: Callable, draw: Callable) -> float:
    best = []
    for ends, (start, goal) in zip(tasks, encode(tasks.flatten(0, 1)).unflatten(0, (-1, 2)), strict=True):
        line, found = start.lerp(goal, torch.linspace(0, 1, STATES)[:, None]), []
        for noise in torch.randn(SAMPLES, NOISE).split(10):
            drawn = draw(noise.repeat_interleave(STATES, 0), line.repeat(len(noise), 1)).unflatten(0, (-1, STATES))
            first, last = ends[:, None, None].expand(-1, len(noise), -1, -1, -1, -1)
            found.append(scores(classifier, torch.cat([first, drawn, last], 1)).max())
        best.append(max(found))
    return float(np.mean(best))


def parts_of(planner: onlooker.Planner) -> tuple[Callable, Callable]:
    def encode(planes: Tensor) -> Tensor:
        return torch.cat([planner.method.encode({"own": each[None]}) for each in planes])

    return encode, lambda noise, states: planner.method.gan.generator.paint(noise, states)["own"]


def measure(data: Path | None) -> Iterator[Result]:
    env = worlds.make("tabletop")
    episodes = np.stack([each["own"] for each in explore(env, episodes=EPISODES, steps=100, seed=SEED)])
    resets = (env.reset(seed=1_000_000 + task, options={"goal": True}) for task in range(TASKS))
    tasks = torch.stack([as_planes(np.stack([start["own"], info["goal"]["own"]])) for start, info in resets])
    recording = onlooker.Recording.from_arrays([{"own": each} for each in episodes], fps=0.5)
    with seeded(SEED):
        classifier = sequence_classifier(episodes)
        score = partial(trajectory_score, classifier, tasks)
        unseen = torch.stack([as_planes(each["own"]) for each in explore(env, episodes=20, steps=12, seed=SEED + 1)])
        yield Result("unseen recorded pokes", float(scores(classifier, unseen).mean()), "")
        yield Result("straight from the start to the goal", float(scores(classifier, tasks).mean()), "")

        planner, allowed = timed(onlooker.Planner.fit, recording, method="causal-infogan", seed=SEED)
        ours = score(*parts_of(planner))
        yield Result(f"Causal InfoGAN, in {allowed:.0f} s", ours, "")
        planner, took = timed(onlooker.Planner.fit, recording, method=CausalConfig(blobs=0), seed=SEED)
        yield Result(
            f"Causal InfoGAN with the deconvolutions of the others, in {took:.0f} s", score(*parts_of(planner)), ""
        )
        for name, information in ("InfoGAN", 0.1), ("DCGAN", 0.0):
            trial = timed(Gan(information).fit, np.vstack(episodes), TRIAL_STEPS, SEED)[1]
            gan = Gan(information)
            took = timed(gan.fit, np.vstack(episodes), round(TRIAL_STEPS * allowed / trial), SEED)[1]
            yield Result(f"{name}, in {took:.0f} s", score(gan.encode, gan.draw), "", at_most=ours)
