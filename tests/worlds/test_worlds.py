import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from onlooker import worlds
from onlooker.errors import InputError
from onlooker.worlds.camera import RayCamera
from onlooker.worlds.explore import explore
from onlooker.worlds.particles import touches
from onlooker.worlds.patrol import patrol


@pytest.mark.parametrize("name", worlds.WORLDS)
def test_gymnasiums_checker_passes(name):
    check_env(worlds.make(name, render_mode="rgb_array").unwrapped)


def test_an_unknown_world_lists_ours():
    with pytest.raises(InputError, match="one of: arm, rooms, rooms-hazards, particles"):
        worlds.make("attic")


def test_touching_agrees_with_points_along_the_segment():
    rng, box = np.random.default_rng(0), np.array([-0.3, -0.2, 0.4, 0.1])
    for start, end in rng.uniform(-1, 1, (300, 2, 2)):
        points = np.linspace(start, end, 5000)
        assert touches(start, end, box) == ((points >= box[:2]) & (points <= box[2:])).all(1).any()


def test_the_door_opens_only_with_the_key():
    world = worlds.make("particles-door-key")

    def walk(*legs):
        return [world.step(np.float32(move))[0] for move, steps in legs for _ in range(steps)][-1]

    world.reset(options={"position": (0, 0.15), "key": False})
    assert walk(((0, -1), 5)) == pytest.approx([0, 0.05, 0])
    assert walk(((1, 1), 7), ((-1, -1), 7), ((0, -1), 5)) == pytest.approx([0, -0.45, 1], abs=1e-6)


def drive(pose, action, steps):
    env = worlds.make("rooms")
    env.reset(options={"pose": pose})
    return [env.step(np.float32(action))[-1]["pose"] for _ in range(steps)][-1]


def test_the_robot_moves_as_a_differential_drive():
    assert drive((-2, 1.2, 0), (1, 0), 10) == pytest.approx([-1, 1.2, 0], abs=0.04)
    assert drive((-1, 1.2, 0), (0, 1), 5) == pytest.approx([-1, 1.2, 1.5], abs=0.16)


def test_walls_stop_the_robot_and_doorways_do_not():
    assert drive((-1, 0.5, 0), (1, 0), 20)[0] == pytest.approx(-0.25, abs=0.02)
    assert drive((-1, 1.35, 0), (1, 0), 20)[0] > 0.9


def test_goals_lie_in_another_room_and_show_the_robot_there():
    env = worlds.make("rooms")
    for seed in range(10):
        _, info = env.reset(seed=seed, options={"goal": True})
        goal = env.unwrapped.goal
        assert (np.sign(goal[:2]) != np.sign(info["pose"][:2])).any()
        assert not info["success"]
        row, column = np.argwhere(np.ptp(info["goal"]["overhead"], axis=2) > 150).mean(0) + 0.5
        assert np.array([column - 32, 32 - row]) * 5.2 / 64 == pytest.approx(goal[:2], abs=0.15)


def test_redrawing_only_what_moves_gives_the_whole_picture():
    env = worlds.make("rooms").unwrapped
    whole = RayCamera(env.model, "overhead", (64, 64), oversample=2)
    whole.fixed = False
    for seed in range(5):
        assert np.array_equal(env.reset(seed=seed)[0]["overhead"], whole.render(env.data))


def test_exploration_is_seeded_and_pairs_each_view_with_the_command_after_it():
    first, again = (next(explore(worlds.make("particles"), episodes=1, steps=300, seed=4)) for _ in range(2))
    assert np.array_equal(first["state"], again["state"])
    moves = np.diff(first["state"], axis=0)
    free = moves.any(1)
    assert free.sum() > 10
    assert moves[free] == pytest.approx(0.1 * first["action"][:-1][free], abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_patrol_visits_every_room_and_swerves_round_the_pedestrian_without_touching(seed):
    env, poses, untouched = worlds.make("rooms"), [], []

    class Traced(gymnasium.Wrapper):
        def step(self, action):
            result, world = super().step(action), self.unwrapped
            poses.append(result[-1]["pose"][:2])
            untouched.append((world.data.contact.geom == world.model.geom("ground").id).any(1).all())
            return result

    normal, test = patrol(env, seed=seed), patrol(Traced(env), seed=seed, pedestrian=True)
    assert not normal["abnormal"].any()
    assert len(np.unique(np.sign(poses), axis=0)) == 4
    assert all(untouched)
    distances = np.linalg.norm(np.array(poses) - env.unwrapped.pedestrian, axis=1)
    assert 0.35 < distances.min() < 0.7
    red, green, blue = test["front"].astype(int).transpose(3, 0, 1, 2)
    shirt = ((red > 2 * green) & (abs(green - blue) < 8)).any((1, 2))
    assert shirt.any()
    assert test["abnormal"][shirt].all()
    assert test["abnormal"].mean() < 0.4
