"""`fsmetric train`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import FSMetricError, InputError
from .options import DecimalOption, InputsOption, number_list

if TYPE_CHECKING:
    from .._io.tables import Table


def train(
    table: Annotated[
        Path | None,
        typer.Argument(help="A CSV or TSV file. Default: breast cancer, the first 8 features."),
    ] = None,
    target: Annotated[str | None, typer.Option(help="The column of class labels.")] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For tables, figures and checkpoints; resumes.")
    ] = Path("fsmetric-sweep"),
    protocol: Annotated[
        str, typer.Option(help='"paper" sets all the choices of arXiv:2506.21940.')
    ] = "default",
    meta_scales: Annotated[
        str | None, typer.Option(metavar="LIST", help="Values of λ, as 0.1,0.5,1. 0 always runs.")
    ] = None,
    splits: Annotated[int, typer.Option(help="Splits of the rows, each with its own seed.")] = 5,
    epochs: Annotated[int, typer.Option(help="Passes over the training rows.")] = 20,
    objective: Annotated[
        str | None, typer.Option(help="Of the meta-model: block-diag (default) or exact.")
    ] = None,
    circuit: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your ansatz, as QPY or OpenQASM 3.")
    ] = None,
    inputs: InputsOption = None,
    decimal: DecimalOption = None,
    seed: Annotated[int, typer.Option(help="Seed of every random choice.")] = 0,
    workers: Annotated[int | None, typer.Option(help="Processes. Default: one per core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
) -> None:
    """Train hybrid classifiers over a range of λ, beside their controls."""
    from .._io.tables import read_table
    from .circuits import find_parameters, read_circuit

    if (table is None) != (target is None):
        raise InputError("Give a table together with --target COLUMN, or neither.")
    if inputs and circuit is None:
        raise InputError("--inputs names parameters of your own --circuit.")
    scales = None if meta_scales is None else number_list("--meta-scales", meta_scales)
    options: dict[str, Any] = {"epochs": epochs} | ({"objective": objective} if objective else {})
    if circuit is not None:
        ansatz = read_circuit(circuit)
        options["ansatz"] = ansatz, find_parameters(ansatz, inputs or ["x"])
    data = _example() if table is None else read_table(table, target, decimal=decimal)

    from ..render.style import save_figure
    from ..study import CLASSIFIER_FILE, FIGURE_FILE, meta_scale_sweep, plot_sweep

    sweep = meta_scale_sweep(
        data.features,
        data.labels,  # type: ignore[arg-type]
        meta_scales=scales,
        splits=splits,
        protocol=protocol,  # type: ignore[arg-type]
        out=out,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        **options,
    )
    save_figure(plot_sweep(sweep), out / FIGURE_FILE)
    print(f"{sweep}\nWrote the tables, {FIGURE_FILE} and a checkpoint of each run to {out}.")
    print(f"To label new rows: fsmetric predict {shlex.quote(str(out / CLASSIFIER_FILE))} TABLE")
    if failed := sweep.results.error.notna().sum():
        raise FSMetricError(f"{failed} of {len(sweep.results)} runs failed; see results.csv.")


def _example() -> Table:
    from sklearn.datasets import load_breast_cancer

    from .._io.tables import Table

    data = load_breast_cancer(as_frame=True)
    return Table(
        data.data.iloc[:, :8], data.target.map(dict(enumerate(data.target_names.tolist())))
    )
