"""One HTML file that holds its own pictures and videos."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from onlooker.files import staged
from onlooker.recordings import write_video
from onlooker.reports.sheets import encode


@dataclass(frozen=True)
class Figure:
    """A picture or, with a poster, a video. Both are data addresses."""

    caption: str
    address: str
    width: int  # against the others in its row
    poster: str | None = None


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    succeeded: bool
    figures: Sequence[Figure]


def picture(caption: str, pixels: np.ndarray, width: int) -> Figure:
    return Figure(caption, "data:image/jpeg;base64," + base64.b64encode(encode(pixels, "JPEG")).decode(), width)


def video(caption: str, frames: Sequence[np.ndarray], fps: float, width: int, poster: int = 0) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder) / "run.mp4", frames, fps)
        address = "data:video/mp4;base64," + base64.b64encode(path.read_bytes()).decode()
    return Figure(caption, address, width, picture(caption, frames[poster], width).address)


def write_report(path: Path, *, title: str, lead: str, facts: Mapping[str, str], sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("onlooker", "reports"), autoescape=True)
    page = templates.get_template("page.html").render(title=title, lead=lead, facts=facts, sections=sections)
    with staged(path) as draft:
        draft.write_text(page, encoding="utf-8")
