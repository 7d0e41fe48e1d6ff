"""CSV files, as programs and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onlooker.errors import InputError
from onlooker.files import staged

NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # a decimal or a whole number, depending on the country
NUMBER_LIKE = re.compile(r"[-+(]?\d[\d\s.,']*[%)]?")  # meant as a number, though it may not be read as one
MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
TRUTH = {"true": "1", "false": "0"}
NOTHING = re.compile(r"(?!)")
SAMPLE = 200  # rows from which the layout is worked out


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        text = self.cells[column].lower().replace("−", "-") if column < len(self.cells) else ""
        return TRUTH.get(text, text)


def read_columns(
    path: Path, labels: re.Pattern[str] = NOTHING, dates: re.Pattern[str] = NOTHING
) -> dict[str, np.ndarray]:
    """Each named column of numbers, as float64. Empty cells are NaN; columns of text are left out.

    But `labels` are always given as text, and `dates` are if they are no numbers.
    """
    text = read_text(path)
    delimiter = next((mark for mark in "\t;|" if _separates(mark, text, path)), ",")
    rows = rows_of(text, delimiter, path)
    header, rows = _find_header(rows, path)
    for row in rows:
        if any(row.cells[len(header.cells) :]) or row.cells == header.cells:
            raise InputError(
                f"Line {row.line} of {path} does not fit the header on line {header.line}. Keep one header and one "
                "cell under each name; with decimal commas, separate the cells by semicolons."
            )
    columns = [
        column
        for column, name in enumerate(header.cells)
        if name and not labels.fullmatch(name) and _is_numeric(rows, column)
    ]
    names = [header.cells[column] for column in columns]
    if repeated := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        raise InputError(f"{path} has two columns called {repeated[0]!r}. Rename one.")
    _check_numbers(rows, columns, header, delimiter, path)
    words = {
        name: np.array(["".join(row.cells[column : column + 1]) for row in rows])
        for column, name in enumerate(header.cells)
        if column not in columns and (labels.fullmatch(name) or dates.fullmatch(name))
    }
    return {name: _numbers(rows, column) for name, column in zip(names, columns, strict=True)} | words


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    return text


def rows_of(text: str, delimiter: str, path: Path) -> list[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV ({error}). Repair it or move it away.") from error
    return [row for row in rows if any(row.cells)]


def write_rows(path: Path, rows: Iterable[Iterable[object]], encoding: str = "utf-8") -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def safe(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    with staged(path) as draft, draft.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows(map(safe, row) for row in rows)


def _separates(delimiter: str, text: str, path: Path) -> bool:
    """Whether most rows have this delimiter, and between numbers, not just inside a cell of text."""
    rows = rows_of(text[: 1 << 16], delimiter, path)[:SAMPLE]
    split = [row for row in rows if len(row.cells) > 1]
    numeric = sum(any(map(NUMBER.fullmatch, map(row.cell, range(len(row.cells))))) for row in split)
    return 2 * len(split) > len(rows) and 3 * numeric >= len(split)


def _find_header(rows: list[Row], path: Path) -> tuple[Row, list[Row]]:
    """The header and the rows of data. The header is the fullest row of words above the first numbers."""
    width = max((len(row.cells) for row in rows[:SAMPLE]), default=0)
    columns = [column for column in range(width) if _is_numeric(rows[-SAMPLE:], column)]
    if not columns:
        raise InputError(f"{path} has no column of numbers. Give it a header, then a row of numbers a frame.")
    words: dict[int, int] = {}  # how many of those columns each row names
    for position, row in enumerate(rows[:SAMPLE]):
        cells = [row.cell(column) for column in columns]
        if count := sum(cell not in MISSING and not _looks_numeric(cell) for cell in cells):
            words[position] = count
        elif words and any(cells):
            break
    if not words:
        raise InputError(f"{path} has no header. Add a first line that names the columns.")
    *others, position = [position for position, count in words.items() if count == max(words.values())]
    if others and len(columns) > 1 and not is_comment(rows[others[-1]]):
        lines = f"Lines {rows[others[-1]].line} and {rows[position].line}"
        raise InputError(f"{lines} of {path} both look like its header. Remove one, such as a row of units.")
    line, cells = rows[position]
    header = Row(line, [cells[0].removeprefix("# "), *cells[1:]])  # as numpy.savetxt writes it
    return header, [row for row in rows[position + 1 :] if not is_comment(row)]


def is_comment(row: Row) -> bool:
    """A remark or a rule of dashes, but not a row that starts with a spreadsheet's #DIV/0!."""
    remark = row.cells[0].startswith("#") and not re.fullmatch(r"#[A-Z/0]+[!?]?", row.cells[0])
    return remark or not "".join(row.cells).strip("-=")


def _looks_numeric(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or NUMBER_LIKE.fullmatch(cell))


def _is_numeric(rows: list[Row], column: int) -> bool:
    """Whether at least half of a column's filled cells are meant as numbers. The rest are then reported."""
    cells = [cell for row in rows if (cell := row.cell(column)) not in MISSING]
    return 2 * sum(map(_looks_numeric, cells)) >= len(cells) > 0


def _check_numbers(rows: list[Row], columns: list[int], header: Row, delimiter: str, path: Path) -> None:
    def refuse(row: Row, column: int, problem: str) -> InputError:
        return InputError(
            f"Line {row.line} of {path} has {row.cells[column]!r} under {header.cells[column]!r}, {problem}. "
            "Write plain numbers such as 1234.5."
        )

    commas, points = [], False
    for row in rows:
        if len(row.cells) <= max(columns, default=-1):
            raise InputError(f"Line {row.line} of {path} has too few cells. Complete it or remove it.")
        for column in columns:
            if (cell := row.cell(column)) not in MISSING and not NUMBER.fullmatch(cell):
                raise refuse(row, column, "which is not a number")
            points = points or "." in cell
            if "," in cell:
                commas.append((row, column))
    if commas and points:
        raise refuse(*commas[0], "while other numbers have a decimal point")
    if commas and delimiter != ";" and all(GROUPED.fullmatch(row.cell(column)) for row, column in commas):
        raise refuse(*commas[0], "where the comma may mark decimals or thousands")


def _numbers(rows: list[Row], column: int) -> np.ndarray:
    cells = (row.cell(column) for row in rows)
    return np.array([np.nan if cell in MISSING else float(cell.replace(",", ".")) for cell in cells])
