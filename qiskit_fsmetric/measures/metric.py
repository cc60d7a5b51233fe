"""The Fubini-Study metric tensor."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from .._ir import circuit_rows
from .._sim import simulator
from .._util.checks import check_choice
from .._util.limits import require_memory, require_work
from ..typing import APPROXIMATIONS, Approximation, InputsLike, ParametersLike, ValuesLike
from .data_metric import DataMetric, rows_without_inputs
from .sampling import sampled_program


def metric_tensor(
    circuit: QuantumCircuit,
    values: ValuesLike,
    *,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    approx: Approximation = "full",
) -> np.ndarray:
    """Return g = Re(⟨∂ψ|∂ψ⟩ − ⟨∂ψ|ψ⟩⟨ψ|∂ψ⟩), a quarter of the quantum Fisher information.

    This is Eq. 3 of *Sculpting Quantum Landscapes* (arXiv:2506.21940).

    Args:
        circuit: A logical or transpiled circuit.
        values: An array (..., num_parameters) in `circuit.parameters` order, or a mapping by
            Parameter.
        wrt: The P parameters to differentiate by, in the order of the result; by default all.
        inputs: The parameters that take data, as the opposite of `wrt`; with their data,
            `(parameters, rows)`. `values` then leaves them out, and the result is the mean over
            the rows.
        approx: "full"; "block-diag", which keeps the entries between parameters that first appear
            in the same layer; or "diag".

    Returns:
        An array (..., P, P).

    Raises:
        InputError: If an argument does not fit the circuit.
        LimitError: If the work or the memory is past the limits.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> metric_tensor(real_amplitudes(1, reps=0), [0.3]).round(6).tolist()
        [[0.25]]
    """
    check_choice("approx", approx, APPROXIMATIONS)
    program, columns, sampler = sampled_program(circuit, wrt, inputs, None, 0)
    data_columns = sampler.data_columns()
    if len(data_columns):
        rows, shape = rows_without_inputs(program, data_columns, values)
    else:
        rows, shape = circuit_rows(circuit, program, values)
    require_memory(16 * len(rows) * len(columns) ** 2, f"The result for {len(rows):,} rows")
    metric = simulator(program).metric(columns, approx)
    if len(data_columns):
        metric = DataMetric(metric, data_columns, sampler.data_set(data_columns, 1))
    require_work(len(rows) * metric.work, "The metric")
    return metric.values(rows).reshape(*shape, len(columns), len(columns))
