"""`fsmetric forecast`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import (
    BackendOption,
    CircuitArgument,
    PickOption,
    QubitsOption,
    RepsOption,
    SeedOption,
    given,
)
from .outputs import check_outputs


def forecast(
    source: CircuitArgument,
    observable: Annotated[
        str,
        typer.Option(
            metavar="SUM", help='What to minimise: a file, or Paulis as "Z0 Z1 - 0.5 X2".'
        ),
    ],
    backend: BackendOption = None,
    pick: PickOption = None,
    qubits: QubitsOption = None,
    reps: RepsOption = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="QPU time. Default: 600.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Find the QPU time that reaches it.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="small, pretrained, sculpted, uniform or zeros."),
    ] = None,
    optimizer: Annotated[str | None, typer.Option(metavar="NAME", help="Default: adam.")] = None,
    copies: Annotated[
        int | None, typer.Option(help="Of the circuit, side by side. Default: as many as help.")
    ] = None,
    tailor: Annotated[bool, typer.Option(help="Rewrite the circuit for the observable.")] = True,
    allow_uncalibrated: Annotated[
        bool, typer.Option("--allow-uncalibrated", help="Use couplers whose reported error is 1.")
    ] = False,
    seed: SeedOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not the table.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a web page.")] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the figure: .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Say what training will give on a device within a budget. No job is sent."""
    if backend is None:
        raise InputError("forecast needs --backend.")
    check_outputs([Path(source), Path(observable)], html, figure=plot)

    from .._ir import layout_wires
    from ..optimize import forecast as forecast_run
    from .backends import read_backend
    from .circuits import read_circuit
    from .observables import read_observable

    circuit = read_circuit(source, qubits, reps, pick)
    result = forecast_run(
        circuit,
        read_observable(observable, len(layout_wires(circuit))),
        read_backend(backend),
        tailor=tailor,
        allow_uncalibrated=allow_uncalibrated,
        observable_layout="logical",
        **given(budget=budget, target=target, seed=seed, copies=copies),
        **given(initial_point=start, optimizer=optimizer),
    )
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)
    if html is not None:
        result.save_html(html)
    if plot is not None:
        from ..render.style import save_figure

        save_figure(result.plot(), plot)
