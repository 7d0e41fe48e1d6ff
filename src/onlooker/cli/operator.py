"""The person at the terminal, while the robot stands still."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onlooker.agent.running import Operator, Run
    from onlooker.monitoring import Verdict


@contextmanager
def at_terminal(model: Any, folder: Path) -> Iterator["Operator | None"]:
    """Someone to ask after an alarm, if there is a terminal. What they accept is saved in `folder` afterwards."""
    answers: list[Any] = []

    def ask(verdict: "Verdict") -> Any:
        question = f"Alarm: {verdict}. Type resume, or accept to take this as normal from now on, or abort"
        answers.append(_prompt(question, ["resume", "accept", "abort"]))
        return answers[-1]

    try:
        yield ask if sys.stdin.isatty() else None
    finally:
        if "accept" in answers:
            model.save(folder)


def free(run: "Run") -> None:
    if (
        run.status != "reached"
        and _prompt(f"{run.reason}. Free the robot and type go, or abort", ["go", "abort"]) != "go"
    ):
        raise KeyboardInterrupt


def _prompt(question: str, words: list[str]) -> str:
    """Only a whole word sets the robot going, so a stray key does not. The end of the input is the last word."""
    while True:
        print(f"{question}: ", end="", file=sys.stderr, flush=True)
        if (answer := (sys.stdin.readline() or words[-1]).strip().lower()) in words:
            return answer
