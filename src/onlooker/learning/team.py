"""The processes that torchrun has started, on one machine or several. Alone, each of these does nothing."""

import atexit
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from onlooker.processes import process_count


def everyones(value: Any) -> list[Any]:
    """Each process's value, in the order of their ranks."""
    values = [value] * process_count()
    if _joined():
        dist.all_gather_object(values, value)
    return values


def average(tensors: Sequence[Tensor]) -> None:
    """Replace each by its mean over the processes, in one exchange."""
    if _joined():
        dist.all_reduce(flat := torch.cat([each.reshape(-1).float() for each in tensors]))
        for each, total in zip(tensors, flat.split([each.numel() for each in tensors]), strict=True):
            each.copy_(total.view(each.shape) / process_count())


def follow_first(tensors: Iterable[Tensor]) -> None:
    """Replace each by the first process's."""
    for each in tensors if _joined() else ():
        dist.broadcast(shared := each.contiguous(), 0)
        each.copy_(shared)


@cache
def _joined() -> bool:
    if process_count() > 1 and not dist.is_initialized():
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        atexit.register(dist.destroy_process_group)
    return process_count() > 1
