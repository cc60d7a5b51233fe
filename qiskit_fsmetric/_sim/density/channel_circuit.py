"""A circuit and its noise channels, rewritten for Aer's density-matrix simulator.

Only the symbolic rotations stay gates. Everything between them is multiplied out into a few
superoperators, so that Aer has little to do for each state.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from qiskit.circuit import Instruction, Parameter, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import CXGate, CYGate, CZGate, RZGate, RZZGate, SwapGate
from qiskit.quantum_info import PTM, Pauli, SuperOp

from ..._ir import PRIMITIVES, AngleMap, Controlled, Primitive, Program, Turn, X, Y, Z, leaves
from ..._noise import Channel, Fidelities, by_instruction

# The quarter turn that takes an axis to Z.
_TO_Z = {X: (Y, -np.pi / 2), Y: (X, np.pi / 2), Z: (Z, 0.0)}


def channel_circuit(
    program: Program, channels: Sequence[Channel]
) -> tuple[QuantumCircuit, AngleMap]:
    """Return a circuit that saves the logical qubits' state, and the angles that it takes.

    It is on the program's active wires. Readout error is no part of a state.
    """
    from qiskit_aer.library import SaveDensityMatrix

    def angle(step: Turn, values: Sequence[ParameterExpression]) -> ParameterExpression:
        return step.scale * (1 if step.parameter is None else values[step.parameter])

    turns = [
        angle(step, values)
        for name, _, values in leaves(program.circuit)
        for step in PRIMITIVES.get(name, ())
        if isinstance(step, Turn)
    ]
    angles = AngleMap.of(
        [a for a in turns if isinstance(a, ParameterExpression)], program.parameters
    )
    own = iter(angles.own_parameters)
    qubit_of = {wire: qubit for qubit, wire in enumerate(program.active_wires)}
    writer, waiting = _Writer(len(qubit_of)), by_instruction(channels)

    def add_channels(index: int) -> None:
        for _, kind, wires, fidelities, *_ in waiting[index]:
            if kind != "readout":
                writer.add(_channel(fidelities), [qubit_of[w] for w in wires])

    for name, wires, values in leaves(program.circuit, before=add_channels):
        qubits = [qubit_of[wire] for wire in wires if name in PRIMITIVES]
        for step in PRIMITIVES.get(name, ()):
            if not isinstance(step, Turn):
                writer.add(_two_qubit_gate(step), qubits)
            elif isinstance(value := angle(step, values), ParameterExpression):
                writer.rotate(next(own), step.axes, [qubits[k] for k in step.qubits])
            else:
                writer.add(_turn(step.axes, value), [qubits[k] for k in step.qubits])
    add_channels(len(program.circuit.data))
    writer.flush(range(len(qubit_of)))
    logical = [qubit_of[wire] for wire in program.logical_wires]
    writer.circuit.append(SaveDensityMatrix(len(logical)), logical)
    return writer.circuit, angles


class _Writer:
    """Gathers constant operations into blocks, and writes a block when something ends it."""

    def __init__(self, num_qubits: int) -> None:
        self.circuit = QuantumCircuit(num_qubits)
        self._blocks: dict[int, tuple[list[int], SuperOp]] = {}

    def add(self, operation: SuperOp, qubits: list[int]) -> None:
        block, earlier = self._blocks.get(qubits[0], ([], None))
        if earlier is not None and set(qubits) <= set(block):
            operation = earlier.compose(operation, [block.index(qubit) for qubit in qubits])
            qubits = block
        else:
            for position, qubit in enumerate(qubits):
                block, earlier = self._blocks.get(qubit, ([], None))
                if len(block) == 1:
                    operation = operation.compose(earlier, [position], front=True)
                else:
                    self.flush([qubit])
        self._blocks.update(dict.fromkeys(qubits, (qubits, operation)))

    def rotate(self, angle: Parameter, axes: Sequence[int], qubits: list[int]) -> None:
        tilted = [(qubit, *_TO_Z[a]) for qubit, a in zip(qubits, axes, strict=True) if a != Z]
        for qubit, axis, turn in tilted:
            self.add(_turn((axis,), turn), [qubit])
        self.flush(qubits)
        self.circuit.append(RZGate(angle) if len(qubits) == 1 else RZZGate(angle), qubits)
        for qubit, axis, turn in tilted:
            self.add(_turn((axis,), -turn), [qubit])

    def flush(self, qubits: Sequence[int]) -> None:
        for qubit in qubits:
            if qubit in self._blocks:
                block, operation = self._blocks[qubit]
                self.circuit.append(Instruction("superop", len(block), 0, [operation.data]), block)
                for member in block:
                    del self._blocks[member]


@lru_cache(maxsize=256)
def _turn(axes: tuple[int, ...], angle: float) -> SuperOp:
    string = Pauli("".join("XYZ"[axis] for axis in reversed(axes))).to_matrix()
    unitary = np.cos(angle / 2) * np.eye(len(string)) - 1j * np.sin(angle / 2) * string
    return SuperOp(np.kron(unitary.conj(), unitary))


@cache
def _two_qubit_gate(step: Primitive) -> SuperOp:
    controlled = {X: CXGate, Y: CYGate, Z: CZGate}
    return SuperOp(controlled[step.axis]() if isinstance(step, Controlled) else SwapGate())


@lru_cache(maxsize=256)
def _channel(fidelities: Fidelities) -> SuperOp:
    return SuperOp(PTM(np.diag(fidelities)))
