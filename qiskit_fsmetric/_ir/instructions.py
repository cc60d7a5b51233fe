"""Which instructions are gates, and whether a device can run a circuit."""

import math
from functools import lru_cache
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import BoxOp
from qiskit.transpiler import Target

NON_GATES = frozenset({"measure", "reset", "barrier", "delay"})


class Step(NamedTuple):
    """An instruction, without its parameters."""

    name: str
    wires: tuple[int, ...]


def non_gate_kind(name: str) -> str | None:
    """Return the one of NON_GATES that this is, also for IBM's measure_2, reset_2 and so on."""
    kind = name.rstrip("0123456789").removesuffix("_")
    return "reset" if kind == "measure_reset" else kind if kind in NON_GATES else None


def is_measurement(name: str) -> bool:
    return non_gate_kind(name) == "measure"


@lru_cache(maxsize=256)
def acts_on_qubits(name: str) -> bool:
    """Whether this is a gate or a reset, and so needs a device's support and has noise."""
    return name != "global_phase" and non_gate_kind(name) in (None, "reset")


def without_boxes(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return the circuit with each box replaced by its contents; the same object if it has none.

    Wires, Parameters, metadata and layout are kept. Wherever instructions are numbered, the
    numbers are positions in this circuit.
    """
    if not circuit.has_control_flow_op() or "box" not in circuit.count_ops():
        return circuit
    flat = circuit.copy_empty_like()
    for item in circuit.data:
        if item.is_control_flow() and isinstance(item.operation, BoxOp):
            body = without_boxes(item.operation.body)
            flat.compose(body, item.qubits, item.clbits, inplace=True, inline_captures=True)
        else:
            flat.append(item, copy=False)
    return flat


def steps_of(circuit: QuantumCircuit) -> list[Step]:
    """List the instructions of `without_boxes(circuit)`."""
    circuit = without_boxes(circuit)
    wire_of = {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
    return [Step(item.name, tuple(map(wire_of.__getitem__, item.qubits))) for item in circuit.data]


def isa_fault(circuit: QuantumCircuit, target: Target, *, angles: bool = True) -> str | None:
    """Say why the circuit is not in the target's instruction set, or return None."""
    circuit = without_boxes(circuit)
    for gate in circuit.get_instructions("rzz") if angles and bounds_rzz(target) else ():
        if not gate.is_parameterized() and not 0 <= float(gate.params[0]) <= math.pi / 2 + 1e-10:
            return f"rzz({float(gate.params[0]):g}) is outside [0, π/2]"
    return unsupported_step(steps_of(circuit), circuit.num_qubits, target)


def unsupported_step(steps: list[Step], num_qubits: int, target: Target) -> str | None:
    if target.num_qubits and num_qubits > target.num_qubits:
        return f"it has {num_qubits} qubits, and the device has {target.num_qubits}"
    for name, wires in dict.fromkeys(steps):
        if acts_on_qubits(name) and not target.instruction_supported(name, wires):
            return f"{name} on qubits {list(wires)} is not supported"
    return None


def bounds_rzz(target: Target) -> bool:
    """IBM's devices take rzz only in [0, π/2]. Simulators have it on all pairs, without a bound."""
    return "rzz" in target and target.qargs_for_operation_name("rzz") is not None
