"""What a probe hands to the recorder."""

from __future__ import annotations

from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target


@dataclass(frozen=True, eq=False)
class Origin:
    """What a DAG does not know about the run that it is part of.

    `input_wires` says where the logical qubits are, if the input circuit is already laid out.
    """

    target: Target | None
    device_name: str | None = None
    input_wires: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Snapshot:
    """A circuit between two stages.

    `wires` says where the input circuit's `num_inputs` qubits end, and then the ancillas.
    """

    circuit: QuantumCircuit
    wires: tuple[int, ...]
    num_inputs: int
    laid_out: bool

    def repeats(self, other: Snapshot | None) -> bool:
        return (
            other is not None
            and (self.wires, self.laid_out) == (other.wires, other.laid_out)
            and self.circuit.num_parameters == other.circuit.num_parameters
            and self.circuit.data == other.circuit.data
        )
