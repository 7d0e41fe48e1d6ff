"""Methods: the interchangeable insides of a model, chosen by name, by config or by class."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, get_args, get_origin, get_type_hints

import torch
from torch import nn

from onlooker.errors import InputError, listed
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.recordings import Recording


@dataclasses.dataclass(frozen=True)
class NoConfig:
    """The config of a method without settings."""


class Choice(nn.Module):
    """One of a family's methods, found by its name."""

    name: ClassVar[str]  # by default the class's
    Config: ClassVar[type] = NoConfig  # a dataclass whose fields all have defaults

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    @classmethod
    def kinds(cls) -> Iterator[type["Choice"]]:
        """Every method of this family that has been defined so far."""
        for kind in cls.__subclasses__():
            yield kind
            yield from kind.kinds()


class Method(Choice):
    """Builds its networks from a config and a card, then fits them.

    Its parameters and buffers are all that is saved. Buffers may change their shape in `fit`.
    """

    unsaved_settings: ClassVar[dict[str, Any]] = {}  # values that stored models have if their config lacks the key

    def __init__(self, config: Any, card: Card) -> None:
        super().__init__()
        self.config, self.card = config, card

    def fit(self, recording: Recording, device: torch.device) -> History:
        """Learn from the recording on `device`, end on the CPU, and return the losses."""
        raise NotImplementedError

    def build(self) -> None:
        """Make the networks whose shape depends on buffers. Call it in `fit`; loading calls it for you."""

    def ready(self) -> None:
        """Called after fitting or loading, to derive what is not saved."""


def choose_method(family: type[Choice], method: Any, settings: Mapping[str, Any] | None) -> tuple[Any, Any]:
    """The class and config that `method` stands for, with `settings` in place of their fields' values."""
    kinds = list(family.kinds())
    config = None
    if isinstance(method, str):
        matches = [kind for kind in kinds if kind.name == method][-1:]  # a class defined anew replaces the old one
    elif isinstance(method, type):
        matches = [kind for kind in kinds if method in (kind, kind.Config)]
    else:
        matches, config = [kind for kind in kinds if type(method) is kind.Config], method
    if not matches:
        raise InputError(
            f"There is no method {method!r}. Choose from {listed(kind.name for kind in kinds)}, "
            f"or import your own subclass of {family.__name__} first."
        )
    return matches[0], override(config or matches[0].Config(), settings or {})


def override(config: Any, settings: Mapping[str, Any]) -> Any:
    """`config` with these fields replaced, and all of them checked. Text is converted to the field's type."""
    types = get_type_hints(type(config))
    values = {field.name: getattr(config, field.name) for field in dataclasses.fields(config)}
    if unknown := [key for key in settings if key not in values]:
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from: {listed(values)}.")
    return dataclasses.replace(config, **{k: _typed(k, v, types[k]) for k, v in (values | dict(settings)).items()})


def require_positive(config: Any, *fields: str) -> None:
    for field in fields:
        if (value := getattr(config, field)) is not None and value <= 0:
            raise InputError(f"The setting {field} must be above 0, not {value}.")


def _typed(key: str, value: Any, kind: Any) -> Any:
    if type(None) in get_args(kind):
        return None if str(value).lower() == "none" else _typed(key, value, get_args(kind)[0])
    if get_origin(kind) is Literal or kind is bool:
        choices = {str(choice).lower(): choice for choice in get_args(kind) or (True, False)}
        if str(value).lower() not in choices:
            raise InputError(f"The setting {key} cannot be {value!r}. Choose from: {listed(choices)}.")
        return choices[str(value).lower()]
    if kind not in (int, float):
        return value
    try:
        if math.isfinite(number := kind(str(value))):
            return number
    except ValueError:
        pass
    raise InputError(f"The setting {key} must be a {'whole ' * (kind is int)}number, not {value!r}.")
