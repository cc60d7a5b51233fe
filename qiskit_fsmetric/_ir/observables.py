"""Reads an observable, and puts it on a circuit's wires."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Number

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import PauliList, SparseObservable, SparsePauliOp

from .._util.checks import check_choice
from ..errors import InputError, UnsupportedCircuitError
from ..typing import ObservableLike
from .program import Program


def is_term_list(observable: object) -> bool:
    """Whether this is one observable given as `(label, coefficient)` pairs, not a list of many."""
    return (
        isinstance(observable, list | tuple)
        and len(observable) > 0
        and all(
            isinstance(pair, list | tuple)
            and len(pair) == 2
            and isinstance(pair[0], str)
            and isinstance(pair[1], Number)
            for pair in observable
        )
    )


def observable_list(observables: ObservableLike | Sequence[ObservableLike]) -> list[ObservableLike]:
    """Read an argument that takes one observable or several."""
    many = isinstance(observables, list | tuple | PauliList | np.ndarray)
    return list(observables) if many and not is_term_list(observables) else [observables]


def hermitian_observable(observable: ObservableLike | None) -> SparsePauliOp:
    """Return an observable as a SparsePauliOp with finite, real coefficients."""
    try:
        if isinstance(observable, SparseObservable):
            observable = SparsePauliOp.from_sparse_observable(observable)
        elif isinstance(observable, Mapping):
            observable = SparsePauliOp.from_list(list(observable.items()))
        elif is_term_list(observable):
            observable = SparsePauliOp.from_list([tuple(pair) for pair in observable])
        operator = SparsePauliOp(observable)
        finite = np.isfinite(operator.coeffs.astype(complex)).all()
    except (QiskitError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            "The observable must be a SparsePauliOp with numeric coefficients, a label, or a list "
            f"of (label, coefficient) pairs: {error}"
        ) from error
    if not finite:
        raise InputError("The observable has a coefficient that is not finite.")
    scale = np.abs(operator.coeffs).max()
    if len(operator) > 1:
        operator = operator.simplify(atol=0, rtol=0)
    coefficients = operator.coeffs.astype(complex)
    worst = np.abs(coefficients.imag).argmax()
    if abs(coefficients[worst].imag) > 1e-12 * scale:
        raise InputError(
            f"The observable is not Hermitian: {operator.paulis[worst]} has the coefficient "
            f"{coefficients[worst]}."
        )
    return SparsePauliOp(operator.paulis, coefficients.real, ignore_pauli_phase=True)


def wire_observable(
    program: Program, observable: ObservableLike | None, layout: str | None = None
) -> SparsePauliOp:
    """Return the observable on the circuit's wires; by default Z on logical qubit 0."""
    logical, width = list(program.logical_wires), program.num_wires
    if layout is not None:
        check_choice("observable_layout", layout, ("logical", "physical"))
    if not logical:
        raise UnsupportedCircuitError("The circuit has no qubits.")
    if observable is None:
        return SparsePauliOp.from_sparse_list([("Z", logical[:1], 1.0)], width)
    operator = hermitian_observable(observable)
    widths = {"logical": len(logical), "physical": width}
    allowed = {name: size for name, size in widths.items() if layout in (None, name)}
    fitting = [name for name, size in allowed.items() if size == operator.num_qubits]
    if not fitting:
        sizes = " or ".join(f"{size} ({name})" for name, size in allowed.items())
        expected = width if len(logical) == width else sizes
        raise InputError(
            f"The observable has {operator.num_qubits} qubits, but the circuit has {expected}."
        )
    if fitting == ["physical"] or logical == list(range(width)):
        return operator
    if len(fitting) == 2:
        raise InputError(
            "The circuit's layout moves its qubits, and the observable fits both before and after "
            'it. Pass observable_layout="logical" or "physical".'
        )
    return operator.apply_layout(logical, width)
