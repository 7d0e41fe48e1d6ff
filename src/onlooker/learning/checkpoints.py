"""The state of a training run, kept in the cache so that an interrupted run can resume."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from onlooker.files import abandoned, staged
from onlooker.learning import team
from onlooker.recordings import cache_folder
from onlooker.recordings.identity import digest

History = dict[str, list[float]]  # "step", then one list a loss

VALIDATION_NOISE = 0.05  # a few episodes cannot tell closer losses apart, and later weights have settled more
SECONDS_BETWEEN_SAVES = 10.0
ABANDONED_AFTER = 7 * 24 * 3600  # seconds


@dataclass
class Progress:
    """How far a run has come."""

    sums: list[float]  # of each loss since it was last logged
    step: int = 0
    history: History = field(default_factory=dict)
    best: dict[str, Tensor] = field(default_factory=dict)  # the latest weights that validated about as well as any

    @property
    def validations_since_best(self) -> int:
        losses = self.history["validation"]
        return len(losses) - 1 - losses.index(min(losses))

    def log(self, names: Sequence[str]) -> None:
        steps = self.step - self.history.get("step", [0])[-1]
        self.history.setdefault("step", []).append(self.step)
        for name, total in zip(names, self.sums, strict=True):
            self.history.setdefault(name, []).append(total / steps)
        self.sums = [0.0] * len(names)

    def judge(self, loss: float, network: nn.Module) -> None:
        losses = self.history.setdefault("validation", [])
        losses.append(loss)
        if loss <= min(losses) + VALIDATION_NOISE * abs(min(losses)):
            self.best = {name: tensor.clone() for name, tensor in network.state_dict().items()}


class Checkpoint:
    """One file with a run's weights, optimisers, random state and progress."""

    def __init__(self, identity: str, network: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> None:
        self.network, self.optimisers = network, optimisers
        self.on_gpu = next(network.parameters()).is_cuda
        # The first weights stand for the architecture, so that changed code never resumes an old run.
        first_weights = (weights.detach().cpu().numpy() for weights in network.parameters())
        self.path = cache_folder() / f"{digest(identity, *first_weights)}.checkpoint"
        self.saved_at = time.monotonic()

    def save_if_due(self, progress: Progress) -> None:
        team.follow_first([due := torch.tensor(time.monotonic() - self.saved_at >= SECONDS_BETWEEN_SAVES)])
        if not due:
            return
        random = {"cpu": torch.get_rng_state()} | ({"cuda": torch.cuda.get_rng_state()} if self.on_gpu else {})
        groups = {"network": self.network.state_dict(), "best": progress.best, "random": random}
        for position, optimiser in enumerate(self.optimisers):
            groups |= {f"{position}.{index}": state for index, state in optimiser.state_dict()["state"].items()}
        tensors = {f"{group}/{name}": each.contiguous() for group in groups for name, each in groups[group].items()}
        notes = json.dumps({"sums": progress.sums, "step": progress.step, "history": progress.history})
        with suppress(OSError), staged(self.path) as draft:  # a full disk need not end the training
            draft.write_bytes(save(tensors, {"progress": notes}))
        self.saved_at = time.monotonic()

    def resume(self) -> Progress | None:
        """Put the run back as it was last saved, if it was."""
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                notes = json.loads(file.metadata()["progress"])
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (FileNotFoundError, SafetensorError):
            notes = {"step": 0}
        if len(set(team.everyones(notes["step"]))) > 1 or not notes["step"]:  # a kill may fall between their saves
            return None
        self.network.load_state_dict(groups["network"])
        for position, optimiser in enumerate(self.optimisers):
            state = {int(key.split(".")[1]): groups[key] for key in groups if key.startswith(f"{position}.")}
            for index, moments in state.items():  # the fused step pairs them with the weights by place in memory
                weights = optimiser.param_groups[0]["params"][index]
                moments |= {name: torch.empty_like(weights).copy_(moments[name]) for name in ("exp_avg", "exp_avg_sq")}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        torch.set_rng_state(groups["random"]["cpu"])
        if self.on_gpu:
            torch.cuda.set_rng_state(groups["random"]["cuda"])
        return Progress(**notes, best=groups.get("best", {}))

    def discard(self) -> None:
        """Delete this checkpoint, and those of runs that nobody came back to."""
        for path in self.path.parent.glob("[0-9a-f]" * 32 + ".checkpoint"):
            with suppress(OSError):
                if path == self.path or abandoned(path, ABANDONED_AFTER):
                    path.unlink()
