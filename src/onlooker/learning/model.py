"""What every model can do: be fitted through a method, describe itself, be saved and be loaded."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from torch import Tensor

from onlooker.data.action_spec import ActionSpec
from onlooker.errors import InputError, OnlookerError
from onlooker.learning import saving
from onlooker.learning.card import Card
from onlooker.learning.devices import choose_device
from onlooker.learning.methods import Method, choose_method, override
from onlooker.learning.training import seeded
from onlooker.processes import rank
from onlooker.recordings import Recording

HOMES = {
    "Planner": "onlooker.planning",
    "Imitator": "onlooker.imitation",
    "Controller": "onlooker.control",
    "Policy": "onlooker.control",
    "Reward": "onlooker.reward",
    "Feasibility": "onlooker.feasibility",
    "Monitor": "onlooker.monitoring",
    "Agent": "onlooker.agent",
}

Packed = tuple[dict[str, Any], dict[str, Tensor]]
Kind = TypeVar("Kind", bound=Method)


class Saveable(ABC):
    @abstractmethod
    def pack(self) -> Packed:
        """A description fit for JSON, whose "kind" is a key of `HOMES`, and the tensors."""

    @classmethod
    @abstractmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        """The inverse of `pack`."""

    def save(self, folder: str | Path) -> None:
        """Write to a new or empty folder, or over an earlier model. Under torchrun, only the first process does."""
        if not rank():
            saving.write(Path(folder), *self.pack())


def prefixed(part: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A part's tensors, named for a whole that holds it."""
    return {f"{part}/{name}": tensor for name, tensor in tensors.items()}


def under(part: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{part}/"): each for name, each in tensors.items() if name.startswith(f"{part}/")}


def load(folder: str | Path) -> Any:
    """Open any saved model. No code from the folder runs."""
    description, tensors = saving.read(Path(folder))
    try:
        return getattr(import_module(HOMES[description["kind"]]), description["kind"]).unpack(description, tensors)
    except OnlookerError as error:
        raise InputError(f"Cannot open {folder}: {error}") from error
    except (KeyError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{folder} is damaged or from a newer Onlooker: its description does not fit ({error!r})."
        ) from error


class Model(Saveable, Generic[Kind]):
    """One fitted method behind the public interface of its family."""

    kind: ClassVar[str]
    family: ClassVar[type[Method]]

    def __init__(self, method: Kind) -> None:
        self.method, self.card, self.config = method, method.card, method.config
        method.eval().requires_grad_(False).ready()

    @property
    def horizon(self) -> int:
        return self.card.horizon

    @property
    def action_spec(self) -> ActionSpec | None:
        """What each action column means. None for a model without actions."""
        return self.card.action_spec

    def __repr__(self) -> str:
        streams = {role: [stream.name for stream in group] for role, group in self.card.streams.items()}
        return f"{self.kind}(method={self.method.name!r}, horizon={self.horizon}, streams={streams})"

    @classmethod
    def _fit(
        cls,
        recording: Recording,
        card: Card,
        method: Any,
        settings: Mapping[str, Any] | None,
        device: str | None,
        **material: Any,
    ) -> Self:
        """`material` is what else the method's `fit` learns from."""
        kind, config = choose_method(cls.family, method, settings)
        with seeded(card.seed):
            fitted: Any = kind(config, card)
            card.history = fitted.fit(recording, choose_device(device), **material) or {}
        return cls(fitted)

    def pack(self) -> Packed:
        description = {"kind": self.kind, "method": self.method.name, "config": asdict(self.config)}
        return description | {"card": asdict(self.card)}, self.method.state_dict()

    @classmethod
    def unpack(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        kind = choose_method(cls.family, description["method"], None)[0]
        config = override(kind.Config(), kind.unsaved_settings | description["config"])
        with seeded(0):
            method: Any = kind(config, Card.from_json(description["card"]))
            _take_buffers(method, tensors)
            method.build()
            _take_buffers(method, tensors)  # those of what was just built
        method.load_state_dict(tensors)
        return cls(method)


def _take_buffers(method: Method, tensors: dict[str, Tensor]) -> None:
    """Replace them whole, since fitting chose their shapes."""
    for name in dict(method.named_buffers()).keys() & tensors.keys():
        owner, _, leaf = name.rpartition(".")
        setattr(method.get_submodule(owner), leaf, tensors[name])
