"""A saved model is a folder with `model.json`, which describes it and names its one safetensors file."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from onlooker.errors import InputError
from onlooker.files import abandoned, flush_to_disk, occupied, staged

FORMAT = 1
DESCRIPTION = "model.json"
WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")


def check_target(folder: Path) -> None:
    """Refuse a place that holds anything but a model of ours."""
    if occupied(folder) and not (folder.is_dir() and _description(folder)):
        raise InputError(f"{folder} exists and is not an Onlooker model, so it is left alone. Choose another folder.")


def write(folder: Path, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Save, so that a kill at any moment leaves the old model or the new one."""
    check_target(folder)
    weights = safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})
    name = _weights_name(weights)
    text = json.dumps({"onlooker_format": FORMAT, "weights": name} | description, indent=1)

    def fill(place: Path) -> None:
        # The description goes last: replacing it is the moment at which the new model takes over.
        for file, contents in (name, weights), (DESCRIPTION, text.encode()):
            with staged(place / file) as draft:
                draft.write_bytes(contents)
                flush_to_disk(draft)

    if old := _description(folder):
        fill(folder)
        for path in folder.glob("weights-*"):  # a kill may have left others, or another writer be about to use one
            if path.name != name and WEIGHTS.fullmatch(path.name) and (path.name == old["weights"] or abandoned(path)):
                path.unlink(missing_ok=True)
    else:
        with staged(folder) as draft:
            fill(draft)


def read(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    description = _description(folder)
    if not description:
        raise InputError(
            f"{folder} is not an Onlooker model: it has no valid {DESCRIPTION}. Make one with `onlooker train`."
        )
    if description["onlooker_format"] > FORMAT:
        raise InputError(f"{folder} was saved by a newer Onlooker (format {description['onlooker_format']}). Upgrade.")
    path = folder / description["weights"]
    if not path.is_file() or _weights_name(weights := path.read_bytes()) != path.name:
        raise InputError(f"{path} is missing or damaged. Copy the model again, or train it anew.")
    return description, safetensors.torch.load(weights)


def _weights_name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _description(folder: Path) -> dict[str, Any] | None:
    try:
        saved = json.loads((folder / DESCRIPTION).read_bytes())
        return saved if isinstance(saved["onlooker_format"], int) and WEIGHTS.fullmatch(saved["weights"]) else None
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
