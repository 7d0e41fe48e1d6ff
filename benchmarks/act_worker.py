"""LeRobot's ACT, in LeRobot's own environment. `benchmarks.act` starts it, and calls `Learner` through a pipe.

The network and its loss are LeRobot's. Its defaults suit 100,000 steps at 50 fps, so these settings differ from them:
chunks of 16 of which 8 are executed, a learning rate of 1e-4 outside the backbone, and bf16 where the CPU has it.
"""

import pickle
import sys
import time

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from safetensors.torch import load_file

CHUNK_STEPS, EXECUTION_STEPS, BATCH_SIZE, LEARNING_RATE = 16, 8, 8, 1e-4
BACKBONE = "timm/resnet18.tv_in1k"  # torchvision's ImageNet weights, which ACT starts from
IMAGE_MEAN, IMAGE_STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class Learner:
    def load_demonstrations(self, episodes):
        torch.manual_seed(0)
        self.streams = {name: torch.tensor(np.concatenate([each[name] for each in episodes])) for name in episodes[0]}
        lengths = torch.tensor([len(each["action"]) for each in episodes])
        self.last = (lengths.cumsum(0) - 1).repeat_interleave(lengths)
        self.cameras = [name for name, values in self.streams.items() if values.ndim == 4]
        self.moments = {name: torch.std_mean(self.streams[name].float(), 0) for name in ("state", "action")}
        inputs = {"observation.state": PolicyFeature(FeatureType.STATE, tuple(self.streams["state"].shape[1:]))}
        for name in self.cameras:
            shape = (3, *self.streams[name].shape[1:3])
            inputs[f"observation.images.{name}"] = PolicyFeature(FeatureType.VISUAL, shape)
        config = ACTConfig(
            input_features=inputs,
            output_features={"action": PolicyFeature(FeatureType.ACTION, tuple(self.streams["action"].shape[1:]))},
            chunk_size=CHUNK_STEPS,
            n_action_steps=EXECUTION_STEPS,
            pretrained_backbone_weights=None,
            device="cpu",
        )
        self.policy = ACTPolicy(config)
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        missing, _ = self.policy.model.backbone.load_state_dict(weights, strict=False)
        assert not missing, missing
        self.optimizer = torch.optim.AdamW(
            self.policy.get_optim_params(), LEARNING_RATE, weight_decay=config.optimizer_weight_decay, fused=True
        )
        self.step_count = 0

    def train_for(self, seconds):
        """Continue training for this much CPU time. Returns the number of steps so far."""
        self.policy.train()
        deadline = time.process_time() + seconds
        while time.process_time() < deadline:
            frames = torch.randint(len(self.last), (BATCH_SIZE,))
            steps, last = frames[:, None] + torch.arange(CHUNK_STEPS), self.last[frames, None]
            batch = self._prepare_inputs({name: values[frames] for name, values in self.streams.items()})
            batch["action"] = self._standardize("action", self.streams["action"][steps.minimum(last)])
            batch["action_is_pad"] = steps > last
            with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
                loss, _ = self.policy(batch)
            self.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), 10)
            self.optimizer.step()
            self.step_count += 1
        return self.step_count

    def reset_episode(self):
        self.policy.reset()

    def select_action(self, observation):
        batch = self._prepare_inputs({name: torch.tensor(value)[None] for name, value in observation.items()})
        std, mean = self.moments["action"]
        return (self.policy.select_action(batch)[0] * std + mean).numpy()

    def _standardize(self, name, values):
        std, mean = self.moments[name]
        return (values.float() - mean) / (std + 1e-8)

    def _prepare_inputs(self, streams):
        batch = {"observation.state": self._standardize("state", streams["state"])}
        for name in self.cameras:
            batch[f"observation.images.{name}"] = ((streams[name] / 255 - IMAGE_MEAN) / IMAGE_STD).permute(0, 3, 1, 2)
        return batch


if __name__ == "__main__":
    learner, replies, sys.stdout = Learner(), sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(learner, method)(*arguments), replies)
        replies.flush()
