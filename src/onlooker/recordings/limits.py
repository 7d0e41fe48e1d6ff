"""The largest inputs that are read. Anything past them is refused before it is decoded."""

from onlooker.errors import InputError

MAX_PIXELS = 80_000_000  # 8K video has 33 million
MAX_STEPS = 20_000_000  # in one episode: a week at 30 frames a second


def check_size(height: int, width: int, name: object) -> None:
    """Refuse a picture that is empty or too large."""
    if min(height, width) < 1:
        raise InputError(f"{name} is {width}×{height} pixels, so it shows nothing.")
    if height * width > MAX_PIXELS:
        raise InputError(f"{name} is {width}×{height} pixels, over the limit of {MAX_PIXELS:,}. Scale it down.")


def check_length(steps: float, name: object) -> None:
    """Refuse an episode that is empty or too long."""
    if steps < 1:
        raise InputError(f"{name} has no steps.")
    if steps > MAX_STEPS:
        raise InputError(f"{name} has {steps:,.0f} steps, over the limit of {MAX_STEPS:,}. Cut it into parts.")
