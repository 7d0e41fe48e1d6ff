"""A flat scene with no joint state: carry one of three discs to one of two trays. It shares nothing with `tabletop`."""

from typing import ClassVar

import cv2
import gymnasium
import numpy as np

DISCS, TRAYS = [(220, 50, 40), (40, 170, 70), (50, 90, 230)], [(240, 200, 60), (170, 90, 200)]
STRIDE, GRASP, INSIDE = 0.06, 0.045, 0.08
OWN, OTHER = np.array([[1, 0, 0], [0, 1, 0]]), np.array([[0.1, -0.8, 0.85], [-0.75, -0.1, 0.92]])


class Sorting(gymnasium.Env):
    """Commands are speeds and a grip of 0 or 1 or, with `absolute`, the place to be and the grip."""

    metadata: ClassVar = {"render_fps": 10}
    action_space = gymnasium.spaces.Box(-1, 1, (3,))
    observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)

    def __init__(self, person=False, absolute=False, side=64):
        self.person, self.absolute, self.side = person, absolute, side

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng, options = self.np_random, options or {}
        self.task = options.get("task", (rng.integers(3), rng.integers(2)))
        while True:
            self.places = rng.uniform((0.12, 0.12), (0.88, 0.78), (5, 2))
            if np.sort(np.linalg.norm(self.places[:, None] - self.places, axis=2))[:, 1].min() > 0.21:
                break
        self.hand, self.closed, self.held = np.array([rng.uniform(0.3, 0.7), 0.92]), False, None
        if not options.get("demo"):
            return self.observe(), {}
        person = Sorting(person=True, side=self.side)
        frames = [person.reset(seed=int(rng.integers(2**31)), options={"task": self.task})[0]]
        frames += [person.step(action)[0] for action in person.expert_actions(rng)]
        return self.observe(), {"demo": np.stack(frames)}

    def step(self, action):
        move = (action[:2] - self.hand) / STRIDE if self.absolute else action[:2]
        self.hand = (self.hand + STRIDE * np.clip(move, -1, 1)).clip(0, 1)
        gaps = np.linalg.norm(self.places[:3] - self.hand, axis=1)
        if action[2] > 0.5 and not self.closed and gaps.min() < GRASP:
            self.held = gaps.argmin()
        self.closed = action[2] > 0.5
        self.held = self.held if self.closed else None
        if self.held is not None:
            self.places[self.held] = self.hand
        disc, tray = self.task
        success = self.held is None and abs(self.places[disc] - self.places[3 + tray]).max() < INSIDE
        return self.observe(), 0.0, False, False, {"success": success}

    def expert_actions(self, rng):
        pace = rng.uniform(0.4, 1) if self.person else 1
        for thing, grip in (self.task[0], 0), (3 + self.task[1], 1):
            while (far := np.linalg.norm(way := (self.places[thing] - self.hand) / STRIDE)) > 0.01:
                yield self._command(way * min(1, pace / far), grip)
            yield from [self._command(np.zeros(2), 1 - grip)] * 2

    def observe(self):
        picture = np.full((256, 256, 3), (150, 160, 170) if self.person else (215, 205, 190), np.uint8)

        def at(place):
            return tuple((256 * (OTHER if self.person else OWN) @ (*place, 1)).astype(int).tolist())

        for place, colour in zip(self.places[3:], TRAYS, strict=True):
            cv2.fillPoly(picture, np.array([[at(place + 0.09 * np.array(c)) for c in SQUARE]]), colour)
        for place, colour in zip(self.places[:3], DISCS, strict=True):
            cv2.circle(picture, at(place), 11, colour, -1)
        body = (230, 170, 140) if self.person else (60, 60, 60)
        cv2.line(picture, at((0.5, 1.2)), at(self.hand + np.array([0, 0.06])), body, 18 if self.person else 9)
        cv2.circle(picture, at(self.hand), 11 if self.closed else 17, body, 6)
        picture = cv2.resize(picture, (self.side, self.side), interpolation=cv2.INTER_AREA)
        return (picture * (0.8, 0.85, 0.95)).astype(np.uint8) if self.person else picture

    def _command(self, speeds, grip):
        return np.float32([*(self.hand + STRIDE * speeds if self.absolute else speeds), grip])


SQUARE = (-1, -1), (1, -1), (1, 1), (-1, 1)
