"""`fsmetric train`."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._util.checks import check_choice
from ..errors import DirectoryInUseError, FSMetricError, InputError
from .options import InputsOption, PickOption, given, number_list
from .outputs import check_outputs
from .tables import (
    CategoriesOption,
    DecimalOption,
    DropOption,
    FeaturesOption,
    HeaderOption,
    MissingOption,
    SheetOption,
    column_names,
    note,
    read_noted,
)

if TYPE_CHECKING:
    import pandas as pd

MOST_NUMBERED_CLASSES = 10


def train(
    table: Annotated[
        Path | None,
        typer.Argument(help="A CSV file or a workbook. Default: breast cancer, 8 features."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="The column to predict: a name, or a position from 0 or -1.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="classification or regression. Default: by the target.")
    ] = None,
    sweep: Annotated[bool, typer.Option(help="Sweep over λ, or fit one model.")] = True,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The sweep's directory, where it resumes, or the one model's file. "
            "Default: fsmetric-sweep, or model.safetensors.",
        ),
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help='"paper" sets all the choices of arXiv:2506.21940.')
    ] = None,
    meta_scales: Annotated[
        str | None, typer.Option(metavar="LIST", help="Values of λ, as 0.1,0.5,1. 0 always runs.")
    ] = None,
    splits: Annotated[int | None, typer.Option(help="Splits of the rows. Default: 5.")] = None,
    epochs: Annotated[
        int | None, typer.Option(help="Passes over the rows. Default: 20; 100 for regression.")
    ] = None,
    objective: Annotated[
        str | None, typer.Option(help="Of the meta-model: block-diag (default) or exact.")
    ] = None,
    circuit: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your ansatz, as QPY or OpenQASM.")
    ] = None,
    pick: PickOption = None,
    inputs: InputsOption = None,
    features: FeaturesOption = None,
    drop: DropOption = None,
    categories: CategoriesOption = None,
    missing: MissingOption = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    seed: Annotated[int, typer.Option(help="Seed of every random choice.")] = 0,
    workers: Annotated[int | None, typer.Option(help="Processes. Default: one per core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
) -> None:
    """Train hybrid classifiers or regressors over a range of λ, or one, beside their controls."""
    from .circuits import find_parameters, read_circuit

    reading = given(
        features=column_names(features),
        drop=column_names(drop),
        categories=column_names(categories),
        missing=missing,
        header=header,
        decimal=decimal,
        sheet=sheet,
    )
    sweeping = given(protocol=protocol, splits=splits, workers=workers, scheduler=scheduler)
    scales = None if meta_scales is None else number_list("--meta-scales", meta_scales)
    if (table is None) != (target is None):
        raise InputError("Give a table together with --target COLUMN, or neither.")
    if table is None and reading:
        raise InputError(f"--{next(iter(reading))} needs a table.")
    if circuit is None and (inputs or pick):
        raise InputError("--inputs and --pick refer to your own --circuit.")
    if not sweep:
        if sweeping or len(scales or ()) > 1:
            option = next(iter(sweeping), "meta-scales with several values")
            raise InputError(f"--{option} is for a sweep.")
        out = out or next(path for path in _numbered("model", ".safetensors") if not path.exists())
        check_outputs([table, Path(circuit) if circuit else None], out)
    options = given(epochs=epochs, objective=objective)
    if missing == "fill":
        options["missing"] = "fill"
    if circuit is not None:
        ansatz = read_circuit(circuit, pick=pick)
        options["ansatz"] = ansatz, find_parameters(ansatz, inputs or ["x"])
    X, y = _example() if table is None else _labelled(table, target, reading)
    task, y = _settle_task(task, y)
    if sweep or out is None:
        _sweep(X, y, out, {"task": task, "meta_scales": scales, "seed": seed} | sweeping | options)
    else:
        _fit_one(X, y, task, out, seed, options | given(meta_scale=scales[0] if scales else None))


def _labelled(
    path: Path, target: str | None, options: dict[str, Any]
) -> tuple[pd.DataFrame, pd.Series]:
    table = read_noted(path, target, **options)
    return table.features, table.labels


def _example() -> tuple[pd.DataFrame, pd.Series]:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    return data.data.iloc[:, :8], data.target.map(dict(enumerate(data.target_names.tolist())))


def _settle_task(task: str | None, y: pd.Series) -> tuple[str, pd.Series]:
    """Many different numbers are a quantity, unless each has the rows to be a class."""
    from ..study import FEWEST_ROWS_OF_A_CLASS, TASKS

    counts, kind = y.value_counts(), y.dtype.kind
    if task is None:
        rare = counts.min() < FEWEST_ROWS_OF_A_CLASS
        quantity = len(counts) > MOST_NUMBERED_CLASSES and (kind == "f" or (kind == "i" and rare))
        task = "regression" if quantity else "classification"
        if kind in "if" and len(counts) > 2:
            note(f"The target has {len(counts)} different numbers; taking --task {task}.")
    if check_choice("task", task, TASKS) == "regression" and kind not in "if":
        raise InputError(f"Regression needs a target of numbers, not {y.iloc[0]!r}.")
    return task, y.astype(str) if (task, kind) == ("classification", "f") else y


def _numbered(stem: str, suffix: str = "") -> Iterator[Path]:
    """Default names, so that a second table's results stand beside the first's."""
    yield Path(stem + suffix)
    yield from (Path(f"{stem}-{number}{suffix}") for number in itertools.count(2))


def _sweep(X: pd.DataFrame, y: pd.Series, out: Path | None, options: dict[str, Any]) -> None:
    from ..render.style import save_figure
    from ..study import FIGURE_FILE, TASKS, OtherResultsError, meta_scale_sweep, plot_sweep

    for directory in [out] if out else _numbered("fsmetric-sweep"):
        try:
            sweep = meta_scale_sweep(X, y, out=directory, **options)
            break
        except (OtherResultsError, DirectoryInUseError):
            if out:
                raise
    save_figure(plot_sweep(sweep), directory / FIGURE_FILE)
    print(f"{sweep}\nWrote the tables, {FIGURE_FILE} and a checkpoint of each run to {directory}.")
    _show_next_step(directory / TASKS[options["task"]].file)
    if failed := sweep.results.error.notna().sum():
        raise FSMetricError(f"{failed} of {len(sweep.results)} runs failed; see results.csv.")


def _fit_one(
    X: pd.DataFrame, y: pd.Series, task: str, out: Path, seed: int, options: dict[str, Any]
) -> None:
    from ..study import TASKS, fit_held_out

    model, scores, held_out = fit_held_out(X, y, task, seed, options)
    model.save(out)
    print(f"{'model':22}{TASKS[task].score_label:>14}")
    for name, score in scores.items():
        print(f"{name:22}{score:14.3f}")
    print(f"Trained on {len(y) - held_out} rows and tested on {held_out}. Wrote {out}.")
    _show_next_step(out)


def _show_next_step(model: Path) -> None:
    print(f"To predict new rows: fsmetric predict {shlex.quote(str(model))} TABLE")
