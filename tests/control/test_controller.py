import numpy as np
import pytest
import transformers

import onlooker
from onlooker.control.pairs import draw_pairs
from onlooker.data.timeline import Timeline
from onlooker.errors import InputError, OnlookerError, OnlookerWarning
from onlooker.learning import devices
from onlooker.perception import pretrained

SMALL = {"members": 1, "width": 64, "steps": 500, "restraint": 0.1}


def drifting(actions):
    """A point that moves by its command."""
    return [{"position": moves.cumsum(0) - moves, "action": moves} for moves in actions]


def test_it_recovers_a_known_inverse_model_in_the_recordings_units():
    actions = np.random.default_rng(0).uniform(-1, 1, (40, 50, 2)) * (100, 0.01)
    controller = onlooker.Controller.fit(onlooker.Recording.from_arrays(drifting(actions)), horizon=1, settings=SMALL)
    assert controller.act([10, 0.01], [70, 0.005]) == pytest.approx(np.array([[60, -0.005]]), rel=0.1)
    assert controller.act([0, 0], [5000, 0])[0, 0] <= actions[..., 0].max() + 1e-3


def test_a_choice_is_never_answered_with_an_average():
    rng = np.random.default_rng(0)
    choices = rng.integers(3, size=(40, 50))
    moves = np.array([1.0, -1.0, 0.5])[choices]  # the order of the choices means nothing
    episodes = [{"position": m.cumsum() - m, "action": c} for m, c in zip(moves, choices, strict=True)]
    controller = onlooker.Controller.fit(onlooker.Recording.from_arrays(episodes), horizon=1, settings=SMALL)
    assert [controller.act([2], [2 + move]).item() for move in (1, -1, 0.5)] == [0, 1, 2]
    assert set(controller.shake(np.ones((3, 1), np.float32), 1, rng).ravel()) <= {0, 1, 2}


@pytest.mark.parametrize("seed", range(5))
def test_pairs_stay_in_one_episode_and_never_wait_before_moving(seed):
    rng = np.random.default_rng(seed)
    timeline = Timeline.of(rng.integers(1, 60, 8))
    moving = (rng.random(len(timeline)) < 0.3) | (timeline.last == np.arange(len(timeline)))
    starts, ends = draw_pairs(timeline, moving, 5, 300, rng)
    assert 50 < len(starts) == len(set(zip(starts, ends, strict=True))) <= 300
    for start, end in zip(starts, ends, strict=True):
        assert timeline.episode[start] == timeline.episode[end]
        assert 1 <= end - start <= 5
        assert moving[start] or not moving[start:end].any()


@pytest.fixture(scope="module")
def panning():
    """A camera that pans over a texture to the position that it is told."""
    rng = np.random.default_rng(0)
    scene = rng.integers(256, size=(4, 12, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    places = (30 + rng.integers(-2, 3, (20, 41)).cumsum(1)).clip(0, 60)

    def view(x):
        return scene[:, x : x + 32]

    episodes = [{"camera": np.stack([view(x) for x in xs[:-1]]), "state": xs[:-1], "action": xs[1:]} for xs in places]
    return view, places, onlooker.Recording.from_arrays(episodes, fps=10)


@pytest.fixture(scope="module")
def panner(panning):
    return onlooker.Controller.fit(panning[2], horizon=4, settings=SMALL)


def test_position_commands_end_at_the_subgoal_with_or_without_the_state(panning, panner):
    view = panning[0]
    for here, there in (30, 34), (27, 24), (35, 35):
        assert panner.act(view(here), view(there), state=[here]).shape == (4, 1)
        assert panner.act(view(here), view(there), state=[here])[-1, 0] == pytest.approx(there, abs=0.7)
        assert panner.act({"camera": view(here), "state": here}, view(there))[-1, 0] == pytest.approx(there, abs=0.7)
        assert panner.act(view(here), view(there))[-1, 0] == pytest.approx(there, abs=2)


def test_a_recorded_subgoal_is_met_exactly(panning, panner):
    view, places, _ = panning
    here, there = places[3, 10], places[3, 14]
    assert panner.act(view(here), view(there), state=[here], source=(3, 14))[-1, 0] == pytest.approx(there)
    with pytest.raises(InputError, match="not trained on a step 99"):
        panner.act(view(here), view(there), source=(3, 99))


def test_a_position_command_never_leaps_farther_than_a_recorded_one(panning, panner):
    view, places, _ = panning
    assert panner.act(view(5), view(places[3, 14]), state=[15], source=(3, 14))[0, 0] <= 15 + 3


@pytest.mark.parametrize("noise", [0, 3])
def test_a_camera_that_shows_nothing_is_ignored(panning, noise):
    view, _, recording = panning
    rng = np.random.default_rng(0)
    episodes = [
        {name: np.asarray(each[name]) for name in recording.streams}
        | {"blind": rng.normal(37, noise, (40, 16, 16, 3)).astype(np.uint8)}
        for each in recording
    ]
    with pytest.warns(OnlookerWarning, match="Nothing ever moves in blind"):
        controller = onlooker.Controller.fit(onlooker.Recording.from_arrays(episodes), horizon=4, settings=SMALL)
    now, later = ({"camera": view(x), "blind": np.full((16, 16, 3), x + 8, np.uint8)} for x in (30, 33))
    assert controller.act(now, later, state=[30])[-1, 0] == pytest.approx(33, abs=1)


def test_a_constant_throttle_is_not_a_position():
    actions = np.random.default_rng(0).uniform(-1, 1, (10, 50, 2)) * (1, 0) + (0, 0.3)
    controller = onlooker.Controller.fit(onlooker.Recording.from_arrays(drifting(actions)), settings={"steps": 5})
    assert not controller.method.commands_positions
    assert controller.act([0, 0], [1, 1])[:, 1] == pytest.approx(0.3)


def test_resnet_features_are_computed_once_a_frame(panning, tmp_path, monkeypatch):
    view, _, recording = panning
    layout = transformers.ResNetConfig(
        layer_type="basic", depths=[1] * 3, hidden_sizes=[16, 32, 256], embedding_size=16
    )
    transformers.ResNetForImageClassification(layout).save_pretrained(tmp_path / "resnet")
    monkeypatch.setenv("ONLOOKER_RESNET", str(tmp_path / "resnet"))
    extract, counts = pretrained.extract_features, []
    monkeypatch.setattr(pretrained, "extract_features", lambda *given: counts.append(len(given[1])) or extract(*given))

    for settings in {"steps": 1}, SMALL:
        controller = onlooker.Controller.fit(recording, horizon=4, method="resnet", settings=settings)

    assert sum(counts) == sum(map(len, recording))
    controller.save(tmp_path / "model")
    right, left = (onlooker.load(tmp_path / "model").act(view(30), view(x), state=[30])[-1, 0] for x in (33, 27))
    assert left < 29 < 31 < right


def test_a_missing_backbone_names_the_remedy(panning, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLOOKER_RESNET", str(tmp_path))
    with pytest.raises(OnlookerError, match="set ONLOOKER_RESNET"):
        onlooker.Controller.fit(panning[2], method="resnet")


def test_training_in_bf16_gives_a_working_controller(panning, monkeypatch):
    monkeypatch.setattr(devices, "has_native_bf16", lambda _: True)
    view, _, recording = panning
    settings = SMALL | {"width": 32, "steps": 150, "conv_steps": 2}
    controller = onlooker.Controller.fit(recording, horizon=4, settings=settings)
    right, left = (controller.act(view(30), view(x), state=[30]) for x in (33, 27))
    assert right.dtype == np.float32
    assert right[-1, 0] > left[-1, 0] + 1
