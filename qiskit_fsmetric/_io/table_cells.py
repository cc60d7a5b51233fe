"""Turning a table's cells into numbers, without guessing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?"}
# Among words these could be a class.
NO_NUMBER = MISSING | {"none", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!", "#ref!"}
OTHER_MARK = {".": ",", ",": "."}
# A number under each decimal mark. The other mark, a space or an apostrophe may group thousands.
NUMBER = {
    mark: re.compile(
        r"(?:[-+−]?(?:[$€£¥]\s?)?|[$€£¥]\s?[-−])"
        rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+−]?\d+)?(?:\s?[%$€£¥])?"
    )
    for mark, other in OTHER_MARK.items()
}
TO_PYTHON = {
    mark: str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(other + "'’%$€£¥"))
    for mark, other in OTHER_MARK.items()
}


@dataclass(frozen=True, eq=False)
class Column:
    """A column's text, with the place of each cell in the file."""

    name: str
    position: int
    rows: Sequence[int]
    cells: Sequence[str]

    @cached_property
    def present(self) -> list[str]:
        """The distinct cells that are not missing, in the order of the file."""
        return [cell for cell in dict.fromkeys(self.cells) if not is_missing(cell)]

    def place(self, cell: str) -> str:
        """Where a cell with this text first stands."""
        return f"row {self.rows[self.cells.index(cell)]}, column {self.name!r}"


def is_missing(cell: str) -> bool:
    """Whether the cell says that there is no number."""
    return cell.casefold() in NO_NUMBER


def word_key(cell: str) -> str:
    """Return what two spellings of one word share: not the case, the spacing or a full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def read_numbers(
    columns: Sequence[Column], decimal: str | None, *, decimal_point: bool
) -> list[list[float]]:
    """Return each column's numbers, with NaN for missing ones.

    Their spelling must settle which mark is the decimal one.
    """
    readings = [{mark: _reading(column, mark) for mark in decimal or ".,"} for column in columns]
    possible = [_possible_marks(*pair) for pair in zip(columns, readings, strict=True)]
    proven = {marks[0] for marks in possible if len(marks) == 1}
    if not proven and decimal_point:
        proven = {"."}
    numbers = []
    for column, reading, marks in zip(columns, readings, possible, strict=True):
        values = reading[marks[0] if len(marks) == 1 else _settle(column, reading, proven)]
        numbers.append([values.get(cell, math.nan) for cell in column.cells])
    return numbers


def _reading(column: Column, mark: str) -> dict[str, float]:
    """The value of each distinct cell that is a finite number under this decimal mark."""
    values = {
        cell: float("".join(cell.translate(TO_PYTHON[mark]).split())) / (100 if "%" in cell else 1)
        for cell in column.present
        if NUMBER[mark].fullmatch(cell)
    }
    return {cell: value for cell, value in values.items() if math.isfinite(value)}


def _possible_marks(column: Column, readings: dict[str, dict[str, float]]) -> list[str]:
    marks = [mark for mark, reading in readings.items() if len(reading) == len(column.present)]
    if marks:
        return marks
    for cell in column.present:
        if not any(cell in reading for reading in readings.values()):
            raise InputError(
                f"{column.place(cell)}: {cell[:40]!r} is not a number. Correct the cell, or name "
                "the column in --categories or --drop (categories= or drop= in Python)."
            )
    comma, point = (next(cell for cell in column.present if cell not in readings[m]) for m in ".,")
    raise InputError(
        f"{column.place(comma)} has a decimal comma ({comma!r}), but "
        f"{column.place(point)} has a decimal point ({point!r})."
    )


def _settle(column: Column, readings: dict[str, dict[str, float]], proven: set[str]) -> str:
    """Choose for a column that both marks can read, such as 1,234 throughout."""
    open_cells = [cell for cell in column.present if readings["."][cell] != readings[","][cell]]
    if not open_cells:
        return "."
    used = {mark for cell in open_cells for mark in ".," if mark in cell}
    if len(used) == 1 and used == proven:
        return used.pop()
    cell = open_cells[0]
    low, high = sorted(reading[cell] for reading in readings.values())
    raise InputError(
        f"{column.place(cell)}: {cell!r} could be {low:g} or {high:g}. "
        "Name the decimal mark with --decimal (decimal= in Python)."
    )
