"""Five tasks of Meta-World (Yu et al., 2020) as one environment that can demonstrate them. It needs `metaworld`."""

from collections.abc import Iterator

import gymnasium
import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

# The two faucet tasks begin alike, so only the video tells them apart.
TASKS = ["push-v3", "drawer-open-v3", "button-press-topdown-v3", "faucet-open-v3", "faucet-close-v3"]
REPEAT, LONGEST, AFTERWARDS = 3, 100, 3  # of each command; steps of an episode, and after its success
WOBBLE = np.array([0.15, 0.15, 0.15, 0])
OWN, OTHER = (-60, -50), (-160, -30)  # the cameras' azimuth and elevation


class Sawyer(gymnasium.Env):
    """The seed's remainder by 5 picks the task. Success is Meta-World's own flag, at any step so far."""

    metadata = {"render_fps": 80 / REPEAT}  # noqa: RUF012
    action_space = gymnasium.spaces.Box(-1, 1, (4,))

    def __init__(self) -> None:
        self.envs = [ALL_V3_ENVIRONMENTS[task]() for task in TASKS]
        for env in self.envs:  # new places at every reset, and the goal in the scripted policies' observation
            env._freeze_rand_vec, env._set_task_called, env._partially_observable = False, True, False
            env.seeded_rand_vec = True
            del env.sawyer_observation_space
        self.renderers = [mujoco.Renderer(env.model, 64, 64) for env in self.envs]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.task, info = seed % len(TASKS), {}
        while (options or {}).get("demo") and not info:
            frames = [self._start(OTHER, int(self.np_random.integers(2, 6)))["camera"]]
            frames += [self.step(action)[0]["camera"] for action in self.expert_actions(self.np_random)]
            info = {"demo": np.stack(frames)} if self.success else {}
        return self._start(OWN, REPEAT), info

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        for _ in range(self.repeat):
            self.state, *_, info = self.envs[self.task].step(action)
            self.success |= bool(info["success"])
        return self._observe(), float(self.success), False, False, {"success": self.success}

    def close(self) -> None:
        for renderer in self.renderers:
            renderer.close()

    def expert_actions(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Meta-World's scripted policy, with noise."""
        policy, since = ENV_POLICY_MAP[TASKS[self.task]](), 0
        for _ in range(LONGEST):
            action = policy.get_action(self.state.copy()).clip(-1, 1) + WOBBLE * rng.standard_normal(4)
            yield action.clip(-1, 1).astype(np.float32)
            if (since := since + self.success) > AFTERWARDS:
                return

    def _start(self, angles: tuple[int, int], repeat: int) -> dict:
        env, self.camera = self.envs[self.task], mujoco.MjvCamera()
        self.camera.lookat, self.camera.distance = (0, 0.72, 0.16), 1.0
        self.camera.azimuth, self.camera.elevation = angles
        env.seed(int(self.np_random.integers(2**31)))
        self.state, self.repeat, self.success = env.reset()[0], repeat, False
        return self._observe()

    def _observe(self) -> dict:
        renderer, shown = self.renderers[self.task], mujoco.MjvOption()
        shown.sitegroup[:] = TASKS[self.task] == "push-v3"  # elsewhere the goal's marker would give the task away
        renderer.update_scene(self.envs[self.task].data, self.camera, shown)
        for effect in mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION:
            renderer.scene.flags[effect] = False
        return {"camera": renderer.render(), "state": self.state[:4].astype(np.float32)}
