"""Pushes Clifford gates to the end of a circuit, leaving Pauli rotations.

The state so far is  G · E · C · R |0⟩.  R is the list of rotations and C a Clifford, kept as what
it pulls each wire's X and Z back to. G is a change of basis on each wire, the *gauge*, which
gathers constant angles. They become rotations only when a gate needs an axis that the gauge has
tilted. Levels 2 and 3 of the transpiler rebuild two-qubit blocks in arbitrary bases, and those
angles cancel in the gauge. E holds a tilted two-qubit quarter turn per pair of wires, since with
the next ones it may make up a swap, which any gauge can pass.
"""

from collections.abc import Sequence
from functools import reduce
from math import atan, cos, isfinite, pi, remainder, sin
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .angles import Terms
from .pauli import Pauli, X, Y, Z, anticommute, multiply, negate

Vector = tuple[float, ...]
Gauge = list[Vector]
"""Row a is G†·σ_a·G, in terms of X, Y and Z."""

NO_GAUGE: Gauge = [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)]
_QUARTER = pi / 2
_TOLERANCE = 1e-11
_MERGE_REACH = 512


class PendingTurn(NamedTuple):
    """exp(−iπ/4 · n·σ ⊗ m·σ), as one of its wires sees it: n is `direction`, m the partner's."""

    partner: int
    direction: Vector


class Frame:
    """Takes gates in order; after `finish`, holds the rotations and the trailing Clifford."""

    def __init__(self, num_wires: int) -> None:
        self.x_images: list[Pauli] = [(1 << wire, 0, 0) for wire in range(num_wires)]
        self.z_images: list[Pauli] = [(0, 1 << wire, 0) for wire in range(num_wires)]
        self.gauges: dict[int, Gauge] = {}
        self.pending: dict[int, PendingTurn] = {}
        self.paulis: list[Pauli] = []
        self.terms: list[Terms] = []
        self.offsets: list[float] = []
        self._last_position: dict[tuple[int, int], int] = {}

    def image(self, wire: int, axis: int) -> Pauli:
        """Return C†·σ·C for one Pauli of one wire."""
        if axis == Y:
            return multiply(self.x_images[wire], self.z_images[wire], 1)
        return self.z_images[wire] if axis == Z else self.x_images[wire]

    def turn(self, wire: int, axis: int, angle: float) -> None:
        """Apply a one-qubit rotation by a constant angle."""
        if wire not in self.gauges and (quarters := _whole_quarters(angle)) is not None:
            self._turn_images(wire, axis, quarters)
        else:
            self.gauges[wire] = _turned(self.gauges.get(wire, NO_GAUGE), axis, angle)
            self._absorb_if_clifford(wire)

    def turn_jointly(self, wires: Sequence[int], axes: Sequence[int], angle: float) -> None:
        """Apply a rotation about a Pauli string by a constant angle."""
        quarters = _whole_quarters(angle)
        if len(wires) == 1:
            self.turn(wires[0], axes[0], angle)
        elif quarters is None:
            self._emit_constant(self._aligned_string(wires, axes), angle)
        else:
            if quarters & 1:
                self._entangle(wires, axes)
            if quarters & 2:
                for wire, axis in zip(wires, axes, strict=True):
                    self.turn(wire, axis, pi)

    def rotate(self, wires: Sequence[int], axes: Sequence[int], terms: Terms, by: float) -> None:
        """Apply a rotation about a Pauli string by a symbolic angle plus the constant `by`."""
        self._emit(self._aligned_string(wires, axes), terms, by)

    def control(self, control: int, target: int, axis: int) -> None:
        """Apply the Pauli `axis` to `target` where `control` is 1."""
        if control in self.gauges or target in self.gauges:
            self.turn(control, Z, -_QUARTER)
            self.turn(target, axis, -_QUARTER)
            self._entangle((control, target), (Z, axis))
            return
        on_control = self.z_images[control]
        self.x_images[control] = multiply(self.x_images[control], self.image(target, axis))
        if axis != X:
            self.x_images[target] = multiply(self.x_images[target], on_control)
        if axis != Z:
            self.z_images[target] = multiply(self.z_images[target], on_control)

    def swap(self, first: int, second: int) -> None:
        self._release(first)
        self._release(second)
        self._swap_images(first, second)
        swapped = {first: self.gauges.pop(second, None), second: self.gauges.pop(first, None)}
        self.gauges.update({wire: gauge for wire, gauge in swapped.items() if gauge})

    def is_zero(self, wire: int) -> bool:
        """Say whether a wire is provably in |0⟩."""
        z = self._aligned_string((wire,), (Z,))
        return z[0] == z[2] == 0 and not any(anticommute(z, pauli) for pauli in self.paulis)

    def finish(self) -> None:
        """Turn whatever is left in gauges and pending turns into rotations."""
        for wire in sorted(self.gauges):
            self._aligned_string((wire,), (Z,))
            self._aligned_string((wire,), (X,))
            if wire in self.gauges:
                self._absorb(wire)

    def _emit(self, pauli: Pauli, terms: Terms, offset: float) -> None:
        self._last_position[pauli[:2]] = len(self.paulis)
        self.paulis.append(pauli)
        self.terms.append(terms)
        self.offsets.append(offset)

    def _emit_constant(self, pauli: Pauli, angle: float) -> None:
        """Add the angle to an earlier rotation about the same axis, if nothing blocks the way."""
        position = self._last_position.get(pauli[:2], -_MERGE_REACH)
        if len(self.paulis) - position >= _MERGE_REACH or any(
            anticommute(pauli, later) for later in self.paulis[position + 1 :]
        ):
            self._emit(pauli, (), angle)
        else:
            self.offsets[position] += angle if self.paulis[position] == pauli else -angle

    def _turn_images(self, wire: int, axis: int, quarters: int) -> None:
        x, z = self.x_images[wire], self.z_images[wire]
        if quarters & 1:
            if axis == Z:
                x = multiply(x, z, 3)
            elif axis == X:
                z = multiply(x, z, 1)
            else:
                x, z = z, negate(x)
        if quarters & 2:
            x = x if axis == X else negate(x)
            z = z if axis == Z else negate(z)
        self.x_images[wire], self.z_images[wire] = x, z

    def _swap_images(self, first: int, second: int) -> None:
        for images in (self.x_images, self.z_images):
            images[first], images[second] = images[second], images[first]

    def _direction(self, wire: int, axis: int) -> Vector:
        return self.gauges.get(wire, NO_GAUGE)[axis]

    def _along(self, wire: int, direction: Vector) -> Pauli:
        """Return the image of the signed axis nearest to `direction`."""
        axis = max(range(3), key=lambda a: abs(direction[a]))
        return self.image(wire, axis) if direction[axis] > 0 else negate(self.image(wire, axis))

    def _aligned_string(self, wires: Sequence[int], axes: Sequence[int]) -> Pauli:
        """Return the image of a Pauli string, after paying for the tilt of its axes."""
        factors = []
        for wire, axis in zip(wires, axes, strict=True):
            self._release(wire)
            if wire in self.gauges:
                factors.append(self._align(wire, self.gauges[wire][axis]))
                self._absorb_if_clifford(wire)
            else:
                factors.append(self.image(wire, axis))
        return reduce(multiply, factors)

    def _align(self, wire: int, direction: Vector) -> Pauli:
        """Move rotations out of the gauge until `direction` lies on an axis; return its image."""
        rows = [direction, *self.gauges[wire]]
        for axis in (Z, Y, X):
            u, v = rows[0][axis - 2], rows[0][axis - 1]
            if abs(u) > _TOLERANCE and abs(v) > _TOLERANCE:
                angle = remainder(-atan(v / u), _QUARTER)
                self._emit_constant(self.image(wire, axis), angle)
                rows = turned_columns(rows, axis, angle)
        self.gauges[wire] = rows[1:]
        return self._along(wire, rows[0])

    def _absorb_if_clifford(self, wire: int) -> None:
        gauge = self.gauges[wire]
        if _on_axis(gauge[X]) and _on_axis(gauge[Z]) and wire not in self.pending:
            self._absorb(wire)

    def _absorb(self, wire: int) -> None:
        gauge = self.gauges.pop(wire)
        x, z = self._along(wire, gauge[X]), self._along(wire, gauge[Z])
        self.x_images[wire], self.z_images[wire] = x, z

    def _quarter_turn_images(self, wires: Sequence[int], string: Pauli) -> None:
        for images in (self.x_images, self.z_images):
            for wire in wires:
                if anticommute(string, images[wire]):
                    images[wire] = multiply(string, images[wire], 1)

    def _entangle(self, wires: Sequence[int], axes: Sequence[int]) -> None:
        """Apply exp(−iπ/4 · P) for a Pauli string P on several wires."""
        if len(wires) > 2:
            self._quarter_turn_images(wires, self._aligned_string(wires, axes))
            return
        a, b = wires
        if a in self.pending and self.pending[a].partner == b and self._merge_into_swap(a, b, axes):
            return
        self._release(a)
        self._release(b)
        self._defer(a, b, self._direction(a, axes[0]), self._direction(b, axes[1]))

    def _defer(self, a: int, b: int, n: Vector, m: Vector) -> None:
        for wire, pending in ((a, PendingTurn(b, n)), (b, PendingTurn(a, m))):
            self.pending[wire] = pending
            self.gauges.setdefault(wire, NO_GAUGE)
        if _on_axis(n) and _on_axis(m):
            self._release(a)

    def _release(self, a: int) -> None:
        """Move the quarter turn pending on a wire, if any, into the Clifford."""
        if a in self.pending:
            b, n = self.pending.pop(a)
            string = multiply(self._align(a, n), self._align(b, self.pending.pop(b).direction))
            self._quarter_turn_images((a, b), string)
            self._absorb_if_clifford(a)
            self._absorb_if_clifford(b)

    def _merge_into_swap(self, a: int, b: int, axes: Sequence[int]) -> bool:
        """Combine a quarter turn with the pending one, if they are parallel or at right angles."""
        n1, m1 = np.array(self.pending[a].direction), np.array(self.pending[b].direction)
        n2, m2 = np.array(self._direction(a, axes[0])), np.array(self._direction(b, axes[1]))
        n3, m3 = _cross(n1, n2), _cross(m1, m2)
        if max(abs(n1 @ n2), abs(m1 @ m2)) < _TOLERANCE:
            # The quarter turns about n1⊗m1, n2⊗m2 and n3⊗m3 together swap the wires, taking each
            # n to its m. What is missing, the third, is pending in their place.
            n_to_m = np.array([n1, n2, n3]).T @ np.array([m1, m2, m3])
            self._regauge(a, n_to_m)
            self._regauge(b, n_to_m.T)
            self._swap_images(a, b)
            self._defer(a, b, tuple(m3.tolist()), tuple((-n3).tolist()))
            return True
        if max(*np.abs(n3), *np.abs(m3)) < _TOLERANCE:
            # They cancel, or add up to a half turn on each wire.
            for wire, direction in ((a, n1), (b, m1)):
                if (n1 @ n2) * (m1 @ m2) > 0:
                    self._regauge(wire, 2 * np.outer(direction, direction) - np.eye(3))
                del self.pending[wire]
                self._absorb_if_clifford(wire)
            return True
        return False

    def _regauge(self, wire: int, change: np.ndarray) -> None:
        self.gauges[wire] = [tuple(row) for row in (np.array(self.gauges[wire]) @ change).tolist()]


def _whole_quarters(angle: float) -> int | None:
    if not isfinite(angle):
        raise InputError(f"The circuit has a gate with the angle {angle}.")
    quarters = round(angle / _QUARTER)
    # sin(2·angle) is exact where a huge angle defeats the subtraction of whole quarters.
    return quarters & 3 if abs(sin(2 * angle)) < 2 * _TOLERANCE else None


def _turned(rows: Gauge, axis: int, angle: float) -> Gauge:
    """Mix the two rows other than `axis`, as a rotation about it does."""
    c, s = cos(angle), sin(angle)
    u, v = rows[axis - 2], rows[axis - 1]
    turned = list(rows)
    turned[axis - 2] = tuple([c * p - s * q for p, q in zip(u, v, strict=True)])
    turned[axis - 1] = tuple([s * p + c * q for p, q in zip(u, v, strict=True)])
    return turned


def turned_columns(rows: Gauge, axis: int, angle: float) -> Gauge:
    return list(zip(*_turned(list(zip(*rows, strict=True)), axis, angle), strict=True))


def _on_axis(direction: Vector) -> bool:
    x, y, z = direction
    return (abs(x) > _TOLERANCE) + (abs(y) > _TOLERANCE) + (abs(z) > _TOLERANCE) == 1


def _cross(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.array([u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)])
