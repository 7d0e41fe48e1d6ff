"""This process's place among those that torchrun has started. Only the first writes models and speaks."""

import os


def process_count() -> int:
    return _setting("WORLD_SIZE", 1)


def rank() -> int:
    return _setting("RANK", 0)


def local_rank() -> int:
    return _setting("LOCAL_RANK", 0)


def _setting(name: str, alone: int) -> int:
    return int(os.environ[name]) if "TORCHELASTIC_RUN_ID" in os.environ else alone
