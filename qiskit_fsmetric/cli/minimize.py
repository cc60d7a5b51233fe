"""`fsmetric minimize`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

    from ..optimize import MinimizeResult, Plan


def minimize(
    source: CircuitArgument,
    observable: Annotated[
        str, typer.Option(metavar="SUM", help='A file, or Paulis as "Z0 Z1 - 0.5 X2" or "IZZ".')
    ],
    backend: BackendOption = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="QPU time to spend on the backend.")
    ] = None,
    pick: PickOption = None,
    qubits: QubitsOption = None,
    reps: RepsOption = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="small (default), pretrained, sculpted, uniform, zeros."),
    ] = None,
    optimizer: Annotated[str | None, typer.Option(metavar="NAME", help="Default: adam.")] = None,
    shots: Annotated[int | None, typer.Option(help="For each circuit. Default: planned.")] = None,
    copies: Annotated[
        int | None, typer.Option(help="Of the circuit, side by side. Default: as many as help.")
    ] = None,
    tailor: Annotated[bool, typer.Option(help="Rewrite the circuit for the observable.")] = True,
    seed: SeedOption = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the run's records here.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Spend real QPU time without asking.")] = False,
    output: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="The values, as JSON. The circuit goes beside it, as QPY."
        ),
    ] = Path("minimum.json"),
) -> None:
    """Minimise an observable, within a budget of QPU time."""
    if (backend is None) != (budget is None):
        raise InputError("--backend and --budget go together. Without both, the run is simulated.")
    if budget is not None and not 0 <= budget < float("inf"):
        raise InputError(f"--budget must be QPU seconds, not {budget}.")
    outputs = [output, *map(output.with_suffix, (".qpy", ".observable.json", ".sampler.qpy"))]
    check_outputs([Path(source), Path(observable)], *outputs)

    from .._ir import layout_wires
    from ..optimize import minimize as minimize_circuit
    from .backends import read_backend
    from .circuits import read_circuit
    from .observables import read_observable

    circuit = read_circuit(source, qubits, reps, pick)
    operator = read_observable(observable, len(layout_wires(circuit)))
    asks = backend is not None and backend.startswith("ibm_") and not yes
    options = given(
        backend=backend and read_backend(backend),
        budget=budget,
        confirm=_ask if asks else None,
        initial_point=start,
        optimizer=optimizer,
        shots=shots,
        copies=copies,
        tailor=tailor,
        seed=seed,
        checkpoint=checkpoint,
    )
    result = minimize_circuit(circuit, operator, observable_layout="logical", **options)
    print(_summary(result))
    print("Wrote", ", ".join(map(str, _write(result, circuit, *outputs))))


def _ask(plan: Plan) -> bool:
    """The plan and its cost have just been stated."""
    print("Spend this QPU time? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _summary(result: MinimizeResult) -> str:
    error = f" ± {result.stderr:.2g}" if result.stderr else ""
    time = f" and {result.seconds:,.0f} s of QPU time" if result.seconds else ""
    return f"{result.fun:.8g}{error} after {result.nit:,} steps{time}. {result.message}"


def _write(
    result: MinimizeResult,
    circuit: QuantumCircuit,
    values: Path,
    bound: Path,
    observable: Path,
    sampler: Path,
) -> list[Path]:
    from .._io.files import write_atomically
    from .circuits import write_circuit
    from .observables import write_observable

    names = [parameter.name for parameter in circuit.parameters]
    record = {
        "format": "fsmetric-minimum",
        "version": 1,
        "values": dict(zip(names, result.x.tolist(), strict=True)),
        **{name: result[name] for name in ("fun", "stderr", "seconds", "success", "seed")},
        "history": result.history.tolist(),
    }
    write_atomically(values, json.dumps(record, indent=2) + "\n")
    write_circuit(bound, result.circuit)
    write_observable(observable, result.observable)
    if result.sampler_circuit is None:
        return [values, bound, observable]
    write_circuit(sampler, result.sampler_circuit)
    return [values, bound, observable, sampler]
