"""A replay buffer in zarr, as Diffusion Policy saves it."""

from pathlib import Path
from zipfile import ZipFile

from onlooker.errors import InputError
from onlooker.recordings.formats.buffers import ENDS, Buffer
from onlooker.recordings.formats.columns import explained, extra
from onlooker.recordings.formats.source import Source
from onlooker.recordings.identity import digest, stamp

GROUPS = ".zgroup", "zarr.json"
CODECS = "imagecodecs_jpeg2k", "imagecodecs_jpegxl"  # of the pictures that Diffusion Policy and UMI record


def read(path: Path) -> Source | None:
    zipped = path.name.lower().endswith(".zarr.zip")
    if not (zipped or any((path / name).is_file() for name in GROUPS)):
        return None
    zarr = extra("zarr", "zarr", path)
    extra("imagecodecs.numcodecs", "zarr", path).register_codecs(CODECS, verbose=False)
    files = [path] if zipped else sorted(each for each in path.rglob("*") if not each.is_dir() or each.is_symlink())
    for file in files:
        if not (zipped or file.resolve().is_relative_to(path.resolve())):
            raise InputError(f"{file} leads outside the dataset {path}. Copy the file into the dataset.")
    with explained(path):
        store, inside = (zarr.storage.ZipStore(path, mode="r"), _root_of(path)) if zipped else (path, "")
        root = zarr.open_group(store, path=inside, mode="r")
        members = {name: each for name, each in root.members(max_depth=None) if isinstance(each, zarr.Array)}
    for name, array in members.items():
        if "pickle" in str(array.metadata.to_dict() | {"attributes": ""}).lower():
            raise InputError(f"{name} in {path} is pickled, and reading it would run code. Store it as numbers.")
    own = [name for name in members if not name.startswith("meta/") or name == f"meta/{ENDS}"]
    arrays = {name.removeprefix("data/").removeprefix("meta/"): members[name] for name in own}
    return Buffer(arrays, path, digest(*map(stamp, files)), root.attrs.get("fps")).source()


def _root_of(path: Path) -> str:
    """A zip may hold the buffer's folder, or only its contents."""
    with ZipFile(path) as archive:
        return min(
            (name.rpartition("/")[0] for name in archive.namelist() if name.endswith(GROUPS)), key=len, default=""
        )
