"""A folder of LeRobot datasets, such as the runs that an agent has kept."""

from pathlib import Path

from onlooker.recordings.formats import lerobot
from onlooker.recordings.formats.source import Source, entries


def read(path: Path) -> Source | None:
    found = {
        folder.name: source for folder in (entries(path) if path.is_dir() else ()) if (source := lerobot.read(folder))
    }
    return Source.joined(found) if found else None
