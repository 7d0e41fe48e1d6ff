"""The course of training: a warm-up on recorded pairs, then the game, and the game again if it collapses."""

import copy
from functools import partial

import numpy as np

from onlooker.errors import TrainingError, warn
from onlooker.learning.checkpoints import History
from onlooker.learning.training import train
from onlooker.planning.causal.footage import Footage
from onlooker.planning.causal.health import Health
from onlooker.planning.causal.objective import CausalGan
from onlooker.planning.causal.syllabus import Syllabus

ATTEMPTS = 3
PRIMING_FRAMES = 400


def teach(gan: CausalGan, footage: Footage, seed: int, identity: str) -> History:
    config, rng = gan.config, np.random.default_rng(seed)
    frames = rng.choice(footage.seen, PRIMING_FRAMES)
    gan.generator.prime(footage.scene(frames), footage.scene(footage.timeline.later(footage.horizon, frames)))
    health, history = Health(gan, footage, seed), History()
    run = partial(train, gan, identity=identity, bf16=False)  # eight bits can place neither a thin wall nor a blob
    if config.warm_up:
        gan.system.prime(footage, seed)
        syllabus = Syllabus(gan, footage, rng)
        warming = run(
            gan.warm_up(footage),
            syllabus.sample,
            easier=syllabus.easier(),
            steps=config.warm_up,
            seed=seed,
            description="Warming up the planner",
        )
        history = {"warm-up step": warming["step"], "recorded": warming["recorded"]}
    syllabus = Syllabus(gan, footage, rng)
    warm = copy.deepcopy(gan.state_dict())
    for attempt in range(ATTEMPTS):
        game = gan.game(footage, config.learning_rate / 3**attempt)
        try:
            history |= run(
                game,
                syllabus.sample,
                steps=config.steps or 1,
                seed=seed + attempt,
                validate=health.loss,
                description="Training Causal InfoGAN",
            )
            fault = health.collapse()
        except TrainingError:
            fault = "its losses are no longer finite"
        if fault is None:
            return history
        if attempt < ATTEMPTS - 1:
            warn(f"Causal InfoGAN collapsed: {fault}. It starts again, with a third of the learning rate.")
            gan.load_state_dict(warm)
    raise TrainingError(
        f"Causal InfoGAN collapsed {ATTEMPTS} times: {fault}. "
        'Give it more steps or more varied recordings, or use method="graph".'
    )
