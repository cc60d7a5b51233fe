"""The smallest statevector that holds what a list of rotations makes of |0⟩."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from ..._ir import AngleMap, Pauli, ProjectedTerm, Span, multiply, set_bits
from ..._util.limits import require_qubits
from .half_angles import HalfAngles, half_angles
from .operators import MIN_QUBITS
from .rotations import evolve
from .schedule import Schedule


@cache
def _keep_freed_memory() -> None:
    """Free one large, untouched block, after which glibc keeps blocks up to its size for reuse.

    Otherwise each chunk's arrays go back to the system, and page faults can double the time.
    """
    np.empty(31 << 20, np.uint8)


class Space:
    """The X-parts of the rotations span the bit strings that the state can reach.

    Its dimension is the number of qubits to simulate, however many wires the circuit has. Each
    amplitude is indexed by coordinates in the basis of X-parts, in order of first appearance.
    """

    def __init__(self, paulis: Sequence[Pauli], what: str = "This circuit") -> None:
        self._span = Span(x for x, _, _ in paulis)
        require_qubits(len(self._span), what)
        _keep_freed_memory()
        self.size = 1 << max(len(self._span), MIN_QUBITS)
        self.paulis = self.express(paulis)

    def holds(self, pauli: Pauli) -> bool:
        """Say whether a Pauli keeps states in this space. If not, its expectation value is 0."""
        return not self._span.reduce(pauli[0])[0]

    def restrict(self, term: ProjectedTerm) -> ProjectedTerm | None:
        """Return the part of a term that keeps states in this space, or None if there is none.

        Each independent stabilizer that leaves the space halves the term, and multiplies the other
        factors back into it.
        """
        if not term.stabilizers:
            return term if self.holds(term.pauli) else None
        span = Span(self._span.basis)
        leaving: list[Pauli] = []

        def brought_back(pauli: Pauli) -> Pauli:
            for index in set_bits(span.reduce(pauli[0])[1] >> len(self._span)):
                pauli = multiply(pauli, leaving[index])
            return pauli

        kept = []
        for stabilizer in term.stabilizers:
            if span.add(stabilizer[0]):
                leaving.append(stabilizer)
            else:
                kept.append(brought_back(stabilizer))
        if span.reduce(term.pauli[0])[0]:
            return None
        return ProjectedTerm(brought_back(term.pauli), kept, term.coefficient * 0.5 ** len(leaving))

    def express(self, paulis: Sequence[Pauli]) -> np.ndarray:
        """Write Paulis that the space holds in its coordinates, as rows of (x, z, phase)."""
        reduce, basis = self._span.reduce, self._span.basis[::-1]
        rows = []
        for x, z, phase in paulis:
            signs = 0
            for mask in basis:
                signs += signs + ((z & mask).bit_count() & 1)
            rows.append((reduce(x)[1], signs, phase))
        return np.array(rows, np.int64).reshape(-1, 3)

    def reorder(self, order: np.ndarray) -> None:
        """Put the rotations in another order that gives the same state, before any use."""
        self.paulis = self.paulis[order]

    @cached_property
    def plan(self) -> Schedule:
        return Schedule(self.paulis)

    def zero_states(self, count: int) -> np.ndarray:
        states = np.zeros((count, self.size), np.complex128)
        states[:, 0] = 1
        return states

    def prepare(self, angles: HalfAngles) -> np.ndarray:
        """Return one state per sample, up to a global phase and before the trailing Clifford."""
        states = self.zero_states(len(angles.cosines))
        evolve(states, self.plan, angles)
        return states

    def states(self, angles: AngleMap, rows: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Do the same for rows of parameter values, in `out`."""
        out.view(float).fill(0)
        out[:, 0] = 1
        evolve(out, self.plan, half_angles(angles.evaluate(rows)))
        return out
