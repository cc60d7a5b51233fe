"""Pauli-Lindblad noise that the runtime has learned for each layer of two-qubit gates."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import BoxOp, CircuitInstruction, Qubit
from qiskit.quantum_info import PauliLindbladMap
from qiskit.transpiler import Target

from .._ir import Step, acts_on_qubits, is_measurement, steps_of
from ..errors import InputError
from .calibration import Calibration, Placed
from .decay import Decay, depolarising

_ANTICOMMUTING = {"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "Z": [0, 1, 1, 0]}
_SYMMETRIC = frozenset({"cz", "rzz"})

_Gates = frozenset[Step]


class _Layer(NamedTuple):
    qubits: tuple[Qubit, ...]
    steps: list[Step]  # numbered within `qubits`
    noise: list[Decay]  # numbered within the circuit's order of those qubits, as the learner does
    noise_first: bool


class LearnedNoise(Calibration):
    """A layer's noise includes that of its one-qubit gates and of the qubits that wait in it."""

    def __init__(self, pairs: Iterable[object]) -> None:
        super().__init__(Target())
        self._layers = [_read_layer(pair) for pair in pairs]
        if not self._layers:
            raise InputError("noise has no layers. A zip can be read only once: make it a list.")

    @property
    def is_noisy(self) -> bool:
        return any(decay.is_noisy for layer in self._layers for decay in layer.noise)

    def fault(self, circuit: QuantumCircuit, steps: list[Step]) -> str | None:
        for name, wires in dict.fromkeys(steps):
            if len(wires) > 2 and acts_on_qubits(name):
                return f"{name} acts on over two qubits"
        known = self._on_wires(circuit)
        for members in _layers_of(steps):
            if (gates := _gates(steps[index] for index in members)) not in known:
                listed = ", ".join(f"{name} on {list(wires)}" for name, wires in sorted(gates))
                return f"no noise was learned for its layer of {listed}"
        return None

    def layer_noise(self, circuit: QuantumCircuit, steps: list[Step]) -> Iterator[Placed]:
        steps = [steps[index] for index in _layered_order(steps)]
        known, active = self._on_wires(circuit), set[int]()
        for members in _layers_of(steps):
            gates = _gates(steps[index] for index in members)
            busy = {wire for gate in gates for wire in gate.wires}
            active |= busy
            # The runtime learns the same gates once for each set of qubits used up to then.
            wires, layer = min(known[gates], key=lambda found: len(active ^ set(found[0])))
            for decay in layer.noise:
                on = tuple(wires[k] for k in decay.wires)
                before = members[0] if layer.noise_first else members[-1] + 1
                yield before, "idle" if busy.isdisjoint(on) else "gate", decay._replace(wires=on)
        for wires, layer in known.get(frozenset(), [])[:1]:
            for decay in layer.noise:
                contrast = depolarising(decay.fidelities[3], 1)
                yield len(steps), "readout", Decay((wires[decay.wires[0]],), contrast)

    def _on_wires(self, circuit: QuantumCircuit) -> dict[_Gates, list[tuple[list[int], _Layer]]]:
        """The layers on this circuit's qubits, with their sorted wires. Readout has no gates."""
        wire_of = {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
        known = defaultdict(list)
        for layer in self._layers:
            if all(qubit in wire_of for qubit in layer.qubits):
                wires = [wire_of[qubit] for qubit in layer.qubits]
                steps = (Step(name, tuple(wires[k] for k in on)) for name, on in layer.steps)
                known[_gates(steps)].append((sorted(wires), layer))
        return dict(known)


def in_layers(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same circuit, listed layer by layer, so that noise can act between whole layers."""
    ordered, data = circuit.copy_empty_like(), list(circuit.data)
    for index in _layered_order(steps_of(circuit)):
        ordered.append(data[index], copy=False)
    return ordered


def _levels(steps: list[Step]) -> list[int]:
    """Put everything as early as it can go, as the runtime does. Odd levels are layers."""
    depth: dict[int, int] = defaultdict(int)
    levels = []
    for name, wires in steps:
        own = max((depth[wire] for wire in wires), default=0)
        layered = name == "barrier" or len(wires) > 1
        levels.append(2 * own + layered)
        depth.update(dict.fromkeys(wires, own + layered))
    return levels


def _layered_order(steps: list[Step]) -> list[int]:
    return sorted(range(len(steps)), key=_levels(steps).__getitem__)


def _layers_of(steps: list[Step]) -> list[list[int]]:
    """The positions of each layer's two-qubit gates."""
    layers = defaultdict(list)
    for index, (step, level) in enumerate(zip(steps, _levels(steps), strict=True)):
        if _entangles(step):
            layers[level].append(index)
    return [layers[level] for level in sorted(layers)]


def _entangles(step: Step) -> bool:
    return len(step.wires) > 1 and acts_on_qubits(step.name)


def _gates(steps: Iterable[Step]) -> _Gates:
    return frozenset(
        Step(name, tuple(sorted(wires)) if name in _SYMMETRIC else wires)
        for name, wires in filter(_entangles, steps)
    )


def _read_layer(pair: object) -> _Layer:
    match pair:
        case (CircuitInstruction(operation=BoxOp()) as box, PauliLindbladMap() as learned):
            pass
        case _:
            raise InputError(
                "Learned noise must be pairs of a box from estimator.find_unique_layers and its "
                f"PauliLindbladMap, as in resilience.layer_noise_model, not {type(pair).__name__}."
            )
    if learned.num_qubits != len(box.qubits):
        raise InputError(
            f"A layer on {len(box.qubits)} qubits has a map on {learned.num_qubits} qubits."
        )
    steps = steps_of(box.operation.body)
    measures = any(is_measurement(step.name) for step in steps)
    if measures == any(map(_entangles, steps)):
        raise InputError("A learned layer must hold either two-qubit gates or measurements.")
    exponents: dict[tuple[int, ...], np.ndarray] = {}
    for letters, qubits, rate in learned.to_sparse_list():
        if not 0 <= rate < math.inf:
            raise InputError(f"A learned rate must be finite and not negative, but one is {rate}.")
        if not rate or not qubits:
            continue
        if len(qubits) > (1 if measures else 2):
            raise InputError(
                f"The generator {letters} is too wide: those of a layer of gates may act on two "
                "qubits, and those of readout on one."
            )
        first, second = ([*(_ANTICOMMUTING[letter] for letter in letters), [0]])[:2]
        flipped = np.bitwise_xor.outer(second, first).ravel()
        exponents[tuple(qubits)] = exponents.get(tuple(qubits), 0) - 2 * rate * flipped
    noise = [Decay(on, tuple(np.exp(exponent).tolist())) for on, exponent in exponents.items()]
    leads = any(getattr(note, "site", None) == "before" for note in box.operation.annotations)
    return _Layer(tuple(box.qubits), steps, noise, leads)
