"""A policy that LeRobot has trained, such as ACT."""

from typing import Any

import numpy as np
import torch

from onlooker.data.observations import Observation, matching_key, streams_of
from onlooker.errors import InputError, listed, needing
from onlooker.learning.devices import choose_device


class LeRobotPolicy:
    """From a checkpoint's folder, or its name on the Hugging Face Hub. `task` is for policies that read one."""

    def __init__(self, path: str, *, task: str = "", device: str | None = None) -> None:
        with needing("lerobot", "A LeRobot policy, with Python 3.12 or later,"):
            from lerobot.configs.policies import PreTrainedConfig
            from lerobot.policies import factory, utils
        self.task, self.device, self._prepare = task, choose_device(device), utils.prepare_observation_for_inference
        try:
            config = PreTrainedConfig.from_pretrained(path)
            config.device = str(self.device)
            self.policy = factory.get_policy_class(config.type).from_pretrained(path, config=config, strict=True)
            self.before, self.after = factory.make_pre_post_processors(
                config, path, preprocessor_overrides={"device_processor": {"device": config.device}}
            )
        except Exception as error:  # LeRobot has many kinds
            raise InputError(f"Cannot load the policy {path}: {error} Give its folder pretrained_model.") from error

    def reset(self) -> None:
        for part in self.policy, self.before, self.after:
            part.reset()

    @torch.inference_mode()
    def __call__(self, observation: Observation) -> np.ndarray:
        streams, frame = streams_of(observation), dict[str, Any]()
        for name in self.policy.config.input_features:
            if (key := matching_key(name, streams)) is None:
                raise InputError(f"The policy needs {name}, but the robot gives: {listed(streams)}.")
            frame[name] = streams[key] if streams[key].ndim == 3 else streams[key].astype(np.float32)
        batch = self.before(self._prepare(frame, self.device, self.task))
        return self.after(self.policy.select_action(batch))[0].float().cpu().numpy()
