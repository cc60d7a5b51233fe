"""What `tailor` would gain, for a report's outlook."""

from __future__ import annotations

from dataclasses import replace

from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from ..errors import FSMetricError
from ..report import METADATA_KEY, Report, Tailoring, with_record
from .options import Settings
from .rewrite.tailoring import QUICK_EFFORT, select_forms

# Tailoring is tried where it has something to win, and takes about a second.
_MOST_RETAINED, _MOST_QUBITS, _MOST_GATES = 0.8, 16, 400


def with_tailoring(
    report: Report, circuit: QuantumCircuit, backend: BackendV2 | Target | None, settings: Settings
) -> Report:
    """Add what a quick `tailor` of the input circuit gains, if the circuit is small and noisy."""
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
