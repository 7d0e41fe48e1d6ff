import numpy as np
import pytest
import torch
from scipy import stats

import onlooker
from benchmarks.statics import Statics
from onlooker import Feasibility, OnlookerError, Parameters, Stacking
from onlooker.feasibility import acquisition, posterior
from onlooker.feasibility.networks import GraphNetwork, TopDownLstm
from onlooker.feasibility.outcomes import Outcomes
from onlooker.feasibility.review import review
from onlooker.worlds.towers import weighted_blocks

KNOWN, UNSEEN = (Stacking(weighted_blocks(7, np.random.default_rng(seed))) for seed in (0, 1))
TILTED = Statics(tilt=0.06)
SMALL = {"width": 16, "members": 3, "epochs": 8, "candidates": 100, "initial": 20, "learning_rate": 0.01}


class Hops(onlooker.Domain):
    """A user's own domain, with no more than it must have."""

    columns, lengths = ("length",), range(1, 4)

    def __init__(self, longest=1.0):
        self.longest = longest

    def next_steps(self, plans, rng):
        return rng.uniform(0, self.longest, (len(plans), 1))


def hop(plans):
    return [int(np.cumprod(plan[:, 0] < 0.6).sum()) for plan in plans]


def taught(model, outcome, rounds):
    for _ in range(rounds):
        plans = model.ask(10)
        model.tell(plans, outcome(plans))
    return model


@pytest.fixture(scope="module")
def stacker():
    model = Feasibility(KNOWN)
    TILTED.teach(model, 120, np.random.default_rng(0))
    return model


def test_it_leaves_its_prior_to_learn_a_tilted_table(stacker):
    towers = UNSEEN.build(*UNSEEN.knobs(2000, 4, np.random.default_rng(0)))
    built = TILTED.standing(towers.repeat(50, 0), np.random.default_rng(0))
    truth = (built == 4).reshape(-1, 50).mean(1)
    assert abs(stacker.predict(towers) - truth).mean() < 0.4 * abs(Statics().chance(towers, 50) - truth).mean()


def test_a_plan_comes_with_its_true_chance_and_beats_random_search(stacker):
    best = stacker.plan("overhang", domain=UNSEEN)
    built = TILTED.standing(best.steps[None].repeat(1000, 0), np.random.default_rng(0))
    assert best.chance == pytest.approx((built == len(best.steps)).mean(), abs=0.15)
    assert best.chance == pytest.approx(stacker.predict([best.steps])[0], abs=1e-5)
    assert best.expected > 1.2 * stacker.plan("overhang", domain=UNSEEN, planner="monte-carlo").expected


def test_plans_of_mixed_lengths_keep_their_order(stacker):
    plans = [plan[: 1 + number % 5] for number, plan in enumerate(stacker.ask(10))]
    np.testing.assert_allclose(stacker.predict(plans), [stacker.predict([plan])[0] for plan in plans], atol=1e-5)
    assert stacker.predict([]).shape == (0,)


def test_the_review_forecasts_from_earlier_outcomes_alone():
    rng = np.random.default_rng(0)
    coins = review(taught(Feasibility(Hops()), lambda plans: 3 * rng.integers(2, size=10), 6))
    hops = review(taught(Feasibility(Hops(), settings={"strategy": "random"}), hop, 6))
    assert np.mean((hops.forecasts > 0.5) == hops.worked) > 0.85 > np.mean((coins.forecasts > 0.5) == coins.worked)


def test_more_experiments_stop_being_worth_it(stacker):
    early, late = (
        review(stacker.knowing(stacker.outcomes.take(list(range(120)) * 3).take(range(n)))) for n in (20, 360)
    )
    assert late.enough and not early.enough and late.doubts[-1] < early.doubts[-1]


def test_a_users_domain_is_learned_planned_saved_and_carried_on(tmp_path):
    model = taught(Feasibility(Hops(longest=2.0), seed=3), hop, 6)
    best = model.plan(lambda plans: plans.sum((1, 2)))
    assert hop([best.steps]) == [3] and best.reward > 1.3
    model.save(tmp_path)
    loaded = onlooker.load(tmp_path)
    assert loaded.domain.longest == 2 and loaded.outcomes.succeeded == model.outcomes.succeeded
    np.testing.assert_array_equal(loaded.ask(5), model.ask(5))


def test_the_planner_finds_the_optimum_that_brute_force_finds():
    domain = Parameters({"speed": {"min": 0, "max": 1, "step": 0.05}, "tyre": ["slick", "knobbly", "worn"]})
    model = taught(Feasibility(domain), lambda plans: [int(p[0, 0] < (0.4, 0.8, 0.2)[int(p[0, 1])]) for p in plans], 8)
    every = np.array([[[speed / 20, tyre]] for speed in range(21) for tyre in range(3)])
    best = model.plan("speed")
    assert best.expected == pytest.approx((model.predict(every) * every[:, 0, 0]).max(), rel=1e-5)
    assert domain.describe(best.steps)[0]["tyre"] == "knobbly"


def test_ask_chooses_among_given_plans():
    model, offered = taught(Feasibility(Hops()), hop, 4), [[[0.05]], [[0.6]], [[0.95]]]
    assert model.ask(1, among=offered)[0].tolist() == [[0.6]]
    assert model.ask(1, among=offered)[0].tolist() != [[0.6]]


def test_what_always_failed_is_not_planned_for_its_great_reward():
    model = taught(
        Feasibility(Parameters({"load": [1, 2, 5, 10, 20, 50, 100]})),
        lambda plans: [int(p[0, 0] < 3) for p in plans],
        12,
    )
    assert model.plan("load").steps.tolist() == [[2]]


@pytest.mark.parametrize("seed", range(3))
def test_an_island_in_the_middle_is_found(seed):
    def inside(plans):
        return [int(np.hypot(*plan[0] - (0.35, 0.6)) < 0.2) for plan in plans]

    square = Parameters({"a": {"min": 0, "max": 1}, "b": {"min": 0, "max": 1}})
    assert inside([taught(Feasibility(square, seed=seed), inside, 10).plan("chance").steps]) == [1]


def test_a_domain_that_would_come_back_changed_is_not_saved(tmp_path):
    class Millimetres(Hops):
        def __init__(self, longest):
            self.longest = longest / 1000

    with pytest.raises(OnlookerError, match="other plans"):
        Feasibility(Millimetres(50)).save(tmp_path)


def test_bald_and_the_sequential_score_match_their_formulas():
    chances = torch.rand(6, 3, 4, generator=torch.Generator().manual_seed(0))
    values = chances.double().numpy()
    bald = stats.bernoulli.entropy(values.mean(2)) - stats.bernoulli.entropy(values).mean(2)
    score = sum(values.mean(2)[:, :step].prod(1) * bald[:, step] for step in range(3))
    np.testing.assert_allclose(acquisition.sequential(chances), score, atol=1e-5)


def test_a_batch_does_not_ask_one_question_twice():
    first, weaker = [0.05, 0.05, 0.95, 0.95], [0.15, 0.85, 0.15, 0.85]
    assert acquisition.varied(torch.tensor([first, first, first, weaker])[:, None], 2) == [0, 3]


def test_only_steps_that_were_tried_are_lessons():
    outcomes = Outcomes([np.zeros((4, 1)), np.zeros((2, 1)), np.zeros((3, 1))], [2, 2, 0])
    assert [worked.tolist() for _, worked in outcomes.steps()] == [[True, True, False], [True, True], [False]]
    assert [worked.tolist() for _, worked in outcomes.steps(2)] == [[True, True, False], [False]]
    assert [worked.tolist() for _, worked in outcomes.wholes()] == [[True], [False], [False]]


def test_the_posterior_matches_importance_sampling(monkeypatch):
    monkeypatch.setattr(posterior, "TAILS", 1e9)  # a plain Gaussian prior
    rng = np.random.default_rng(0)
    basis = np.c_[np.ones(600), rng.normal(size=(600, 2))]

    def chances(weights):
        return stats.norm.cdf(basis @ weights).reshape(-1, 3).prod(1)

    worked = rng.random(200) < chances([1.5, 1, -0.5])
    draws = rng.normal([1.5, 1, -0.5], 0.3, (5000, 3))  # for importance sampling
    logs = stats.bernoulli.logpmf(worked, stats.norm.cdf(draws @ basis.T).reshape(5000, -1, 3).prod(2)).sum(1)
    shares = np.exp(logs - (draws**2).sum(1) / 2 - stats.norm.logpdf(draws, [1.5, 1, -0.5], 0.3).sum(1))
    evidence = posterior.Evidence([torch.tensor(basis)], [torch.arange(600) // 3], torch.tensor(worked))
    mean, root, _ = posterior.fit_posterior(
        evidence, posterior.Prior(*torch.tensor([[0.0] * 3, [1.0] * 3]).double(), torch.arange(3))
    )
    np.testing.assert_allclose(mean, np.average(draws, 0, shares), atol=0.02)
    np.testing.assert_allclose(root.norm(dim=1), np.cov(draws.T, aweights=shares).diagonal() ** 0.5, rtol=0.25)


@pytest.mark.parametrize("every_pair", [False, True])
def test_a_graph_network_is_the_loop_that_the_paper_describes(every_pair):
    network, nodes = GraphNetwork(2, 3, 8, every_pair), torch.randn(5, 4, 3)
    both, updated = nodes.expand(2, -1, -1, -1).unbind(2), []
    for own, node in enumerate(both):
        senders = [other for at, other in enumerate(both) if at > own or (every_pair and at != own)]
        heard = sum((network.message(torch.cat([node, other], -1)) for other in senders), torch.zeros(2, 5, 8))
        updated.append(network.update(torch.cat([node, heard], -1)))
    torch.testing.assert_close(network(nodes), network.output(sum(updated) / 4)[..., 0])


def test_the_lstm_is_pytorchs_read_from_the_top():
    ours, peer, steps = TopDownLstm(1, 3, 8), torch.nn.LSTM(3, 8, batch_first=True), torch.randn(5, 4, 3)
    order = torch.arange(32).view(4, 8)[[0, 1, 3, 2]].flatten()
    with torch.no_grad():
        ours.gates.weight[0] = torch.cat([peer.weight_ih_l0, peer.weight_hh_l0], 1)[order].T
        ours.gates.bias[0, 0] = (peer.bias_ih_l0 + peer.bias_hh_l0)[order]
    torch.testing.assert_close(ours(steps), ours.output(peer(steps.flip(1))[1][0])[..., 0])


@pytest.mark.parametrize(("method", "per_step"), [("tgn", True), ("fcgn", False), ("lstm", True)])
def test_the_papers_networks_learn_and_are_saved(method, per_step, tmp_path):
    settings = SMALL | {"per_step": per_step, "strategy": "random"}
    model = taught(Feasibility(Hops(), method=method, settings=settings), hop, 20)
    short, long = model.predict([[[0.2], [0.2]], [[0.2], [0.9]]])
    assert short > 0.7 and long < 0.3
    model.save(tmp_path)
    assert onlooker.load(tmp_path).predict([[[0.2], [0.2]]]) == pytest.approx(short)


@pytest.mark.parametrize("strategy", ["sequential", "incremental", "greedy", "complete", "random"])
def test_every_strategy_asks_for_different_towers_of_the_blocks(strategy):
    model = Feasibility(KNOWN, method="tgn", settings=SMALL | {"strategy": strategy, "epochs": 1})
    Statics().teach(model, 20, np.random.default_rng(0))
    plans = model.ask(10)
    assert len({plan.tobytes() for plan in plans}) == 10
    assert all(2 <= len(KNOWN.identify(plan)[0]) <= 5 for plan in plans)
    if strategy == "incremental":
        stood = {each.tobytes() for towers, worked in model.outcomes.steps() for each in towers[worked]}
        assert all(len(plan) == 2 or plan[:-1].tobytes() in stood for plan in plans)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: model.tell([np.ones((2, 1))], [True]), "how many steps of plan 1"),
        (lambda model: model.tell([np.ones((2, 1))] * 2, [1, 3]), "plan 2 worked, from 0 to 2"),
        (lambda model: model.tell([np.ones((2, 1))], [1, 1]), "one count"),
        (lambda model: model.tell([[[1.0]], [[np.nan]]], [1, 1]), "In plan 2, a value is missing"),
        (lambda model: model.predict(np.ones((2, 1))), "list of plans"),
        (lambda model: model.ask(0), "from 1 to"),
        (lambda model: model.plan(lambda plans: 1.0), "one a plan"),
        (lambda model: model.plan(lambda plans: -plans.sum((1, 2))), "No plan has a reward above 0"),
        (lambda model: model.plan("tallest", domain=KNOWN), "knows steps of length"),
        (lambda model: Feasibility(KNOWN, method="tgn", settings={"per_step": False}), "needs per_step"),
    ],
)
def test_mistakes_are_named_and_change_nothing(mistake, message):
    model = Feasibility(Hops())
    with pytest.raises(OnlookerError, match=message):
        mistake(model)
    assert not len(model.outcomes)
