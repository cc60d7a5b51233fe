"""Shortening a product of Pauli rotations that is expected to be nearly a Clifford."""

from collections.abc import Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from .._ir import IDENTITY, Pauli, anticommute, multiply
from .._util.limits import require_work
from .two_qubit_block import TwoQubitBlock

ANGLE_TOLERANCE = 1e-9
QUARTER = np.pi / 2
STEP_WORK = 600
"""One operation on Pauli strings in Python takes as long as this many on amplitudes."""
_ROTATION_STEPS = 100


class Meter:
    """Adds up the work of one check, whose length is not known beforehand."""

    def __init__(self) -> None:
        self.spent = 0.0

    def charge(self, operations: float) -> None:
        """Count work that is about to be done, or refuse it if the sum passes the work limit."""
        require_work(self.spent + operations, "The state check")
        self.spent += operations


class Remainder(NamedTuple):
    """What is left of the product C·R: the rotations of R, and C†·P·C for each tracked P."""

    paulis: list[Pauli]
    angles: np.ndarray
    """(rows, rotations)"""
    tracked: list[Pauli]


Rotations = tuple[Sequence[Pauli], np.ndarray]
"""Axes in the order in which they act, and their angles as (rows, rotations)."""


def inverse(rotations: Rotations) -> Rotations:
    return rotations[0][::-1], -rotations[1][:, ::-1]


def cancel(first: Rotations, second: Rotations, tracked: list[Pauli], meter: Meter) -> Remainder:
    """Simplify `first` followed by `second`, outwards from where they meet."""
    tail = _Tail(tracked, meter)
    for (paulis, angles), fold in ((second, False), (first, True)):
        for pauli, angle in zip(reversed(paulis), angles.T[::-1], strict=True):
            tail.prepend(pauli, angle, fold)
    by_row = np.reshape(tail.angles[::-1], (len(tail.paulis), len(first[1]))).T
    return Remainder(tail.paulis[::-1], by_row, tail.tracked)


def conjugated(paulis: list[Pauli], axis: Pauli, quarters: int) -> list[Pauli]:
    """Return C†·P·C for each P, where C is one to three quarter turns about `axis`."""
    factor = axis if quarters & 1 else IDENTITY
    return [multiply(factor, p, quarters) if anticommute(axis, p) else p for p in paulis]


class _Tail:
    """The end of the product, latest rotation first. Whole quarter turns move out past it."""

    def __init__(self, tracked: list[Pauli], meter: Meter) -> None:
        self.paulis: list[Pauli] = []
        self.angles: list[np.ndarray] = []
        self._stranded: list[bool] = []
        """Which rotations come from the first circuit, and are still to be cancelled."""
        self.tracked = tracked
        self._meter = meter

    def prepend(self, pauli: Pauli, angle: np.ndarray, fold: bool) -> None:
        """Apply a rotation before all the others."""
        if (left := self._merge(pauli, angle, fold)) and fold:
            self._fold_block(left)

    def _merge(self, pauli: Pauli, angle: np.ndarray, fold: bool) -> Pauli | None:
        """Cancel within one axis, then one qubit. Return the axis of what is left over."""
        while True:
            self._meter.charge(STEP_WORK * _ROTATION_STEPS)
            place = self._reach(pauli)
            if place >= 0 and self.paulis[place][:2] == pauli[:2]:
                own, other = self._take(place)
                angle = angle + (other if own == pauli else -other)
            else:
                place = len(self.paulis)
            quarters = round(angle[0] / QUARTER)
            if np.abs(np.sin((angle - quarters * QUARTER) / 2)).max() < ANGLE_TOLERANCE:
                self._move_out(pauli, quarters)
                return None
            if not fold or (folded := self._fold(pauli, angle)) is None:
                self.paulis.insert(place, pauli)
                self.angles.insert(place, angle)
                self._stranded.insert(place, fold)
                return pauli
            pauli, angle = folded

    def _reach(self, pauli: Pauli, *, past_own_axis: bool = False) -> int:
        """Find the nearest rotation that blocks `pauli` or shares its axis; -1 if none does."""
        x, z, _ = pauli
        place = len(self.paulis) - 1
        for u, v, _ in reversed(self.paulis):
            if (x & v ^ z & u).bit_count() & 1 or (u == x and v == z and not past_own_axis):
                break
            place -= 1
        self._meter.charge(STEP_WORK * (len(self.paulis) - place))
        return place

    def _take(self, place: int) -> tuple[Pauli, np.ndarray]:
        del self._stranded[place]
        return self.paulis.pop(place), self.angles.pop(place)

    def _move_out(self, axis: Pauli, quarters: int) -> None:
        if quarters & 3:
            self._meter.charge(STEP_WORK * (len(self.paulis) + len(self.tracked)))
            self.paulis = conjugated(self.paulis, axis, quarters)
            self.tracked = conjugated(self.tracked, axis, quarters)

    def _fold(self, pauli: Pauli, angle: np.ndarray) -> tuple[Pauli, np.ndarray] | None:
        """Cancel a one-qubit gate against the same gate in other Euler angles.

        Two anticommuting strings and their product act as X, Y and Z of one qubit. If rotations
        about them multiply to a Clifford and one rotation, remove them and return that rotation.
        """
        blocker = self._reach(pauli, past_own_axis=True)
        if blocker < 0:
            return None
        axes = pauli, self.paulis[blocker], multiply(pauli, self.paulis[blocker], 3)
        places, products = [], [_quaternion(0, angle)]
        for place, axis in self._movable(axes):
            sign = 1 if self.paulis[place] == axes[axis] else -1
            products.append(_times(_quaternion(axis, sign * self.angles[place]), products[-1]))
            places.append(place)
        for count in range(len(places), 1, -1):
            self._meter.charge(STEP_WORK * 4 * _ROTATION_STEPS)
            if factors := _clifford_and_rotation(products[count]):
                turns, axis, left_over = factors
                for place in places[:count]:
                    self._take(place)
                for turn, quarters in turns:
                    self._move_out(axes[turn], quarters)
                return axes[axis], left_over
        return None

    def _movable(self, axes: Sequence[Pauli]) -> list[tuple[int, int]]:
        """List the place and axis of the rotations about `axes` that commute up to the front."""
        number = {axis[:2]: k for k, axis in enumerate(axes)}
        (x0, z0, _), (x1, z1, _), _ = axes
        found, free = [], {0, 1, 2}
        place = len(self.paulis)
        while place and free:
            place -= 1
            u, v, _ = self.paulis[place]
            first, second = (x0 & v ^ z0 & u).bit_count() & 1, (x1 & v ^ z1 & u).bit_count() & 1
            if not (first or second):
                continue
            if (axis := number.get((u, v))) in free:
                found.append((place, axis))
            else:
                free &= {2 if first and second else first}
        self._meter.charge(2 * STEP_WORK * (len(self.paulis) - place))
        return found

    def _fold_block(self, pauli: Pauli) -> None:
        """Cancel a two-qubit gate against another decomposition of it."""
        basis = self._stranded_basis(pauli)
        if len(basis) != 4:
            return
        self._meter.charge(STEP_WORK * (30 * _ROTATION_STEPS + 8 * len(self.paulis)))
        block = TwoQubitBlock(basis)
        if not block.is_faithful:
            return
        places, free = [], set(block.strings[1:])
        for place in reversed(range(len(self.paulis))):
            other = self.paulis[place]
            number = block.numbers.get(other[:2])
            if number and block.strings[number] in free:
                places.append(place)
            elif any(anticommute(other, string) for string in basis):
                free = {string for string in free if not anticommute(other, string)}
                if not free:
                    break
        factors = block.refactor([self.paulis[k] for k in places], [self.angles[k] for k in places])
        if factors is None or len(factors[0]) >= len(places):
            return
        ones = np.ones_like(self.angles[0])
        for place in places:
            self._take(place)
        for axis in reversed(factors[1]):
            self._move_out(axis, 1)
        for axis, angle in reversed(factors[0]):
            self._merge(axis, angle * ones, fold=True)

    def _stranded_basis(self, pauli: Pauli) -> list[Pauli]:
        """Span the stranded rotations that are linked to `pauli`, giving up past four strings."""
        stranded = list(compress(self.paulis, self._stranded))[::-1]
        basis, products = [pauli], {(0, 0), pauli[:2]}
        for string in basis:
            self._meter.charge(STEP_WORK * len(stranded))
            for other in stranded:
                if other[:2] not in products and anticommute(string, other):
                    basis.append(other)
                    if len(basis) > 4:
                        return basis
                    products |= {(x ^ other[0], z ^ other[1]) for x, z in products}
        return basis


def _quaternion(axis: int, angle: np.ndarray) -> np.ndarray:
    """Return exp(−i·angle·σ/2), as its parts along 1, −iX, −iY and −iZ."""
    parts = np.zeros((len(angle), 4))
    parts[:, 0], parts[:, 1 + axis] = np.cos(angle / 2), np.sin(angle / 2)
    return parts


def _multiplication_table() -> np.ndarray:
    units = np.array(
        [[[1, 0], [0, 1]], [[0, -1j], [-1j, 0]], [[0, -1], [1, 0]], [[-1j, 0], [0, 1j]]]
    )
    return np.einsum("aij,bjk,cik->abc", units, units, units.conj()).real / 2


_TABLE = _multiplication_table()


def _times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ra,rb,abc->rc", left, right, _TABLE)


Turns = tuple[tuple[int, int], ...]
"""Axes with their quarter turns, the last to act first."""


def _cliffords() -> tuple[list[Turns], np.ndarray]:
    """The 24 one-qubit Cliffords, shortest first, and the matrix that undoes each."""
    turns = list(product(range(3), (1, 2, 3)))
    found: dict[Turns, np.ndarray] = {}
    for word in (word for length in range(3) for word in product(turns, repeat=length)):
        undo = np.array([[1.0, 0, 0, 0]])
        for axis, quarters in word:
            undo = _times(_quaternion(axis, np.array([-quarters * QUARTER])), undo)
        if all(abs(undo[0] @ other) < 0.99 for other in found.values()):
            found[word] = undo[0]
    return list(found), np.einsum("na,abc->nbc", list(found.values()), _TABLE)


_WORDS, _UNDO = _cliffords()


def _clifford_and_rotation(unitary: np.ndarray) -> tuple[Turns, int, np.ndarray] | None:
    """Write each row's quaternion as a rotation about one axis, then one Clifford for all rows."""
    rest = unitary @ _UNDO
    along = np.abs(rest[..., 1:]).max(axis=1) > ANGLE_TOLERANCE
    fitting = np.flatnonzero(along.sum(axis=1) <= 1)
    if not len(fitting):
        return None
    clifford = fitting[0]
    axis = int(along[clifford].argmax())
    return _WORDS[clifford], axis, 2 * np.arctan2(rest[clifford, :, 1 + axis], rest[clifford, :, 0])
