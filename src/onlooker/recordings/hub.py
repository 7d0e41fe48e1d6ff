"""A LeRobot dataset by its name on the Hugging Face Hub."""

import re
from pathlib import Path

from onlooker.errors import InputError
from onlooker.recordings.formats.columns import extra

PREFIX = "hf:"
NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def hub_name(path: str) -> str | None:
    """The dataset that `hf:owner/name` stands for. A mistyped path must not be sent anywhere, hence the prefix."""
    if not path.startswith(PREFIX):
        return None
    if not NAME.fullmatch(name := path.removeprefix(PREFIX).replace("\\", "/")):
        raise InputError(f"{path} is no dataset's name. Write it as {PREFIX}lerobot/pusht.")
    return name


def download(name: str) -> Path:
    """Into the Hub's own cache, which serves it from then on, also without a network."""
    hub = extra("huggingface_hub", "hub", Path(name))
    try:
        return Path(hub.snapshot_download(name, repo_type="dataset"))
    except Exception as error:  # its network library's, its own, or the disk's
        raise InputError(
            f"Cannot download the dataset {name} ({type(error).__name__}). Check its name and the network; a private "
            "one needs `hf auth login`."
        ) from error
