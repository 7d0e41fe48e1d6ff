import numpy as np
import pytest

from onlooker.recordings import Recording, find_faults

MOVING = np.arange(60) * 0.5
PAUSING = np.r_[MOVING[:20], np.full(20, MOVING[20]), MOVING[20:40]]


def film(positions):
    """A soft spot of light that moves across a grey scene."""
    row = 60 + 180 * np.exp(-(((np.arange(48) - 8 - positions[:, None]) / 4) ** 2))
    return np.tile(row[:, None, :, None], (1, 16, 1, 3)).astype(np.uint8)


def faults(**streams):
    return [
        (fault.stream, fault.kind, fault.description) for fault in find_faults(Recording.from_arrays([streams], 10))
    ]


def test_a_pause_is_not_a_fault_even_with_noisy_joints():
    noise = np.random.default_rng(0).normal(0, 0.02, 60)
    assert faults(camera=film(PAUSING), state=PAUSING + noise) == faults(camera=film(PAUSING)) == []


def test_motion_out_of_view_is_not_a_fault():
    assert faults(camera=film(PAUSING), state=MOVING) == []


@pytest.mark.parametrize(("start", "stop"), [(20, 40), (30, 60), (0, 60)])
@pytest.mark.parametrize("witness", [MOVING, film(MOVING)], ids=["joints", "camera"])
def test_a_camera_that_stops_while_the_robot_moves_is_frozen(start, stop, witness):
    frames = film(MOVING)
    frames[start:stop] = frames[start]
    when = f"in {stop - start} of 60 steps, first at step {start} ({start / 10} s)" if start else "throughout"
    assert faults(camera=frames, other=witness) == [("camera", "frozen", f"frozen {when}")]


def test_a_freeze_at_speed_is_found_under_a_steady_command():
    frames = film(MOVING)
    frames[5:18] = frames[5]
    assert [kind for _, kind, _ in faults(camera=frames, throttle=np.ones(60))] == ["frozen"]


def test_a_black_camera_is_reported_once_and_a_first_black_frame_is_not():
    late = film(MOVING)
    late[0] = 0
    assert faults(dead=np.full_like(late, 3), late=late) == [("dead", "black", "black throughout")]


def test_values_that_are_not_numbers_are_counted():
    assert faults(state=[1, np.nan, 2, np.inf]) == [
        ("state", "nan", "NaN or infinite in 2 of 4 steps, first at step 1 (0.1 s)")
    ]
