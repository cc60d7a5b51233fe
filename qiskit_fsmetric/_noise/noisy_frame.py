"""A Frame that records where each noise channel acts, in terms of pulled-back Paulis.

Depolarising noise looks the same in any basis of its own qubits. Idle noise in a tilted gauge
does not, nor does one-qubit noise under a pending quarter turn. Such a channel is either twirled
into the Pauli channel that leaves each string the same length, or made exact by paying for the
tilt with rotations.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import hypot, sqrt

import numpy as np
from scipy.linalg import block_diag

from .._ir import (
    IDENTITY,
    NO_GAUGE,
    Frame,
    Gauge,
    Pauli,
    Vector,
    X,
    Y,
    Z,
    anticommute,
    turned_columns,
)
from .channels import Channel
from .decay import Fidelities

# A wire's code has bit 0 set where a string anticommutes with its X, and bit 1 for its Z.
_AXIS_OF_CODE = (Z, X, Y)
_MATRICES = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_BY_CODE = np.array([np.eye(2), *_MATRICES[list(_AXIS_OF_CODE)]])
_PAIRS_BY_CODE = np.array([np.kron(high, low) for high in _BY_CODE for low in _BY_CODE])


@dataclass(slots=True)
class Site:
    """A channel, after the first `position` rotations."""

    channel: Channel
    position: int
    probes: tuple[Pauli, ...]  # X and Z of its wire, then of a second wire
    special_axes: tuple[int, ...]  # those that must not be tilted, for it to be a Pauli channel
    gauges: list[Gauge]  # of its wires, if it has such axes
    pending: tuple[Vector, Vector] | None = None
    pole: Pauli = IDENTITY  # the signed image of the axis along which the channel drifts

    def fidelities(self) -> Sequence[float]:
        """The factor on a string, for each of the 16 codes."""
        factors, single = self.channel.fidelities, len(self.channel.wires) == 1
        if self.pending is None and not self.special_axes:
            return factors * 4 if single else factors
        if self.pending is None and single:
            (_, f, g, h), (x, y, z) = factors, self.gauges[0]
            return [1.0, *(hypot(f * x[a], g * y[a], h * z[a]) for a in _AXIS_OF_CODE)] * 4
        first, second = ([*self.gauges, NO_GAUGE, NO_GAUGE])[:2]
        transfer = np.kron(_by_code(second), _by_code(first))
        if self.pending is not None:
            transfer = transfer @ _quarter_turn(*self.pending)
        return np.linalg.norm(np.resize(factors, 16)[:, None] * transfer, axis=0).tolist()

    def tilt(self) -> float:
        """At most this share of a string is turned into another, which `fidelities` leaves out."""
        if self.pending is None and not self.special_axes:
            return 0.0
        low, high = min(self.channel.fidelities[1:]), max(self.channel.fidelities[1:])
        if self.pending is not None:
            return 1 - low
        return (high - low) / high * sqrt(1 - self.alignment() ** 2)

    def alignment(self) -> float:
        """The cosine of the largest angle between a special axis and the frame's nearest."""
        return min([1.0, *(max(map(abs, g[a])) for g in self.gauges for a in self.special_axes)])


class NoisyFrame(Frame):
    """Takes channels between the gates. With `exact`, none of them is twirled."""

    def __init__(self, num_wires: int, exact: bool) -> None:
        super().__init__(num_wires)
        self.exact = exact
        self.sites: list[Site] = []
        self.twirled = False
        # Sites with special axes, under each axis of each end, with that axis and its sign.
        self._directed: dict[tuple[int, int], list[tuple[Site, int, int, Pauli]]] = defaultdict(
            list
        )

    def add(self, channel: Channel) -> None:
        """Record a channel that acts now."""
        wires, special, pending = channel.wires, _special_axes(channel.fidelities), None
        if channel.drift and channel.axis not in special:
            special = (Z, X) if special else (channel.axis,)
        wire, single = wires[0], len(wires) == 1
        for each in wires if (self.exact and single) or (special and not single) else ():
            self._release(each)
            for axis in special if self.exact else ():
                self._aligned_string((each,), (axis,))
        gauges = [self.gauges.get(each, NO_GAUGE) for each in wires] if special else []
        if single and wire in self.pending:
            wires = (wire, self.pending[wire].partner)
            pending = self.pending[wire].direction, self.pending[wires[1]].direction
        probes: tuple[Pauli, ...] = (self.x_images[wire], self.z_images[wire])
        for other in wires[1:]:
            probes += (self.x_images[other], self.z_images[other])
        site = Site(channel, len(self.paulis), probes, special, gauges, pending)
        if channel.drift:
            site.pole = self._along(wire, self._direction(wire, channel.axis))
        self.sites.append(site)
        self.twirled |= pending is not None or bool(special and site.alignment() < 1 - 1e-12)
        for end, each in enumerate(wires if special and pending is None else ()):
            for axis in (X, Y, Z):
                image = self.image(each, axis)
                self._directed[image[:2]].append((site, end, axis, image))

    def _emit_constant(self, pauli: Pauli, angle: float) -> None:
        if self.exact:
            self._emit(pauli, (), angle)
            return
        count = len(self.paulis)
        super()._emit_constant(pauli, angle)
        if len(self.paulis) == count:
            moved_to = self._last_position[pauli[:2]]
        elif not pauli[0] and not any(anticommute(pauli, other) for other in self.paulis):
            moved_to = -1  # It could as well stand first, where it does nothing.
        else:
            return
        # The sites that the rotation has passed on its way back now see their axis turned.
        self.twirled = True
        for site, end, axis, image in self._directed[pauli[:2]]:
            if site.position > moved_to:
                turn = angle if image == pauli else -angle
                site.gauges[end] = turned_columns(site.gauges[end], axis, turn)


def _special_axes(fidelities: Fidelities) -> tuple[int, ...]:
    if fidelities[1:].count(fidelities[-1]) == len(fidelities) - 1:
        return ()
    # A channel that treats X and Y alike on each wire commutes with rotations about Z.
    alike = fidelities[1::4] == fidelities[2::4] and fidelities[4:8] == fidelities[8:12]
    return (Z,) if alike else (Z, X)


def _by_code(gauge: Gauge) -> np.ndarray:
    """The parts along I, X, Y and Z of the frame's Pauli with each code."""
    return block_diag(1, np.array(gauge)[:, _AXIS_OF_CODE])


@lru_cache(maxsize=64)
def _quarter_turn(own: Vector, partner: Vector) -> np.ndarray:
    """The Pauli transfer matrix of exp(−iπ/4 · n·σ ⊗ m·σ), indexed by codes."""
    string = np.kron(np.tensordot(partner, _MATRICES, 1), np.tensordot(own, _MATRICES, 1))
    unitary = (np.eye(4) - 1j * string) / np.sqrt(2)
    turned = unitary @ _PAIRS_BY_CODE @ unitary.conj().T
    return (_PAIRS_BY_CODE.reshape(16, 16).conj() @ turned.reshape(16, 16).T).real / 4
