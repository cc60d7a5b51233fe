"""Further places for a circuit that is on a device, apart from each other and the best first."""

from collections.abc import Iterator, Sequence

import numpy as np
from qiskit.circuit import Barrier, QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.quantum_info import PauliList, SparsePauliOp

from ..._ir import acts_on_qubits, steps_of
from ..._noise import noise_source
from ..options import Settings
from .circuits import Skeleton
from .device import read_device
from .embedding import best_embedding
from .model import DEAD_LOSS, NOBODY, PULSE, READOUT, Route, model_loss
from .signal import Signal

_EFFORT = 100_000
# A readout loss that keeps the search off a wire, however little signal it would carry.
_CLOSED = 1e9


def used_wires(circuit: QuantumCircuit, observable: SparsePauliOp) -> list[int]:
    """Return the wires that have a gate or are measured."""
    measured = np.flatnonzero((observable.paulis.x | observable.paulis.z).any(axis=0)).tolist()
    gates = (step.wires for step in steps_of(circuit) if acts_on_qubits(step.name))
    return sorted(set(measured).union(*gates))


def on_own_wires(circuit: QuantumCircuit, wires: Sequence[int]) -> QuantumCircuit:
    """Return the circuit with a qubit for each of its used `wires`, and no others."""
    qubit_of = {circuit.qubits[wire]: qubit for qubit, wire in enumerate(wires)}
    small = QuantumCircuit(len(wires))
    for item in circuit.data:
        if qubits := [qubit_of[bit] for bit in item.qubits if bit in qubit_of]:
            small.append(Barrier(len(qubits)) if item.name == "barrier" else item.operation, qubits)
    return small


def separate_places(
    circuit: QuantumCircuit, observable: SparsePauliOp, backend: BackendV2, seed: int
) -> Iterator[tuple[list[int], float]]:
    """Yield the used wires and then their images, each with the model's −ln(retained) there.

    No coupler joins two places, and no image has an uncalibrated gate.
    """
    wires = np.array(used_wires(circuit, observable))
    device, small = read_device(noise_source(backend)), on_own_wires(circuit, wires.tolist())
    terms = PauliList.from_symplectic(observable.paulis.z[:, wires], observable.paulis.x[:, wires])
    settings = Settings(observable=SparsePauliOp(terms, observable.coeffs), seed=seed)
    signal = Signal(small, range(len(wires)), settings, seed)
    work = Skeleton(small, backend.target.operation_names).workload(signal.exposures, False)
    steps = np.column_stack([wires[work.pairs], np.arange(len(work.pairs))])
    route = first = Route(wires, steps, wires)
    closed = device.wire_loss.copy()
    closed[closed[:, PULSE] >= DEAD_LOSS, READOUT] = _CLOSED
    while True:
        yield route.start.tolist(), model_loss(work, device, route)
        near = np.union1d(route.start, device.neighbours[route.start])
        closed[near[near != NOBODY], READOUT] = _CLOSED
        route = best_embedding(work, device._replace(wire_loss=closed), first, _EFFORT)
        if (closed[route.start, READOUT] == _CLOSED).any():
            return
