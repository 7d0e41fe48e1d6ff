"""A CSV file whose columns are known by name, as people type or export it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from onlooker.errors import InputError
from onlooker.recordings.table import GROUPED, NUMBER, Row, is_comment, read_text, rows_of


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Headed:
    path: Path
    delimiter: str
    header: Row
    below: list[Row]  # with any remarks

    @classmethod
    def read(cls, path: Path, fits: Callable[[list[str]], object], wanted: str) -> "Headed":
        """The header is the first row whose plain names `fits` accepts. `wanted` says what that takes."""
        text = read_text(path)
        for delimiter in ",;\t|":
            rows = rows_of(text, delimiter, path)
            for position, header in enumerate(rows):
                if fits(list(map(plain, header.cells))):
                    below = [row for row in rows[position + 1 :] if row.cells != header.cells]
                    return cls(path, delimiter, header, below)
        raise InputError(f"{path} has no header with {wanted}")

    @cached_property
    def names(self) -> list[str]:
        return list(map(plain, self.header.cells))

    def rows(self) -> list[Row]:
        """Those with data. A remark has one cell, so a label such as #3 is kept."""
        rows = [row for row in self.below if not is_comment(row) or any(each.strip("-=") for each in row.cells[1:])]
        for row in rows:
            self.check_width(row)
        return rows

    def check_width(self, row: Row) -> None:
        if any(row.cells[len(self.header.cells) :]):
            raise InputError(
                f"{self.origin(row)} has more cells than the header. With decimal commas, separate cells by semicolons."
            )

    def column(self, *names: str) -> int | None:
        """The position of the first of these names that the header has."""
        found = next((name for name in map(plain, names) if name in self.names), None)
        if found is not None and self.names.count(found) > 1:
            raise InputError(f"{self.path} has two columns called {found!r}. Rename one.")
        return None if found is None else self.names.index(found)

    def origin(self, row: Row) -> str:
        return f"Line {row.line} of {self.path}"

    def text(self, row: Row, column: int | None) -> str:
        """Without the apostrophe that keeps a spreadsheet from reading it as a formula."""
        return "" if column is None or column >= len(row.cells) else row.cells[column].removeprefix("'")

    def number(self, row: Row, column: int) -> float:
        cell = row.cell(column).removeprefix("'")
        unclear = GROUPED.fullmatch(cell) and self.delimiter != ";"
        unclear = unclear or ("." in cell and GROUPED.fullmatch(cell.replace(".", ",")) and self._has_decimal_commas)
        if unclear or not NUMBER.fullmatch(cell) or not math.isfinite(number := float(cell.replace(",", "."))):
            raise self.refuse(row, column, "Write a plain number such as 1234.5.")
        return number

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any("," in cell and NUMBER.fullmatch(cell) for row in self.below for cell in row.cells)

    def refuse(self, row: Row, column: int, remedy: str) -> InputError:
        found = f"{self.text(row, column)!r} under {self.header.cells[column]!r}"
        return InputError(f"{self.origin(row)} has {found}. {remedy}")
