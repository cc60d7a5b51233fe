"""Reads an observable, and puts it on a circuit's wires."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import TypeGuard

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Pauli, PauliList, SparseObservable, SparsePauliOp

from .._util.checks import check_choice
from ..errors import InputError, UnsupportedCircuitError
from ..typing import ObservableLike
from .program import Program
from .projectors import Operator, as_paulis, has_wide_projector


def is_term_list(observable: object) -> TypeGuard[Sequence[tuple[str, complex]]]:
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


def hermitian_operator(observable: ObservableLike | None) -> Operator:
    """Return an observable with finite, real coefficients, and without losing a small term.

    It is a SparsePauliOp, unless a term has too many projectors to expand.
    """
    try:
        operator = _parsed(observable)
        coefficients = np.asarray(operator.coeffs).astype(complex)
    except (QiskitError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            "The observable must be a SparsePauliOp with numeric coefficients, a label, or a list "
            f"of (label, coefficient) pairs: {error}"
        ) from error
    return _with_real_coefficients(operator, coefficients)


def pub_observables(observables: object) -> SparseObservable | list:
    """Read the nested observables of a PUB as Qiskit does, but keep the terms below 1e-8."""
    if isinstance(observables, np.ndarray):
        observables = observables.tolist()
    if isinstance(observables, Mapping):
        observables = _pairs(observables)
    if is_term_list(observables):
        observables = SparseObservable.from_list([tuple(pair) for pair in observables])
    elif isinstance(observables, list | tuple | PauliList):
        return [pub_observables(observable) for observable in observables]
    operator = SparseObservable(observables)
    return _with_real_coefficients(operator, np.asarray(operator.coeffs))


def _with_real_coefficients(operator: Operator, coefficients: np.ndarray) -> Operator:
    if not np.isfinite(coefficients).all():
        raise InputError("The observable has a coefficient that is not finite.")
    scale = np.abs(coefficients).max(initial=0)
    if isinstance(operator, SparseObservable):
        operator = operator.simplify(0.0)
    elif len(operator) > 1:
        operator = operator.simplify(atol=0, rtol=0)
    coefficients = np.asarray(operator.coeffs).astype(complex)
    if (np.abs(coefficients.imag) > 1e-12 * scale).any():
        worst = int(np.abs(coefficients.imag).argmax())
        term = operator.paulis[worst] if isinstance(operator, SparsePauliOp) else "a term"
        raise InputError(
            f"The observable is not Hermitian: {term} has the coefficient {coefficients[worst]}."
        )
    if isinstance(operator, SparseObservable):
        operator.coeffs[:] = coefficients.real
        return operator
    return SparsePauliOp(operator.paulis, coefficients.real, ignore_pauli_phase=True)


def _parsed(observable: ObservableLike | None) -> Operator:
    if isinstance(observable, Mapping):
        observable = _pairs(observable)
    elif isinstance(observable, str) and _has_projector(observable):
        observable = [(observable, 1.0)]
    if is_term_list(observable):
        pairs = [(label, coefficient) for label, coefficient in observable]
        projecting = any(_has_projector(label) for label, _ in pairs)
        observable = (SparseObservable if projecting else SparsePauliOp).from_list(pairs)
    if isinstance(observable, SparseObservable):
        return observable if has_wide_projector(observable) else as_paulis(observable)
    return SparsePauliOp(observable)


def _pairs(terms: Mapping[str | Pauli, float]) -> list[tuple[str, complex]]:
    return [
        SparsePauliOp(label, weight).to_list()[0] if isinstance(label, Pauli) else (label, weight)
        for label, weight in terms.items()
    ]


def _has_projector(label: str) -> bool:
    """Whether a label has one of 0, 1, +, -, r and l, other than as the sign of a Pauli string."""
    return bool(re.fullmatch("[IXYZ01+rl-]+", label)) and not re.fullmatch("[+-]?1?[IXYZ]+", label)


def hermitian_observable(observable: ObservableLike | None) -> SparsePauliOp:
    """Return an observable as a SparsePauliOp with finite, real coefficients."""
    return as_paulis(hermitian_operator(observable))


def wire_observable(
    program: Program, observable: ObservableLike | None, layout: str | None = None
) -> SparsePauliOp:
    """Return `wire_operator` as a sum of Pauli strings."""
    return as_paulis(wire_operator(program, observable, layout))


def wire_operator(
    program: Program, observable: ObservableLike | None, layout: str | None = None
) -> Operator:
    """Return the observable on the circuit's wires; by default Z on logical qubit 0."""
    logical, width = list(program.logical_wires), program.num_wires
    if layout is not None:
        check_choice("observable_layout", layout, ("logical", "physical"))
    if not logical:
        raise UnsupportedCircuitError("The circuit has no qubits.")
    if observable is None:
        return SparsePauliOp.from_sparse_list([("Z", logical[:1], 1.0)], width)
    operator = hermitian_operator(observable)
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
