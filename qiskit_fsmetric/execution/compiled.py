"""Lowered circuits, kept between the estimator's calls."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from scipy import sparse

from .._ir import lower
from .._sim import Expectations, simulator
from ..errors import InputError

KEPT_OBSERVABLE_SETS = 8

Built = TypeVar("Built")

# By the id of a living circuit. Circuits are unhashable, and may change between calls.
_kept: dict[int, CompiledCircuit] = {}


class CompiledCircuit:
    """A snapshot of a circuit, lowered, with the observables that were last asked of it."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._snapshot = circuit.copy()
        self._program = lower(self._snapshot)
        self._recent: list[tuple[object, Any]] = []

    def is_current(self, circuit: QuantumCircuit) -> bool:
        """Whether the circuit still is what was lowered."""
        snapshot = self._snapshot
        return (
            circuit.qubits == snapshot.qubits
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
        self, build: Callable[[Sequence[SparsePauliOp]], Built], observables: list[SparseObservable]
    ) -> Built:
        key = (build.__name__, observables)
        for known, built in self._recent:
            if known == key:
                return built
        built = build([_as_paulis(observable) for observable in observables])
        entry = ((build.__name__, [observable.copy() for observable in observables]), built)
        self._recent = [entry, *self._recent[: KEPT_OBSERVABLE_SETS - 1]]
        return built

    def _whole(self, observables: Sequence[SparsePauliOp]) -> Expectations:
        return simulator(self._program).expectations(observables)

    def _by_term(
        self, observables: Sequence[SparsePauliOp]
    ) -> tuple[Expectations, sparse.csr_array]:
        labels = [label for observable in observables for label in observable.paulis.to_labels()]
        distinct, term_of = np.unique(labels, return_inverse=True)
        owner = np.repeat(np.arange(len(observables)), [len(each) for each in observables])
        weights = np.concatenate([observable.coeffs.real for observable in observables])
        coefficients = sparse.csr_array((weights, (owner, term_of)))
        return self._whole([SparsePauliOp(label) for label in distinct.tolist()]), coefficients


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


def _as_paulis(observable: SparseObservable) -> SparsePauliOp:
    if not np.isfinite(observable.coeffs).all():
        raise InputError("An observable has a coefficient that is not finite.")
    return SparsePauliOp.from_sparse_observable(observable)
