import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp, softmax

import onlooker
from benchmarks.grids import slippery, visits
from onlooker import MDP, OnlookerError, Reward
from onlooker.reward import mdp as module
from onlooker.reward.episodes import Episodes

CORNERS = [{}, {"discount": 0.8}, {"terminal": [1, 4]}, {"terminal": [0], "discount": 0.9}]


def random_mdp(seed=0, **options):
    rng = np.random.default_rng(seed)
    return MDP(rng.dirichlet(np.full(6, 0.3), (6, 3)), rng.normal(size=(6, 3, 2)), horizon=9, **options)


def by_definition(mdp, rewards):
    transitions, later, stages = mdp.transitions.toarray().reshape(6, 3, 6), np.zeros(6), []
    for _ in range(mdp.horizon):
        q = rewards + mdp.discount * (transitions @ later) * ~mdp.ended[:, None]
        stages.insert(0, (later := logsumexp(q, 1), q, softmax(q, 1)))
    transitions[mdp.terminal] = np.eye(6)[mdp.terminal, None]
    occupancy = [mdp.initial]
    for *_, policy in stages:
        occupancy.append(np.einsum("s,sa,sat->t", occupancy[-1], policy, transitions))
    return *map(np.array, zip(*stages, strict=True)), np.array(occupancy)


def run(mdp, rewards, count, rng):
    policy, transitions, episodes = mdp.solve(rewards).policy, mdp.transitions.toarray().reshape(6, 3, 6), []
    for _ in range(count):
        state, steps = rng.choice(6, p=mdp.initial), []
        for time in range(rng.integers(2, mdp.horizon + 1)):
            steps.append((state, action := rng.choice(3, p=policy[time, state])))
            if mdp.ended[state]:
                break
            state = rng.choice(6, p=transitions[state, action])
        episodes.append(np.array(steps))
    return episodes


@pytest.mark.parametrize("kept", [0, 1 << 20], ids=["checkpoints", "whole"])
@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("options", CORNERS)
def test_the_solution_is_that_of_the_dense_recursion(options, size, kept, monkeypatch):
    monkeypatch.setattr(module, "KEPT", kept)
    mdp, rewards = random_mdp(**options), np.random.default_rng(1).uniform(-size, size, (6, 3))
    found = mdp.solve(rewards)
    for ours, theirs in zip(
        (found.values, found.q, found.policy, found.occupancy), by_definition(mdp, rewards), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("loss", [Episodes.loss, Episodes.action_loss])
@pytest.mark.parametrize("options", CORNERS)
def test_gradients_match_differences_with_and_without_actions(options, loss):
    mdp, rng = random_mdp(**options), np.random.default_rng(2)
    episodes, rewards = run(mdp, np.zeros(6), 6, rng), rng.normal(size=18)
    evidence = Episodes(mdp, episodes[:3] + [each[:, 0] for each in episodes[3:]])
    slopes = [
        (loss(evidence, rewards + each)[0] - loss(evidence, rewards - each)[0]) / 2e-6 for each in 1e-6 * np.eye(18)
    ]
    np.testing.assert_allclose(loss(evidence, rewards)[1], slopes, atol=1e-5)


def test_weights_are_recovered_and_saved(tmp_path):
    mdp = random_mdp(terminal=[4], discount=0.9)
    episodes = run(mdp, mdp.features @ [1.0, -2.0], 300, np.random.default_rng(0))
    Reward.fit(mdp, episodes, model="linear").save(tmp_path)
    reward = onlooker.load(tmp_path)
    low, high = reward.intervals(0.999).T
    assert ((low < [1, -2]) & (high > [1, -2]) & (high - low < 1)).all()
    steps = next(each for each in episodes if not mdp.ended[each[:, 0]].any())
    chances = reward.solve().policy[np.arange(len(steps)), *steps.T]
    assert reward.log_likelihood([steps])[0] == pytest.approx(np.log(chances).sum())


def test_an_occupancy_is_matched():
    mdp, truth = slippery(8, np.random.default_rng(0))
    reward = Reward.fit(mdp, occupancy=(shown := mdp.solve(truth).occupancy[:-1].sum(0)))
    assert reward.converged and abs(visits(mdp, reward.rewards[:, 0]) - shown).max() < 1e-3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda mdp: MDP(np.ones((2, 1, 2)), horizon=3), "sum to 2"),
        (lambda mdp: MDP(sparse.eye_array(3, 2), horizon=3), "Transitions must be"),
        (lambda mdp: Reward.fit(mdp, [[0, 1], [0, 1, 8]]), "Episode 1 goes from state 1 to 8 in step 2"),
        (lambda mdp: Reward.fit(mdp, [[0] * 9]), "horizon is 6"),
        (lambda mdp: Reward.fit(mdp, [[(0, 7)]]), "lacks"),
        (lambda mdp: Reward.fit(mdp, occupancy=np.full(9, 7 / 9)), "sums to 7"),
        (lambda mdp: Reward.fit(mdp, [[0, 1]], method="max-margin"), "For an MDP"),
        (lambda mdp: Reward.given(mdp, np.ones(8)).route(0, 1), "solve"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(OnlookerError, match=message):
        mistake(slippery(3, np.random.default_rng(0))[0])
