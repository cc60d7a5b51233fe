"""A hash of a job's content that is the same in every process."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping

import numpy as np
from qiskit.circuit import (
    AnnotatedOperation,
    CircuitInstruction,
    Operation,
    ParameterExpression,
    QuantumCircuit,
)
from qiskit.quantum_info import Clifford, Operator, SparseObservable, SparsePauliOp
from qiskit.transpiler import Target

from ..errors import InputError


def fingerprint(value: object) -> str:
    """Return the SHA-256 of plain data, arrays, circuits, observables and Targets.

    Our own classes list their `stored_fields`, so that no renaming changes a hash unnoticed.
    Parameters count by name. Pickle and QPY would not do: they hold each Parameter's random UUID.
    """
    return hashlib.sha256(json.dumps(value, default=_content, sort_keys=True).encode()).hexdigest()


def _content(value: object) -> object:
    match value:
        case np.generic():
            return value.item()
        case np.ndarray() if value.dtype.hasobject:
            return value.tolist()
        case np.ndarray():
            return [value.dtype.str, value.shape, value.tobytes()]
        case bytes():
            return hashlib.sha256(value).hexdigest()
        case complex() | ParameterExpression():
            return str(value)
        case SparsePauliOp():
            return value.to_list()
        case SparseObservable():
            return [value.num_qubits, value.to_sparse_list()]
        case QuantumCircuit():
            gates = [_instruction(value, instruction) for instruction in value.data]
            return [value.num_qubits, value.global_phase, gates]
        case Target():
            return _target(value)
        case Mapping():
            return dict(value)
        case _ if hasattr(value, "stored_fields"):
            return {name: getattr(value, name) for name in value.stored_fields.split()}
        case _ if dataclasses.is_dataclass(value):  # Qiskit's, such as a gate's modifiers.
            return dataclasses.asdict(value)  # type: ignore[arg-type]
    raise InputError(f"A {type(value).__name__} cannot be part of a saved job.")


def _instruction(circuit: QuantumCircuit, instruction: CircuitInstruction) -> list[object]:
    wires = [circuit.find_bit(bit).index for bit in (*instruction.qubits, *instruction.clbits)]
    if instruction.is_standard_gate():
        return [instruction.name, wires, instruction.params]
    return [wires, _operation(instruction.operation)]


def _operation(operation: Operation) -> object:
    if isinstance(operation, AnnotatedOperation):
        return [_operation(operation.base_op), operation.modifiers]
    if isinstance(operation, Clifford):
        return operation.tableau
    if isinstance(operation, Operator):
        return operation.data
    # Qiskit numbers the names of anonymous circuits by process, so a definition stands alone.
    definition = getattr(operation, "definition", None)
    if definition is not None:
        return definition
    return [operation.name, operation.params, getattr(operation, "unit", None)]


def _target(target: Target) -> list[object]:
    gates = {
        name: sorted(
            (wires or (), *((figures.error, figures.duration) if figures else ()))
            for wires, figures in target[name].items()
        )
        for name in target.operation_names
    }
    qubits = [(q.t1, q.t2) if q else None for q in target.qubit_properties or ()]
    return [target.num_qubits, target.dt, gates, qubits]
