"""Whether two programs give the same counts, though their states may differ."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._ir import Pauli, Program, multiply, set_bits
from .._util.limits import require_memory
from ..errors import LimitError
from .cancellation import QUARTER, Meter, Rotations, cancel, conjugated, inverse
from .equivalence import FIDELITY_TOLERANCE, InputStates, metered_cone, rotations
from .statevector.half_angles import half_angles
from .statevector.space import Space

Wires = tuple[Sequence[int], Sequence[int]]
"""A list of wires in each of two programs."""


def same_counts(
    programs: tuple[Program, Program],
    starts: Wires,
    reads: Wires,
    rows: np.ndarray,
    inputs: InputStates | None,
    meter: Meter,
) -> bool:
    """Say whether the counts are known to be equal at these rows.

    Args:
        starts: The wire on which each qubit starts.
        reads: The wire that each classical bit reads at the end.
    """
    measured = [[p.z_images[w] for w in wires] for p, wires in zip(programs, reads, strict=True)]
    with suppress(LimitError):
        if _same_operators(programs, starts, measured, rows, meter):
            return True
        seen = [
            _visible(rotations(program, rows, inputs, side), measured[side], program, meter)
            for side, program in enumerate(programs)
        ]
        first, second = (_Outcomes(*each, meter) for each in zip(seen, measured, strict=True))
        return all(first.fidelity(second, row) > 1 - FIDELITY_TOLERANCE for row in range(len(rows)))
    return False


def _visible(turns: Rotations, measured: list[Pauli], program: Program, meter: Meter) -> Rotations:
    cone = metered_cone(turns[0], measured, program.num_wires, meter)
    return [turns[0][k] for k in cone], turns[1][:, cone]


def _same_operators(
    programs: tuple[Program, Program],
    starts: Wires,
    measured: list[list[Pauli]],
    rows: np.ndarray,
    meter: Meter,
) -> bool:
    """Whether R†·P·R is the same for each measured P. That holds at any width, on any input."""
    first, second = (
        _visible(rotations(program, rows), terms, program, meter)
        for program, terms in zip(programs, measured, strict=True)
    )
    place = dict(zip(starts[1], starts[0], strict=False))
    width = programs[0].num_wires

    def moved(pauli: Pauli) -> Pauli:
        x, z = (sum(1 << place.get(w, width + w) for w in set_bits(mask)) for mask in pauli[:2])
        return x, z, pauli[2]

    second = [moved(pauli) for pauli in second[0]], second[1]
    left = cancel(inverse(first), second, [moved(pauli) for pauli in measured[1]], meter)
    width += programs[1].num_wires
    return left.tracked == measured[0] and not metered_cone(left.paulis, left.tracked, width, meter)


class _Outcomes:
    """The joint distribution of commuting Paulis, after some rotations of |0⟩."""

    def __init__(self, turns: Rotations, measured: list[Pauli], meter: Meter) -> None:
        paulis, angles = list(turns[0]), turns[1]
        for k in range(len(measured)):
            if flips := measured[k][0]:  # A quarter turn takes it to Z on one of its wires.
                paulis.append(multiply(measured[k], (0, flips & -flips, 0), 1))
                measured = conjugated(measured, paulis[-1], 3)
        added = len(paulis) - angles.shape[1]
        self._angles = np.pad(angles, [(0, 0), (0, added)], constant_values=QUARTER)
        self._space = space = Space(paulis)
        require_memory(128 * space.size, "The counts")
        meter.charge(len(angles) * (len(paulis) + 1000) * space.size)
        # An outcome may have hundreds of bits, so it is named by a random linear hash of them.
        keys = np.random.default_rng(0).integers(2**63, size=len(measured))
        _, signs, phases = space.express(measured).T
        self._names = np.bitwise_xor.reduce(keys[phases == 2], keepdims=True)
        for bit in range(space.size.bit_length() - 1):
            step = np.bitwise_xor.reduce(keys[signs >> bit & 1 == 1])
            self._names = np.concatenate([self._names, self._names ^ step])

    def fidelity(self, other: "_Outcomes", row: int) -> float:
        """Return (Σ√(pq))², which is never below the fidelity of the states."""
        (names, p), (others, q) = self._distribution(row), other._distribution(row)
        _, here, there = np.intersect1d(names, others, assume_unique=True, return_indices=True)
        return float(np.sqrt(p[here] * q[there]).sum() ** 2)

    def _distribution(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        state = self._space.prepare(half_angles(self._angles[row][None]))[0]
        names, outcome = np.unique(self._names, return_inverse=True)
        return names, np.bincount(outcome, np.abs(state) ** 2)
