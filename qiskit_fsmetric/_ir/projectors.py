"""Observables with projectors, such as |0…0⟩⟨0…0|, each of which doubles a sum of Paulis."""

from typing import NamedTuple, TypeAlias

import numpy as np
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from ..errors import LimitError
from .pauli import IDENTITY, Pauli, multiply, negate
from .program import Program

Operator: TypeAlias = SparsePauliOp | SparseObservable

EXPANDED_PROJECTORS = 10
"""Up to this many in a term are written as Pauli strings without being asked."""
MAX_EXPANDED_PROJECTORS = 16

_AXIS = dict(zip("X+-YrlZ01", [(1, 0)] * 3 + [(1, 1)] * 3 + [(0, 1)] * 3, strict=True))


class ProjectedTerm(NamedTuple):
    """coefficient · pauli · Π (1 + S)/2 over the `stabilizers` S. All of these commute."""

    pauli: Pauli
    stabilizers: list[Pauli]
    coefficient: float


def has_wide_projector(observable: SparseObservable) -> bool:
    return _most_projectors(observable) > EXPANDED_PROJECTORS


def _most_projectors(observable: SparseObservable) -> int:
    # Qiskit's codes for X, Y and Z are below 4, and those for their eigenstates above.
    before = np.append(0, np.cumsum(np.asarray(observable.bit_terms) > 3))
    return int(np.diff(before[np.asarray(observable.boundaries)]).max(initial=0))


def as_paulis(operator: Operator) -> SparsePauliOp:
    """Return the operator as a sum of Pauli strings, or refuse at once if that is too long."""
    if isinstance(operator, SparsePauliOp):
        return operator
    if (most := _most_projectors(operator)) > MAX_EXPANDED_PROJECTORS:
        raise LimitError(
            f"This needs the observable as a sum of Pauli strings, and a term with {most} "
            f"projectors has 2^{most}; the limit is 2^{MAX_EXPANDED_PROJECTORS}. Only the exact, "
            "noiseless simulator takes it as it is."
        )
    return SparsePauliOp.from_sparse_observable(operator)


def projected_terms(program: Program, operator: Operator) -> list[ProjectedTerm]:
    """Pull an operator on the circuit's wires back through its Clifford, expanding nothing."""
    if isinstance(operator, SparsePauliOp):
        return [ProjectedTerm(pauli, [], weight) for pauli, weight in program.pull_back(operator)]
    terms = []
    for letters, wires, coefficient in operator.to_sparse_list():
        pauli, stabilizers = IDENTITY, []
        for letter, wire in zip(letters, wires, strict=True):
            x, z = _AXIS[letter]
            image = program.image((x << wire, z << wire, x & z))
            if letter in "XYZ":
                pauli = multiply(pauli, image)
            else:
                stabilizers.append(negate(image) if letter in "1-l" else image)
        terms.append(ProjectedTerm(pauli, stabilizers, coefficient.real))
    return terms
