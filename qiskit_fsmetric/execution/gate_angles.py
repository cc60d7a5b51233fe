"""A circuit rewritten so that each Pauli rotation has an angle of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import CircuitInstruction, Measure, Parameter, Reset
from qiskit.circuit.library import XGate, get_standard_gate_name_mapping
from qiskit.quantum_info import SparsePauliOp

from .._ir import (
    AngleMap,
    BranchingSum,
    has_late_gate,
    is_measurement,
    layer_levels,
    leaves,
    lower,
    non_gate_kind,
    without_boxes,
)
from .records import kept_circuit

# Each is exp(−iφP/2) up to a phase, with these letters of P on the gate's qubits.
AXES = {
    **{"rx": "X", "ry": "Y", "rz": "Z", "p": "Z"},
    **{"rxx": "XX", "ryy": "YY", "rzz": "ZZ", "rzx": "ZX"},
}
FIXED_GATES = ("id", "x", "y", "z", "h", "s", "sdg", "t", "tdg", "sx", "cx", "cz", "ecr", "swap")


@dataclass(frozen=True)
class Layer:
    """Rotations that share a measurement basis, and the circuit that runs before them.

    `axes` holds, for each of the `gates`, its Pauli letters and their wires.
    """

    gates: list[int]
    axes: list[tuple[str, list[int]]]
    before: QuantumCircuit


class GateAngles:
    """The shift rule holds for each gate angle, whatever the user's parameters share or compute.

    Attributes:
        circuit: Its k-th Parameter is the angle of its k-th parameterised gate.
        angles: The map from the user's parameters to those angles.
        count: The number of those gates.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        *,
        placed: bool,
        directory: Path | None,
        on_hardware: bool = False,
    ) -> None:
        parameters = list(circuit.parameters)
        circuit = _with_standard_names(without_boxes(circuit), placed and on_hardware)
        stood_for: dict[str, BranchingSum] = {}
        if has_late_gate(circuit):
            circuit, stood_for = _from_leaves(circuit)
        basis = [*AXES, *FIXED_GATES]
        others = [g for g in circuit.data if g.name not in basis and not non_gate_kind(g.name)]
        if any(gate.is_parameterized() or not placed for gate in others):
            translate = partial(transpile, circuit, basis_gates=basis, optimization_level=0)
            # Sums of Branchings hold the caller's Parameters, which a recorded circuit lacks.
            circuit = kept_circuit(None if stood_for else directory, circuit, translate)
            # A circuit from the records has Parameters of its own, with the same names.
            own = {parameter.name: parameter for parameter in circuit.parameters}
            parameters = [own.get(parameter.name, parameter) for parameter in parameters]
        expressions = [gate.params[0] for gate in circuit.data if gate.is_parameterized()]
        if stood_for:
            expressions = [stood_for.get(str(angle), angle) for angle in expressions]
        self.angles = AngleMap.of(expressions, parameters)
        self.count = len(expressions)
        self.circuit = QuantumCircuit(circuit.num_qubits)
        fresh = iter(self.angles.own_parameters)
        for gate in circuit.data:
            wires = [circuit.find_bit(qubit).index for qubit in gate.qubits]
            if gate.is_parameterized():
                getattr(self.circuit, gate.name)(next(fresh), *wires)
            elif not is_measurement(gate.name):
                self.circuit.append(gate.operation, wires)

    def reaching(self, observables: Sequence[SparsePauliOp]) -> list[int]:
        """Return the gates in the observables' light cone. The others have no gradient to buy."""
        program = lower(self.circuit)
        terms = [term for observable in observables for term, _ in program.pull_back(observable)]
        return sorted(
            {gate for k in program.light_cone(terms) for gate in program.angles.columns(k)}
        )

    def seen_by(self, observables: Sequence[SparsePauliOp]) -> np.ndarray:
        """Return (gates, all terms in turn): whether the gate lies in the term's light cone."""
        program = lower(self.circuit)
        strings = SparsePauliOp.sum(list(observables)).paulis
        seen = np.zeros((self.count, len(strings)), bool)
        gates = [program.angles.columns(k) for k in range(len(program.paulis))]
        for column, (term, _) in enumerate(program.pull_back(SparsePauliOp(strings))):
            seen[[gate for k in program.light_cone([term]) for gate in gates[k]], column] = True
        return seen

    def depending_on(self, columns: Iterable[int], gates: Iterable[int]) -> list[int]:
        """Return those of `gates` whose angles hold any of these parameters."""
        wanted = set(columns)
        return [gate for gate in gates if not wanted.isdisjoint(self.angles.columns(gate))]

    def layers(self) -> list[Layer]:
        """Group the rotations into layers, each as early as it can stand."""
        steps = [gate for gate in self.circuit.data if gate.name != "barrier"]
        axes = ((self._wires(g), AXES[g.name] if g.is_parameterized() else None) for g in steps)
        ranked = list(zip(layer_levels(axes), steps, strict=True))
        rotations = [(rank, gate) for rank, gate in ranked if gate.is_parameterized()]
        layers = []
        for level in sorted({rank for rank, _ in rotations}):
            before = self.circuit.copy_empty_like()
            for rank, gate in ranked:
                if rank < level or (rank == level and not gate.is_parameterized()):
                    before.append(gate, copy=False)
            gates = [index for index, (rank, _) in enumerate(rotations) if rank == level]
            own = [rotations[index][1] for index in gates]
            layers.append(Layer(gates, [(AXES[g.name], self._wires(g)) for g in own], before))
        return layers

    def _wires(self, gate: CircuitInstruction) -> list[int]:
        return [self.circuit.find_bit(qubit).index for qubit in gate.qubits]


def _from_leaves(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[str, BranchingSum]]:
    """Return the circuit in standard gates, and the angles that its new Parameters stand for."""
    standard = QuantumCircuit(circuit.num_qubits)
    stood_for: dict[str, BranchingSum] = {}
    gates = get_standard_gate_name_mapping()
    for name, wires, angles in leaves(circuit):
        if angles and isinstance(angles[0], BranchingSum):
            stand_in = Parameter(f"fsmetric_amplitude_{len(stood_for)}")
            stood_for[stand_in.name], angles = angles[0], [stand_in]
        if not non_gate_kind(name):
            standard.append(gates[name].base_class(*angles), wires)
    return standard, stood_for


def _with_standard_names(circuit: QuantumCircuit, native: bool) -> QuantumCircuit:
    """Replace IBM's variants, such as reset_2, unless the circuit is `native` to a real device."""
    standard = {"measure": Measure(), "reset": Reset(), "xslow": XGate()}
    renamed = circuit.copy()
    for index, gate in enumerate(circuit.data):
        kind = non_gate_kind(gate.name) or gate.name
        if kind not in standard or gate.name in ("measure", "reset") or gate.operation.definition:
            continue
        if kind == "measure" or not native:
            clbits = gate.clbits[: standard[kind].num_clbits]
            renamed.data[index] = CircuitInstruction(standard[kind], gate.qubits, clbits)
    return renamed
