"""A small world with the habits of real recordings: position commands, two noisy cameras, long pauses, and episodes
that end in their starting pose. A hand leaves home, carries a block across the table, and returns."""

import cv2
import gymnasium
import numpy as np

FPS = 10
HOME = np.array([0.5, 0.1, 0.0])  # x, y, grip


class Arm(gymnasium.Env):
    action_space = gymnasium.spaces.Box(0, 1, (3,))
    observation_space = gymnasium.spaces.Dict(
        top=gymnasium.spaces.Box(0, 255, (40, 40, 3), np.uint8),
        side=gymnasium.spaces.Box(0, 255, (24, 40, 3), np.uint8),
        state=gymnasium.spaces.Box(0, 1, (3,)),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.joints = HOME.copy()
        self.block = np.array([0.25, 0.7]) + self.np_random.uniform(-0.06, 0.06, 2)
        self.target = np.array([0.75, 0.7]) + self.np_random.uniform(-0.06, 0.06, 2)
        return self.observe(), {}

    def step(self, action):
        move = np.clip(0.6 * (action - self.joints), [-0.1, -0.1, -0.4], [0.1, 0.1, 0.4])  # motors lag behind
        if self.joints[2] > 0.6 and np.linalg.norm(self.joints[:2] - self.block) < 0.1:
            self.block = self.block + move[:2]
        self.joints = self.joints + move
        return self.observe(), 0.0, False, False, {}

    def observe(self):
        return {"top": self._draw(40), "side": self._draw(24)[:, ::-1], "state": self.joints.astype(np.float32)}

    def _draw(self, height):
        picture = np.full((height, 40, 3), 90, np.uint8)
        grip = 60 + 190 * self.joints[2]
        for place, radius, colour in (self.joints[:2], 4, (60, grip, 250)), (self.block, 2, (250, 60, 30)):
            centre = (16 * place * (40, height)).astype(int).tolist()
            cv2.circle(picture, centre, 16 * radius, colour, cv2.FILLED, cv2.LINE_AA, shift=4)
        return (picture + self.np_random.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8)


def demonstrate(seed):
    """One episode, with pauses of two to four seconds before, in the middle of and after the work."""
    arm, rng = Arm(), np.random.default_rng(seed)
    observation, _ = arm.reset(seed=seed)
    stops = [HOME, [*arm.block, 0], [*arm.block, 1], [*arm.target, 1], [*arm.target, 0], HOME]
    commands = []
    for leg, (here, there) in enumerate(zip(stops, [*stops[1:], HOME], strict=True)):
        commands += [here] * (rng.integers(2 * FPS, 4 * FPS) if leg in (0, 2, 5) else 2)
        ease = (1 - np.cos(np.linspace(0, np.pi, 5 if leg in (1, 3) else rng.integers(14, 20)))) / 2
        commands += list(np.array(here) + ease[:, None] * (np.array(there) - here))
    rows = []
    for command in np.float32(commands):
        rows.append(observation | {"action": command})
        observation, *_ = arm.step(command)
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
