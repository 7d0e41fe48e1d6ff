"""Where, and at what precision, networks train."""

import torch

from onlooker.errors import InputError
from onlooker.processes import local_rank, process_count


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The device named, or else a CUDA GPU if there is one, or else the CPU. Under torchrun, each has its GPU."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        if name == "cuda" and process_count() > 1:
            torch.cuda.set_device(local_rank())
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"The device {str(name)!r} is not available. Use cpu, or cuda or mps if you have one."
        ) from error


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than float32, so only hardware support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_native_bf16(device))
