"""ConeExpectations values and their adjoint gradients, on the observables' light cones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Pauli, Program, Span
from ..chunks import map_samples
from ..protocol import Expectations
from .half_angles import half_angles
from .operators import add_paulis, make_terms, pauli_overlaps
from .rotations import unwind
from .space import Space

_SPLIT_ABOVE = 12
"""Above this many qubits, simulating each term's own light cone may be cheaper than the union."""


class _Term(NamedTuple):
    pauli: Pauli
    coefficient: float
    observable: int


class ConeExpectations(Expectations):
    """Simulates only the rotations that each term can see."""

    def __init__(self, program: Program, observables: Sequence[SparsePauliOp]) -> None:
        self._program = program
        self._count = len(observables)
        terms = [
            _Term(pauli, coefficient, position)
            for position, observable in enumerate(observables)
            for pauli, coefficient in program.pull_back(observable)
        ]
        self._cones = [_Cone(program, *group) for group in _group_by_cone(program, terms)]
        self.work = 4.0 * sum(cone.work for cone in self._cones)
        self.size = max(cone.size for cone in self._cones) + 16 * len(program.parameters)

    def values(self, rows: np.ndarray) -> np.ndarray:
        return self._evaluate(rows, None)

    def values_and_gradients(
        self, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = np.broadcast_to(1.0 if weights is None else weights, (len(rows), self._count))
        both = self._evaluate(rows, weights)
        return both[:, : self._count], both[:, self._count :]

    def _evaluate(self, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        width = self._count + (0 if weights is None else len(self._program.parameters))

        def work(start: int, stop: int) -> np.ndarray:
            result = np.zeros((stop - start, width))
            for cone in self._cones if stop > start else ():
                cone.add(rows[start:stop], None if weights is None else weights[start:stop], result)
            return result

        what = "An expectation value"
        return map_samples(work, len(rows), size=self.size, cost=self.work, what=what)


class _Cone:
    """Terms that are measured on one statevector."""

    def __init__(self, program: Program, positions: list[int], terms: list[_Term]) -> None:
        self._space = Space([program.paulis[k] for k in positions], "The observable's light cone")
        self._angles = program.angles.select(positions)
        terms = [term for term in terms if self._space.holds(term.pauli)]
        self._terms = make_terms(self._space.express([term.pauli for term in terms]))
        self._coefficients = np.array([term.coefficient for term in terms])
        self._owners = np.array([term.observable for term in terms], np.int64)
        self._observables, self._first_terms = np.unique(self._owners, return_index=True)
        self.work = (self._space.size + 32) * (len(positions) + len(terms) + 1)
        self.size = 32 * (self._space.size + len(positions)) + 16 * len(terms)

    def add(self, rows: np.ndarray, weights: np.ndarray | None, result: np.ndarray) -> None:
        """Add the values to `result` and, given weights, the gradient in its later columns."""
        if not len(self._terms):
            return
        angles = half_angles(self._angles.evaluate(rows))
        states = self._space.prepare(angles)[None]
        if weights is None or weights.shape[1] > 1 or not weights.all():
            by_term = pauli_overlaps(states, states, self._terms) * self._coefficients
            result[:, self._observables] += np.add.reduceat(by_term, self._first_terms, axis=1)
        if weights is None:
            return
        costates = np.zeros_like(states)
        add_paulis(costates, states, self._terms, weights[:, self._owners] * self._coefficients)
        if weights.shape[1] == 1 and weights.all():
            result[:, 0] += (
                np.vecdot(states[0].view(float), costates[0].view(float)) / weights[:, 0]
            )
        by_angle = np.zeros_like(angles.cosines)
        unwind(states[0], costates[0], self._space.plan, angles, by_angle)
        result[:, weights.shape[1] :] += self._angles.pull_back(rows, by_angle)


def _group_by_cone(program: Program, terms: list[_Term]) -> list[tuple[list[int], list[_Term]]]:
    """Return the rotations and terms of each statevector to simulate."""

    def qubits(positions: Sequence[int]) -> int:
        return len(Span({program.paulis[k][0] for k in positions}))

    union = program.light_cone(term.pauli for term in terms)
    union_qubits = qubits(union)
    if union_qubits <= _SPLIT_ABOVE:
        return [(union, terms)]
    groups: list[tuple[set[int], list[_Term]]] = []
    cost = 0
    for term in terms:
        cone = program.light_cone([term.pauli])
        for positions, members in groups:
            if positions.issuperset(cone):
                members.append(term)
                break
        else:
            groups.append((set(cone), [term]))
            cost += (len(cone) + 1) * (256 + (1 << qubits(cone)))
            if cost >= len(union) << union_qubits:
                return [(union, terms)]
    return [(sorted(positions), members) for positions, members in groups]
