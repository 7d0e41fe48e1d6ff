"""Results for a whole recording, computed a chunk at a time."""

from collections.abc import Iterable

from torch import Tensor


def joined(chunks: Iterable[Tensor], rows: int) -> Tensor:
    """As `torch.cat`, on the CPU. Small results kept in a list would each pin the freed memory of a chunk's work."""
    start = 0
    for chunk in chunks:
        if not start:
            whole = chunk.new_empty((rows, *chunk.shape[1:]), device="cpu")
        whole[start : start + len(chunk)] = chunk
        start += len(chunk)
    return whole
