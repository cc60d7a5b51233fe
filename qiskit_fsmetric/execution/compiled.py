"""Lowered circuits, kept between the estimator's calls."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from scipy import sparse

from .._ir import Operator, as_paulis, has_late_gate, has_wide_projector, lower, without_boxes
from .._sim import Expectations, Simulator, simulator
from ..errors import InputError, UnsupportedCircuitError

KEPT_OBSERVABLE_SETS = 8

Built = TypeVar("Built")

# By the id of a living circuit. Circuits are unhashable, and may change between calls.
_kept: dict[int, CompiledCircuit] = {}


class CompiledCircuit:
    """A snapshot of a circuit, lowered, with the observables that were last asked of it."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.circuit = without_boxes(circuit).copy()
        try:
            self._simulator = simulator(lower(self.circuit))
        except UnsupportedCircuitError:
            if not circuit.num_parameters:
                raise
            self._simulator = _BoundRowByRow(circuit.copy())
        # Qiskit compares gates by their definitions, and raises where they have none yet.
        unbound = isinstance(self._simulator, _BoundRowByRow)
        self._comparable = not (unbound or has_late_gate(self.circuit))
        self._recent: list[tuple[object, Any]] = []

    def is_current(self, circuit: QuantumCircuit) -> bool:
        """Whether the circuit still is what was lowered."""
        # Qiskit's comparison of instructions does not look inside a box.
        circuit, snapshot = without_boxes(circuit), self.circuit
        return (
            self._comparable
            and circuit.qubits == snapshot.qubits
            and circuit.global_phase == snapshot.global_phase
            and circuit.data == snapshot.data
        )

    def expectation(self, observables: list[SparseObservable]) -> Expectations:
        """Return the evaluator of these observables."""
        return self._remembered(self._whole, observables)

    def terms(self, observables: list[SparseObservable]) -> tuple[Expectations, sparse.csr_array]:
        """Return the evaluator of their distinct Pauli terms, and a (observables, terms) matrix."""
        return self._remembered(self._by_term, observables)

    def _remembered(
        self, build: Callable[[Sequence[Operator]], Built], observables: list[SparseObservable]
    ) -> Built:
        key = (build.__name__, observables)
        for known, built in self._recent:
            if known == key:
                return built
        built = build([_as_operator(observable) for observable in observables])
        entry = ((build.__name__, [observable.copy() for observable in observables]), built)
        self._recent = [entry, *self._recent[: KEPT_OBSERVABLE_SETS - 1]]
        return built

    def _whole(self, observables: Sequence[Operator]) -> Expectations:
        return self._simulator.expectations(observables)

    def _by_term(self, operators: Sequence[Operator]) -> tuple[Expectations, sparse.csr_array]:
        terms, coefficients = distinct_terms(operators)
        return self._whole(terms), coefficients


def distinct_terms(operators: Sequence[Operator]) -> tuple[list[SparsePauliOp], sparse.csr_array]:
    """Return the operators' distinct Pauli strings, and the (operators, strings) coefficients."""
    observables = [as_paulis(operator) for operator in operators]
    labels = [label for observable in observables for label in observable.paulis.to_labels()]
    distinct, term_of = np.unique(labels, return_inverse=True)
    owner = np.repeat(np.arange(len(observables)), [len(each) for each in observables])
    weights = np.concatenate([observable.coeffs.real for observable in observables])
    coefficients = sparse.csr_array((weights, (owner, term_of)))
    return [SparsePauliOp(label) for label in distinct.tolist()], coefficients


class _BoundRowByRow(Simulator, Expectations):
    """For a user's own gate that has a definition only once its Parameters are bound."""

    work = size = 0.0

    def __init__(self, circuit: QuantumCircuit, observables: Sequence[Operator] = ()) -> None:
        self._circuit, self._observables = circuit, observables

    def expectations(self, observables: Sequence[Operator]) -> Expectations:
        return _BoundRowByRow(self._circuit, observables)

    def values(self, rows: np.ndarray) -> np.ndarray:
        bound = (simulator(lower(self._circuit.assign_parameters(row))) for row in rows)
        nothing = np.empty((1, 0))
        return np.vstack([each.expectations(self._observables).values(nothing) for each in bound])

    def values_and_gradients(self, rows: np.ndarray, weights: np.ndarray | None = None) -> NoReturn:
        raise UnsupportedCircuitError("A gate that is defined only once bound has no gradient.")


def compiled(circuit: QuantumCircuit) -> CompiledCircuit:
    """Lower the circuit, unless that was done and it has not changed since."""
    key = id(circuit)
    known = _kept.get(key)
    if known is not None and known.is_current(circuit):
        return known
    fresh = _kept[key] = CompiledCircuit(circuit)
    if known is None:
        weakref.finalize(circuit, _kept.pop, key, None)
    return fresh


def _as_operator(observable: SparseObservable) -> Operator:
    if not np.isfinite(observable.coeffs).all():
        raise InputError("An observable has a coefficient that is not finite.")
    return observable if has_wide_projector(observable) else as_paulis(observable)
