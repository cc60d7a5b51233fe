"""The cells of a text table or a workbook, as rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from .._util.checks import check_choice
from ..errors import InputError
from .text import decode

# Of two that fit equally well the earlier is taken, as a comma may be a decimal mark.
SEPARATORS = "\t;|,"
FIRST_ROWS = 80
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_END = "\ue000"


class Row(NamedTuple):
    number: int
    """As a spreadsheet counts."""
    cells: list[str]


class Grid(NamedTuple):
    rows: list[Row]
    """Those that hold anything."""
    decimal_point: bool
    """Whether the format makes 1.234 a fraction, where nothing in the file says otherwise."""


NameCount = Callable[[Row], int]
"""How many of the column names that the user gave stand in a row."""


def read_grid(content: bytes, names_in: NameCount, sheet: str | None) -> Grid:
    """Split a file's content into cells."""
    if content.startswith(WORKBOOK_SIGNATURES):
        grid = Grid(_workbook_rows(content, names_in, sheet), True)
    elif sheet is not None:
        raise InputError("it is no workbook, so it has no sheets.")
    else:
        text = decode(content).removesuffix("\x1a")
        separator = _separator(text, names_in)
        grid = Grid(list(_text_rows(text, separator)), separator in ", ")
    if not grid.rows:
        raise InputError("the file holds no table.")
    return grid


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """Return the most common number of cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))


def _separator(text: str, names_in: NameCount) -> str:
    """The one that shows most of the wanted names, and then cuts most rows alike."""
    start = text[: 2**20]

    def merit(separator: str) -> tuple[int, float]:
        records = islice(_records(start, separator), 20 * FIRST_ROWS)
        try:
            rows = list(islice((row for row, _ in records if any(row.cells)), FIRST_ROWS))
        except InputError:
            return -1, 0
        width, count = usual_width(rows)
        # Spaces also stand inside cells and titles, so they count for less.
        share = count / len(rows) * (0.4 if separator == " " else 1) if width > 1 else 0
        return max(map(names_in, rows), default=0), share

    return max(SEPARATORS + " ", key=merit)


def _records(text: str, separator: str) -> Iterator[tuple[Row, list[str]]]:
    """Each row, with the lines that it spans."""
    lines = text.split("\n")
    if separator == " ":
        # numpy.savetxt writes its header as a comment.
        lines = [line.strip().removeprefix("#").lstrip() for line in lines]
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    number = first_line = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield Row(number, [cell.strip() for cell in cells]), lines[first_line : reader.line_num]
            first_line = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"row {number + 1} cannot be read: {error}. Is a quote left open?"
        ) from error


def _text_rows(text: str, separator: str) -> Iterator[Row]:
    """An open quote swallows the rows below, up to the next quote or the end of the file."""
    gaps = 0
    for row, lines in _records(f"{text}\n{_END}", separator):
        if lines == [_END]:
            return
        if len(lines) > 1:
            counts = [line.count(separator) for line in lines if line.strip()]
            if lines[-1] == _END or 0 < gaps <= min(counts):
                raise InputError(
                    f"row {row.number} opens a quote that is not closed in that row: "
                    f"{lines[0][:60]!r}. Close the quote or remove it."
                )
        if any(row.cells):
            gaps = len(row.cells) - 1
            yield row


def _workbook_rows(content: bytes, names_in: NameCount, sheet: str | None) -> list[Row]:
    try:
        frames = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except Exception as error:  # The readers of the several formats share no error class.
        raise InputError(f"it cannot be read as a workbook: {error}.") from error
    sheets = {name: _sheet_rows(frame) for name, frame in frames.items()}
    if sheet is not None:
        return sheets[check_choice("sheet", sheet, sheets)]
    merits = {
        name: (max(map(names_in, rows[:FIRST_ROWS])), len(rows) > 1 and len(rows[0].cells) > 1)
        for name, rows in sheets.items()
        if rows
    }
    best = [name for name in merits if merits[name] == max(merits.values())]
    if len(best) > 1:
        raise InputError(
            f"the sheets {', '.join(map(repr, best))} each hold a table. "
            "Name one with --sheet (sheet= in Python)."
        )
    return sheets[best[0]] if best else []


def _sheet_rows(frame: pd.DataFrame) -> list[Row]:
    rows = enumerate(frame.to_numpy().tolist(), start=1)
    texts = (Row(number, [_cell_text(cell) for cell in cells]) for number, cells in rows)
    return [row for row in texts if any(row.cells)]


def _cell_text(cell: object) -> str:
    text = str(cell).strip()
    # A fourth digit shows that this point groups no thousands.
    return text + "0" if isinstance(cell, float) and re.search(r"\.\d{3}$", text) else text
