"""Expectation values and their adjoint gradients, on the observables' light cones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._ir import IDENTITY, Operator, Pauli, Program, ProjectedTerm, Span, projected_terms
from ..protocol import Expectations
from .batches import map_states
from .half_angles import half_angles
from .operators import add_paulis, inner_products, make_terms, pauli_overlaps
from .rotations import unwind
from .space import Space

_SPLIT_ABOVE = 12
"""Above this many qubits, simulating each term's own light cone may be cheaper than the union."""


class _Term(NamedTuple):
    operator: ProjectedTerm
    observable: int

    @property
    def strings(self) -> list[Pauli]:
        return [self.operator.pauli, *self.operator.stabilizers]


class ConeExpectations(Expectations):
    """Simulates only the rotations that each term can see."""

    def __init__(self, program: Program, observables: Sequence[Operator]) -> None:
        self._program = program
        self._count = len(observables)
        terms = [
            _Term(term, position)
            for position, observable in enumerate(observables)
            for term in projected_terms(program, observable)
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

        return map_states(work, len(rows), self.size, self.work, "An expectation value")


class _Cone:
    """Terms that are measured on one statevector."""

    def __init__(self, program: Program, positions: list[int], terms: list[_Term]) -> None:
        self._space = Space([program.paulis[k] for k in positions], "The observable's light cone")
        self._angles = program.angles.select(positions)
        held = [(own, k) for term, k in terms if (own := self._space.restrict(term))]
        plain = [(term, k) for term, k in held if not term.stabilizers]
        self._projectors = [(_Projector(self._space, t), k) for t, k in held if t.stabilizers]
        self._terms = make_terms(self._space.express([term.pauli for term, _ in plain]))
        self._coefficients = np.array([term.coefficient for term, _ in plain])
        self._owners = np.array([k for _, k in plain], np.int64)
        self._observables, self._first_terms = np.unique(self._owners, return_index=True)
        passes = len(held) + 2 * sum(len(term.stabilizers) for term, _ in held)
        self.work = (self._space.size + 32) * (len(positions) + passes + 1)
        self.size = 32 * (self._space.size + len(positions)) + 16 * len(held)
        self.size += 32 * self._space.size * bool(self._projectors)

    def add(self, rows: np.ndarray, weights: np.ndarray | None, result: np.ndarray) -> None:
        """Add the values to `result` and, given weights, the gradient in its later columns."""
        if not len(self._terms) and not self._projectors:
            return
        angles = half_angles(self._angles.evaluate(rows))
        states = self._space.prepare(angles)[None]
        # One observable's value is the overlap of the state with its costate.
        from_costate = weights is not None and weights.shape[1] == 1 and weights.all()
        if len(self._terms) and not from_costate:
            by_term = pauli_overlaps(states, states, self._terms) * self._coefficients
            result[:, self._observables] += np.add.reduceat(by_term, self._first_terms, axis=1)
        if weights is None:
            for projector, owner in self._projectors:
                result[:, owner] += _overlaps(states, projector.apply(states))
            return
        costates = np.zeros(states.shape, np.complex128)
        for projector, owner in self._projectors:
            projected = projector.apply(states)
            costates += weights[:, owner, None] * projected
            if not from_costate:
                result[:, owner] += _overlaps(states, projected)
        add_paulis(costates, states, self._terms, weights[:, self._owners] * self._coefficients)
        if from_costate:
            result[:, 0] += _overlaps(states, costates) / weights[:, 0]
        by_angle = np.zeros(angles.cosines.shape)
        unwind(states[0], costates[0], self._space.plan, angles, by_angle)
        result[:, weights.shape[1] :] += self._angles.pull_back(rows, by_angle)


class _Projector:
    """A term with projectors, applied one factor after another."""

    def __init__(self, space: Space, term: ProjectedTerm) -> None:
        halves = [([IDENTITY, stabilizer], [0.5, 0.5]) for stabilizer in term.stabilizers]
        self._factors = [
            (make_terms(space.express(paulis)), np.array([weights]))
            for paulis, weights in [*halves, ([term.pauli], [term.coefficient])]
        ]

    def apply(self, states: np.ndarray) -> np.ndarray:
        for terms, coefficients in self._factors:
            states, before = np.zeros_like(states), states
            add_paulis(states, before, terms, coefficients)
        return states


def _overlaps(bras: np.ndarray, kets: np.ndarray) -> np.ndarray:
    return inner_products(bras[0], kets[0], parts=1)[:, 0]


def _group_by_cone(program: Program, terms: list[_Term]) -> list[tuple[list[int], list[_Term]]]:
    """Return the rotations and terms of each statevector to simulate."""

    def qubits(positions: Sequence[int]) -> int:
        return len(Span({program.paulis[k][0] for k in positions}))

    union = program.light_cone(string for term in terms for string in term.strings)
    union_qubits = qubits(union)
    if union_qubits <= _SPLIT_ABOVE:
        return [(union, terms)]
    groups: list[tuple[set[int], list[_Term]]] = []
    cost = 0
    for term in terms:
        cone = program.light_cone(term.strings)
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
