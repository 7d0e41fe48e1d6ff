"""The errors that Onlooker raises on purpose. The command line prints these as one message."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral


class OnlookerError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


class InputError(OnlookerError, ValueError):
    """A file, array or option cannot be used."""


class TrainingError(OnlookerError, RuntimeError):
    """Training could not produce a usable model."""


class RobotError(OnlookerError, RuntimeError):
    """A real robot is not fit to start, or to go on."""


class OnlookerWarning(UserWarning):
    """The job went on, but left out part of the input or gave less than was asked for."""


def warn(message: str) -> None:
    warnings.warn(message, OnlookerWarning, stacklevel=3)


def listed(names: Iterable[str], most: int = 30) -> str:
    """Names as a message shows them."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value`, if it is one within these bounds."""
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        bound = "up" if most is None else f"to {most:,}"
        raise InputError(f"{name} must be a whole number from {least} {bound}, not {value!r}.")
    return int(value)


@contextmanager
def needing(extra: str, job: str) -> Iterator[None]:
    """Around the imports of an extra's libraries."""
    try:
        yield
    except ImportError as error:
        raise OnlookerError(f"{job} needs: pip install 'onlooker[{extra}]' ({error}).") from error
