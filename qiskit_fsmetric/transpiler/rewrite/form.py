"""One way to write a circuit and its observables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp


@dataclass(frozen=True, eq=False)
class Form:
    """A circuit, logical or on a device, whose `observables` have the values of the user's."""

    circuit: QuantumCircuit
    observables: list[SparsePauliOp]
    steps: tuple[str, ...] = ()
    """What made it of the user's circuit, in words."""
    wires: np.ndarray | None = None
    """Wires of the device on which a logical circuit needs no routing."""
    logical: Form | None = None
    """What a form on a device was laid out from."""
    ends: tuple[int, ...] = ()
    """The wire on which each qubit of `logical` ends."""

    @property
    def two_qubit_gates(self) -> int:
        return self.circuit.num_nonlocal_gates()

    @property
    def signal(self) -> SparsePauliOp:
        """One operator that weighs each term as all the observables together do."""
        if len(self.observables) == 1:
            return self.observables[0]
        terms = SparsePauliOp.sum(self.observables)
        squares = SparsePauliOp(terms.paulis, np.abs(terms.coeffs) ** 2).simplify(atol=0, rtol=0)
        return SparsePauliOp(squares.paulis, np.sqrt(squares.coeffs.real))
