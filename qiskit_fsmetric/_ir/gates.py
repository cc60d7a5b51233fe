"""What each Qiskit instruction is made of: Pauli rotations, controlled Paulis and swaps."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import pi
from typing import NamedTuple

from qiskit.circuit import CircuitInstruction, Operation, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import HamiltonianGate
from qiskit.exceptions import QiskitError

from ..errors import UnsupportedCircuitError
from .instructions import non_gate_kind, without_boxes
from .late_gates import BranchingSum, amplitude_gates, evolution_circuit, is_late_gate
from .pauli import X, Y, Z


class Turn(NamedTuple):
    """exp(−iφP/2), where P has `axes` on the gate's `qubits`.

    φ is `scale`, times the gate's parameter number `parameter` if there is one.
    """

    qubits: tuple[int, ...]
    axes: tuple[int, ...]
    scale: float
    parameter: int | None = None


class Controlled(NamedTuple):
    """Z on the gate's first qubit controls the Pauli `axis` on its second."""

    axis: int


class Swap(NamedTuple):
    """Exchange of the gate's two qubits."""


Primitive = Turn | Controlled | Swap


def _on(qubit: int, axis: int, scale: float, parameter: int | None = None) -> Turn:
    return Turn((qubit,), (axis,), scale, parameter)


def _euler(theta: tuple[float, int | None], phi: int, lam: int) -> list[Primitive]:
    return [_on(0, Z, 1, lam), _on(0, Y, *theta), _on(0, Z, 1, phi)]


def _controlled_turn(axis: int) -> list[Primitive]:
    return [_on(1, axis, 0.5, 0), Turn((0, 1), (Z, axis), -0.5, 0)]


def _doubly_controlled(axis: int) -> list[Primitive]:
    """The phase π on the projector (1−Z)(1−Z)(1−P)/8, one turn for each of its terms."""
    subsets = [tuple(q for q in range(3) if bits[q]) for bits in product((0, 1), repeat=3)]
    return [
        Turn(qubits, tuple((Z, Z, axis)[q] for q in qubits), (-1) ** len(qubits) * pi / 4)
        for qubits in subsets[1:]
    ]


# Up to a global phase. Every other gate is read through its definition.
PRIMITIVES: dict[str, list[Primitive]] = {
    "id": [],
    "global_phase": [],
    "x": [_on(0, X, pi)],
    "y": [_on(0, Y, pi)],
    "z": [_on(0, Z, pi)],
    "h": [_on(0, Z, pi), _on(0, Y, pi / 2)],
    "s": [_on(0, Z, pi / 2)],
    "sdg": [_on(0, Z, -pi / 2)],
    "t": [_on(0, Z, pi / 4)],
    "tdg": [_on(0, Z, -pi / 4)],
    "sx": [_on(0, X, pi / 2)],
    "sxdg": [_on(0, X, -pi / 2)],
    "rx": [_on(0, X, 1, 0)],
    "ry": [_on(0, Y, 1, 0)],
    "rz": [_on(0, Z, 1, 0)],
    "p": [_on(0, Z, 1, 0)],
    "u1": [_on(0, Z, 1, 0)],
    "u2": _euler((pi / 2, None), 0, 1),
    "u3": _euler((1, 0), 1, 2),
    "u": _euler((1, 0), 1, 2),
    "r": [_on(0, Z, -1, 1), _on(0, X, 1, 0), _on(0, Z, 1, 1)],
    "cx": [Controlled(X)],
    "cy": [Controlled(Y)],
    "cz": [Controlled(Z)],
    "ecr": [_on(0, Z, pi / 2), _on(1, X, pi / 2), Controlled(X), _on(0, X, pi)],
    "swap": [Swap()],
    "rxx": [Turn((0, 1), (X, X), 1, 0)],
    "ryy": [Turn((0, 1), (Y, Y), 1, 0)],
    "rzz": [Turn((0, 1), (Z, Z), 1, 0)],
    "rzx": [Turn((0, 1), (Z, X), 1, 0)],
    "crx": _controlled_turn(X),
    "cry": _controlled_turn(Y),
    "crz": _controlled_turn(Z),
    "cp": [_on(0, Z, 0.5, 0), *_controlled_turn(Z)],
    "ccx": _doubly_controlled(X),
    "ccz": _doubly_controlled(Z),
}


Leaf = tuple[str, Sequence[int], Sequence[float | ParameterExpression | BranchingSum]]
"""The name (in PRIMITIVES or NON_GATES), wires and parameters of an instruction."""


def leaves(
    circuit: QuantumCircuit,
    wires: Sequence[int] | None = None,
    before: Callable[[int], None] | None = None,
) -> Iterator[Leaf]:
    """Flatten a circuit whose qubits lie on `wires`.

    `before` is called with the position of each instruction of `without_boxes(circuit)`.
    """
    circuit = without_boxes(circuit)
    wire_of = dict(zip(circuit.qubits, wires or range(circuit.num_qubits), strict=True)).__getitem__
    for index, instruction in enumerate(circuit.data):
        if before:
            before(index)
        name = instruction.name
        on = tuple(map(wire_of, instruction.qubits))
        if name in PRIMITIVES and instruction.is_standard_gate():
            yield name, on, instruction.params
        else:
            yield from _expand(instruction, on)


def _expand(instruction: CircuitInstruction, wires: Sequence[int]) -> Iterator[Leaf]:
    operation = instruction.operation
    if instruction.is_control_flow():
        raise UnsupportedCircuitError(
            f"The circuit has control flow ({operation.name}), so it does not prepare one state."
        )
    elif is_late_gate(operation) and isinstance(operation, HamiltonianGate):
        yield from leaves(evolution_circuit(operation), wires)
    elif is_late_gate(operation):
        yield from (("reset", (wire,), ()) for wire in wires)
        for name, qubits, angles in amplitude_gates(operation):
            yield name, tuple(wires[qubit] for qubit in qubits), angles
    elif (definition := _definition(operation)) is not None:
        yield from leaves(definition, wires)
    elif kind := non_gate_kind(operation.name):
        yield kind, wires, ()
    elif operation.name == "xslow":  # IBM's X gate with a longer pulse, which has no definition.
        yield "x", wires, ()
    elif not instruction.is_directive() or operation.name == "store":
        yield from leaves(_synthesise(operation), wires)


def _definition(operation: Operation) -> QuantumCircuit | None:
    try:
        return getattr(operation, "definition", None)
    except (QiskitError, TypeError, ValueError) as error:
        raise UnsupportedCircuitError(
            f"Qiskit cannot decompose the instruction {operation.name!r}: {error}"
        ) from error


def _synthesise(operation: Operation) -> QuantumCircuit:
    """Decompose an operation without a definition, such as a Clifford or an annotated gate."""
    from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
    from qiskit.transpiler.passes import HighLevelSynthesis

    synthesis = HighLevelSynthesis(
        basis_gates=list(PRIMITIVES),
        equivalence_library=SessionEquivalenceLibrary,
        qubits_initially_zero=False,
    )
    unknown = f"The instruction {operation.name!r} has no definition in terms of known gates."
    try:
        alone = QuantumCircuit(operation.num_qubits)
        alone.append(operation, alone.qubits)
        synthesised = synthesis(alone)
    except QiskitError as error:
        raise UnsupportedCircuitError(unknown) from error
    if any(step.operation == operation for step in synthesised.data):
        raise UnsupportedCircuitError(unknown)
    return synthesised
