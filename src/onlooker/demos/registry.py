"""The demos by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from onlooker.demos.arm import run_arm_demo
from onlooker.errors import InputError
from onlooker.workflows import chores, flat, meadow, patrol, rope, towers

DEMOS: dict[str, Callable[..., dict[str, Any]]] = {
    "arm": run_arm_demo,
    "rooms": flat.demo,
    "patrol": patrol.demo,
    "rope": rope.demo,
    "imitate": chores.demo,
    "reward": meadow.demo,
    "towers": towers.demo,
}


def run_demo(name: str, folder: Path, seed: int) -> dict[str, Any]:
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. Choose from: {', '.join(DEMOS)}.")
    return DEMOS[name](folder, seed=seed)
