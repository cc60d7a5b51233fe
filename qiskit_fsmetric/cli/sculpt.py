"""`fsmetric sculpt`."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._io.files import write_atomically
from ..errors import InputError
from .options import (
    CircuitArgument,
    InputsOption,
    PickOption,
    QubitsOption,
    RepsOption,
    SeedOption,
    given,
    number_list,
)
from .outputs import check_outputs
from .tables import (
    DecimalOption,
    DropOption,
    FeaturesOption,
    HeaderOption,
    MissingOption,
    SheetOption,
    column_names,
    read_noted,
)

if TYPE_CHECKING:
    import pandas as pd
    from qiskit import QuantumCircuit

    from ..typing import ParametersLike

VALUES_FORMAT = {"format": "fsmetric-values", "version": 1}
HELD_OUT_SHARE = 0.2
MOST_HELD_OUT_ROWS = 200


def sculpt(
    circuit: CircuitArgument,
    table: Annotated[
        Path | None, typer.Argument(help="A CSV file or a workbook with a column for each input.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="For the values (JSON) or, with a table, the checkpoint."
        ),
    ] = None,
    pick: PickOption = None,
    qubits: QubitsOption = None,
    reps: RepsOption = None,
    steps: Annotated[int | None, typer.Option(help="Steps of the optimisation.")] = None,
    initial_point: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Without a table: stay near these values, or this one."),
    ] = None,
    inputs: InputsOption = None,
    target: Annotated[str | None, typer.Option(help="A column of labels, to leave out.")] = None,
    features: FeaturesOption = None,
    drop: DropOption = None,
    missing: MissingOption = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    objective: Annotated[
        str | None, typer.Option(help="With a table: exact (default), or the paper's block-diag.")
    ] = None,
    meta_scale: Annotated[
        float | None, typer.Option(help="With a table: the λ to train for. Default: 1.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With a table: draw training and held-out rows."),
    ] = None,
    seed: SeedOption = None,
) -> None:
    """Find well-conditioned parameters, or learn them as a function of a table's rows."""
    fit = given(objective=objective, meta_scale=meta_scale)
    reading = given(
        features=column_names(features),
        drop=column_names(drop),
        missing=missing,
        header=header,
        decimal=decimal,
        sheet=sheet,
    )
    if table is None:
        if misplaced := fit | reading | given(inputs=inputs, target=target, plot=plot):
            raise InputError(f"--{next(iter(misplaced)).replace('_', '-')} needs a table of data.")
    elif initial_point is not None:
        raise InputError("--initial-point is for a circuit without a table.")
    elif out is None:
        raise InputError("Name a file for the checkpoint, as in --out model.safetensors.")
    check_outputs([Path(circuit), table], out, figure=plot)

    from .circuits import find_parameters, read_circuit

    ansatz = read_circuit(circuit, qubits, reps, pick)
    if table is None or out is None:
        _sculpt_alone(ansatz, initial_point, out, given(steps=steps, seed=seed))
        return

    try:
        columns = find_parameters(ansatz, inputs or ["x"])
    except InputError as error:
        raise InputError(
            f"Name the parameters that take the data with --inputs. {error}"
        ) from error
    rows = read_noted(table, target, **reading).features
    if len(text := rows.select_dtypes("category").columns):
        raise InputError(
            f"{table}: the column {text[0]!r} holds text, and the circuit's inputs take numbers. "
            "Leave it out with --drop or, if it holds labels, with --target."
        )
    if rows.shape[1] != len(columns):
        raise InputError(
            f"{table} has {rows.shape[1]} feature columns, but the circuit has {len(columns)} "
            "inputs. A column of labels is left out with --target."
        )
    rows = rows.fillna(rows.median())
    _fit_meta_model(ansatz, columns, rows, fit | given(steps=steps), seed, out, plot)


def _sculpt_alone(
    circuit: QuantumCircuit, initial_point: str | None, out: Path | None, options: dict[str, Any]
) -> None:
    from ..sculpture import sculpt

    if initial_point is not None:
        start = number_list("--initial-point", initial_point)
        options["initial_point"] = start * circuit.num_parameters if len(start) == 1 else start
    result = sculpt(circuit, **options)
    print(result)
    if out is None:
        print(json.dumps(result.values.tolist()))
        return
    # JSON has no infinity, which is the log κ of a metric that is zero.
    figures = {name: getattr(result, name) for name in ("before", "after", "rank", "seed")}
    content = VALUES_FORMAT | {k: v if math.isfinite(v) else None for k, v in figures.items()}
    content |= {
        "parameters": [p.name for p in circuit.parameters],
        "values": result.values.tolist(),
    }
    write_atomically(out, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    print(f"Wrote the values to {out}.")


def _fit_meta_model(
    circuit: QuantumCircuit,
    inputs: ParametersLike,
    features: pd.DataFrame,
    options: dict[str, Any],
    seed: int | None,
    out: Path,
    plot: Path | None,
) -> None:
    import numpy as np

    from ..sculpture import Sculpture

    if len(features) < 2:
        raise InputError("The table needs two rows or more, since some are held out.")
    model = Sculpture(circuit, inputs, seed=seed)
    count = min(math.ceil(HELD_OUT_SHARE * len(features)), MOST_HELD_OUT_ROWS)
    held_out, training = np.split(
        np.random.default_rng(model.seed).permutation(len(features)), [count]
    )
    history = model.fit(features.iloc[training], **options)
    model.save(out)
    print(f"{history}\nWrote the checkpoint to {out}.")
    evaluation = model.evaluate(features.iloc[held_out])
    print(evaluation)
    if plot is not None:
        from ..render.style import save_figure
        from ..sculpture import plot_sculpture

        curve = model.log_kappa_curve(features.iloc[held_out[:12]])
        save_figure(plot_sculpture(history, evaluation, curve), plot)
