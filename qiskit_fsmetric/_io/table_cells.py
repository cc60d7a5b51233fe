"""Turning a table's cells into numbers and labels, without guessing."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
OTHER_MARK = {".": ",", ",": "."}
# A number under each decimal mark. The other mark, a space or an apostrophe may group thousands.
NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+−]?\d+)?"
    )
    for mark, other in OTHER_MARK.items()
}
TO_PYTHON = {
    mark: str.maketrans({mark: ".", "−": "-", other: None, "'": None, "’": None})
    for mark, other in OTHER_MARK.items()
}


@dataclass(frozen=True)
class Column:
    """A column's text, with the place of each cell in the file."""

    name: str
    position: int
    rows: Sequence[int]
    cells: Sequence[str]

    def place(self, cell: str) -> str:
        """Where a cell with this text first stands."""
        return f"row {self.rows[self.cells.index(cell)]}, column {self.name!r}"


def read_numbers(
    columns: Sequence[Column], decimal: str | None, *, comma_separated: bool
) -> list[list[float]]:
    """Return each column's numbers. Their spelling must settle which mark is the decimal one."""
    readings = [{mark: _reading(column, mark) for mark in decimal or ".,"} for column in columns]
    possible = [_possible_marks(*pair) for pair in zip(columns, readings, strict=True)]
    proven = {marks[0] for marks in possible if len(marks) == 1}
    if not proven and comma_separated:
        proven = {"."}
    numbers = []
    for column, reading, marks in zip(columns, readings, possible, strict=True):
        mark = marks[0] if len(marks) == 1 else _settle(column, reading, proven)
        numbers.append([reading[mark][cell] for cell in column.cells])
    return numbers


def read_labels(column: Column) -> list[int] | list[str]:
    """Return whole numbers if every label is one, and otherwise the text."""
    distinct = dict.fromkeys(column.cells)
    spellings: dict[str, str] = {}
    for cell in distinct:
        if cell.casefold() in MISSING:
            raise InputError(f"{column.place(cell)}: the label is missing ({cell!r}).")
        first = spellings.setdefault(cell.casefold(), cell)
        if first != cell:
            raise InputError(
                f"{column.place(cell)}: the label {cell!r} differs from {first!r} only in case. "
                "Spell each class in one way."
            )
    if all(re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})([.,]0+)?", cell) for cell in distinct):
        return [int(re.split("[.,]", cell)[0]) for cell in column.cells]
    return list(column.cells)


def _reading(column: Column, mark: str) -> dict[str, float]:
    """The value of each distinct cell that is a finite number under this decimal mark."""
    values = {
        cell: float("".join(cell.translate(TO_PYTHON[mark]).split()))
        for cell in set(column.cells)
        if NUMBER[mark].fullmatch(cell)
    }
    return {cell: value for cell, value in values.items() if math.isfinite(value)}


def _possible_marks(column: Column, readings: dict[str, dict[str, float]]) -> list[str]:
    distinct = dict.fromkeys(column.cells)
    marks = [mark for mark, reading in readings.items() if len(reading) == len(distinct)]
    if marks:
        return marks
    for cell in distinct:
        if cell.casefold() in MISSING:
            raise InputError(
                f"{column.place(cell)}: the value is missing ({cell!r}). "
                "Fill it in or delete the row."
            )
        if not any(cell in reading for reading in readings.values()):
            raise InputError(
                f"{column.place(cell)}: {cell[:40]!r} is not a number. Every feature must be "
                "a plain number; correct the cell, or delete the row or the column."
            )
    comma, point = (next(cell for cell in distinct if cell not in readings[m]) for m in ".,")
    raise InputError(
        f"{column.place(comma)} has a decimal comma ({comma!r}), but "
        f"{column.place(point)} has a decimal point ({point!r})."
    )


def _settle(column: Column, readings: dict[str, dict[str, float]], proven: set[str]) -> str:
    """Choose for a column that both marks can read, such as 1,234 throughout."""
    open_cells = [cell for cell in column.cells if readings["."][cell] != readings[","][cell]]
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
