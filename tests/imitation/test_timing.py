from itertools import product

import numpy as np
import pytest
import torch

from onlooker.data.action_spec import ActionColumn, ActionSpec, infer_action_spec
from onlooker.data.observations import stack, streams_of
from onlooker.data.timeline import Timeline
from onlooker.imitation.alignment import STRIDE_COSTS, warp
from onlooker.imitation.beats import beat_of_each, steps_on_beats
from onlooker.imitation.keyframes import key_frames
from onlooker.learning.heat import peak
from onlooker.learning.odometry import odometry
from onlooker.learning.pixels import as_bytes, as_floats, glimpse, grid, nudge
from onlooker.recordings import Recording
from tests.sorting import Sorting


@pytest.mark.parametrize("seed", range(4))
def test_time_warping_finds_the_cheapest_way_of_all(seed):
    costs = np.random.default_rng(seed).uniform(0, 4, (3, 6, 7))
    ways = [np.r_[0, np.cumsum(each)] for each in product(range(len(STRIDE_COSTS)), repeat=5) if sum(each) == 6]
    for table, found in zip(costs, warp(costs), strict=True):
        totals = [table[np.arange(6), way].sum() + STRIDE_COSTS[np.diff(way)].sum() for way in ways]
        assert found.tolist() == ways[np.argmin(totals)].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_pauses_and_sensor_noise_leave_the_beats_as_they_were(seed):
    rng, demo = np.random.default_rng(seed), Sorting().reset(seed=seed, options={"demo": True})[1]["demo"]
    sources = np.repeat(np.arange(len(demo)), rng.choice([1, 3, 40], len(demo), p=[0.5, 0.4, 0.1]))
    slow = (demo[sources] + rng.normal(0, 3, (len(sources), 64, 64, 3))).clip(0, 255).astype(np.uint8)
    assert abs(sources[steps_on_beats(beat_of_each(slow))] - steps_on_beats(beat_of_each(demo))).max() <= 2


def pour(lift):
    """Speeds x, y and tilt, and a grip: go, grasp, go on with a lift, tip, and set upright."""
    legs = [((1, 0.6, 0, 0), 6), ((0, 0, 0, 1), 1), ((1, lift, 0, 1), 2), ((1, -lift, 0, 1), 2)]
    legs += [((0, 0, 1, 1), 4), ((0, 0, -1, 1), 4), ((0, 0, 0, 1), 1)]
    return np.repeat([command for command, _ in legs], [steps for _, steps in legs], axis=0).astype(float)


@pytest.mark.parametrize("positions", [False, True])
def test_key_frames_are_the_grasp_the_turning_points_and_the_end(positions):
    speeds, timeline = np.vstack([pour(0.1), pour(6)]), Timeline.of([20, 20])
    travel = np.vstack([each.cumsum(0) for each in np.split(speeds[:, :3], 2)])
    places, commands = (travel - speeds[:, :3])[:, :2] / 10, np.c_[travel, speeds[:, 3]] if positions else speeds
    commands[:, 0] += np.random.default_rng(0).normal(0, 0.3, 40)
    kinds = ["position" if positions else "velocity"] * 3 + ["gripper"]
    spec = ActionSpec(tuple(ActionColumn(str(index), kind) for index, kind in enumerate(kinds)))
    assert [each.steps.tolist() for each in key_frames(timeline, places, commands, spec)] == [
        [7, 15, 19],
        [7, 9, 15, 19],
    ]


@pytest.mark.parametrize("absolute", [False, True])
def test_odometry_follows_the_hand_whatever_the_kind_of_command(absolute):
    env, episodes, places = Sorting(absolute=absolute), [], []
    for seed in range(20):
        observation, steps = env.reset(seed=seed)[0], []
        for action in env.expert_actions(None):
            steps.append(streams_of(observation) | {"action": action})
            places.append(env.hand.copy())
            observation = env.step(action)[0]
        episodes.append(stack(steps))
    recording = Recording.from_arrays(episodes)
    spec = infer_action_spec(recording, [recording.streams["action"]], [recording.streams[recording.cameras[0]]])
    assert [column.kind for column in spec] == ["position" if absolute else "velocity"] * 2 + ["gripper"]
    commands, places = np.vstack([each["action"] for each in episodes]), np.array(places)
    timeline = Timeline.of(map(len, recording))
    later = timeline.step > 0
    reckoned = odometry(commands, spec.get_mask("velocity"), timeline)[:, :2]
    assert (reckoned if absolute else places[timeline.first] + 0.06 * reckoned)[later] == pytest.approx(
        places[later], abs=1e-5
    )


def test_a_peak_lies_between_cells_and_ignores_a_far_rival():
    place, rival = torch.tensor([0.21, -0.43]), torch.tensor([-0.6, 0.6])
    blots = [-(grid(12, 16) - each).square().sum(1) / 0.02 for each in (place, rival)]
    assert peak(torch.logaddexp(blots[0], blots[1] - 1).view(1, 12, 16))[0] == pytest.approx(place, abs=0.015)


def test_a_nudged_place_still_shows_the_same_pixels():
    torch.manual_seed(1)
    pictures, place = np.random.default_rng(0).integers(256, size=(2, 24, 32, 3), dtype=np.uint8), torch.zeros(2, 2)
    [moved], shift = nudge(pictures, kept=1)
    assert shift[1].any()
    cut = glimpse(as_floats(moved).permute(0, 3, 1, 2), place + shift, 4).permute(0, 2, 3, 1)
    assert np.array_equal(as_bytes(cut), pictures[:, 10:14, 14:18])
