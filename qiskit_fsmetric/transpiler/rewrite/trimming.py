"""Rewrites that keep a circuit's own gates, and only take some away."""

import math
from collections.abc import Iterator, Sequence
from numbers import Number
from typing import NamedTuple

from qiskit.circuit import ParameterExpression, ParameterVector, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import SparsePauliOp

from ..._ir import NON_GATES, Program, leaves, lower
from ..._util.text import counted
from ...errors import UnsupportedCircuitError
from .form import Form
from .network import as_operator, influential

_STANDARD = get_standard_gate_name_mapping()
_FIXED_CLIFFORDS = frozenset(
    {"x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "ecr"}
)
_NEWER_NAMES = {"u1": "p", "u3": "u"}
_ROTATIONS = frozenset({"rx", "ry", "rz", "p", "rxx", "ryy", "rzz", "rzx"})


class Gate(NamedTuple):
    name: str
    wires: tuple[int, ...]
    params: tuple[float | ParameterExpression, ...] = ()

    @property
    def is_clifford(self) -> bool:
        if self.name in _ROTATIONS and not isinstance(self.params[0], ParameterExpression):
            return abs(math.sin(2 * self.params[0])) < 1e-14
        return self.name in _FIXED_CLIFFORDS


def as_circuit(gates: Sequence[Gate], num_qubits: int) -> QuantumCircuit:
    circuit = QuantumCircuit(num_qubits)
    for name, wires, params in gates:
        getattr(circuit, name)(*params, *wires)
    return circuit


def simple_gates(circuit: QuantumCircuit, wires: Sequence[int]) -> tuple[list[Gate], list[int]]:
    """Return a circuit on `wires` as gates on one or two qubits, and where each qubit ends.

    Swaps become a relabelling, and CX·RZ·CX becomes RZZ, whose order routing may change.
    """
    place = {wire: qubit for qubit, wire in enumerate(wires)}
    gates: list[Gate | None] = []
    on_qubit: list[list[int]] = [[] for _ in wires]
    for name, on, params in _two_qubit_leaves(circuit):
        if name == "swap":
            place[on[0]], place[on[1]] = place[on[1]], place[on[0]]
            continue
        gate = Gate(name, tuple(place[wire] for wire in on), tuple(params))
        if name == "cx" and len(on_qubit[gate.wires[1]]) > 1:
            opening, middle = on_qubit[gate.wires[1]][-2:]
            turn = gates[middle]
            is_last = on_qubit[gate.wires[0]][-1:] == [opening] and gates[opening] == gate
            if is_last and turn and turn.name in ("rz", "p"):
                gates[opening], gates[middle] = Gate("rzz", gate.wires, turn.params), None
                on_qubit[gate.wires[1]].pop()
                continue
        for qubit in gate.wires:
            on_qubit[qubit].append(len(gates))
        gates.append(gate)
    return [gate for gate in gates if gate], [place[wire] for wire in wires]


def _two_qubit_leaves(
    circuit: QuantumCircuit, wires: Sequence[int] | None = None
) -> Iterator[Gate]:
    for name, on, params in leaves(circuit, wires):
        if not all(isinstance(angle, Number | ParameterExpression) for angle in params):
            raise UnsupportedCircuitError(
                "The circuit has a gate that is defined only once it is bound, such as an "
                "amplitude encoding. Bind its parameters first."
            )
        if len(on) > 2 and name not in NON_GATES:
            yield from _two_qubit_leaves(_STANDARD[name].definition, on)
        elif name == "u2":
            yield Gate("u", tuple(on), (math.pi / 2, *params))
        elif name not in NON_GATES and name not in ("id", "global_phase"):
            yield Gate(_NEWER_NAMES.get(name, name), tuple(on), tuple(params))


def trimmed(
    gates: list[Gate], observables: list[SparsePauliOp], *, has_unseen: bool
) -> Iterator[Form]:
    """Yield the circuit without the gates that no observable sees, then also without its tail.

    The tail is the Clifford gates at the end. The observables absorb it, which can make them
    costlier to measure. `has_unseen` says whether any rotation lies outside the light cone.
    """
    width = observables[0].num_qubits
    seen = _influential_gates(gates, observables) if has_unseen else gates
    seen = _in_causal_cone(seen, observables)
    steps: tuple[str, ...] = ()
    if dropped := len(gates) - len(seen):
        steps = (f"dropped {counted(dropped, 'gate')} outside the light cone",)
        yield Form(as_circuit(seen, width), observables, steps)
    body, size = seen, None
    while size != len(body):
        size, (body, tail) = len(body), _split_tail(body)
        clifford = lower(as_circuit(tail, width))
        observables = [as_operator(clifford.pull_back(each), width) for each in observables]
        body = _in_causal_cone(body, observables)
    if saved := sum(len(g.wires) > 1 for g in seen) - sum(len(g.wires) > 1 for g in body):
        step = f"absorbed the last {counted(saved, 'two-qubit gate')} into the observable"
        yield Form(as_circuit(body, width), observables, (*steps, step))


def _influential_gates(gates: list[Gate], observables: list[SparsePauliOp]) -> list[Gate]:
    """Drop the rotations whose angle makes no difference, so that it may as well be 0."""
    turns = [k for k, g in enumerate(gates) if g.params and not g.is_clifford]
    own = iter(ParameterVector("angle", sum(len(gates[k].params) for k in turns)))
    symbolic = list(gates)
    for k in turns:
        symbolic[k] = gates[k]._replace(params=tuple(next(own) for _ in gates[k].params))
    program = lower(as_circuit(symbolic, observables[0].num_qubits))
    needed = {
        program.parameters[column]
        for position in _influential_rotations(program, observables)
        for column in program.angles.columns(position)
    }
    needless = {k for k in turns if needed.isdisjoint(symbolic[k].params)}
    return [gate for k, gate in enumerate(gates) if k not in needless]


def _influential_rotations(program: Program, observables: list[SparsePauliOp]) -> list[int]:
    terms = [pauli for observable in observables for pauli, _ in program.pull_back(observable)]
    return influential(program.paulis, terms, program.num_wires)


def _in_causal_cone(gates: list[Gate], observables: list[SparsePauliOp]) -> list[Gate]:
    cone = {q for each in observables for _, on, _ in each.to_sparse_list() for q in on}
    kept = []
    for gate in reversed(gates):
        if not cone.isdisjoint(gate.wires):
            cone.update(gate.wires)
            kept.append(gate)
    return kept[::-1]


def _split_tail(gates: list[Gate]) -> tuple[list[Gate], list[Gate]]:
    blocked: set[int] = set()
    body, tail = [], []
    for gate in reversed(gates):
        if gate.is_clifford and blocked.isdisjoint(gate.wires):
            tail.append(gate)
        else:
            blocked.update(gate.wires)
            body.append(gate)
    return body[::-1], tail[::-1]
