import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import onlooker
from onlooker.control import ControlMethod
from onlooker.errors import InputError


@dataclass(frozen=True)
class ConstantConfig:
    share: float = 1.0


class Constant(ControlMethod):
    """A user's own method: always a share of the mean command."""

    Config = ConstantConfig

    def __init__(self, config, card):
        super().__init__(config, card)
        self.register_buffer("mean", torch.zeros(0))

    def fit(self, recording, device):
        self.mean = self.config.share * self.commands.fit(recording).mean(0, keepdim=True)
        return {}

    def act(self, view, subgoal, state, source):
        return self.mean.repeat(self.card.horizon, 1)


def recording(seed=0):
    rng = np.random.default_rng(seed)
    return onlooker.Recording.from_arrays(
        [{"position": rng.random((21, 2)), "action": np.linspace(0, 1, 21)} for _ in range(4)], fps=10
    )


def fit(method=Constant, **options):
    return onlooker.Controller.fit(recording()[:3], method=method, **options)


def answer(model):
    return model.act([0, 0], [1, 1])[0, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"method": ConstantConfig(0.5)},
        {"settings": {"share": 0.5}},
        {"method": "Constant", "settings": {"share": "0.5"}},
    ],
)
def test_a_method_is_chosen_by_config_class_or_name_and_survives_saving(tmp_path, options):
    fit(**options).save(tmp_path / "model")
    assert answer(onlooker.load(tmp_path / "model")) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "no method 'magic'. Choose from inverse, resnet"),
        ({"settings": {"shear": 1}}, "no setting 'shear'. Choose from: share"),
        ({"settings": {"share": "half"}}, "share must be a number"),
        ({"method": "inverse", "settings": {"steps": "0"}}, "steps must be above 0"),
        ({"method": "inverse", "settings": {"flow": "maybe"}}, "Choose from: true, false"),
    ],
)
def test_bad_methods_and_settings_list_the_choices(options, message):
    with pytest.raises(InputError, match=message):
        fit(**options)


def test_a_saved_model_describes_itself_and_knows_what_it_saw(tmp_path):
    model = fit(seed=7)
    model.save(tmp_path)
    card = onlooker.load(tmp_path).card
    assert card == model.card
    assert (card.seed, card.fps, [seen.id for seen in card.episodes]) == (7, 10, ["0", "1", "2"])
    assert card.unseen(recording()) == [3]
    assert card.unseen(recording(seed=1)) == [0, 1, 2, 3]  # the same ids, but other episodes


def test_saving_replaces_a_model_and_keeps_the_users_files_beside_it(tmp_path):
    fit().save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    fit(ConstantConfig(0.5)).save(tmp_path)
    assert answer(onlooker.load(tmp_path)) == pytest.approx(0.25)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]


@pytest.mark.parametrize("name", ["thesis.tex", "model.json"])
def test_saving_never_replaces_something_else(tmp_path, name):
    (tmp_path / name).write_text('{"format": "layers-model"}')
    for target in tmp_path, tmp_path / name:
        with pytest.raises(InputError, match="not an Onlooker model"):
            fit().save(target)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, '{"format": "layers-model"}')]


@pytest.mark.parametrize("failing", [".safetensors", ".json"])
def test_a_failed_save_leaves_the_old_model(tmp_path, monkeypatch, failing):
    fit().save(tmp_path)
    write = Path.write_bytes

    def full_disk(path, contents):
        write(path, contents[:10] if path.suffix == failing else contents)
        if path.suffix == failing:
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        fit(ConstantConfig(0.5)).save(tmp_path)
    assert answer(onlooker.load(tmp_path)) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"onlooker_format": 2}, "newer Onlooker"),
        ({"weights": "../elsewhere.safetensors"}, "not an Onlooker model"),
        ({"kind": "system"}, "damaged"),
        ({"method": "os.system"}, "no method 'os.system'"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(tmp_path, change, message):
    fit().save(tmp_path)
    description = tmp_path / "model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    with pytest.raises(InputError, match=message):
        onlooker.load(tmp_path)


def test_one_changed_byte_in_the_weights_is_noticed(tmp_path):
    fit().save(tmp_path)
    [weights] = tmp_path.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    with pytest.raises(InputError, match="damaged"):
        onlooker.load(tmp_path)
