"""`fsmetric analyze`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .options import (
    BackendOption,
    CircuitArgument,
    InputsOption,
    ObservableOption,
    PickOption,
    QubitsOption,
    RepsOption,
    SeedOption,
    given,
)
from .outputs import check_outputs


def analyze(
    source: CircuitArgument,
    backend: BackendOption = None,
    pick: PickOption = None,
    qubits: QubitsOption = None,
    reps: RepsOption = None,
    optimization_level: Annotated[
        int | None, typer.Option(min=0, max=3, help="Qiskit's level. Default: 2.")
    ] = None,
    layout_method: Annotated[
        str | None, typer.Option(metavar="NAME", help="A layout plugin, such as trainable.")
    ] = None,
    observable: ObservableOption = None,
    inputs: InputsOption = None,
    seed: SeedOption = None,
    measures: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Comma-separated, or none: conditioning, expressibility, gradient_variance, "
            "each of them with noisy_ before it, and entangling_capability.",
        ),
    ] = None,
    samples: Annotated[int | None, typer.Option(help="Samples for the gradient variance.")] = None,
    pairs: Annotated[int | None, typer.Option(help="Pairs for the expressibility.")] = None,
    work_limit: Annotated[
        float | None, typer.Option(help="Most operations for one measure. Default: 2e10.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not the table.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 unless every stage kept the state.")
    ] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a web page.")] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the figure: .png, .svg or .pdf.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the transpiled circuit and its report as QPY."),
    ] = None,
) -> None:
    """Measure a circuit after every transpiler stage."""
    check_outputs(
        [Path(source), Path(observable) if observable else None], html, output, figure=plot
    )

    from .._ir import layout_wires
    from ..errors import StateChangedError
    from ..transpiler import analyze as analyze_circuit
    from .circuits import find_parameters, read_circuit, write_circuit
    from .observables import read_observable

    circuit = read_circuit(source, qubits, reps, pick)
    options: dict[str, Any] = {
        "optimization_level": optimization_level,
        "layout_method": layout_method,
        "seed": seed,
        "samples": samples,
        "pairs": pairs,
        "work_limit": work_limit,
    }
    if measures is not None:
        options["measures"] = [] if measures == "none" else measures.replace(",", " ").split()
    if observable is not None:
        width = len(layout_wires(circuit))
        options["observable"] = read_observable(observable, width).apply_layout(circuit.layout)
    if inputs:
        options["inputs"] = find_parameters(circuit, inputs)
        if len(options["inputs"]) == circuit.num_parameters:
            raise InputError("--inputs names every parameter, which leaves none to train.")
    if backend is not None:
        from .backends import read_backend

        options["backend"] = read_backend(backend)

    report = analyze_circuit(circuit, **given(**options))
    print(json.dumps(report.to_dict(), indent=2, allow_nan=False) if as_json else report)
    if output is not None:
        write_circuit(output, report.circuit)
    if html is not None:
        report.save_html(html)
    if plot is not None:
        from ..render.style import save_figure

        save_figure(report.plot(), plot)
    if check:
        try:
            report.assert_unchanged()
        except StateChangedError as error:
            print(f"fsmetric: {error}", file=sys.stderr)
            raise typer.Exit(1) from error
