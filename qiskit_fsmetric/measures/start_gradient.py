"""The size of the ideal gradient at one point, at any width."""

import contextlib

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from .._ir import Program
from .._sim import Gradients, propagated_gradients, simulator
from .._util.limits import affordable, require_work
from ..errors import LimitError, WorkLimitError

_QUICK, _EFFORT = 1e9, 1e10  # operations
_LARGEST_ERROR = 0.02  # of the squared norm
_NEGLIGIBLE = 1e-8  # of Σc²: such an error leaves no doubt that the point is stationary


def gradient_norm(
    program: Program, observable: SparsePauliOp, row: np.ndarray, columns: np.ndarray
) -> float:
    """Return the norm of the derivatives by `columns`: exact if that is quick, or else to 1%."""
    what = "The gradient at the starting point"

    def norm(engine: Gradients) -> float:
        return float(np.linalg.norm(engine.gradients(row[None])[0, columns]))

    states = None
    with contextlib.suppress(LimitError):
        states = simulator(program).expectations([observable])
    if states is None or states.work > min(_QUICK, affordable(1)):
        with contextlib.suppress(LimitError):
            effort = min(_EFFORT, affordable(2))
            found = propagated_gradients(program, observable, row[None], columns, effort)
            small = _NEGLIGIBLE * np.linalg.norm(observable.coeffs) ** 2
            if found.truncation.relative <= _LARGEST_ERROR or found.truncation.mean_square <= small:
                return norm(found)
    if states is None:
        raise WorkLimitError(f"{what} is too wide for a statevector, and for Pauli propagation.")
    require_work(states.work, what)
    return norm(states)
