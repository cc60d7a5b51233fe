"""The figures that a report's outlook needs besides the measures."""

from __future__ import annotations

import math
from dataclasses import replace

from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from .._billing import default_cost, shot_seconds
from .._ir import Program, parameter_columns, wire_observable
from ..errors import FSMetricError
from ..measures import gradient_cost
from ..report import METADATA_KEY, Report, Stage, Tailoring, with_record
from .options import Settings

# Tailoring is tried where it has something to win, and takes about a second.
_MOST_RETAINED, _MOST_QUBITS, _MOST_GATES = 0.8, 16, 400


def start_seconds(
    stage: Stage, program: Program, settings: Settings, target: Target | None
) -> float | None:
    """Return the QPU time of a parameter-shift gradient at the start, with noise below its size."""
    start, noisy = stage.start, stage.noisy_gradient_variance
    if start is None or start.stationary:
        return None
    observable = wire_observable(program, settings.observable, "logical")
    columns = parameter_columns(program.parameters, settings.wrt)
    circuits, noise = gradient_cost(program, observable, columns)
    retained = 1.0 if noisy is None or noisy.retained is None else min(noisy.retained, 1.0)
    if not circuits or not retained:
        return None
    shots = noise / (retained * start.gradient_norm**2)
    if not math.isfinite(1e3 * shots):
        return None
    return default_cost(circuits, shots / circuits, shot_seconds(program.circuit, target)).seconds


def with_tailoring(
    report: Report, circuit: QuantumCircuit, backend: BackendV2 | Target | None, settings: Settings
) -> Report:
    """Add what a quick `tailor` of the input circuit gains, if the circuit is small and noisy."""
    from .rewrite.tailoring import QUICK_EFFORT, select_forms

    final, observable = report.final, settings.observable
    noisy = final.noisy_gradient_variance
    if backend is None or observable is None or settings.noise is not None or report.rewrites:
        return report
    is_small = report.num_qubits <= _MOST_QUBITS and 0 < final.two_qubit_gates <= _MOST_GATES
    is_noisy = noisy is not None and (noisy.retained or 1) < _MOST_RETAINED
    if circuit.layout is not None or not (is_small and is_noisy):
        return report
    own = replace(settings.spelt_out(tuple(circuit.parameters)), seed=report.seed)
    try:
        selection = select_forms(circuit, [observable], backend, own, QUICK_EFFORT)
        best = selection.best(with_default=False)
    except FSMetricError:  # Such as a reset: the report stands without it.
        return report
    if best.variance is None or best.variance.retained_stderr is None:
        return report
    found = Tailoring(best.form.two_qubit_gates, best.variance.retained, best.variance.seconds)
    metadata = report.circuit.metadata
    metadata[METADATA_KEY] = with_record(metadata[METADATA_KEY], "tailoring", found)
    return replace(report, tailoring=found)
