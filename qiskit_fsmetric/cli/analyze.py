"""`fsmetric analyze`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

    from ..transpiler import Tailored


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
    tailor: Annotated[
        bool,
        typer.Option("--tailor", help="First rewrite the circuit for the observable and backend."),
    ] = False,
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
    if tailor and (observable is None or backend is None):
        raise InputError("--tailor needs --observable and --backend.")
    if tailor and (layout_method or optimization_level is not None):
        raise InputError("--tailor chooses the layout and the optimization level itself.")
    companion = output.with_suffix(".observable.json") if tailor and output else None
    sources = [Path(source), Path(observable) if observable else None]
    check_outputs(sources, html, output, companion, figure=plot)

    from .._ir import layout_wires
    from ..errors import StateChangedError
    from ..transpiler import analyze as analyze_circuit
    from .circuits import find_parameters, read_circuit, write_circuit
    from .observables import read_observable, write_observable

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

    tailored = _tailor(circuit, options) if tailor else None
    if tailored is not None:
        circuit = tailored.circuit
        print(f"{tailored}\n", file=sys.stderr if as_json else sys.stdout)
        inputs_left = [p for p in options.get("inputs", ()) if p in circuit.parameters]
        # The tailored circuit is final, so no stage is to change it.
        options |= {"observable": tailored.observable, "inputs": inputs_left or None}
        options["optimization_level"] = 0
    report = analyze_circuit(circuit, **given(**options))
    print(json.dumps(report.to_dict(), indent=2, allow_nan=False) if as_json else report)
    if output is not None:
        write_circuit(output, report.circuit)
    if companion is not None:
        write_observable(companion, options["observable"])
        print(f"Measure {output} with the observable in {companion}.", file=sys.stderr)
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


def _tailor(circuit: QuantumCircuit, options: dict[str, Any]) -> Tailored:
    from ..transpiler import tailor

    return tailor(
        circuit,
        options["observable"],
        options["backend"],
        inputs=options.get("inputs"),
        observable_layout="physical",
        seed=options["seed"],
    )
