"""What equation 5 and our additions each do for Causal InfoGAN: in the door-key world, and on the real rope."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import onlooker
from benchmarks import abstractions, rope
from benchmarks.particles import HORIZON, QUERIES, white_noise
from benchmarks.result import Result
from onlooker.errors import TrainingError
from onlooker.planning import CausalConfig
from onlooker.worlds.particles import Particles

SEED, PAPER_STEPS = 0, 3000


def measure(data: Path) -> Iterator[Result]:
    world, (seen, unseen) = Particles("door-key"), rope.read(data)
    walks, shapes = white_noise(world, SEED), np.random.default_rng(SEED).choice(unseen, (QUERIES, 2))
    places = np.array([[world.reset()[0], world.reset()[0]] for _ in range(QUERIES)])

    def door_key(config: CausalConfig) -> float:
        planner = onlooker.Planner.fit(walks, horizon=HORIZON, method=config, seed=SEED)
        return abstractions.score(world, places, partial(abstractions.imagined, planner))

    def real_rope(config: CausalConfig) -> float:
        planner = onlooker.Planner.fit(rope.recording_of(seen), method=config, seed=SEED)
        return rope.share_valid(rope.answer(planner, shapes), seen, planner.horizon)

    for name, trial, config in (
        ("door-key, the warm-up alone", door_key, CausalConfig(steps=1)),
        ("door-key, equation 5 alone", door_key, CausalConfig.paper(system="one-hot", size=None, steps=PAPER_STEPS)),
        ("door-key, continuous", door_key, CausalConfig(system="continuous")),
        ("real rope, the warm-up alone", real_rope, CausalConfig(steps=1)),
        ("real rope, without realism", real_rope, CausalConfig(realism=0)),
        ("real rope, equation 5 alone", real_rope, CausalConfig.paper(steps=PAPER_STEPS)),
    ):
        try:
            yield Result(name, trial(config), "%")
        except TrainingError as error:
            yield Result(f"{name} ({error})", np.nan, "%")
