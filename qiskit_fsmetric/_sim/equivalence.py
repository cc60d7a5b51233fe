"""Whether two programs prepare the same state, at any width.

The second program is written in the frame of the first, so that their overlap is
⟨s|R₂†·R₁|0⟩ for a stabiliser state s. Equal rotations cancel, and only what is left is simulated:
as a whole, else light cone by light cone, else at Clifford points.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import numpy as np

from .._ir import IDENTITY, Pauli, Program, Span, light_cone, multiply, set_bits
from .._util.limits import affordable, require_memory, work_limit
from ..errors import InputError, LimitError, WorkLimitError
from .cancellation import (
    ANGLE_TOLERANCE,
    QUARTER,
    STEP_WORK,
    Meter,
    Remainder,
    Rotations,
    cancel,
    inverse,
)
from .statevector.half_angles import half_angles
from .statevector.operators import add_paulis, make_terms
from .statevector.space import Space

FIDELITY_TOLERANCE = 1e-9
_CLIFFORD_POINTS = 8


@dataclass(frozen=True)
class Comparison:
    fidelity: float | None
    """The lowest overlap over the rows; None if what differs is too large to simulate."""
    changed: bool | None
    """None if that could not be decided."""
    identical: bool
    """All rotations cancel, so that the state is the same at any values."""


IDENTICAL = Comparison(1.0, False, True)
UNDECIDED = Comparison(None, None, False)


@dataclass(frozen=True)
class InputStates:
    """A product state to start two programs from, in place of |0…0⟩.

    Attributes:
        wires: For each program, the wire on which each qubit starts.
        angles: (rows, 2 × qubits), of RY and RZ on each qubit.
    """

    wires: tuple[Sequence[int], Sequence[int]]
    angles: np.ndarray


def rotations(
    program: Program, rows: np.ndarray, inputs: InputStates | None = None, side: int = 0
) -> Rotations:
    """Return a program's rotations, after those that prepare the inputs on its `side`."""
    angles = program.angles.evaluate(rows)
    if inputs is None:
        return program.paulis, angles
    axes = [p for w in inputs.wires[side] for p in ((1 << w, 1 << w, 1), (0, 1 << w, 0))]
    return axes + program.paulis, np.hstack([inputs.angles, angles])


def compare(
    reference: Program,
    other: Program,
    rows: np.ndarray,
    *,
    inputs: InputStates | None = None,
    meter: Meter | None = None,
    simulate: bool = True,
) -> Comparison:
    """Compare the logical qubits of two programs with the same `parameters`, within the work limit.

    The other wires of `other` must end in |0⟩, and `reference` must have none. Several
    comparisons can share one `meter`. Without `simulate`, only identical programs are decided.
    """
    if len(other.logical_wires) != len(reference.logical_wires):
        return Comparison(0.0, True, False)
    meter = meter or Meter()
    translate = _Translation(reference, other)
    paulis = [translate(pauli) for pauli in rotations(other, rows, inputs, 1)[0]]
    stabilisers = [translate((0, 1 << wire, 0)) for wire in translate.wires]

    def difference(at: np.ndarray, start: InputStates | None) -> Remainder:
        """The overlap ⟨s|R|0⟩, with the stabilisers of s tracked."""
        undo = inverse((paulis, rotations(other, at, start, 1)[1]))
        return cancel(rotations(reference, at, start), undo, stabilisers, meter)

    try:
        left = difference(rows, inputs)
    except LimitError:
        return UNDECIDED
    if not left.paulis and all(x == phase == 0 for x, _, phase in left.tracked):
        return IDENTICAL
    if not simulate:
        return UNDECIDED
    with suppress(LimitError):
        fidelity = _overlap(*left, meter)
        return Comparison(fidelity, fidelity < 1 - FIDELITY_TOLERANCE, False)
    # Half of what is left of the limit is kept for the Clifford points.
    with suppress(LimitError), work_limit((affordable(1) + meter.spent) / 2):
        return _compare_locally(left, reference.num_wires + other.num_wires, meter)
    try:
        # At whole quarter turns most circuits are Clifford, so that nothing is left to simulate.
        rng = np.random.default_rng(0)
        for _ in range(_CLIFFORD_POINTS):
            point = QUARTER * rng.integers(4, size=(1, rows.shape[1]))
            start = inputs and InputStates(
                inputs.wires, QUARTER * rng.integers(4, size=(1, inputs.angles.shape[1]))
            )
            if _overlap(*difference(point, start), meter) < 1 - FIDELITY_TOLERANCE:
                return Comparison(None, True, False)
        return UNDECIDED
    except WorkLimitError:
        return UNDECIDED
    except (LimitError, InputError):
        pass
    # Constant angles may be one unitary written in two ways, but symbolic ones would cancel.
    offsets = np.concatenate([reference.angles.offsets, other.angles.offsets])
    symbolic = np.abs(np.sin(2 * offsets)).max(initial=0) < ANGLE_TOLERANCE
    return Comparison(None, True if symbolic else None, False)


def _compare_locally(left: Remainder, width: int, meter: Meter) -> Comparison:
    """Test each stabiliser on its own light cone: the states are equal if all of them hold."""
    loss = 0.0
    for stabiliser in left.tracked:
        cone = metered_cone(left.paulis, [stabiliser], width, meter)
        overlap = _overlap(
            [left.paulis[k] for k in cone], left.angles[:, cone], [stabiliser], meter
        )
        if overlap < 1 - FIDELITY_TOLERANCE:
            return Comparison(None, True, False)
        loss += 1 - overlap
    return UNDECIDED if loss > FIDELITY_TOLERANCE else Comparison(1 - loss, False, False)


def metered_cone(
    paulis: Sequence[Pauli], terms: Sequence[Pauli], width: int, meter: Meter
) -> list[int]:
    cone = light_cone(list(paulis), terms, width)
    meter.charge(STEP_WORK * len(paulis) * min(len(terms) + len(cone), width))
    return cone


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


def _overlap(
    paulis: list[Pauli], angles: np.ndarray, stabilisers: list[Pauli], meter: Meter
) -> float:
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
    meter.charge(len(angles) * (len(paulis) + 8 * len(inside)) * space.size)
    lowest = 1.0
    for row in angles:
        state = space.prepare(half_angles(row[None]))[None]
        for term in make_terms(space.express(inside)):
            projected = state / 2
            add_paulis(projected, state, term[None], np.array([[0.5]]))
            state = projected
        lowest = min(lowest, float(np.vdot(state, state).real) / 2 ** len(outside))
    return lowest
