import warnings
from contextlib import closing

import cv2
import numpy as np
import pytest

import onlooker
from onlooker.errors import InputError, OnlookerWarning
from onlooker.monitoring import MonitorMethod, Reading, notes
from onlooker.recordings.encoding import FOR_WATCHING, Encoder
from tests.conveyor import FPS, belt, with_stranger

SMALL = {"size": 48}


def recording_of(runs):
    return onlooker.Recording.from_arrays(runs, FPS)


@pytest.fixture(scope="module")
def monitor():
    return onlooker.Monitor.fit(recording_of(map(belt, range(39))), false_alarms=0.025, settings=SMALL)


@pytest.fixture
def copy(monitor, tmp_path):
    monitor.save(tmp_path)
    return onlooker.load(tmp_path)


def faulty(kind, seed):
    frames = belt(seed)["camera"]
    if kind == "stranger":
        return with_stranger(frames)
    after = {
        "black": 0 * frames[20:],
        "frozen": frames[19:20].repeat(20, axis=0),
        "smeared": np.stack([cv2.blur(frame, (5, 5)) for frame in frames[20:]]),
        "runaway": belt(seed, steps=100)["camera"][20::4],
    }[kind]
    return np.concatenate([frames[:20], after])


@pytest.mark.parametrize(
    ("kind", "why"),
    [("stranger", "appearance"), ("smeared", "appearance"), ("runaway", "motion"), ("frozen",) * 2, ("black",) * 2],
)
def test_a_fault_alarms_within_a_second_and_is_named(monitor, kind, why):
    [event] = monitor.watch(faulty(kind, seed=101)).events
    assert 20 <= event.first < 20 + FPS
    assert (event.why, event.stream, event.start) == (why, "camera", event.first / FPS)


def test_an_alarm_says_where(monitor):
    watch = monitor.watch(faulty("stranger", seed=101))
    assert watch.events[0].where == pytest.approx((54 / 64, 8 / 48), abs=0.1)
    assert str(watch.events[0]) == "unusual appearance in camera, at the top right"
    assert watch.heat["camera"].max((1, 2)) == pytest.approx(watch.scores, rel=1e-5)


def test_normal_runs_seldom_alarm(monitor):
    assert sum(monitor.watch(belt(seed)).alarms.any() for seed in range(200, 220)) <= 2


def test_a_joint_that_slips_alarms_although_the_picture_is_normal(monitor):
    run = belt(101)
    run["state"][25:] *= 0.5
    assert not monitor.watch(run["camera"]).alarms.any()
    [event] = monitor.watch(run).events
    assert (event.first, event.why, event.stream) == (25, "state", "state")


def test_scores_use_only_the_past_and_are_the_same_live(monitor, copy):
    frames = faulty("stranger", seed=102)
    whole = monitor.watch(frames)
    assert np.array_equal(monitor.watch(frames[:15]).scores, whole.scores[:15])
    assert np.array_equal(monitor.watch(iter(frames)).scores, whole.scores)
    buffer, live = frames[0].copy(), []
    for frame in frames:
        buffer[:] = frame  # drivers reuse their buffers
        live.append(copy.step(buffer))
        copy.watch(frames[:2])
    assert [verdict.score for verdict in live] == whole.scores.tolist()
    assert [verdict.alarm for verdict in live] == whole.alarms.tolist()


def test_rehearsal_scores_frames_as_watching_does_even_across_chunks(monitor, monkeypatch):
    monkeypatch.setattr(notes, "CHUNK", 25)
    run, recall = recording_of([belt(7, steps=60)]), monitor.method.by_stream["camera"]
    with notes.Notes.of(recall, run) as written:
        levels = recall.levels(written.read([0]), recall.knowledge())
    rehearsed = onlooker.monitoring.cues.Norms(*recall.norms.numpy()).scores(levels) / monitor.calibration.threshold
    assert rehearsed == pytest.approx(monitor.watch(run[0]["camera"]).scores, abs=0.01)


@pytest.mark.parametrize("change", [{"colour": (30, 220, 60)}, {"speed": 4.0}])
def test_an_accepted_run_and_its_like_are_normal_and_nothing_is_forgotten(copy, tmp_path, change):
    flagged, alike = belt(300, **change), belt(300, steps=30, **change)
    others = [belt(301)["camera"], faulty("stranger", 302), faulty("smeared", 303)]
    before = [copy.watch(each) for each in others]
    alike["camera"] ^= 1
    assert (alarms := copy.watch(alike).alarms.sum()) >= 10
    copy.accept(flagged)
    copy.save(tmp_path)
    loaded = onlooker.load(tmp_path)
    assert not loaded.watch(flagged).alarms.any()
    assert loaded.watch(alike).alarms.sum() <= 0.1 * alarms
    for frames, old in zip(others, before, strict=True):
        new = loaded.watch(frames)
        assert (new.scores <= old.scores + 1e-9).all()
        assert new.alarms.any() == old.alarms.any()
    assert loaded.card.unseen(recording_of([flagged])) == []


def test_its_size_does_not_grow_with_the_recording(monitor):
    fewer = onlooker.Monitor.fit(recording_of(map(belt, range(9))), false_alarms=0.1, settings=SMALL)
    assert sum(t.nbytes for t in fewer.pack()[1].values()) == sum(t.nbytes for t in monitor.pack()[1].values())


@pytest.mark.parametrize("keyframes", [2, 10, 250])
def test_a_frozen_camera_shows_through_a_video_codec(monitor, tmp_path, keyframes):
    frames = np.concatenate([faulty("frozen", 101), faulty("frozen", 101)[20:]])
    with closing(Encoder(tmp_path / "a.mp4", (48, 64), FPS, FOR_WATCHING | {"g": str(keyframes)})) as encoder:
        for frame in frames:
            encoder.add(frame)
    assert monitor.watch(onlooker.open(tmp_path / "a.mp4")).events[-1].why == "frozen"


def test_a_camera_that_doubles_every_frame_is_not_frozen():
    runs = [{"camera": belt(seed, steps=15 if seed < 9 else 60)["camera"].repeat(2, axis=0)} for seed in range(10)]
    monitor = onlooker.Monitor.fit(recording_of(runs[:9]), false_alarms=0.1, settings=SMALL)
    assert "frozen" not in [event.why for event in monitor.watch(runs[9]).events]


@pytest.mark.parametrize("flaw", ["black", "frozen"])
def test_one_faulty_training_run_is_named_and_does_not_blind_it(flaw):
    runs = [{"camera": faulty(flaw, seed) if seed == 4 else belt(seed)["camera"]} for seed in range(19)]
    with pytest.warns(OnlookerWarning) as caught:
        monitor = onlooker.Monitor.fit(recording_of(runs), settings=SMALL)
    assert f"Episode 4 of arrays counts as an alarm: camera is {flaw}" in str(caught[0].message)
    assert monitor.false_alarms == 0.1
    assert all(monitor.watch(faulty(kind, 101)).alarms.any() for kind in ("stranger", "smeared", "frozen", "black"))


def test_a_camera_may_start_with_a_few_black_frames():
    def waking(frames, count):
        return np.concatenate([0 * frames[:count], frames])

    plain, woken = (
        onlooker.Monitor.fit(
            recording_of({"camera": waking(belt(seed)["camera"], count * (seed == 4))} for seed in range(9)),
            false_alarms=0.1,
            settings=SMALL,
        )
        for count in (0, 2)
    )
    frames = belt(101)["camera"]
    assert np.array_equal(woken.watch(waking(frames, 3)).scores, np.r_[0, 0, 0, plain.watch(frames).scores])
    assert plain.watch(waking(frames, 20)).events[0].why == "black"


def test_joints_under_another_name_are_not_ignored_silently(monitor):
    run = belt(0, 3)
    with pytest.warns(OnlookerWarning, match="knows them as 'state', but was given camera, joints"):
        monitor.watch({"camera": run["camera"], "joints": run["state"]})
    with pytest.warns(OnlookerWarning, match="cannot watch the joints"):
        monitor.step({"camera": run["camera"][0], "joints": run["state"][0]})


def test_a_share_of_runs_from_one_video_says_what_a_run_is():
    with pytest.warns(OnlookerWarning, match="cut into pieces: at most 10% of normal runs of 3 s"):
        onlooker.Monitor.fit(noise(np.random.default_rng(0), 1, 60 * FPS), false_alarms=0.1, method=Highest)


def test_pauses_and_darkness_that_normal_runs_have_do_not_alarm():
    def run(seed):
        frames = belt(seed, steps=20)["camera"]
        return {"camera": np.concatenate([0 * frames[:8], frames, frames[-1:].repeat(12, axis=0)])}

    monitor = onlooker.Monitor.fit(recording_of(map(run, range(19))), settings=SMALL)
    assert not monitor.watch(run(50)).alarms.any()
    stuck = np.concatenate([run(50)["camera"], run(50)["camera"][-1:].repeat(20, axis=0)])
    assert monitor.watch(stuck).events[-1].why == "frozen"


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 3), (37, 53), (300, 170)])
def test_pictures_of_any_shape_work_even_if_nothing_ever_changes(shape):
    still = np.full((6, *shape, 3), 100, np.uint8)
    monitor = onlooker.Monitor.fit(recording_of([{"camera": still}] * 3), false_alarms=0.25, settings=SMALL)
    assert not monitor.watch(still).alarms.any()
    assert monitor.watch(still + 100).alarms.all()


class Highest(MonitorMethod):
    """A user's own method: the score is the value itself."""

    def fit(self, recording, device):
        self.trained_on = {run["x"].tobytes() for run in recording}

    def watcher(self):
        return lambda view: Reading(float(view["x"][0]), "state", "x")


def noise(rng, runs, steps=10):
    return recording_of({"x": rng.exponential(size=steps)} for _ in range(runs))


def test_the_rate_that_was_asked_for_holds_on_average():
    rng, rates = np.random.default_rng(0), []
    for _ in range(150):
        monitor = onlooker.Monitor.fit(noise(rng, 18), false_alarms=0.2, method=Highest)
        rates.append(1 - (1 - np.exp(-monitor.calibration.threshold)) ** 10)  # the exact chance that a run tops it
    assert monitor.false_alarms == 0.2
    assert len(monitor.method.trained_on) + monitor.calibration.runs == 18
    assert np.mean(rates) == pytest.approx(0.2, abs=0.04)


def test_the_default_keeps_its_rate_although_it_learns_from_every_run():
    rng, alarmed = np.random.default_rng(0), []
    for _ in range(25):
        walks = [{"x": rng.normal(size=(20, 3)).cumsum(0)} for _ in range(29)]
        monitor = onlooker.Monitor.fit(recording_of(walks[:19]), false_alarms=0.2, settings=SMALL)
        alarmed += [monitor.watch(walk).alarms.any() for walk in walks[19:]]
    assert 0.08 <= np.mean(alarmed) <= 0.26


def test_too_few_runs_give_the_strictest_threshold_and_say_what_holds():
    recording = noise(np.random.default_rng(0), 8)
    with pytest.warns(OnlookerWarning, match="at most 20% of normal runs of 1 s alarm"):
        monitor = onlooker.Monitor.fit(recording, false_alarms=0.01, method=Highest)
    unseen = [run["x"].max() for run in recording if run["x"].tobytes() not in monitor.method.trained_on]
    assert (monitor.false_alarms, monitor.calibration.threshold) == (0.2, max(unseen))


def test_one_long_video_takes_a_rate_per_hour():
    rng, rates = np.random.default_rng(0), []
    for _ in range(12):
        with warnings.catch_warnings(action="error"):
            monitor = onlooker.Monitor.fit(noise(rng, 1, 1800 * FPS), false_alarms="30/h", method=Highest)
        rates.append(np.exp(-monitor.calibration.threshold) * 3600 * FPS)
    assert 15 < monitor.calibration.per_hour <= 30
    assert np.mean(rates) == pytest.approx(monitor.calibration.per_hour, rel=0.45)


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, float("nan"), True, None, "often", "1/week", "0/h", "100%"])
def test_a_rate_that_makes_no_sense_is_refused(rate):
    with pytest.raises(InputError, match="false_alarms cannot be"):
        onlooker.Monitor.fit(recording_of([belt(0, 3)] * 2), false_alarms=rate)


def test_mistakes_name_their_cause(monitor):
    run = belt(0)
    for given, message in [
        (run["camera"][0], "one picture"),
        ("video.mp4", "onlooker.open"),
        ({"top": run["camera"]}, "needs 'camera'"),
        ({"camera": run["camera"], "state": run["state"][:, :1]}, "was trained on"),
        (onlooker.Recording.from_arrays([run], 30), "learned motion at 10 fps"),
        (recording_of([run, run]), "one at a time"),
    ]:
        with pytest.raises(InputError, match=message):
            monitor.watch(given)
    with pytest.raises(InputError, match="only 12 steps"):
        onlooker.Monitor.fit(recording_of([belt(0, 12)]))


@pytest.mark.filterwarnings("ignore::onlooker.errors.OnlookerWarning")
def test_it_points_to_a_training_run_that_is_not_normal():
    runs = [belt(seed) for seed in range(9)]
    runs[6]["camera"] = with_stranger(runs[6]["camera"], 31, 32)
    monitor = onlooker.Monitor.fit(recording_of(runs), false_alarms=0.1, settings=SMALL)
    assert monitor.calibration.strangest in ("episode 6 at 3.1 s", "episode 6 at 3.2 s")
