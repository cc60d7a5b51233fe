"""Writing result tables so that a spreadsheet shows names and never evaluates them."""

import csv
import re

import pandas as pd

from ..typing import FilePath
from .files import write_atomically

# A spreadsheet runs neither a bare sign, such as the label +, nor a signed number.
_FORMULA = re.compile(r"\s*(?![-+]\d+(\.\d+)?\Z)[-+=@].*?\w", re.DOTALL)


def write_table(path: FilePath, table: pd.DataFrame) -> None:
    """Write `table` as UTF-8 CSV in one step."""
    write_atomically(path, table_text(table))


def table_text(table: pd.DataFrame) -> str:
    """Return `table` as CSV. Text that could be a formula gets a leading apostrophe."""
    guarded = table.astype(object).apply(_guard_column).rename(columns=_guard)
    return guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _guard_column(column: pd.Series) -> pd.Series:
    # Series.map would infer a type, and turn counts beside missing values into floats.
    return pd.Series([_guard(cell) for cell in column], index=column.index, dtype=object)


def _guard(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell)
    return f"'{cell}" if is_formula else cell
