"""Telling a table's header and body from the titles and notes around them."""

import re
from collections.abc import Iterable, Sequence

from ..errors import InputError
from .table_cells import Column, is_missing, is_number, word_key
from .table_rows import FIRST_ROWS, Row, usual_width

_BY_POSITION = re.compile(r"column \d+ of \d+")


def name_key(name: str) -> str:
    """Return what two spellings of one column name share."""
    return word_key(name.replace("_", " "))


def is_position(name: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,9}", name))


def is_made_up(name: str) -> bool:
    """Whether this is the name of a column in a table without a header."""
    return bool(_BY_POSITION.fullmatch(name))


def count_names(wanted: Iterable[str], row: Row) -> int:
    keys = {name_key(name) for name in wanted if not is_position(name)}
    return len(keys.intersection(map(name_key, row.cells)))


def find_columns(
    rows: list[Row], wanted: Sequence[str], has_header: bool | None, notes: list[str]
) -> list[Column]:
    """Return the columns that hold anything. `notes` gets a line on any row that is no data."""
    top = rows[:FIRST_ROWS]
    start, is_header = _table_start(top, wanted, has_header)
    first, body = rows[start], rows[start + is_header :]
    width = len(first.cells)
    for row in rows[:start]:
        if width > 1 and sum(map(is_number, row.cells)) >= max(_filled(first) - 1, 1 + (width < 3)):
            raise InputError(f"row {row.number} holds data above the header, row {first.number}.")
    _note_rows(notes, rows[:start], "above the table")
    if is_header:
        _note_rows(notes, [row for row in body if row.cells == first.cells], "repeating the header")
        body = [row for row in body if row.cells != first.cells]
    end = len(body)
    while end > 1 and (
        _is_total(body, end - 1) or (_filled(first) > 2 and _is_remark(body[end - 1]))
    ):
        end -= 1
    _note_rows(notes, body[end:], "below the table")
    if not (body := body[:end]):
        raise InputError(f"there are no rows under the header, row {first.number}.")
    return _columns(first, is_header, body)


def _table_start(
    top: list[Row], wanted: Sequence[str], has_header: bool | None
) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    if has_header is not False:
        # Of equals the fullest, as a title may repeat a name.
        named = max(range(len(top)), key=lambda k: (count_names(wanted, top[k]), _filled(top[k])))
        if count_names(wanted, top[named]) and _stands_out(top[named], top[named + 1 :], wanted):
            return named, True
    width, _ = usual_width(top)
    regular = [row for row in top if len(row.cells) == width]
    numeric = [
        column
        for column, cells in enumerate(zip(*(row.cells for row in regular), strict=True))
        if 2 * sum(map(is_number, cells)) >= max(sum(not is_missing(cell) for cell in cells), 1)
    ]
    full = sorted(map(_filled, regular))[len(regular) // 2]

    def names(row: Row) -> int:
        cells = [row.cells[column] for column in numeric if column < len(row.cells)]
        return sum(not (is_number(cell) or is_missing(cell)) for cell in cells)

    def is_title(row: Row) -> bool:
        if len(row.cells) == width and any(is_number(row.cells[column]) for column in numeric):
            return _filled(row) < min(full, 3) and not is_number(next(filter(None, row.cells)))
        return _filled(row) < full - (not row.cells[0])

    start = next(k for k, row in enumerate(top) if not is_title(row))
    # A title can be as wide as the table. The header is the last row of names before the numbers.
    while start + 1 < len(top) and numeric and 2 * names(top[start + 1]) > len(numeric):
        if not _is_remark(top[start]):
            break
        start += 1
    row, below = top[start], [row for row in regular if row.number > top[start].number]
    if has_header is not None:
        return start, has_header
    if _counts_columns(row, below):
        return start, True
    if numeric:
        if 0 < 2 * names(row) <= len(numeric) - (not row.cells[0]):
            raise _header_is_open(row)
        return start, names(row) > 0
    return start, _stands_out(row, below, row.cells)


def _stands_out(row: Row, below: list[Row], names: Iterable[str]) -> bool:
    """Whether these cells are names, and not values that come again in their columns."""
    keys = set(map(name_key, filter(None, names)))
    columns = [column for column, cell in enumerate(row.cells) if name_key(cell) in keys]
    others = [other.cells for other in below if other.cells != row.cells]
    again = sum(
        any(cells[column : column + 1] == [row.cells[column]] for cells in others)
        for column in columns
    )
    # The label "y" may stand under the name "y", but numbers then stand under names too.
    above_numbers = any(
        is_number(value) and not (is_number(cell) or is_missing(cell))
        for cells in others[:1]
        for cell, value in zip(row.cells, cells, strict=False)
    )
    return above_numbers or 2 * again <= len(columns)


def _counts_columns(row: Row, below: list[Row]) -> bool:
    """Whether this is the header 0, 1, 2, … that pandas gives to the columns of an array."""
    places = [place for place, cell in enumerate(row.cells) if is_number(cell)]
    if len(places) < 2 or [row.cells[place] for place in places] != [*map(str, range(len(places)))]:
        return False
    if places[-1] - places[0] >= len(places):
        return False
    unlike = any(not any(other.cells[place].isdecimal() for other in below) for place in places)
    if row.cells[0] and not unlike:
        raise _header_is_open(row)
    return True


def _header_is_open(row: Row) -> InputError:
    return InputError(
        f"row {row.number}, {row.cells[:6]}, could be a header or data. "
        "Say which with --header or --no-header (header= in Python)."
    )


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_remark(row: Row) -> bool:
    """Whether the row is prose: a comment, or several words in the first cell alone."""
    first = row.cells[0]
    return first.startswith(("# ", "```")) or (
        _filled(row) == 1 and " " in first and not is_number(first)
    )


def _is_total(body: list[Row], position: int) -> bool:
    word = next(filter(None, body[position].cells))
    named = word_key(word).rstrip(":") in (
        "total",
        "totals",
        "grand total",
        "sum",
        "average",
        "mean",
    )
    return named and not any(word in row.cells for row in body[:position])


def _note_rows(notes: list[str], rows: list[Row], where: str) -> None:
    if rows:
        more = f" and {len(rows) - 1} more" if rows[1:] else ""
        text = next(filter(None, rows[0].cells))[:40]
        notes.append(f"Skipped row {rows[0].number} ({text!r}){more}, {where}.")


def _columns(first: Row, is_header: bool, body: list[Row]) -> list[Column]:
    needed = max(place for place, cell in enumerate(first.cells) if cell) + 1
    width = len(first.cells)
    for number, cells in body:
        if len(cells) < needed or any(cells[width:]):
            raise InputError(
                f"row {number} has {len(cells)} cell(s), starting with {cells[0][:40]!r}, "
                f"but row {first.number} has {width}."
            )
        if len(cells) != width:
            cells[:] = [*cells, *[""] * width][:width]
    numbers = [row.number for row in body]
    names = first.cells if is_header else [""] * width
    found = [
        (name, cells)
        for name, cells in zip(names, zip(*(row.cells for row in body), strict=True), strict=True)
        # pandas saves an empty column, as from a comma at the end of each line, under this name.
        if any(cells) or (name and not name.startswith("Unnamed: "))
    ]
    columns = []
    for position, (name, column) in enumerate(found):
        made_up = f"Unnamed: {position}" if is_header else f"column {position} of {len(found)}"
        columns.append(Column(name.removeprefix("# ") or made_up, position, numbers, column))
    return columns
