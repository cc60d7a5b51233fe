"""The gates that other tools' OpenQASM uses without defining them."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from qiskit import qasm2
from qiskit.circuit import Gate, ParameterExpression, QuantumCircuit, library

Angle: TypeAlias = float | ParameterExpression


class KnownGate(NamedTuple):
    build: Callable[..., Gate]
    num_angles: int
    num_qubits: int


def _composite(fill: Callable[..., None], num_angles: int, num_qubits: int) -> KnownGate:
    def build(*angles: Angle) -> Gate:
        gate = Gate(fill.__name__.lstrip("_"), num_qubits, list(angles))
        gate.definition = QuantumCircuit(num_qubits)
        fill(gate.definition, *angles)
        return gate

    return KnownGate(build, num_angles, num_qubits)


def _cphaseshift00(circuit: QuantumCircuit, angle: Angle) -> None:
    circuit.x([0, 1])
    circuit.cp(angle, 0, 1)
    circuit.x([0, 1])


def _cphaseshift01(circuit: QuantumCircuit, angle: Angle) -> None:
    circuit.p(angle, 1)
    circuit.cp(-angle, 0, 1)


def _cphaseshift10(circuit: QuantumCircuit, angle: Angle) -> None:
    circuit.p(angle, 0)
    circuit.cp(-angle, 0, 1)


def _pswap(circuit: QuantumCircuit, angle: Angle) -> None:
    circuit.global_phase = angle / 2
    circuit.rzz(angle, 0, 1)
    circuit.swap(0, 1)


def _gpi(circuit: QuantumCircuit, phase: Angle) -> None:
    circuit.x(0)
    circuit.rz(2 * phase, 0)


def _ms(circuit: QuantumCircuit, first: Angle, second: Angle, angle: Angle) -> None:
    circuit.rz(-first, 0)
    circuit.rz(-second, 1)
    circuit.rxx(angle, 0, 1)
    circuit.rz(first, 0)
    circuit.rz(second, 1)


def _rxxyyzz(circuit: QuantumCircuit, xx: Angle, yy: Angle, zz: Angle) -> None:
    circuit.rxx(xx, 0, 1)
    circuit.ryy(yy, 0, 1)
    circuit.rzz(zz, 0, 1)


_QISKIT = {
    old.name: KnownGate(old.constructor, old.num_params, old.num_qubits)
    for old in qasm2.LEGACY_CUSTOM_INSTRUCTIONS
    if old.name != "delay"
} | {
    name: KnownGate(gate.base_class, len(gate.params), gate.num_qubits)
    for name, gate in library.get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate) and gate.num_qubits
}
_OTHER_NAMES = {
    # stdgates.inc
    "CX": "cx",
    "phase": "p",
    "cphase": "cp",
    # Amazon Braket
    "i": "id",
    "si": "sdg",
    "ti": "tdg",
    "v": "sx",
    "vi": "sxdg",
    "cv": "csx",
    "cnot": "cx",
    "ccnot": "ccx",
    "phaseshift": "p",
    "cphaseshift": "cp",
    "prx": "r",
    "xx": "rxx",
    "yy": "ryy",
    "zz": "rzz",
    # Quantinuum's hqslib1.inc, as pytket writes it
    "Rz": "rz",
    "U1q": "r",
    "RZZ": "rzz",
}
KNOWN_GATES = {
    **_QISKIT,
    **{name: _QISKIT[ours] for name, ours in _OTHER_NAMES.items()},
    "xy": KnownGate(lambda angle: library.XXPlusYYGate(-angle, 0), 1, 2),
    "cphaseshift00": _composite(_cphaseshift00, 1, 2),
    "cphaseshift01": _composite(_cphaseshift01, 1, 2),
    "cphaseshift10": _composite(_cphaseshift10, 1, 2),
    "pswap": _composite(_pswap, 1, 2),
    "gpi": _composite(_gpi, 1, 1),
    "gpi2": KnownGate(lambda phase: library.RGate(math.pi / 2, phase), 1, 1),
    "ms": _composite(_ms, 3, 2),
    "ZZ": KnownGate(lambda: library.RZZGate(math.pi / 2), 0, 2),
    "Rxxyyzz": _composite(_rxxyyzz, 3, 2),
}
KNOWN_INCLUDES = ("stdgates.inc", "qelib1.inc", "braket_gates.inc", "hqslib1.inc")
