"""Push-T and Meta-World as tasks: demonstrations to learn from, and episodes to score a policy in.

They need gym-pusht and metaworld; see docs/benchmarks.md.
"""

import itertools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from onlooker.data.observations import stack

Streams = dict[str, np.ndarray]
Actor = Callable[[Streams], np.ndarray]

FIRST_TEST_SEED = 100_000


class PushT:
    """LeRobot's protocol: 300 steps from a random start, with success at a coverage above 0.95."""

    name, fps, test_count = "Push-T", 10, 100

    def __init__(self, data: Path) -> None:
        from gym_pusht.envs import PushTEnv

        self.env = PushTEnv(obs_type="pixels_agent_pos")
        self.path = data / "pusht/demonstrations.npz"

    def collect_demonstrations(self) -> list[Streams]:
        """The file has states and actions, so the images are rendered."""
        self.env.reset(seed=0)
        stored = np.load(self.path)
        states, actions = stored["state"], stored["action"]
        streams = {"camera": np.stack(list(map(self._render, states))), "state": states[:, :2], "action": actions}
        spans = itertools.pairwise([0, *stored["ends"]])
        return [{name: values[start:end] for name, values in streams.items()} for start, end in spans]

    def score_episode(self, act: Actor, index: int) -> float:
        """The best coverage as a fraction of 0.95, so 1 is a success."""
        observation, _ = self.env.reset(seed=FIRST_TEST_SEED + index)
        rewards = [0.0]
        while len(rewards) <= 300 and rewards[-1] < 1:
            action = act({"camera": observation["pixels"], "state": observation["agent_pos"].astype(np.float32)})
            observation, reward, *_ = self.env.step(action)
            rewards.append(reward)
        return max(rewards)

    def _render(self, state: np.ndarray) -> np.ndarray:
        pusher_x, pusher_y, block_x, block_y, angle = state.tolist()
        self.env.block.angle = angle  # this moves the block's origin, so it comes first
        for body, position in (self.env.agent, (pusher_x, pusher_y)), (self.env.block, (block_x, block_y)):
            body.position = position
            self.env.space.reindex_shapes_for_body(body)
        return self.env.get_obs()["pixels"]


class MetaWorld:
    """25 demonstrations by the package's expert, seen by a fixed and a wrist camera. Each action is sent twice."""

    fps, test_count = 40, 25

    def __init__(self, name: str) -> None:
        os.environ.setdefault("MUJOCO_GL", "egl")
        import mujoco
        from metaworld import env_dict, policies

        self.name = name
        self.env = env_dict.ALL_V3_ENVIRONMENTS[f"{name}-v3"]()
        self.expert = policies.ENV_POLICY_MAP[f"{name}-v3"]()
        # New positions at each reset, and the goal in the expert's observation.
        vars(self.env).update(
            _freeze_rand_vec=False, _set_task_called=True, _partially_observable=False, seeded_rand_vec=True
        )
        vars(self.env).pop("sawyer_observation_space")
        self.env.model.vis.quality.offsamples = 0
        self.renderer = mujoco.Renderer(self.env.model, 128, 128)
        for flag in mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION:
            self.renderer.scene.flags[flag] = False
        front = mujoco.MjvCamera()
        front.lookat, front.distance, front.azimuth, front.elevation = (0, 0.7, 0.1), 0.85, -110, -45
        self.cameras = {"front": front, "wrist": "behindGripper"}

    def collect_demonstrations(self) -> list[Streams]:
        runs = (self._run(lambda _: self.expert.get_action(self.truth.copy()), seed) for seed in itertools.count())
        return list(itertools.islice((stack(steps) for steps, succeeded in runs if succeeded), 25))

    def score_episode(self, act: Actor, index: int) -> float:
        return float(self._run(act, FIRST_TEST_SEED + index)[1])

    def _run(self, act: Actor, seed: int) -> tuple[list[Streams], bool]:
        import mujoco

        self.env.seed(seed)
        self.truth = self.env.reset()[0]
        mujoco.mj_forward(self.env.model, self.env.data)
        steps = []
        for _ in range(125):
            steps.append({name: self._render(camera) for name, camera in self.cameras.items()})
            steps[-1]["state"] = self.truth[:4].astype(np.float32)
            steps[-1]["action"] = np.clip(act(steps[-1]), -1, 1).astype(np.float32)
            results = [self.env.step(steps[-1]["action"]) for _ in range(2)]
            self.truth = results[-1][0]
            if any(info["success"] for *_, info in results):
                return steps, True
        return steps, False

    def _render(self, camera: object) -> np.ndarray:
        self.renderer.update_scene(self.env.data, camera)
        return self.renderer.render()
