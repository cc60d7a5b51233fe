"""`fsmetric predict`."""

from pathlib import Path
from typing import Annotated

import typer

from .._util.text import printable
from .options import DecimalOption
from .outputs import check_outputs


def predict(
    classifier: Annotated[Path, typer.Argument(help="A checkpoint from `fsmetric train`.")],
    table: Annotated[Path, typer.Argument(help="A CSV or TSV file with the same features.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here, not to the screen.")
    ] = None,
    decimal: DecimalOption = None,
) -> None:
    """Label each row of a table with a saved classifier, as CSV with the probabilities."""
    check_outputs([classifier, table], out)

    import pandas as pd

    from .._io.table_output import table_text, write_table
    from .._io.tables import read_table
    from ..ml import HybridClassifier

    model = HybridClassifier.load(classifier)
    names = getattr(model, "feature_names_in_", None)
    features = read_table(
        table, features=None if names is None else [*names], decimal=decimal
    ).features
    probabilities = model.predict_proba(features.to_numpy() if names is None else features)
    result = pd.DataFrame(probabilities, columns=[f"p({label})" for label in model.classes_])
    result.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    if out is None:
        print(*map(printable, table_text(result).splitlines()), sep="\n")
    else:
        write_table(out, result)
