"""Progress on standard error: a bar on a terminal, plain lines elsewhere, and nothing for short jobs."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from onlooker.processes import rank

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 10.0


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` while showing how many are done and the time left."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    show = _with_bar if sys.stderr.isatty() else _with_lines
    return iter(items) if rank() else show(items, description, total)


def _with_bar(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    from rich import markup, progress
    from rich.console import Console

    console = Console(stderr=True)
    yield from progress.track(items, markup.escape(description), total, console=console, transient=True)


def _with_lines(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    began = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - shown >= SECONDS_BETWEEN_LINES:
            left = f" of {total}, {(now - began) * (total - done) / done:.0f} s left" if total else ""
            print(f"{description}: {done}{left}", file=sys.stderr, flush=True)
            shown = now
