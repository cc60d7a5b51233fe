"""Expectation values and their gradients, at any width and under a device's noise."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from qiskit.circuit import QuantumCircuit

from .._ir import as_program, circuit_rows, wire_operator
from .._sim import CheapestExpectations
from .._util.checks import check_choice, check_count, check_tolerance
from .._util.limits import require_memory
from ..typing import NoiseLike, ObservableLayout, ObservableLike, ValuesLike

ExpectationMethod: TypeAlias = Literal["auto", "statevector", "density-matrix", "propagation"]


@dataclass(frozen=True, eq=False, repr=False)
class Expectation:
    """An observable's expectation value at each row of parameter values.

    Attributes:
        value: An array with the leading shape (...) of the values; a number for one row.
        error: Of the same shape: an estimate of how far truncation may have moved each value. The
            true value lies within twice this in over 95% of tested cases. It is 0 where nothing
            was truncated, and does not include the error of the noise model itself.
        gradient: The derivatives (..., P) in `circuit.parameters` order, or None if not asked for.
        method: "statevector", "density-matrix" or "propagation".
    """

    value: np.ndarray
    error: np.ndarray
    gradient: np.ndarray | None
    method: str

    def __repr__(self) -> str:
        if np.ndim(self.value):
            worst = self.error.max(initial=0)
            text = f"values of shape {self.value.shape}" + f", errors ≤ {worst:.2g}" * bool(worst)
        elif self.error:
            digits = min(max(1 - math.floor(math.log10(self.error)), 0), 16)
            text = f"{self.value:.{digits}f} ± {self.error:.2g}"
        else:
            text = f"{self.value:.10g}"
        return f"Expectation({text}, by {self.method})"


def expectation(
    circuit: QuantumCircuit,
    observable: ObservableLike,
    values: ValuesLike = (),
    *,
    noise: NoiseLike | None = None,
    gradient: bool = False,
    method: ExpectationMethod = "auto",
    tolerance: float | None = None,
    observable_layout: ObservableLayout | None = None,
    seed: int | None = None,
) -> Expectation:
    """Return ⟨O⟩ at given parameter values, as an ideal or a noisy device would measure it.

    Narrow light cones are simulated exactly. Wide ones use Pauli propagation (arXiv:2308.05077),
    which drops small terms and reports the error that this leaves. Where the tolerance cannot be
    met in the time and memory allowed, `error` is larger than it.

    Args:
        circuit: A logical or transpiled circuit. With noise, it must be in the device's
            instruction set.
        observable: On the logical qubits, or on the wires of a transpiled circuit.
        values: An array (..., P) in `circuit.parameters` order, or a mapping by Parameter.
        noise: The device whose gate, idle and readout errors to include.
        gradient: Also differentiate by every parameter.
        method: By default the cheapest that meets the tolerance.
        tolerance: The absolute error to aim for, for up to about two minutes; 0 asks for an exact
            value. By default it is a thousandth of the sum of the observable's absolute
            coefficients, for up to about 15 seconds.
        observable_layout: "logical" or "physical", where the observable's width fits both.
        seed: Has no effect on the result, since none of the methods draws random numbers.

    Returns:
        The values (...), their errors, the gradients (..., P) and the method used.

    Raises:
        InputError: If an argument is not valid.
        UnsupportedCircuitError: If the circuit measures or resets a qubit on the way.
        LimitError: If the method or a tolerance of 0 would pass the limit on width, time or memory.

    Example:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> circuit = QuantumCircuit(2)
        >>> _ = circuit.ry(Parameter("a"), 0), circuit.cx(0, 1)
        >>> result = expectation(circuit, "XX", [0.5], gradient=True)
        >>> print(f"{result.value:.4f} {result.gradient[0]:.4f}")
        0.4794 0.8776
    """
    check_choice("method", method, get_args(ExpectationMethod))
    tolerance = check_tolerance(tolerance)
    if seed is not None:
        check_count("seed", seed, minimum=0)
    program = as_program(circuit)
    operator = wire_operator(program, observable, observable_layout)
    rows, shape = circuit_rows(circuit, program, values)
    require_memory(32 * len(rows) * (len(program.paulis) + 1), f"A batch of {len(rows):,} rows")
    evaluator = CheapestExpectations(program, [operator], noise, tolerance, method)
    found, errors, slopes = evaluator.estimate(rows, np.ones((len(rows), 1)) if gradient else None)
    return Expectation(
        found.reshape(shape)[()],
        np.asarray(errors).reshape(shape)[()],
        None if slopes is None else slopes.reshape(*shape, rows.shape[1]),
        evaluator.method,
    )
