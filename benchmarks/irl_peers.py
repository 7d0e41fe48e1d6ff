"""The slippery grid of 32 beside the packages econirl and imitation, which need an environment of their own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.grids import slippery, visits
from benchmarks.result import Result
from benchmarks.timing import timed
from onlooker import MDP, Reward

SIDE, SEEDS, EPISODES = 32, (0, 1, 2), 500


def dense(mdp: MDP) -> np.ndarray:
    return mdp.transitions.toarray().reshape(mdp.states, mdp.actions, mdp.states)


def episodes(mdp: MDP, rewards: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """States (episodes, horizon + 1) and actions (episodes, horizon)."""

    def draw(chances: np.ndarray) -> np.ndarray:
        return (rng.random((len(chances), 1)) > chances.cumsum(1)[:, :-1]).sum(1)

    states, actions, transitions = [rng.integers(mdp.states, size=EPISODES)], [], dense(mdp)
    for policy in mdp.solve(rewards).policy:
        actions.append(draw(policy[states[-1]]))
        states.append(draw(transitions[states[-1], actions[-1]]))
    return np.transpose(states), np.transpose(actions)


def by_imitation(mdp: MDP, shown: np.ndarray) -> tuple[np.ndarray, float]:
    """It stops at an error of 1e-3. Its occupancy counts the state after the last step too."""
    from imitation.algorithms.mce_irl import MCEIRL
    from imitation.rewards.reward_nets import BasicRewardNet
    from seals.base_envs import TabularModelPOMDP

    world = TabularModelPOMDP(
        transition_matrix=dense(mdp),
        observation_matrix=mdp.features.astype(np.float32),
        reward_matrix=np.zeros(mdp.states),
        horizon=mdp.horizon,
        initial_state_dist=mdp.initial,
    )
    network = BasicRewardNet(world.observation_space, world.action_space, use_action=False, hid_sizes=[])
    learner = MCEIRL(shown, world, network, np.random.default_rng(0), optimizer_kwargs={"lr": 0.1}, log_interval=None)
    seconds = timed(learner.train, max_iter=600)[1]
    return network.mlp(torch.tensor(world.observation_matrix)).detach().numpy(), seconds


def by_econirl(mdp: MDP, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, float]:
    """It takes episodes, not an occupancy. Standard errors are off."""
    import jax.numpy as jnp
    from econirl.core.types import DDCProblem, Panel, Trajectory
    from econirl.estimation.mce_irl import MCEIRLConfig, MCEIRLEstimator
    from econirl.preferences.action_reward import ActionDependentReward

    panel = Panel(
        [Trajectory(*map(jnp.array, (own[:-1], acts, own[1:]))) for own, acts in zip(states, actions, strict=True)]
    )
    utility = ActionDependentReward(jnp.array(mdp.features[:, None].repeat(mdp.actions, 1)), list("abcdefgh"))
    problem = DDCProblem(mdp.states, mdp.actions, discount_factor=1.0, num_periods=mdp.horizon)
    estimator, transitions = MCEIRLEstimator(MCEIRLConfig(compute_se=False)), jnp.array(dense(mdp).swapaxes(0, 1))
    result, seconds = timed(estimator._optimize, panel, utility, problem, transitions)
    return mdp.features @ np.asarray(result.parameters, float), seconds


def measure(_: Path | None) -> Iterator[Result]:
    for seed in SEEDS:
        mdp, truth = slippery(SIDE, rng := np.random.default_rng(seed))
        shown, (states, actions) = visits(mdp, truth), episodes(mdp, truth, rng)
        pairs = np.stack([states[:, :-1], actions], 2)
        fits = {}
        for name, options in (
            ("ours, occupancy", {"occupancy": shown}),
            ("ours, episodes", {"paths": pairs, "model": "linear"}),
        ):
            Reward.fit(mdp, **options)  # compiles
            reward, seconds = timed(Reward.fit, mdp, **options)
            fits[name] = reward.rewards[:, 0], seconds
        fits["econirl, episodes"] = by_econirl(mdp, states, actions)
        fits["imitation, occupancy"] = by_imitation(mdp, mdp.solve(truth).occupancy.sum(0))
        for name, (rewards, seconds) in fits.items():
            error = abs(visits(mdp, rewards) - shown).max()
            yield Result(f"seed {seed}, {name}", seconds, f"s (occupancy error {error:.2g})")
        fastest = min(seconds for name, (_, seconds) in fits.items() if not name.startswith("ours"))
        yield Result(f"seed {seed}, against the fastest peer", fastest / fits["ours, occupancy"][1], "×", at_least=100)
