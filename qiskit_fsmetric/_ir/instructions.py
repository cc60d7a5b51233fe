"""Which instructions are gates, and whether a device can run a circuit."""

import math
from functools import lru_cache
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

NON_GATES = frozenset({"measure", "reset", "barrier", "delay"})


class Step(NamedTuple):
    """An instruction, without its parameters."""

    name: str
    wires: tuple[int, ...]


def non_gate_kind(name: str) -> str | None:
    """Return the one of NON_GATES that this is. IBM's targets also have measure_2 and reset_2."""
    kind = name.rstrip("0123456789").removesuffix("_")
    return kind if kind in NON_GATES else None


@lru_cache(maxsize=256)
def acts_on_qubits(name: str) -> bool:
    """Whether this is a gate or a reset, and so needs a device's support and has noise."""
    return name != "global_phase" and non_gate_kind(name) in (None, "reset")


def steps_of(circuit: QuantumCircuit) -> list[Step]:
    wire_of = {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
    return [Step(item.name, tuple(map(wire_of.__getitem__, item.qubits))) for item in circuit.data]


def isa_fault(circuit: QuantumCircuit, target: Target, *, angles: bool = True) -> str | None:
    """Say why the circuit is not in the target's instruction set, or return None."""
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
