"""Wall-clock timing."""

import time
from collections.abc import Callable
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """What the call returns, and its seconds."""
    began = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - began
