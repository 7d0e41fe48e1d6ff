"""Episodes driven by a world's own scripted operator."""

from collections.abc import Iterable, Iterator

import gymnasium
import numpy as np

from onlooker.data.observations import stack, streams_of


def run_expert(env: gymnasium.Env, observation: object, seed: int) -> dict[str, np.ndarray]:
    """The streams of one episode, from `observation` on. The environment has a method `expert_actions(rng)`."""
    steps = []
    for action in env.get_wrapper_attr("expert_actions")(np.random.default_rng(seed)):
        steps.append(streams_of(observation) | {"action": action})
        observation = env.step(action)[0]
    return stack(steps)


def record_demonstrations(env: gymnasium.Env, seeds: Iterable[int]) -> Iterator[dict[str, np.ndarray]]:
    """One episode for each seed."""
    return (run_expert(env, env.reset(seed=seed)[0], seed) for seed in seeds)
