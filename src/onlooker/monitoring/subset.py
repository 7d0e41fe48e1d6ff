"""Stretches of a recording, named by a text such as "run00:2-5.5,run03"."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from onlooker.errors import InputError, listed
from onlooker.learning.card import Seen
from onlooker.recordings import Episode

SECONDS = r"\s*(\d+\.?\d*|\.\d+)\s*"
HOW = 'Name episodes by id, each with optional seconds, as in "run00:2-5.5,run03".'


class Stretch(NamedTuple):
    id: str
    start: float = -math.inf  # seconds on the episode's own clock, both ends included
    end: float = math.inf


def read_stretches(text: str, episodes: Sequence[Seen]) -> list[Stretch]:
    """The stretches that the setting `base` names, each of which must lie in `episodes`."""
    stretches = []
    for part in (each.strip() for each in str(text).split(",")):
        timed = re.fullmatch(f"(.+):{SECONDS}-{SECONDS}", part)
        stretch = Stretch(timed[1], float(timed[2]), float(timed[3])) if timed else Stretch(part)
        if not (pieces := [each for each in episodes if each.id == stretch.id]):
            ids = listed(dict.fromkeys(each.id for each in episodes))
            raise InputError(f"The setting base names {stretch.id!r}, but the episodes are: {ids}. {HOW}")
        if stretch.start >= stretch.end:
            raise InputError(f"In the setting base, {part!r} must end after it starts. {HOW}")
        first, last = min(each.start for each in pieces), max(each.end for each in pieces)
        if stretch.end < first or last < stretch.start:
            raise InputError(
                f"The setting base names {part!r}, but that episode lasts from {first:g} to {last:g} s. "
                "Choose seconds in between."
            )
        stretches.append(stretch)
    return stretches


def inside(run: Episode, stretches: Sequence[Stretch]) -> np.ndarray:
    """Whether each step of a run, or of a piece of one, lies in a stretch."""
    found = np.zeros(len(run), bool)
    for stretch in stretches:
        if stretch.id == run.id:
            found |= (stretch.start <= run.timestamps) & (run.timestamps <= stretch.end)
    return found
