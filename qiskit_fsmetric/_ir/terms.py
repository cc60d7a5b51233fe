"""Groups the terms of an observable whose paths interfere."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from .pauli import Span, anticommute
from .program import Program
from .words import Bits


class Term(NamedTuple):
    """`coefficient` times the Hermitian string i^phase X^x Z^z, pulled back to the start."""

    x: int
    z: int
    phase: int
    coefficient: float
    label: int  # its place in the operator


def pulled_back_terms(program: Program, operator: SparsePauliOp) -> list[Term]:
    """The operator's terms, without those whose X-part no product of rotations can clear."""
    span = Span(x for x, _, _ in program.paulis)
    labels = np.flatnonzero(operator.coeffs.real).tolist()
    return [
        Term(*pauli, coefficient, label)
        for (pauli, coefficient), label in zip(program.pull_back(operator), labels, strict=True)
        if not span.reduce(pauli[0])[0]
    ]


def varying_terms(program: Program, operator: SparsePauliOp) -> list[Term]:
    """The pulled-back terms, without those that commute with every rotation either."""
    return [
        term
        for term in pulled_back_terms(program, operator)
        if any(anticommute(term[:3], pauli) for pauli in reversed(program.paulis))
    ]


def interfering(terms: Sequence[Term], rotations: Sequence[Bits]) -> list[list[Term]]:
    """Group terms that differ by a symmetry of the state, such as Z on an ancilla.

    Without noise the terms of a group are one function of the angles, and the coefficients are
    signed so that they add. Terms of different groups are uncorrelated.
    """
    span = Span(rotation[0] for rotation in rotations)
    groups: dict[tuple[int, ...], list[Term]] = defaultdict(list)
    for term in terms:
        if not span.reduce(term.x)[0]:
            group = groups[term.x, *((term.z & x).bit_count() & 1 for x in span.basis)]
            if group and (term.phase - group[0].phase) % 4:
                term = term._replace(phase=group[0].phase, coefficient=-term.coefficient)
            group.append(term)
    return list(groups.values())
