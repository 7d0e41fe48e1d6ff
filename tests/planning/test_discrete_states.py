import itertools

import numpy as np
import pytest
import torch
from pyperplan.planner import search_plan
from pyperplan.search import breadth_first_search
from scipy.sparse.csgraph import shortest_path

import onlooker
from onlooker.errors import InputError
from onlooker.learning.training import seeded
from onlooker.planning import NoWay
from onlooker.planning.states import write_pddl

QUICK = {"warm_up": 200, "steps": 20, "batch": 64, "width": 32}


def belts():
    """On the belt at y = 0 things only move right. On that at y = 1 they wander."""
    rng, walks = np.random.default_rng(0), []
    for y in [0, 1] * 30:
        x = rng.uniform(-0.3, 1) + rng.uniform(-0.08 if y else 0.02, 0.08, 20).cumsum()
        walks.append({"place": np.float32(np.c_[x, np.full(20, y)][(x > 0) & (x < 1)])})
    return onlooker.Recording.from_arrays([each for each in walks if len(each["place"]) > 2], fps=8)


@pytest.fixture(scope="module")
def planners():
    systems = {"one-hot": {}, "binary": {"system": "binary"}}
    return {
        name: onlooker.Planner.fit(belts(), method="causal-infogan", settings=QUICK | own)
        for name, own in systems.items()
    }


@pytest.mark.parametrize("system", ["one-hot", "binary"])
def test_walkthroughs_keep_to_what_can_be_done(planners, system):
    planner = planners[system]
    assert planner.config.system == system
    for start, goal in ([0.1, 0], [0.9, 0]), ([0.9, 1], [0.1, 1]):
        x, y = np.transpose(planner.plan(start, goal).observations)
        assert abs(np.diff(x)).max() < 4 * 0.08
        assert set(y) == {start[1]}
    assert planner.search([0.9, 0], [0.1, 0]) is NoWay.UNCONNECTED
    assert planner.search([0.5, 0], [0.5, 1]) is NoWay.UNCONNECTED
    assert planner.search([0.5, 0], [5, 0]) is NoWay.UNFAMILIAR_GOAL


@pytest.mark.parametrize("system", ["one-hot", "binary"])
def test_sampled_transitions_follow_the_table_and_pass_gradients(planners, system):
    latent = planners[system].method.gan.system
    with seeded(0):
        drawn = latent.requires_grad_().transit(latent.states[[3] * 20_000])
    table = latent.log_transitions().detach().exp()
    assert table.sum(1) == pytest.approx(1, abs=1e-4)
    assert drawn.detach().mean(0) == pytest.approx(table[3], abs=0.015)
    gradients = torch.autograd.grad(drawn[:, 3].sum(), list(latent.parameters()), allow_unused=True)
    latent.requires_grad_(False)
    assert any(each is not None and each.abs().sum() > 0 for each in gradients)


def test_pyperplan_finds_the_shortest_way_of_the_exported_moves_or_none(planners, tmp_path):
    states = planners["binary"].states()
    linked = np.zeros((len(states.bits),) * 2)
    linked[tuple(np.transpose(list(states.moves)))] = 1
    hops, found = shortest_path(linked), []
    for start, goal in np.random.default_rng(0).uniform(0, 1, (12, 2, 2)):
        start[1], goal[1] = round(start[1]), round(goal[1])
        write_pddl(states, start, goal, tmp_path)
        plan = search_plan(tmp_path / "domain.pddl", tmp_path / "problem.pddl", breadth_first_search, None)
        found.append(np.inf if plan is None else len(plan))
        assert found[-1] == hops[states.of(start), states.of(goal)]
    assert np.inf in found
    assert any(1 < each < np.inf for each in found)
    with pytest.raises(InputError, match="system=binary"):
        write_pddl(planners["one-hot"].states(), start, goal, tmp_path)


def test_the_commands_draw_the_states_and_export_them(planners, command, tmp_path):
    planners["binary"].save(tmp_path / "model")
    code, result, _ = command("states model --json")
    assert (code, (tmp_path / result["output"]).exists()) == (0, True)
    assert {(each["from"], each["to"]) for each in result["moves"]} == set(planners["binary"].states().moves)
    code, result, _ = command("plan model --start 0.1,0 --goal 0.9,0 --pddl out --json")
    assert (code, result["views"][1]) == (0, "imagined")
    assert search_plan(tmp_path / "out/domain.pddl", tmp_path / "out/problem.pddl", breadth_first_search, None)


def test_a_goal_that_leaves_a_stream_open_is_sought_wherever_it_can_be_reached():
    apart = [{"x": np.asarray(each["place"])[:, :1], "belt": np.asarray(each["place"])[:, 1:]} for each in belts()]
    recording = onlooker.Recording.from_arrays(apart, fps=8)
    settings = QUICK | {"warm_up": 500, "size": 16}
    planner = onlooker.Planner.fit(recording, observation=["x", "belt"], method="causal-infogan", settings=settings)
    for belt, x in itertools.product((0, 1), (0.4, 0.6, 0.8)):
        *views, _ = planner.plan({"x": [0.1], "belt": [belt]}, {"x": [x]}).observations
        assert {each["belt"].item() for each in views} == {belt}
        assert views[-1]["x"] == pytest.approx(x, abs=0.2)
