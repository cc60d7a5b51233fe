"""TKET and PHOENIX, from a Qiskit circuit with Parameters to Qiskit circuits with the same ones."""

import math

import numpy as np
import phoenix as phoenix_quantum
import sympy
from pytket import Circuit, OpType, passes
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterExpression
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp

_TKET_NAMES = {"cx": OpType.CX, "rz": OpType.Rz, "rx": OpType.Rx, "h": OpType.H}
_TAG = 1e-4


def tket(circuit):
    """Yield the circuit after each of TKET's two Pauli-gadget passes."""
    flat = transpile(circuit, basis_gates=list(_TKET_NAMES), optimization_level=0)
    symbols = {sympy.Symbol(f"s{k}"): p for k, p in enumerate(circuit.parameters)}

    def half_turns(angle):
        if not isinstance(angle, ParameterExpression):
            return angle / math.pi
        offset = float(angle.bind(dict.fromkeys(angle.parameters, 0))) / math.pi
        return offset + sum(s * float(angle.gradient(p)) for s, p in symbols.items())

    def radians(angle):
        parts = sympy.expand(angle).as_coefficients_dict().items()
        return sum(
            float(c) * (symbols[s] if s in symbols else math.pi * float(s)) for s, c in parts
        )

    for simplify in (passes.GreedyPauliSimp(trials=4), passes.PauliSimp()):
        theirs = Circuit(circuit.num_qubits)
        for gate in flat.data:
            qubits = [flat.find_bit(qubit).index for qubit in gate.qubits]
            theirs.add_gate(_TKET_NAMES[gate.name], list(map(half_turns, gate.params)), qubits)
        rebase = passes.AutoRebase(set(_TKET_NAMES.values()))
        passes.SequencePass([simplify, passes.DecomposeBoxes(), rebase]).apply(theirs)
        ours = QuantumCircuit(circuit.num_qubits)
        for command in theirs.get_commands():
            qubits = [qubit.index[0] for qubit in command.qubits]
            getattr(ours, command.op.type.name.lower())(*map(radians, command.op.params), *qubits)
        holder = list(range(circuit.num_qubits))  # Level 3 elides these swaps again.
        for start, end in theirs.implicit_qubit_permutation().items():
            here = holder.index(start.index[0])
            if here != (there := end.index[0]):
                ours.swap(here, there)
                holder[here], holder[there] = holder[there], holder[here]
        yield ours


def phoenix(circuit):
    """Yield the circuit with each run of Pauli rotations compiled by PHOENIX.

    It may reorder the rotations of a run, which for UCCSD gives another Trotter order than ours.
    """
    for threshold in (0.0, 0.5, 1.0):
        result, run = circuit.copy_empty_like(), []
        for gate in circuit.data:
            qubits = [circuit.find_bit(qubit).index for qubit in gate.qubits]
            if isinstance(gate.operation, PauliEvolutionGate):
                terms = gate.operation.operator.apply_layout(qubits, circuit.num_qubits).to_list()
                run += [(label, 2 * c.real * gate.params[0]) for label, c in terms]
            elif gate.name == "rzz":
                term = SparsePauliOp("ZZ").apply_layout(qubits, circuit.num_qubits)
                run.append((term.paulis[0].to_label(), gate.params[0]))
            else:
                _append_compiled(result, run, threshold)
                result.append(gate)
                run = []
        _append_compiled(result, run, threshold)
        yield result


def _append_compiled(circuit, rotations, threshold):
    """PHOENIX takes numbers only, so each angle goes in as a tag and is put back afterwards."""
    if not rotations:
        return
    labels, angles = zip(*rotations, strict=True)
    tagged = phoenix_quantum.Hamiltonian(list(labels), _TAG / 2 * np.arange(1, len(labels) + 1))
    compiled = phoenix_quantum.compile_hamiltonian_simulation(
        tagged, optimize=False, rho_threshold=threshold
    )
    found = 0
    for gate in compiled.data:
        operation = gate.operation
        if gate.params and 0.5 < abs(tag := gate.params[0] / _TAG) < len(labels) + 0.5:
            operation = operation.base_class(math.copysign(1, tag) * angles[round(abs(tag)) - 1])
            found += 1
        circuit.append(operation, [compiled.find_bit(qubit).index for qubit in gate.qubits])
    assert found == len(labels), "PHOENIX has merged rotations."
