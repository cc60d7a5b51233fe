"""Reading a table of features and labels from a text file or a workbook."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pandas as pd

from .._util.checks import check_choice
from .._util.text import counted
from ..errors import InputError
from ..typing import FilePath
from . import table_columns as kinds
from .table_cells import Column, read_numbers
from .table_header import count_names, find_columns, is_made_up, is_position, name_key
from .table_rows import read_grid
from .text import naming, read_bytes

MAX_MIB = 50


@dataclass(frozen=True)
class Table:
    """What `read_table` found in a file.

    Attributes:
        features: A column of floats for numbers and truth values, and a categorical one for text.
            The index counts the file's rows of data from 0.
        labels: The target: integers, floats or text. None if no target was named.
        notes: A sentence on each row or column that was left out, and on each reading that was
            not plain.
    """

    features: pd.DataFrame
    labels: pd.Series | None
    notes: tuple[str, ...] = ()


def read_table(
    path: FilePath,
    target: str | int | None = None,
    *,
    features: Sequence[str | int] | None = None,
    drop: Sequence[str | int] = (),
    categories: Sequence[str | int] = (),
    missing: Literal["refuse", "drop", "fill"] = "refuse",
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read features and labels from a CSV or TSV file, or a workbook, as it was saved.

    A column is given by its name, in any case, or by its position: 0 is the first, -1 the last.

    Args:
        path: A file of up to 50 MiB.
        target: The column of labels.
        features: The feature columns, in the order wanted. The default is all but the target,
            those in `drop`, and those that only number the rows.
        drop: Columns to leave out.
        categories: Columns to take as text, exactly as they are spelt.
        missing: "refuse" a table with missing values, "drop" their rows, or leave NaN for a model
            with `missing="fill"` to "fill" from its training rows. A row without a label is
            dropped then.
        header: Whether the table starts with a row of names. The default is to see from the cells.
        decimal: The decimal mark, "." or ",", for a file whose numbers leave it open.
        sheet: The sheet, for a workbook with several tables.

    Returns:
        The features, the labels, and notes on all that was left out.

    Raises:
        InputError: If the file is damaged or ambiguous. The message names the row, the column and
            the argument that settles it.
        LimitError: If the file is too large.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("bmi.csv").write_text("id;BMI;Outcome\\n7;33,6;yes\\n9;26,6;no\\n")
        >>> table = read_table("bmi.csv", "outcome")
        >>> table.features.to_dict("list"), table.labels.tolist()
        ({'BMI': [33.6, 26.6]}, ['yes', 'no'])
    """
    check_choice("missing", missing, ("refuse", "drop", "fill"))
    if decimal is not None:
        check_choice("decimal mark", decimal, ".,")
    targets, chosen, dropped, verbatim = map(_names, (target, features, drop, categories))
    wanted = [*targets, *chosen, *dropped, *verbatim]
    notes: list[str] = []
    with naming(path):
        grid = read_grid(read_bytes(path, MAX_MIB), partial(count_names, wanted), sheet)
        columns = find_columns(grid.rows, wanted, header, notes)
        label = _named(columns, targets[0]) if targets else None
        left_out = [label, *(_named(columns, name) for name in dropped)]
        others = [column for column in columns if column not in left_out]
        named = _chosen(columns, others, chosen, notes) if chosen else _all(others, notes)
        if not named:
            raise InputError("there is no feature column.")
        as_text = [named.get(name) or _named(columns, name) for name in verbatim]
        used = [*named.values(), *filter(None, [label])]
        reader = _Reader(label, as_text, missing == "drop", notes)
        values = reader.read(used, decimal, grid.decimal_point)
        frame = _without_gaps(used, values, label, missing, notes)
    labels = None if label is None else _labels(frame.pop(len(named)).rename(label.name))
    return Table(frame.set_axis(list(named), axis=1), labels, tuple(notes))


def _names(given: str | int | Sequence[str | int] | None) -> list[str]:
    names = [] if given is None else [given] if isinstance(given, str | int) else given
    return [str(name) for name in names]


def _matches(columns: list[Column], name: str) -> list[Column]:
    exact = [column for column in columns if column.name == name]
    alike = exact or [column for column in columns if name_key(column.name) == name_key(name)]
    if not alike and is_position(name) and -len(columns) <= int(name) < len(columns):
        return [columns[int(name)]]
    return alike


def _named(columns: list[Column], name: str) -> Column:
    matches = _matches(columns, name)
    if len(matches) > 1:
        first, second = matches[:2]
        raise InputError(f"columns {first.position} and {second.position} are both named {name!r}.")
    if matches:
        return matches[0]
    names = [column.name for column in columns]
    if is_made_up(names[0]):
        raise InputError(
            f"no column is named {name!r}: the table has {counted(len(names), 'column')} and no "
            "header. Give a position, such as 0 for the first column or -1 for the last."
        )
    near = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    shown = [name[:40] for name in names[:30]]
    raise InputError(f"no column is named {name!r}.{hint} The header holds {shown}.")


def _chosen(
    columns: list[Column], others: list[Column], names: list[str], notes: list[str]
) -> dict[str, Column]:
    """The columns with these names or, where one side has no names, as many in their order."""
    nameless = is_made_up(columns[0].name) or all(map(is_made_up, names))
    if nameless and not any(_matches(columns, name) for name in names):
        rest = others if len(others) == len(names) else list(_all(others, notes).values())
        if len(rest) != len(names):
            raise InputError(
                f"it has {counted(len(rest), 'column')}, which cannot be matched by name to the "
                f"{len(names)} features. Leave out the others with --drop (drop= in Python)."
            )
        notes.append(f"Took the {len(names)} features in the order of the columns.")
        return dict(zip(names, rest, strict=True))
    found = {name: _named(columns, name) for name in names}
    for column in found.values():
        if column not in others:
            raise InputError(f"the feature {column.name!r} is also the target, or is dropped.")
    return {column.name if is_position(name) else name: column for name, column in found.items()}


def _all(columns: list[Column], notes: list[str]) -> dict[str, Column]:
    notes += [f"Left out {c.name!r}, which is empty." for c in columns if not any(c.cells)]
    columns = [column for column in columns if any(column.cells)]
    indices = [column for column in columns if kinds.is_identifier(column)]
    # The one thing that a curve depends on may well count upwards.
    if len(columns) - len(indices) > 1:
        indices += [c for c in columns if kinds.counts_up(c) and c not in indices]
    for column in indices:
        notes.append(
            f"Left out {column.name!r}, which only numbers the rows. "
            "To use it, name it in --features (features= in Python)."
        )
    kept = [column for column in columns if column not in indices]
    for column in kept:
        if column.name.startswith("Unnamed: "):
            raise InputError(
                f"column {column.position} has values but no name. Name it, or leave it out with "
                f"--drop {column.position} (drop= in Python)."
            )
    return {column.name: _named(kept, column.name) for column in kept}


@dataclass(frozen=True)
class _Reader:
    """Reads each column as what it holds."""

    label: Column | None
    verbatim: list[Column]
    dropping: bool
    notes: list[str]

    def read(
        self, columns: list[Column], decimal: str | None, decimal_point: bool
    ) -> list[Sequence[object]]:
        words = [self._words(column) for column in columns]
        numeric = [column for column, read in zip(columns, words, strict=True) if read is None]
        numbers = iter(read_numbers(numeric, decimal, decimal_point=decimal_point))
        return [next(numbers) if read is None else read for read in words]

    def _words(self, column: Column) -> Sequence[object] | None:
        """The values of a column that is not one of numbers."""
        if column in self.verbatim:
            return pd.Categorical(kinds.read_verbatim(column))
        if column is self.label:
            if kinds.holds_numbers(column) and not kinds.holds_classes(column):
                return None
        elif kinds.holds_numbers(column):
            return None
        elif truth := kinds.read_truth(column):
            return truth
        else:
            kinds.require_few_categories(column)
        words = kinds.read_categories(column, self.notes, may_guess=not self.dropping)
        return pd.Categorical(words)


def _without_gaps(
    columns: list[Column],
    values: list[Sequence[object]],
    label: Column | None,
    missing: str,
    notes: list[str],
) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(values)))
    gaps = frame.isna()
    if missing == "fill":
        gaps = gaps.iloc[:, len(columns) - (label is not None) :]
    if not (lacking := gaps.any(axis=1)).any():
        return frame
    row = int(lacking.idxmax())
    column = columns[gaps.loc[row].idxmax()]
    count = f"{lacking.sum():,} of {len(frame):,} rows"
    if missing == "refuse" or lacking.all():
        what, cell = "label" if column is label else "value", column.cells[row]
        as_class = f" If {cell!r} is a class, name the column in --categories."
        raise InputError(
            f"row {column.rows[row]}, column {column.name!r}: the {what} is missing ({cell!r}), "
            f"and {count} have such a gap. Use --missing drop for those rows, --missing fill for "
            "the features, or --drop for a column (missing= and drop= in Python)."
            + (as_class if cell and not kinds.holds_numbers(column) else "")
        )
    what = "label" if missing == "fill" else "value"
    notes.append(f"Dropped {count} for a missing {what}, the first being row {column.rows[row]}.")
    return frame[~lacking]


def _labels(labels: pd.Series) -> pd.Series:
    if labels.dtype == "category":
        return labels.astype(str)
    whole = ((labels % 1 == 0) & (labels.abs() < 2**53)).all()
    return labels.astype(int) if whole else labels
