"""Solving with sparse LU factors, in compressed columns, for many right-hand sides at once.

Each row of `sides` holds them all, so the innermost loops are long and contiguous. SuperLU takes them one by one.
"""

from typing import Any

import numba
import numpy as np
from numpy import ndarray as Array

_compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


@numba.njit(inline="always")
def _subtract(row: Array, factor: float, other: Array) -> None:
    for side in range(len(row)):
        row[side] -= factor * other[side]


@_compiled
def _substitute(offsets: Array, rows: Array, values: Array, sides: Array, forwards: bool, transposed: bool) -> None:
    for column in range(len(sides)) if forwards else range(len(sides) - 1, -1, -1):
        own, slots, pivot = sides[column], range(offsets[column], offsets[column + 1]), 1.0
        for slot in slots:
            if rows[slot] == column:
                pivot = values[slot]
            elif transposed:
                _subtract(own, values[slot], sides[rows[slot]])
        own *= 1 / pivot
        for slot in slots:
            if rows[slot] != column and not transposed:
                _subtract(sides[rows[slot]], values[slot], own)


def solve(factors: Any, sides: Array, transposed: bool = False) -> None:
    """In place, for `factors` (L, U)."""
    for forwards, each in zip((True, False), factors[::-1] if transposed else factors, strict=True):
        _substitute(each.indptr, each.indices, each.data, sides, forwards, transposed)


@_compiled
def row_products(left: Array, left_rows: Array, right: Array, right_rows: Array) -> Array:
    """The dot product of each pair of rows."""
    products = np.empty(len(left_rows))
    for pair in range(len(left_rows)):
        first, second, total = left[left_rows[pair]], right[right_rows[pair]], 0.0
        for column in range(len(first)):
            total += first[column] * second[column]
        products[pair] = total
    return products
