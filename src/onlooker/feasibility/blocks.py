"""A user's blocks, from an array or a CSV file."""

from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError
from onlooker.recordings.headed import Headed, plain

BLOCK_COLUMNS = ("mass", "com_x", "com_y", "com_z", "dim_x", "dim_y", "dim_z")
MOST_BLOCKS = 1000
LARGEST = 4.0  # m; a larger size was surely meant in another unit
MASSES, LENGTHS = {"": 1, "kg": 1, "g": 1e-3}, {"": 1, "m": 1, "cm": 1e-2, "mm": 1e-3}


def read_blocks(path: Path) -> tuple[np.ndarray, list[str]]:
    """The blocks, in kg and m, and their names. A column's name may end in its unit."""
    wanted = f"{', '.join(BLOCK_COLUMNS)}, each of which may end in a unit such as _g or _mm. Add one."
    table = Headed.read(path, lambda names: any(name.startswith("dimx") for name in names), wanted)
    named, columns = table.column("name", "block", "id"), []
    rows = [row for row in table.rows() if plain(table.text(row, named)) not in ("total", "sum", "mean", "average")]
    for name in BLOCK_COLUMNS:
        units = MASSES if name == "mass" else LENGTHS
        found = [(column, units[unit]) for unit in units if (column := table.column(name + unit)) is not None]
        if len(found) != 1:
            raise InputError(f"{path} needs one column {name}, bare or ending in a unit: {', '.join([*units][1:])}.")
        columns.append([table.number(row, found[0][0]) * found[0][1] for row in rows])
    names = [table.text(row, named) or str(number) for number, row in enumerate(rows, 1)]
    return np.transpose(columns).round(12), names


def checked_blocks(blocks: Any) -> np.ndarray:
    wanted = f"Blocks must be 2 to {MOST_BLOCKS} rows of 7 numbers ({', '.join(BLOCK_COLUMNS)})"
    try:
        blocks = np.array(blocks, float)
    except (ValueError, TypeError) as error:
        raise InputError(f"{wanted}: {error}") from error
    if blocks.ndim != 2 or blocks.shape[1] != 7 or not 2 <= len(blocks) <= MOST_BLOCKS:
        raise InputError(f"{wanted}, not of the shape {blocks.shape}.")
    for number, block in enumerate(blocks, 1):
        if not np.isfinite(block).all() or block[[0, 4, 5, 6]].min() <= 0:
            raise InputError(f"Block {number} needs 7 numbers, with a mass and sizes above 0, not {block.tolist()}.")
        if block[4:].max() > LARGEST:
            raise InputError(f"Block {number} is {block[4:].max():g} m long. Give sizes in metres, or name their unit.")
        if (abs(block[1:4]) > block[4:] / 2).any():
            raise InputError(f"Block {number} has its centre of mass outside it. Measure that from the block's middle.")
    return blocks
