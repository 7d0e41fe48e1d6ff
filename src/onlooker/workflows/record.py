"""Record a world as a LeRobot dataset: random exploration, or tasks beside their demonstrations."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import gymnasium
import numpy as np

from onlooker.errors import InputError
from onlooker.files import occupied, staged
from onlooker.progress import track
from onlooker.recordings import write_lerobot, write_video
from onlooker.recordings.encoding import FOR_LEARNING
from onlooker.worlds.demonstrator import record_demonstrations
from onlooker.worlds.errands import errands
from onlooker.worlds.explore import explore
from onlooker.worlds.hazards import Hazards
from onlooker.worlds.pairs import demonstrated

EPISODES, STEPS = 300, 100
SCENES = 1_000_000  # so that two recordings share no scene, and a run with a small seed meets a new one
DEFAULT_FPS = 10  # for environments that state no rate


def record(env: gymnasium.Env, folder: Path, *, episodes: int = EPISODES, steps: int = STEPS, seed: int = 0) -> Path:
    """A world that states a `task` in its metadata is driven by its scripted operator; any other, at random."""
    if episodes < 1 or steps < 2:
        raise InputError(f"Record at least 1 episode of 2 steps, not {episodes} of {steps}.")
    if env.action_space.shape is None:
        raise InputError(f"Cannot record commands in {env.action_space}. Wrap the environment to take one array.")
    if task := env.metadata.get("task"):
        seeds = range(SCENES * (seed + 1), SCENES * (seed + 1) + episodes)
        return _write(env, folder, track(record_demonstrations(env, seeds), "Demonstrating", episodes), task)
    walks = track(explore(env, episodes=episodes, steps=steps, seed=seed), "Exploring", episodes)
    return _write(env, folder, walks, "Explore at random.")


def record_pairs(env: gymnasium.Env, folder: Path, demos: Path, *, episodes: int = EPISODES, seed: int = 0) -> Path:
    """Episode N has the scene of the seed `SCENES` * (`seed` + 1) + N. Its demonstration is N.mp4 in `demos`."""
    if episodes < 1:
        raise InputError(f"Record at least 1 episode, not {episodes}.")
    if occupied(demos):
        raise InputError(f"{demos} already exists. Give a new or empty folder for the demonstrations.")
    if demos.resolve().is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(demos.resolve()):
        raise InputError(f"Neither of {folder} and {demos} may lie in the other. Give two separate folders.")

    def own(videos: Path) -> Iterator[dict[str, np.ndarray]]:
        for number, (episode, demo) in enumerate(
            demonstrated(env, range(first := SCENES * (seed + 1), first + episodes))
        ):
            write_video(videos / f"{number}.mp4", demo, _rate(env), FOR_LEARNING)
            yield episode

    with staged(demos) as draft:
        return _write(env, folder, track(own(draft), "Recording pairs", episodes), "Do what the demonstration shows.")


def record_errands(env: gymnasium.Env, folder: Path, *, episodes: int, seed: int = 0) -> Path:
    if not isinstance(env.unwrapped, Hazards) or episodes < 1:
        raise InputError("Only rooms-hazards has someone whose trips can be filmed, and it takes at least 1 episode.")
    return _write(
        env, folder, track(errands(env, episodes=episodes, seed=seed), "Filming", episodes), "Cross the flat.", False
    )


def _rate(env: gymnasium.Env) -> float:
    return env.metadata.get("render_fps") or DEFAULT_FPS


def _write(
    env: gymnasium.Env, folder: Path, walks: Iterable[dict[str, np.ndarray]], task: str, commanded: bool = True
) -> Path:
    """Streams get LeRobot's usual names, such as `observation.images.front`."""
    names = commanded and env.metadata.get("action_names")
    return write_lerobot(
        folder,
        ({_lerobot_name(name, values): values for name, values in walk.items()} for walk in walks),
        fps=_rate(env),
        task=task,
        robot_type=env.spec.id if env.spec else None,
        columns={"action": names} if names else None,
    )


def _lerobot_name(name: str, values: np.ndarray) -> str:
    if name == "action":
        return name
    return f"observation.images.{name}" if values.ndim == 4 else f"observation.{name}"
