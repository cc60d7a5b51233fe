"""A circuit and its observables as Pauli rotations on |0⟩, and the rewrites that shrink those."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression
from qiskit.quantum_info import PauliList, SparsePauliOp

from ..._ir import (
    AngleMap,
    Pauli,
    PauliSum,
    Program,
    Span,
    anticommute,
    light_cone,
    reachable,
    set_bits,
)
from ..._util.text import counted

_ROUNDING = 1e-14
_MERGE_REACH = 2048  # rotations


@dataclass(frozen=True, eq=False)
class Network:
    """The values of `observables` on Π_k exp(−i φ_k P_k / 2) |0⟩."""

    num_qubits: int
    parameters: tuple[Parameter, ...]
    paulis: list[Pauli]
    angles: AngleMap
    observables: list[PauliSum]
    steps: tuple[str, ...] = ()
    """What made it of the user's circuit, in words."""

    @classmethod
    def of(cls, program: Program, observables: Sequence[SparsePauliOp]) -> Network:
        pulled_back = [program.pull_back(observable) for observable in observables]
        return cls(
            program.num_wires, program.parameters, program.paulis, program.angles, pulled_back
        )

    @property
    def terms(self) -> list[Pauli]:
        return list(dict.fromkeys(pauli for terms in self.observables for pauli, _ in terms))

    def angle(self, position: int) -> ParameterExpression | float:
        """Return a rotation's angle in the user's Parameters."""
        first, angles = len(self.parameters), self.angles
        total = None
        for source, slope in angles.terms[position]:
            part = self.parameters[source] if source < first else None
            part = angles.expressions[source - first].symbolic if part is None else part
            part = part if slope == 1 else slope * part
            total = part if total is None else total + part
        offset = float(angles.offsets[position])
        return offset if total is None else total + offset if offset else total

    def select(self, positions: Sequence[int]) -> Network:
        paulis = [self.paulis[k] for k in positions]
        return replace(self, paulis=paulis, angles=self.angles.select(positions))

    def after(self, step: str) -> Network:
        return replace(self, steps=(*self.steps, step))


def influential(paulis: list[Pauli], terms: list[Pauli], width: int) -> list[int]:
    """Return the positions of the rotations that can change the value of any of the terms."""
    cone = light_cone(paulis, terms, width)
    return [cone[k] for k in reachable([paulis[k] for k in cone], terms)]


def in_light_cone(network: Network) -> Network:
    """Drop the rotations that no observable sees."""
    return network.select(influential(network.paulis, network.terms, network.num_qubits))


def tapered(network: Network, *, keep_qubits: bool = False) -> Network:
    """Write the network on one qubit for each independent flip that its rotations make.

    That removes every Z₂ symmetry (arXiv:1701.08213), and the terms that one makes vanish. With
    `keep_qubits` it is a mere change of basis, in which the last qubits stay in |0⟩.
    """
    span, reached = Span(), []
    for x, _, _ in network.paulis:
        span.add(x)
        reached.append(len(span))
    for qubit in range(network.num_qubits * keep_qubits):
        span.add(1 << qubit)

    def rewritten(pauli: Pauli, qubits: int) -> Pauli:
        x, z, phase = pauli
        # Z is 1 on the qubits that no rotation has flipped yet.
        signs = sum(((z & flip).bit_count() & 1) << k for k, flip in enumerate(span.basis[:qubits]))
        return span.reduce(x)[1], signs, phase

    result = replace(
        network,
        num_qubits=max(len(span), 1),
        paulis=list(map(rewritten, network.paulis, reached)),
        observables=[
            added((rewritten(p, len(span)), c) for p, c in terms if not span.reduce(p[0])[0])
            for terms in network.observables
        ],
    )
    return result.select([k for k, (x, z, _) in enumerate(result.paulis) if x | z])


def merged(network: Network) -> Network:
    """Add up the rotations about one axis that nothing keeps apart."""
    paulis: list[Pauli] = []
    slopes: list[dict[int, float]] = []
    offsets: list[float] = []
    latest: dict[tuple[int, int], int] = {}
    angles = network.angles
    for pauli, terms, offset in zip(network.paulis, angles.terms, angles.offsets, strict=True):
        place = latest.get(pauli[:2], -_MERGE_REACH)
        if len(paulis) - place >= _MERGE_REACH or any(
            anticommute(pauli, paulis[k]) for k in range(len(paulis) - 1, place, -1)
        ):
            place = latest[pauli[:2]] = len(paulis)
            paulis.append(pauli)
            slopes.append({})
            offsets.append(0.0)
        sign = 1 if paulis[place] == pauli else -1
        offsets[place] += sign * offset
        for source, slope in terms:
            total = slopes[place].pop(source, 0.0) + sign * slope
            if abs(total) > _ROUNDING * abs(slope):
                slopes[place][source] = total
    summed = [tuple(sorted(own.items())) for own in slopes]
    result = replace(
        network, paulis=paulis, angles=replace(angles, terms=summed, offsets=np.array(offsets))
    )
    turning = [k for k, o in enumerate(offsets) if summed[k] or abs(math.sin(o / 2)) > _ROUNDING]
    return result.select(turning)


def reduced(network: Network, *, taper: bool, keep_qubits: bool = False) -> Network:
    """Apply the light cone, tapering and merging until none of them finds more."""
    start = network if keep_qubits else in_light_cone(network)
    if unseen := len(network.paulis) - len(start.paulis):
        start = start.after(f"dropped {counted(unseen, 'rotation')} outside the light cone")
    network, size = start, None
    while size != len(network.paulis):
        size = len(network.paulis)
        network = merged(tapered(network, keep_qubits=keep_qubits) if taper else network)
        network = network if keep_qubits else in_light_cone(network)
    if network.num_qubits < start.num_qubits:
        network = network.after(f"tapered {start.num_qubits} qubits to {network.num_qubits}")
    if len(network.paulis) < len(start.paulis):
        network = network.after(f"merged {len(start.paulis)} rotations into {len(network.paulis)}")
    return network


def hermitian_sign(pauli: Pauli) -> int:
    """Return ±1: the string is that times a product of X, Y and Z."""
    x, z, phase = pauli
    return 1 - (phase - (x & z).bit_count()) % 4


def as_operator(terms: PauliSum, num_qubits: int) -> SparsePauliOp:
    terms = terms or [((0, 0, 0), 0.0)]
    bits = np.zeros((2, len(terms), num_qubits), bool)
    for row, ((x, z, _), _) in enumerate(terms):
        bits[0, row, list(set_bits(z))] = bits[1, row, list(set_bits(x))] = True
    coefficients = [hermitian_sign(pauli) * coefficient for pauli, coefficient in terms]
    return SparsePauliOp(PauliList.from_symplectic(*bits), coefficients)


def added(terms: Iterable[tuple[Pauli, float]]) -> PauliSum:
    """Add up equal strings, and leave out those that cancel."""
    parts: dict[Pauli, list[float]] = defaultdict(list)
    for pauli, coefficient in terms:
        x, z, _ = pauli
        parts[x, z, (x & z).bit_count() & 3].append(hermitian_sign(pauli) * coefficient)
    sums = ((pauli, math.fsum(own), max(map(abs, own))) for pauli, own in parts.items())
    return [(pauli, total) for pauli, total, size in sums if abs(total) > _ROUNDING * size]
