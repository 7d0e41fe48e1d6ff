import numpy as np
import pytest
import torch
from torch import nn

from onlooker.learning.adversarial import ConditionalGan
from onlooker.learning.training import seeded, train
from onlooker.learning.unet import PatchGan, UNet


@pytest.mark.parametrize(("size", "depth"), [((16, 16), 4), ((21, 35), 3), ((3, 5), 4), ((6, 4), 1)])
def test_a_unet_keeps_any_size_and_draws_each_picture_by_itself(size, depth):
    with seeded(0):
        unet, pictures = UNet(9, 2, width=4, depth=depth), torch.randn(3, 9, *size)
    drawn = unet(pictures)
    assert drawn.shape == (3, 2, *size)
    assert torch.allclose(drawn[:1], unet(pictures[:1]), atol=1e-5)


@pytest.mark.parametrize(("halvings", "patch", "cells"), [(1, 16, 126), (2, 34, 62), (3, 70, 30)])
def test_patches_are_as_wide_as_in_pix2pix(halvings, patch, cells):
    with seeded(0):
        judge = PatchGan(2, width=4, halvings=halvings)
    for layer in judge.layers[1:-1]:
        layer[1] = nn.Identity()  # normalising lets every pixel count a little
    target = torch.ones(1, 1, 256, 256, requires_grad=True)
    logits = judge(torch.ones_like(target), target)
    logits[0, 0, 15, 15].backward()
    assert logits.shape == (1, 1, cells, cells)
    assert target.grad[0, 0].any(0).sum() == patch


def test_the_losses_are_those_of_pix2pix():
    class Product(nn.Module):
        def forward(self, source, target):
            return source * target

    source, target, drawn = np.random.default_rng(0).normal(size=(3, 4, 1, 5, 5))
    gan, tensors = ConditionalGan(nn.Identity(), Product()), [torch.tensor(each) for each in (source, target, drawn)]
    real, fake = 1 / (1 + np.exp(-source * target)), 1 / (1 + np.exp(-source * drawn))
    assert gan.discriminator_loss(*tensors) == pytest.approx(-(np.log(real) + np.log(1 - fake)).mean() / 2)
    assert gan.generator_loss(*tensors, 7) == pytest.approx(-np.log(fake).mean() + 7 * np.abs(drawn - target).mean())


def test_training_teaches_the_generator_to_translate_and_the_discriminator_to_see_through_it():
    def sample(rng):
        source = torch.tensor(rng.choice([-1.0, 1.0], (8, 1, 1, 1))).float().expand(8, 1, 8, 8)
        return source, -source / 2 + torch.tensor(rng.normal(0, 0.3, source.shape)).float()

    with seeded(0):
        gan = ConditionalGan(UNet(1, 1, width=4, depth=1), PatchGan(2, width=8, halvings=1))
    train(gan, gan.objectives(learning_rate=5e-3), sample, steps=150, seed=0, identity="translation")
    source, target = sample(np.random.default_rng(1))
    drawn = gan.generator(source)
    assert (drawn + source / 2).abs().mean() < 0.15
    # The generator has no noise to draw the grain from.
    assert gan.discriminator(source, target).mean() > 0.5 > -0.5 > gan.discriminator(source, drawn).mean()
