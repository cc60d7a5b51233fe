"""`fsmetric predict`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._util.checks import check_choice
from .._util.text import counted, printable
from ..errors import InputError
from .outputs import check_outputs
from .tables import (
    DecimalOption,
    DropOption,
    HeaderOption,
    MissingOption,
    SheetOption,
    column_names,
    note,
    read_noted,
)

if TYPE_CHECKING:
    import pandas as pd

    from ..ml import HybridModel


def predict(
    checkpoint: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A checkpoint from `fsmetric train`.")
    ],
    table: Annotated[Path, typer.Argument(help="A CSV file or a workbook with the same features.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here, not to the screen.")
    ] = None,
    drop: DropOption = None,
    missing: MissingOption = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
) -> None:
    """Predict each row of a table with a saved model, as CSV with a line for each row."""
    check_outputs([checkpoint, table], out)

    from .._io.container import container_kind
    from .._io.table_output import table_text, write_table
    from ..ml import HybridClassifier, HybridRegressor

    kind = HybridRegressor if container_kind(checkpoint) == "regressor" else HybridClassifier
    model: HybridModel = kind.load(checkpoint)
    missing = check_choice("missing", missing or model.missing, ("refuse", "drop", "fill"))
    names = [*getattr(model, "feature_names_in_", ())] or None
    features = read_noted(
        table,
        features=names,
        categories=names and [names[position] for position in model.columns_.categories],
        drop=column_names(drop),
        missing="refuse" if missing == "refuse" else "fill",
        header=header,
        decimal=decimal,
        sheet=sheet,
    ).features
    _check_categories(features, model)
    rows = features.dropna() if missing == "drop" else features
    if rows.empty:
        raise InputError(f"{table}: every row has a missing value. Use --missing fill.")
    if gaps := features.isna().any(axis=1).sum():
        done = "Left no prediction for" if missing == "drop" else "Filled the gaps of"
        note(f"{done} {counted(gaps, 'row')} with missing values.")
    result = _predictions(model.set_params(missing="fill"), rows, named=names is not None)
    # A dropped row keeps its line, so that the lines stay beside the table's.
    result = result.astype(object).reindex(features.index)
    if out is None:
        print(*map(printable, table_text(result).splitlines()), sep="\n")
    else:
        write_table(out, result)


def _check_categories(features: pd.DataFrame, model: HybridModel) -> None:
    import pandas as pd

    from ..ml import coded

    known = model.columns_.categories
    for position, (name, column) in enumerate(features.items()):
        if column.dtype == "category" and position not in known:
            first = column.dropna().iloc[0]
            raise InputError(f"The column {name!r} holds text, {first!r}; the model takes numbers.")
    for name, codes in pd.DataFrame(coded(features, known)).items():
        if features[name].dtype == "category" and len(new := features[name][codes == -1]):
            note(
                f"{counted(len(new), 'row')} of {name!r} had a value new to the model, "
                f"such as {new.iloc[0]!r}. It counts as the average of the categories."
            )


def _predictions(model: HybridModel, rows: pd.DataFrame, *, named: bool) -> pd.DataFrame:
    import pandas as pd

    from ..ml import HybridClassifier

    X = rows if named else rows.to_numpy()
    if not isinstance(model, HybridClassifier):
        return pd.DataFrame({"prediction": model.predict(X)}, rows.index)
    probabilities = model.predict_proba(X)
    result = pd.DataFrame(probabilities, rows.index, [f"p({label})" for label in model.classes_])
    result.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    return result
