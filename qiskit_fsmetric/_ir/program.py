"""A circuit as Pauli rotations followed by one Clifford."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from .angles import AngleMap
from .gates import leaves
from .instructions import NON_GATES
from .pauli import Pauli, PauliSum, Span, light_cone, multiply, set_bits


@dataclass(frozen=True, eq=False)
class Program:
    """The state C · Π_k exp(−i φ_k P_k / 2) |0⟩, with the first rotation applied first."""

    circuit: QuantumCircuit
    """The circuit that was lowered, without its boxes."""
    parameters: tuple[Parameter, ...]
    """The columns of a row of values."""
    logical_wires: tuple[int, ...]
    """The wire that holds each logical qubit at the end."""
    paulis: list[Pauli]
    angles: AngleMap
    x_images: list[Pauli]
    """C†·X·C for each wire."""
    z_images: list[Pauli]

    @property
    def num_wires(self) -> int:
        return len(self.x_images)

    @cached_property
    def simulated_qubits(self) -> int:
        """The qubits that a statevector of the whole state needs."""
        return len(Span({x for x, _, _ in self.paulis}))

    @cached_property
    def active_wires(self) -> list[int]:
        """The wires that hold a logical qubit or meet a gate, in ascending order."""
        touched = {w for name, on, _ in leaves(self.circuit) if name not in NON_GATES for w in on}
        return sorted(touched.union(self.logical_wires))

    def image(self, pauli: Pauli) -> Pauli:
        """Return C†·P·C."""
        x, z, phase = pauli
        factors = [self.x_images[w] for w in set_bits(x)] + [self.z_images[w] for w in set_bits(z)]
        return reduce(multiply, factors, (0, 0, phase))

    def pull_back(self, observable: SparsePauliOp) -> PauliSum:
        """Return the terms of C†·O·C, for a Hermitian O on the circuit's wires."""
        paulis = observable.paulis
        return [
            (self.image((x, z, (x & z).bit_count() & 3)), coefficient)
            for x, z, coefficient in zip(
                _masks(paulis.x), _masks(paulis.z), observable.coeffs.real.tolist(), strict=True
            )
            if coefficient
        ]

    def light_cone(self, terms: Iterable[Pauli]) -> list[int]:
        """Return the positions of the rotations that can affect these pulled-back terms."""
        return light_cone(self.paulis, terms, self.num_wires)

    def select(self, positions: Sequence[int]) -> Program:
        """Return the program with only these rotations."""
        paulis = [self.paulis[k] for k in positions]
        return replace(self, paulis=paulis, angles=self.angles.select(positions))

    def by_angle(self) -> Program:
        """Return the program whose parameters are this one's rotation angles."""
        own = self.angles.own_parameters
        return replace(self, parameters=own, angles=AngleMap.of(own, own))


def _masks(bits: np.ndarray) -> list[int]:
    packed = np.packbits(bits, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]
