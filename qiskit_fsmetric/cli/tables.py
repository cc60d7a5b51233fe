"""The options that say how to read a table, and reading it with them."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._util.text import printable
from .options import given

if TYPE_CHECKING:
    from .._io.tables import Table


def _columns_option(name: str, help: str) -> Any:
    return typer.Option(name, metavar="COLUMNS", help=f"{help} Comma-separated, or repeated.")


FeaturesOption = Annotated[
    list[str] | None, _columns_option("--features", "Use only these, in this order.")
]
DropOption = Annotated[list[str] | None, _columns_option("--drop", "Leave these out.")]
CategoriesOption = Annotated[
    list[str] | None, _columns_option("--categories", "Take these as text, as they are spelt.")
]
MissingOption = Annotated[
    str | None,
    typer.Option(
        "--missing", metavar="HOW", help="drop the rows with missing values, or fill the gaps."
    ),
]
HeaderOption = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether the table starts with column names."),
]
DecimalOption = Annotated[
    str | None,
    typer.Option("--decimal", metavar="MARK", help='"." or ",", where the table leaves it open.'),
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="For a workbook of several tables.")
]


def column_names(listings: list[str] | None) -> list[str] | None:
    """Split at commas. As in a CSV file, a name with a comma in it stands in quotes."""
    import csv

    rows = csv.reader(listings or (), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def read_noted(path: Path, target: str | None = None, **options: Any) -> Table:
    """Read a table with the options that the user set, and say what was left out."""
    from .._io.tables import read_table

    table = read_table(path, target, **given(**options))
    for line in table.notes:
        note(line)
    return table


def note(line: str) -> None:
    print(printable(line), file=sys.stderr)
