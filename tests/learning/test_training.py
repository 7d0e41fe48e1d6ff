import itertools

import numpy as np
import pytest
import torch
from torch import nn

from onlooker.errors import InputError, TrainingError
from onlooker.learning import checkpoints, devices
from onlooker.learning.networks import perceptrons
from onlooker.learning.training import Objective, seeded, train
from onlooker.recordings import cache_folder

SLOPE = torch.tensor([[2.0], [-1.0]])


def fit_line(seed=0, steps=200, stop_at=None, calls=None, **options):
    calls = itertools.count() if calls is None else calls

    def sample(rng):
        if next(calls) == stop_at:
            raise KeyboardInterrupt
        return torch.tensor(rng.normal(size=(32, 2)), dtype=torch.float32) + 0.1 * torch.randn(32, 2)

    with seeded(seed):
        line = nn.Linear(2, 1)
    objective = Objective("error", lambda x: (line(x) - x @ SLOPE).square().mean(), line.parameters(), 0.1)
    history = train(line, [objective], sample, steps=steps, seed=seed, identity="line", **options)
    return line.weight.detach(), history


def test_it_finds_a_known_line():
    weight, history = fit_line()
    assert weight[0].tolist() == pytest.approx([2, -1], abs=0.03)
    assert history["step"] == list(range(20, 201, 20))
    assert history["error"][-1] < history["error"][0] / 100


def test_a_seed_reproduces_and_leaves_the_callers_random_state_alone():
    before = torch.get_rng_state()
    assert torch.equal(fit_line(1, 10)[0], fit_line(1, 10)[0])
    assert not torch.equal(fit_line(1, 10)[0], fit_line(2, 10)[0])
    assert torch.equal(before, torch.get_rng_state())


def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    unbroken = fit_line(steps=30, validate=lambda: torch.tensor(1.0))
    with pytest.raises(KeyboardInterrupt):
        fit_line(steps=30, stop_at=17, validate=lambda: torch.tensor(1.0))
    calls = itertools.count()
    resumed = fit_line(steps=30, calls=calls, validate=lambda: torch.tensor(1.0))
    assert next(calls) == 13
    assert torch.equal(resumed[0], unbroken[0])
    assert resumed[1] == unbroken[1]
    assert not list(cache_folder().glob("*.checkpoint"))


def test_resuming_keeps_the_moments_of_a_channels_last_convolution(monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)

    def fit(batches):
        with seeded(0):
            conv = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
        objective = Objective("size", lambda x: conv(x).square().mean(), conv.parameters(), 0.1)
        left = iter(range(batches))
        train(conv, [objective], lambda _: (next(left), torch.randn(2, 3, 5, 5))[1], steps=8, seed=0, identity="")
        return conv.weight

    unbroken = fit(8)
    with pytest.raises(StopIteration):
        fit(5)
    assert torch.equal(fit(3), unbroken)


def test_it_goes_back_to_weights_that_validated_clearly_better():
    layer = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(layer.weight)
    climb = Objective("climb", lambda _: -layer.weight.sum(), layer.parameters(), 0.1)
    train(
        layer, [climb], lambda _: None, steps=100, seed=0, identity="", validate=lambda: (layer.weight - 2).abs().sum()
    )
    assert layer.weight.item() == pytest.approx(2, abs=0.5)  # left alone, it would climb to 5


def test_nan_stops_it_with_the_step():
    layer = nn.Linear(1, 1)
    broken = Objective("broken", lambda _: layer.weight.sum() * torch.nan, layer.parameters(), 0.1)
    with pytest.raises(TrainingError, match="broken loss at step 1 is nan"):
        train(layer, [broken], lambda _: None, steps=5, seed=0, identity="nan")


def test_two_optimisers_train_a_gan_to_the_datas_mean():
    with seeded(0):
        gan = nn.ModuleDict({"generator": nn.Linear(1, 1), "critic": perceptrons(1, [1, 16, 1])})

    def score(values):
        return gan["critic"](values[None])

    def critic_loss(real):
        fake = gan["generator"](torch.randn_like(real))
        return nn.functional.softplus(-score(real)).mean() + nn.functional.softplus(score(fake)).mean()

    def generator_loss(real):
        return nn.functional.softplus(-score(gan["generator"](torch.randn_like(real)))).mean()

    objectives = [
        Objective("critic", critic_loss, gan["critic"].parameters(), 0.03, betas=(0.5, 0.99)),
        Objective("generator", generator_loss, gan["generator"].parameters(), 0.03, betas=(0.5, 0.99)),
    ]
    history = train(gan, objectives, lambda _: 3 + torch.randn(128, 1), steps=500, seed=0, identity="gan")
    assert gan["generator"].bias.item() == pytest.approx(3, abs=0.3)
    assert history["critic"][-1] == pytest.approx(2 * np.log(2), abs=0.05)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_is_used_only_where_native(monkeypatch, native, dtype):
    monkeypatch.setattr(devices, "has_native_bf16", lambda _: native)
    with devices.mixed_precision(torch.device("cpu")):
        assert nn.Linear(1, 1)(torch.ones(1)).dtype == dtype


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="'cuda:99' is not available"):
        devices.choose_device("cuda:99")
