"""Options and output that several commands share."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from onlooker.errors import InputError
from onlooker.processes import rank

if TYPE_CHECKING:
    from onlooker.recordings import Recording
    from onlooker.workflows.score import Score

Views = Annotated[list[str], Parameter(allow_leading_hyphen=True, json_list=False)]
Json = Annotated[bool, Parameter(help="Print the result as JSON.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.", validator=validators.Number(gte=0))]
Settings = Annotated[list[str] | None, Parameter(name="--set")]
Output = Parameter(name=["--output", "-o"])


@Parameter(name="*", group="Selection")
@dataclass(frozen=True, kw_only=True)
class Selection:
    streams: Annotated[str | None, Parameter(help="Read only these streams, as a,b.")] = None
    episodes: Annotated[str | None, Parameter(help="Read only these episode ids, as 1,4,10-20.")] = None
    fps: Annotated[float | None, Parameter(help="Resample to this rate.")] = None
    split: Annotated[str | None, Parameter(help="Cut episodes every so many seconds, or at 'gaps'.")] = None

    def open(self, path: Path | list[Path]) -> "Recording":
        from onlooker import recordings

        return recordings.open(path, **asdict(self))

    def on_demand(self, path: Path | None) -> "Callable[[], Recording] | None":
        """For a recording that only some arguments need."""
        return cache(partial(self.open, path)) if path else None


EVERYTHING = Selection()


def load_part(model: Path, part: str) -> tuple[Any, Any]:
    """The saved model, and the part that it is or holds."""
    from onlooker.learning.model import load

    loaded = load(model)
    if getattr(found := getattr(loaded, part, loaded), "kind", "").lower() != part:
        raise InputError(f"{model} holds no {part}. Train one with `onlooker train --only {part}`.")
    return loaded, found


def names_in(text: str | None, recording: "Recording") -> list[str] | None:
    """Streams, as an option lists them."""
    from onlooker.recordings.selection import split_names

    return None if text is None else [text] if text in recording.streams else split_names(text, "A list of streams")


def pairs(texts: Iterable[str], option: str) -> dict[str, str]:
    """KEY=VALUE options as a dict."""
    for text in texts:
        if "=" not in text:
            raise InputError(f"{option} takes KEY=VALUE, not {text!r}.")
    return dict(text.split("=", 1) for text in texts)


def show(result: dict[str, Any], as_json: bool, *lines: str) -> None:
    if not rank():
        print(json.dumps(result, indent=2) if as_json else "\n".join(lines))


def score_table(scores: Iterable["Score"]) -> list[str]:
    rows = [(s.part, s.measure, f"{s.value:.3g}", f"{s.baseline_value:.3g} by {s.baseline}") for s in scores]
    return table([("part", "measure", "model", "baseline"), *rows])


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return ["  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
