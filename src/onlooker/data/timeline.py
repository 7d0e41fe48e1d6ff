"""The frames of all episodes in one row: who follows whom, where the robot pauses, and what is held out."""

from collections.abc import Iterable

import numpy as np

from onlooker.numerics.neighbors import nearest_strangers

STILL = 0.05  # less change than this share of a horizon's usual change is standing still
HELD_OUT = 0.1  # share of episodes that only validate


class Timeline:
    """`episode[i]` is the episode of frame `i`; `first[i]` and `last[i]` are the frames at that episode's ends."""

    def __init__(self, episode: np.ndarray) -> None:
        self.episode = episode
        self.first = np.searchsorted(episode, episode)
        self.last = np.searchsorted(episode, episode, side="right") - 1
        self.step = np.arange(len(episode)) - self.first

    @classmethod
    def of(cls, lengths: Iterable[int]) -> "Timeline":
        lengths = list(lengths)
        return cls(np.repeat(np.arange(len(lengths)), lengths))

    def __len__(self) -> int:
        return len(self.episode)

    @property
    def starts(self) -> np.ndarray:
        """The first frame of each episode."""
        return np.flatnonzero(self.step == 0)

    @property
    def followed(self) -> np.ndarray:
        """Whether each frame has a successor in its episode."""
        return self.last > np.arange(len(self))

    def later(self, steps: int | np.ndarray, frames: np.ndarray | None = None) -> np.ndarray:
        """The frames so many steps after `frames` (by default, all), stopping at the end of each episode."""
        frames = np.arange(len(self)) if frames is None else frames
        return np.minimum(frames + steps, self.last[frames])

    def usual_change(self, features: np.ndarray, steps: int) -> float:
        """The mean squared distance between frames so many steps apart."""
        frames = np.arange(0, len(self), 1 + len(self) // 20_000)
        return float(np.square(features[self.later(steps, frames)] - features[frames]).sum(1).mean())

    def levelled(self, features: Iterable[np.ndarray], steps: int) -> np.ndarray:
        """Groups of features side by side, each scaled to usually change by 1 in so many steps."""
        return np.hstack([each / (self.usual_change(each, steps) ** 0.5 or 1) for each in features])

    def moving(self, features: Iterable[np.ndarray], horizon: int) -> np.ndarray:
        """Whether each frame is followed by change. Of a pause only the last frame is, and an episode's last counts."""
        joined = self.levelled(features, horizon)
        moving = ~self.followed
        kept = joined[-1]
        for frame in reversed(range(len(self))):
            change = joined[frame] - kept
            if moving[frame] or change @ change > STILL**2:
                moving[frame], kept = True, joined[frame]
        return moving

    def strangers(self, points: np.ndarray, horizon: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's nearest from another time: another episode, or over two horizons away in its own."""
        times = np.arange(len(self)) + self.episode * (2 * horizon + 1)
        return nearest_strangers(points, times, count=count, apart=2 * horizon)

    def look_alikes(self, features: Iterable[np.ndarray], horizon: int) -> np.ndarray:
        """For each frame, the most similar from another time, or itself if there is none."""
        found = self.strangers(self.levelled(features, horizon), horizon, count=1)[0][:, 0]
        return np.where(found < 0, np.arange(len(self)), found)

    def held_out(self, seed: int) -> np.ndarray:
        """Whether each frame is kept for validation: whole episodes or, with fewer than five, the end of each."""
        episodes = np.unique(self.episode)
        if len(episodes) < 5:
            return self.step > (1 - HELD_OUT) * (self.last - self.first)
        chosen = np.random.default_rng(seed).permutation(episodes)[: max(1, round(HELD_OUT * len(episodes)))]
        return np.isin(self.episode, chosen)

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The frames with a successor: those to learn from, and those held out."""
        followed, held_out = self.followed, self.held_out(seed)
        return np.flatnonzero(followed & ~held_out), np.flatnonzero(followed & held_out)
