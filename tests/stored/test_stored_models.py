"""Models saved by a release must open in every later one, and answer as they did. Never regenerate these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import onlooker
from onlooker.monitoring.ending import Course

HERE = Path(__file__).parent


def observe(x):
    """A bright bar at `x`, from 0 to 1, in a picture that is kept exactly and in one that is kept as JPEG."""

    def bar(height, width):
        row = 255 * np.exp(-(((np.linspace(0, 1, width) - x) / 0.2) ** 2))
        return np.tile(row[:, None] * (1, 0.5, 0.2), (height, 1, 1)).astype(np.uint8)

    return {"tiny": bar(4, 12), "wide": bar(2, 66), "state": np.float32([x])}


def answers(agent):
    walkthrough = agent.planner.plan(observe(0.1), observe(0.9))
    return {
        "sources": [list(source) for source in walkthrough.sources[1:-1]],
        "colours": [picture.mean((0, 1)).tolist() for picture in walkthrough.observations[2].values()],
        "commands": agent.controller.act(observe(0.3), observe(0.4)).tolist(),
    }


def imagined(agent):
    views = agent.planner.plan(observe(0.2), observe(0.7)).observations
    commands = agent.controller.act(observe(0.3), observe(0.4))
    return [
        *(np.r_[each["state"], each["tiny"].mean((0, 2)) / 255].tolist() for each in views),
        commands.ravel().tolist(),
    ]


def sweep(frames=12, speed=0.05, start=0.1):
    """The bar on its way to the right."""
    steps = [observe(start + speed * step) for step in range(frames)]
    return {"camera": np.stack([each["tiny"] for each in steps]), "state": np.stack([each["state"] for each in steps])}


@pytest.mark.parametrize("method", ["memory", "gan-hierarchy"])
def test_a_format_1_monitor_scores_as_it_did(method):
    expected = json.loads((HERE / "monitors-format-1.json").read_text())[method]
    monitor = onlooker.load(HERE / f"monitor-{method}-format-1")
    assert monitor.watch(sweep(speed=0.09)).scores == pytest.approx(np.array(expected), rel=0.05, abs=0.02)


def test_a_format_1_agent_answers_as_it_did():
    expected = json.loads((HERE / "agent-format-1.json").read_text())
    found = answers(onlooker.load(HERE / "agent-format-1"))
    assert found["sources"] == expected["sources"]
    assert np.array(found["colours"]) == pytest.approx(np.array(expected["colours"]), abs=1)
    assert np.array(found["commands"]) == pytest.approx(np.array(expected["commands"]), abs=2e-3)


@pytest.mark.parametrize("system", ["continuous", "one-hot", "binary"])
def test_a_format_1_agent_imagines_and_points_as_it_did(system):
    expected = json.loads((HERE / "imagining-format-1.json").read_text())[system]
    found = imagined(onlooker.load(HERE / f"imagining-{system}-format-1"))
    assert np.hstack(found) == pytest.approx(np.hstack(expected), abs=0.03)


def tall(streams):
    return streams | {"camera": streams["camera"].repeat(2, axis=1)}


def imitated(agent):
    agent.reset(demo=tall(sweep(speed=0.06))["camera"][:, :, ::-1])
    commands = [agent.act({name: values[step] for name, values in tall(sweep()).items()}) for step in range(3)]
    return np.r_[np.ravel(commands), agent.subgoal.picture.mean((0, 2)) / 255].tolist()


def test_a_format_1_agent_imitates_as_it_did():
    """One with the method sketch is put to work in tests/imitation."""
    expected = json.loads((HERE / "imitating-format-1.json").read_text())["pix2pix"]
    assert imitated(onlooker.load(HERE / "imitating-pix2pix-format-1")) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("method", ["conditions", "tgn", "lstm"])
def test_a_model_of_feasibility_of_format_1_answers_as_it_did(method):
    model, expected = (
        onlooker.load(HERE / f"feasibility-{method}-format-1"),
        json.loads((HERE / "feasibility-format-1.json").read_text()),
    )
    np.testing.assert_allclose(model.predict(expected["towers"]), expected[method]["chances"], atol=1e-4)
    assert model.outcomes.succeeded == expected[method]["succeeded"]


def test_an_experiment_of_format_1_keeps_every_trial_and_goes_on(tmp_path):
    experiment = onlooker.Experiment(shutil.copytree(HERE / "experiment-format-1", tmp_path / "copy"))
    trials = [[trial.plan.tolist(), trial.label, trial.told, trial.succeeded] for trial in experiment.trials()]
    assert trials == json.loads((HERE / "feasibility-format-1.json").read_text())["experiment"]
    assert [trial.number for trial in experiment.ask(1, more=True)] == [5]


@pytest.mark.parametrize("world", ["graph", "map", "mdp"])
def test_a_reward_of_format_1_answers_as_it_did(world):
    reward, expected = (
        onlooker.load(HERE / f"reward-{world}-format-1"),
        json.loads((HERE / "reward-format-1.json").read_text())[world],
    )
    np.testing.assert_allclose(reward.log_likelihood(expected["paths"]), expected["logs"], atol=1e-6)
    np.testing.assert_allclose(reward.intervals(), expected["intervals"])


def seen(x):
    return {name: values[0] for name, values in sweep(1, start=x).items()}


def steered(agent):
    """The chance of a plan, the tolls, and how the agent's monitor judges the end of a sweep."""
    frames, course = sweep(), Course(agent.monitor.ending, agent.monitor.method.streams)
    finished = [
        course.step({name: frames[name][step] for name in frames}) and course.looks_finished for step in range(12)
    ]
    chance, scores = agent.plan(seen(0.2), seen(0.6)).chance, agent.monitor.watch(sweep(speed=0.09)).scores
    return [chance, *agent.navigator.tolls.tolist(), *map(float, finished), *scores.tolist()]


def test_a_practised_agent_of_format_1_steers_and_watches_as_it_did():
    expected = json.loads((HERE / "practised-format-1.json").read_text())
    assert steered(onlooker.load(HERE / "practised-format-1")) == pytest.approx(expected, rel=0.05, abs=0.02)
