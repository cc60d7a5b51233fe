"""Whether two programs prepare the same state, at any width.

The second program is written in the frame of the first, so that their overlap is
⟨s|R₂†·R₁|0⟩ for a stabiliser state s. Equal rotations cancel, and only what is left is simulated:
as a whole, else light cone by light cone, else at Clifford points.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._ir import IDENTITY, Pauli, Program, Span, anticommute, light_cone, multiply, set_bits
from .._util.limits import affordable, require_memory, require_work, work_limit
from ..errors import InputError, LimitError
from .statevector.half_angles import half_angles
from .statevector.operators import add_paulis, make_terms
from .statevector.space import Space

FIDELITY_TOLERANCE = 1e-9
_ANGLE_TOLERANCE = 1e-11
_QUARTER = np.pi / 2
_CLIFFORD_POINTS = 8


@dataclass(frozen=True)
class Comparison:
    fidelity: float | None
    """The lowest overlap over the rows; None if what differs is too large to simulate."""
    changed: bool | None
    """None if that could not be decided."""
    identical: bool
    """All rotations cancel, so that the state is the same at any values."""


class _Difference(NamedTuple):
    """The overlap ⟨s|R|0⟩, with the angles of R as (rows, rotations)."""

    paulis: list[Pauli]
    angles: np.ndarray
    stabilisers: list[Pauli]


def compare(reference: Program, other: Program, rows: np.ndarray) -> Comparison:
    """Compare the logical qubits of two programs with the same `parameters`.

    The other wires of `other` must end in |0⟩, and `reference` must have none.
    """
    if len(other.logical_wires) != len(reference.logical_wires):
        return Comparison(0.0, True, False)
    translate = _Translation(reference, other)
    paulis = reference.paulis + [translate(pauli) for pauli in reversed(other.paulis)]
    stabilisers = [translate((0, 1 << wire, 0)) for wire in translate.wires]

    def difference(at: np.ndarray) -> _Difference:
        angles = np.hstack([reference.angles.evaluate(at), -other.angles.evaluate(at)[:, ::-1]])
        return _simplified(paulis, angles.T, stabilisers)

    left = difference(rows)
    if not left.paulis and all(x == phase == 0 for x, _, phase in left.stabilisers):
        return Comparison(1.0, False, True)
    with suppress(LimitError):
        fidelity = _overlap(*left)
        return Comparison(fidelity, fidelity < 1 - FIDELITY_TOLERANCE, False)
    with suppress(LimitError):
        return _compare_locally(left, reference.num_wires + other.num_wires)
    with suppress(LimitError, InputError):
        # At whole quarter turns most circuits are Clifford, so that nothing is left to simulate.
        points = np.random.default_rng(0).integers(4, size=(_CLIFFORD_POINTS, 1, rows.shape[1]))
        differs = (_overlap(*difference(p * _QUARTER)) < 1 - FIDELITY_TOLERANCE for p in points)
        return Comparison(None, any(differs) or None, False)
    # Constant angles may be one unitary written in two ways, but symbolic ones would cancel.
    offsets = np.concatenate([reference.angles.offsets, other.angles.offsets])
    symbolic = np.abs(np.sin(2 * offsets)).max() < _ANGLE_TOLERANCE
    return Comparison(None, True if symbolic else None, False)


def _compare_locally(left: _Difference, width: int) -> Comparison:
    """Test each stabiliser on its own light cone: the states are equal if all of them hold."""
    loss = 0.0
    with work_limit(affordable(len(left.stabilisers))):
        for stabiliser in left.stabilisers:
            cone = light_cone(left.paulis, [stabiliser], width)
            overlap = _overlap([left.paulis[k] for k in cone], left.angles[:, cone], [stabiliser])
            if overlap < 1 - FIDELITY_TOLERANCE:
                return Comparison(None, True, False)
            loss += 1 - overlap
    if loss > FIDELITY_TOLERANCE:
        return Comparison(None, None, False)
    return Comparison(1 - loss, False, False)


class _Translation:
    """Takes a Pauli from the start of `other`, through its end, to the start of `reference`."""

    def __init__(self, reference: Program, other: Program) -> None:
        touched = 0
        for x, z, _ in other.paulis:
            touched |= x | z
        self.wires = [
            wire
            for wire, images in enumerate(zip(other.x_images, other.z_images, strict=True))
            if images != ((1 << wire, 0, 0), (0, 1 << wire, 0))
            or touched >> wire & 1
            or wire in other.logical_wires
        ]
        place = dict(zip(other.logical_wires, reference.logical_wires, strict=True))
        # A Pauli at the end holds X on a wire if it anticommutes with that wire's Z, and the other
        # way round. Both versions of each product are built, to recover the sign.
        here: dict[tuple[int, int], Pauli] = {}
        there: dict[tuple[int, int], Pauli] = {}
        for wire in self.wires:
            if wire in place:
                targets = reference.x_images[place[wire]], reference.z_images[place[wire]]
            else:
                ancilla = 1 << reference.num_wires + wire
                targets = (ancilla, 0, 0), (0, ancilla, 0)
            sources = other.x_images[wire], other.z_images[wire]
            for source, target, partner in zip(sources, targets, sources[::-1], strict=True):
                for part in (0, 1):
                    for bit in set_bits(partner[1 - part]):
                        here[part, bit] = multiply(here.get((part, bit), IDENTITY), source)
                        there[part, bit] = multiply(there.get((part, bit), IDENTITY), target)
        self._images = {
            key: multiply(image, IDENTITY, -here[key][2]) for key, image in there.items()
        }

    def __call__(self, pauli: Pauli) -> Pauli:
        factors = [self._images[part, bit] for part in (0, 1) for bit in set_bits(pauli[part])]
        return reduce(multiply, factors, (0, 0, pauli[2]))


def _simplified(paulis: list[Pauli], angles: np.ndarray, stabilisers: list[Pauli]) -> _Difference:
    """Merge each rotation into a later one if it can, and move whole quarter turns into s."""
    later: list[Pauli] = []
    later_angles: list[np.ndarray] = []
    for pauli, angle in zip(reversed(paulis), angles[::-1], strict=True):
        place = _partner(later, pauli)
        if place is None:
            place = len(later)
            later.append(pauli)
            later_angles.append(angle)
        else:
            later_angles[place] = later_angles[place] + (angle if later[place] == pauli else -angle)
        quarters = round(later_angles[place][0] / _QUARTER)
        if np.abs(np.sin((later_angles[place] - quarters * _QUARTER) / 2)).max() < _ANGLE_TOLERANCE:
            axis = later.pop(place)
            del later_angles[place]
            if quarters & 3:
                later = _conjugated(later, axis, quarters)
                stabilisers = _conjugated(stabilisers, axis, quarters)
    by_row = np.reshape(later_angles[::-1], (len(later), angles.shape[1])).T
    return _Difference(later[::-1], by_row, stabilisers)


def _partner(later: list[Pauli], pauli: Pauli) -> int | None:
    """Find the nearest rotation about the same axis that `pauli` can commute up to."""
    for place in reversed(range(len(later))):
        if later[place][0] == pauli[0] and later[place][1] == pauli[1]:
            return place
        if anticommute(pauli, later[place]):
            break
    return None


def _conjugated(paulis: list[Pauli], axis: Pauli, quarters: int) -> list[Pauli]:
    """Return C†·P·C for each P, where C is one to three quarter turns about `axis`."""
    factor = axis if quarters & 1 else IDENTITY
    return [multiply(factor, p, quarters) if anticommute(axis, p) else p for p in paulis]


def _overlap(paulis: list[Pauli], angles: np.ndarray, stabilisers: list[Pauli]) -> float:
    """Return the lowest |⟨s|R|0⟩|², by projecting R|0⟩ on each stabiliser of s."""
    space = Space(paulis)
    # A stabiliser that leaves the space halves the overlap, unless a product of them returns.
    flips = Span(x for x, _, _ in paulis)
    inside, outside = [], []
    first_outside = len(flips)
    for stabiliser in stabilisers:
        coordinates = flips.reduce(stabiliser[0])[1]
        if flips.add(stabiliser[0]):
            outside.append(stabiliser)
        else:
            partners = [outside[k] for k in set_bits(coordinates >> first_outside)]
            inside.append(reduce(multiply, partners, stabiliser))
    require_memory(32 * space.size, "The fidelity")
    require_work(len(angles) * (len(paulis) + 8 * len(inside)) * space.size, "The fidelity")
    lowest = 1.0
    for row in angles:
        state = space.prepare(half_angles(row[None]))[None]
        for term in make_terms(space.express(inside)):
            projected = state / 2
            add_paulis(projected, state, term[None], np.array([[0.5]]))
            state = projected
        lowest = min(lowest, float(np.vdot(state, state).real) / 2 ** len(outside))
    return lowest
