"""Random exploration of any Gymnasium environment."""

from collections.abc import Iterator
from functools import partial

import gymnasium
import numpy as np

from onlooker.data.observations import stack, streams_of

CHANGE_OF_MIND = 0.2  # chance a step; a command held for a while travels much farther than white noise


def explore(env: gymnasium.Env, *, episodes: int, steps: int, seed: int = 0) -> Iterator[dict[str, np.ndarray]]:
    """Yield episodes of random commands: the observation's streams, and the `action` sent after each observation.

    Where blind commands would touch nothing, an environment can draw its own, with a method `random_action(rng)`.
    """
    rng = np.random.default_rng(seed)
    env.action_space.seed(seed)
    own = getattr(env.unwrapped, "random_action", None)
    draw = partial(own, rng) if own else env.action_space.sample
    for _ in range(episodes):
        observation, _ = env.reset(seed=int(rng.integers(2**31)))
        action, rows = draw(), []
        for _ in range(steps):
            rows.append(streams_of(observation) | {"action": np.ravel(action)})
            observation, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                break
            if own or rng.random() < CHANGE_OF_MIND:
                action = draw()
        yield stack(rows)
