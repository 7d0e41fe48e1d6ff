"""The time and memory of `onlooker demo`."""

import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import command
from benchmarks.result import Result


def measure(data: Path | None) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield Result("onlooker demo", command(f"demo arm -o {folder}")[1], "s", at_most=300)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    yield Result("onlooker demo, peak memory", peak / 1e9, "GB", at_most=2)
