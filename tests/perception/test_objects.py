import cv2
import numpy as np
import pytest
import torch
import transformers

import onlooker
from onlooker.data.timeline import Timeline
from onlooker.perception.discovery import discover_objects
from onlooker.perception.encoders import ENCODERS
from onlooker.perception.objects import ObjectEncoder
from onlooker.perception.segmentation import compute_moments, describe_shapes, embed_colors
from onlooker.perception.sequences import measure_jitter

HEIGHT, WIDTH = 72, 100
BACKGROUND = cv2.resize(np.random.default_rng(0).integers(90, 150, (6, 8, 1), np.uint8).repeat(3, 2), (WIDTH, HEIGHT))


def render_scene(object_position, arm_position):
    """An object of 3% of the image's width, and a dark arm of 20% that may cover it."""
    image = BACKGROUND.copy()
    x, y = object_position
    image[y : y + 3, x : x + 3] = 40, 60, 200
    return cv2.circle(image, arm_position, 10, (25, 25, 25), cv2.FILLED)


def sample_positions(count, seed):
    return np.random.default_rng(seed).integers((12, 12), (85, 57), (count, 2)).tolist()


@pytest.fixture(scope="module")
def recording():
    episodes = [
        [render_scene(position, arm) for arm in sample_positions(8, seed=10 + index)]
        for index, position in enumerate(sample_positions(20, seed=2))
    ]
    return onlooker.Recording.from_arrays([{"camera": np.stack(frames)} for frames in episodes])


@pytest.fixture(scope="module")
def encoder(recording):
    fitted = ObjectEncoder(recording.streams["camera"])
    fitted.fit(recording)
    return fitted


def find_object_slot(encoder):
    return int(np.linalg.norm(encoder.prototypes.numpy() - embed_colors(np.array([40, 60, 200])), axis=1).argmin())


def measure_position_errors(encoder, disturb):
    """In pixels, for unseen positions."""
    positions = np.array(sample_positions(20, seed=3))
    images = np.stack([disturb(render_scene(position, (0, 0))) for position in positions])
    found = encoder.measure_shapes(images)[:, find_object_slot(encoder), 1:3] * WIDTH + (WIDTH / 2 - 1, HEIGHT / 2 - 1)
    return np.linalg.norm(found - (positions + 1), axis=1)


def test_a_small_object_is_located_within_a_pixel(encoder):
    assert measure_position_errors(encoder, lambda image: image).max() < 1


def test_positions_survive_changed_lighting_and_a_shifted_camera(encoder):
    def disturb_image(image):
        return (np.pad(image, [(3, 0), (0, 4), (0, 0)], "reflect")[:HEIGHT, 4:] * (0.7, 0.75, 0.8)).astype(np.uint8)

    assert np.median(measure_position_errors(encoder, disturb_image)) < 1.5  # uncorrected, it would be 5


def test_an_undisturbed_image_is_not_resampled(encoder):
    image = render_scene((30, 30), (70, 40))
    assert np.array_equal(encoder.stabilizer.stabilize(image), image)


def test_a_hidden_object_keeps_its_last_position(encoder):
    visible, hidden = encoder.encode(np.stack([render_scene((20, 20), arm) for arm in ((70, 50), (21, 21))]))
    features = torch.stack([visible, hidden, encoder.track(hidden, visible)])
    visible, hidden, tracked = features.view(3, -1, 8)[:, find_object_slot(encoder)]
    assert hidden[1:3].abs().max() < 0.01 < visible[1:3].abs().min()
    assert tracked[0] == 0
    assert tracked[1:3] == pytest.approx(visible[1:3])


def test_a_pale_object_on_white_is_discovered():
    images = np.full((60, 48, 48, 3), 255, np.uint8)
    for image, center in zip(images, np.random.default_rng(0).integers(10, 38, (60, 2)).tolist(), strict=True):
        cv2.circle(image, center, 6, (143, 163, 184), cv2.FILLED, cv2.LINE_AA)
    objects = discover_objects(images, 1, np.random.default_rng(0))
    assert objects.prototypes[0] == pytest.approx(embed_colors(np.array([143, 163, 184])), abs=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (2, 66), (24, 32)])
def test_a_constant_camera_gives_constant_features(shape):
    recording = onlooker.Recording.from_arrays([{"camera": np.full((3, *shape, 3), 80, np.uint8)}])
    assert not ObjectEncoder(recording.streams["camera"]).fit(recording).any()


@pytest.mark.parametrize("seed", range(3))
def test_shapes_equal_the_moments_of_opencv(seed):
    mask = np.random.default_rng(seed).random((12, 20)).astype(np.float32) ** 8
    expected = cv2.moments(mask)
    mass, x, y, radius, _, _, skew_x, _ = describe_shapes(compute_moments(mask[..., None]))[0]
    assert mass == pytest.approx(expected["m00"])
    assert (20 * x + 9.5, 20 * y + 5.5) == pytest.approx((expected["m10"] / mass, expected["m01"] / mass))
    assert 20 * radius == pytest.approx(((expected["mu20"] + expected["mu02"]) / mass) ** 0.5, rel=1e-3)
    assert np.arctanh(skew_x) * (20 * radius) ** 3 == pytest.approx((expected["mu30"] + expected["mu12"]) / mass)


def test_jitter_is_the_fraction_of_white_noise():
    signal, noise = np.sin(np.arange(4000) / 50) * 2**0.5, np.random.default_rng(0).normal(size=4000)
    features = torch.tensor(np.stack([signal, 0.6 * signal + 0.8 * noise, 0 * signal], 1))
    assert measure_jitter(features, Timeline.of([4000])) == pytest.approx([0, 0.8, 0], abs=0.03)


def test_a_vision_transformer_encodes_live_images_as_it_did_the_recording(recording, tmp_path, monkeypatch):
    config = transformers.Dinov2Config(hidden_size=384, num_hidden_layers=1, num_attention_heads=2, mlp_ratio=1)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    monkeypatch.setenv("ONLOOKER_DINOV2", str(tmp_path))
    encoder = ENCODERS["dinov2-small"](recording.streams["camera"], 4)
    features = encoder.fit(recording[:2])
    assert encoder.encode(np.asarray(recording[1]["camera"])) == pytest.approx(
        features[8:], abs=0.05 * float(features.std())
    )
