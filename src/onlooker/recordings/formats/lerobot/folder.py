"""Finding a dataset's files by what its metadata says, without ever leaving its folder."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from onlooker.errors import InputError

FIELD = re.compile(r"\{(\w+)(?::(0?\d?d))?\}")  # all of `str.format` that a path template may use


class Folder:
    """A dataset's folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # In Hugging Face's cache, a snapshot's files are links into the `blobs` folder of the same repository.
        caches = [parent.parent / "blobs" for parent in self.root.parents if parent.name == "snapshots"]
        self.allowed = [self.root, *caches]

    def file(self, name: str | Path) -> Path:
        """The path that a name in the metadata stands for."""
        path = self.root / name
        if "\0" in str(name) or not any(map(Path(os.path.realpath(path)).is_relative_to, self.allowed)):
            raise InputError(f"{str(name)!r} leads outside the dataset {self.root}. Copy the file into the dataset.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Restore it.")
        return path

    def find(self, template: str, **fields: int | str) -> Path:
        """The file that a template names or, if folders were renamed, the only one with its name, camera and chunk."""
        name = FIELD.sub(lambda field: self._fill(field, template, fields), template)
        if (path := self.file(name)).exists():
            return path
        # In v3.0 file names repeat in every chunk; before it they are unique.
        marks = [part for part in PurePosixPath(name).parts if part.startswith("chunk") and "file_index" in fields]
        marks += PurePosixPath(str(fields.get("video_key", ""))).parts
        found = [other for other in self._by_name.get(path.name, []) if set(marks) <= set(other.parts)]
        if len(found) != 1:
            raise InputError(f"{path} is missing.")
        return self.file(found[0])

    def _fill(self, field: re.Match[str], template: str, fields: dict[str, int | str]) -> str:
        try:
            return format(fields[field[1]], field[2] or "")
        except (KeyError, ValueError):
            raise InputError(
                f"{field[0]} in the path {template!r} cannot be filled in. Correct meta/info.json."
            ) from None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = [name for name in subfolders if name != "meta" and not name.startswith(".")]
            for name in names:
                files[name].append(Path(folder, name).relative_to(self.root))
        return files
