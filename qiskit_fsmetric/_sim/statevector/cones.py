"""Splits the metric of a wide, shallow circuit into light cones that fit a statevector.

Entry (p, q) is the covariance of two generators, each pulled back to the start through its own
past cone. It needs only the rotations of those two cones. It is zero if no rotation of one cone
can undo a bit flip of the other: the cones' X-parts are then independent, and only the parts of
each generator that leave |0⟩ alone contribute, which the covariance subtracts.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._ir import Program, Span, light_cone, set_bits
from ..._util.limits import require_qubits, require_work

Block = dict[int, int]
Piece = tuple[list[int], list[Block]]

_SPLIT_ABOVE = 14
_PIECE_QUBITS = 10
"""Cones are joined up to this size, below which a statevector costs less than setting it up."""


def split_metric(program: Program, blocks: Sequence[Block]) -> list[Piece]:
    """Return rotations and blocks whose metrics together cover every entry that is not zero."""
    whole = [(list(range(len(program.paulis))), list(blocks))]
    width = program.simulated_qubits
    if width <= _SPLIT_ABOVE:
        return whole
    rotations_of: dict[int, list[int]] = {}
    for k in range(len(program.paulis)):
        for column in program.angles.columns(k):
            rotations_of.setdefault(column, []).append(k)

    cones: dict[int, _Cone] = {}
    for column in sorted({c for block in blocks for c in block} & set(rotations_of), reverse=True):
        cones[column] = _past_cone(program, rotations_of[column])
        if cones[column].qubits >= width - 2:
            return whole
        require_qubits(cones[column].qubits, "The light cone of one parameter")

    pieces: list[Piece] = []
    cost = 0
    for block in blocks:
        for cone, columns in _cover({c: cones[c] for c in block if c in cones}):
            pieces.append((list(set_bits(cone.rotations)), [{c: block[c] for c in columns}]))
            cost += len(columns) * cone.rotations.bit_count() << cone.qubits
            if cost > len(cones) * len(program.paulis) << width:
                return whole
            require_work(cost / 2, "The metric")
    return pieces


class _Cone:
    """A set of rotations, as a bit mask, and the span of their X-parts."""

    def __init__(self, rotations: int, flips: Sequence[int]) -> None:
        self.rotations = rotations
        self.flips = Span(flips).basis
        self.qubits = len(self.flips)
        self.wires = 0
        for mask in self.flips:
            self.wires |= mask

    def __or__(self, other: _Cone) -> _Cone:
        return _Cone(self.rotations | other.rotations, self.flips + other.flips)


def _past_cone(program: Program, rotations: list[int]) -> _Cone:
    members = set(rotations)
    for k in rotations:
        members.update(light_cone(program.paulis[:k], [program.paulis[k]], program.num_wires))
    return _Cone(sum(1 << k for k in members), [program.paulis[k][0] for k in members])


def _cover(cones: dict[int, _Cone]) -> list[tuple[_Cone, list[int]]]:
    """Cover each pair of correlated parameters by a joint cone, taking the largest cones first."""
    columns = sorted(cones, key=lambda column: -cones[column].rotations.bit_count())
    covered: dict[int, set[int]] = {column: set() for column in columns}
    cover = []
    for rank, first in enumerate(columns):
        partners = [c for c in columns[rank:] if cones[c].wires & cones[first].wires]
        for second in partners:
            if second in covered[first]:
                continue
            joint = cones[first] | cones[second]
            if joint.qubits == cones[first].qubits + cones[second].qubits:
                continue
            for other in partners:
                if (larger := joint | cones[other]).qubits <= max(joint.qubits, _PIECE_QUBITS):
                    joint = larger
            inside = [c for c in columns if not cones[c].rotations & ~joint.rotations]
            for column in inside:
                covered[column].update(inside)
            cover.append((joint, inside))
    return cover
