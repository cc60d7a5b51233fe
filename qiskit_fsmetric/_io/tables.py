"""Reading a table of features and labels from a CSV or TSV file."""

import contextlib
import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .._util.checks import check_choice
from ..errors import InputError
from ..typing import FilePath
from .table_cells import Column, read_labels, read_numbers

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
MAX_BYTES = 50 * 2**20

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """Numeric features, and the labels if a target was named."""

    features: pd.DataFrame
    labels: pd.Series | None


def read_table(
    path: FilePath,
    target: str | None = None,
    *,
    features: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a UTF-8 table. The header is the row with the given names, or with most names.

    Args:
        target: The column of labels. Names match in any case.
        features: The feature columns, in the order wanted. Default: all but the target.
        decimal: The decimal mark, "." or ",", for a file whose numbers leave it open.
    """
    wanted = [*(features or ()), *([] if target is None else [target])]
    if decimal is not None:
        check_choice("decimal mark", decimal, ".,")
    try:
        text = _read_text(Path(path))
        separator, header = _find_header(text, wanted)
        columns = _columns(header, _body(text, separator, header))
        labels = None if target is None else _named(columns, target)
        if features is None:
            chosen = _all_but(columns, labels)
        else:
            chosen = [_named(columns, name) for name in features]
        numbers = read_numbers(chosen, decimal, comma_separated=separator == ",")
        names = list(features or (column.name for column in chosen))
        return Table(
            pd.DataFrame(dict(zip(names, numbers, strict=True))),
            None if labels is None else pd.Series(read_labels(labels), name=labels.name),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_BYTES // 2**20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError('the file is not UTF-8 text. Save it as "CSV UTF-8".') from error


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _rows(text: str, separator: str, limit: int | None = None) -> list[Row]:
    """The rows that hold anything, numbered as a spreadsheet would."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for number, cells in enumerate(reader, start=1):
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append((number, cells))
            if len(rows) == limit:
                break
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} cannot be read: {error}.") from error
    return rows


def _find_header(text: str, wanted: list[str]) -> tuple[str, Row]:
    """The row with most of the wanted names. Of equals the widest, as a title may repeat one."""
    candidates: list[tuple[str, Row]] = []
    for separator in SEPARATORS:
        with contextlib.suppress(InputError):
            candidates += [(separator, row) for row in _rows(text, separator, HEADER_WITHIN_ROWS)]
    if not candidates:
        raise InputError("the file holds no table.")

    def merit(candidate: tuple[str, Row]) -> tuple[int, int, int]:
        number, cells = candidate[1]
        found = set(map(_key, cells)) & set(map(_key, wanted))
        return len(found), sum(map(_is_name, cells)), -number

    separator, header = max(candidates, key=merit)
    for name in wanted:
        if _key(name) not in map(_key, header[1]):
            near = difflib.get_close_matches(name, header[1], n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            shown = [cell[:40] for cell in header[1][:30]]
            raise InputError(f"no column is named {name!r}.{hint} Row {header[0]} holds {shown}.")
    if not wanted and not all(map(_is_name, filter(None, header[1]))):
        raise InputError(f"row {header[0]} holds numbers. Put a row of column names above them.")
    return separator, header


def _is_name(cell: str) -> bool:
    return not re.fullmatch(r"[-+\d.,;|\seE]*", cell)


def _body(text: str, separator: str, header: Row) -> list[Row]:
    header_number, names = header
    width = max(index for index, name in enumerate(names) if name) + 1
    body = []
    for number, cells in _rows(text, separator):
        if number < header_number:
            if width > 1 and sum(bool(cell) and not _is_name(cell) for cell in cells) >= width - 1:
                raise InputError(f"row {number} holds data above the header, row {header_number}.")
        elif number > header_number:
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"row {number} has {len(cells)} cell(s), starting with {cells[0][:40]!r}, "
                    f"but the header in row {header_number} names {width} columns."
                )
            body.append((number, cells))
    if not body:
        raise InputError(f"there are no rows under the header, row {header_number}.")
    return body


def _columns(header: Row, body: list[Row]) -> list[Column]:
    numbers = [number for number, _ in body]
    cells = zip(*(row for _, row in body), strict=False)
    return [
        Column(name, position, numbers, column)
        for position, (name, column) in enumerate(zip(header[1], cells, strict=False), start=1)
        if name or any(column)
    ]


def _named(columns: list[Column], name: str) -> Column:
    matches = [column for column in columns if column.name == name] or [
        column for column in columns if _key(column.name) == _key(name)
    ]
    if len(matches) > 1:
        first, second = matches[:2]
        raise InputError(f"columns {first.position} and {second.position} are both named {name!r}.")
    return matches[0]


def _all_but(columns: list[Column], labels: Column | None) -> list[Column]:
    for column in columns:
        if not column.name:
            raise InputError(
                f"column {column.position} has values but no name. If it numbers the rows, "
                "delete it; if it is a feature, name it."
            )
    chosen = [_named(columns, column.name) for column in columns if column is not labels]
    if not chosen:
        raise InputError("there is no feature column.")
    return chosen
