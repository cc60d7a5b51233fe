"""Reading QPY."""

import io

from qiskit import qpy
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Gate, Instruction, QuantumCircuit


def read_qpy(content: bytes) -> list[QuantumCircuit]:
    """Return the circuits, with all their Parameters."""
    circuits = qpy.load(io.BytesIO(content))
    for circuit in circuits:
        _register_parameters(circuit)
    return circuits


def _register_parameters(circuit: QuantumCircuit) -> None:
    """Qiskit's reader leaves the Parameters of annotated gates out of `circuit.parameters`."""
    for index, item in enumerate(circuit.data):
        if item.is_standard_gate():
            continue
        operation = item.operation
        if isinstance(operation, AnnotatedOperation):
            circuit.data[index] = CircuitInstruction(operation, item.qubits, item.clbits)
        elif type(operation) in (Gate, Instruction) and operation.definition is not None:
            _register_parameters(operation.definition)
