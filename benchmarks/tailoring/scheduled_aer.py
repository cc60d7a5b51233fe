"""The loss under Aer's own noise model of a backend, with every wait scheduled as a delay."""

import math
from functools import cache

import numpy as np
from qiskit.circuit import Delay
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, RelaxationNoisePass
from qiskit_aer.noise.device import basic_device_gate_errors

import qiskit_fsmetric as fsm

SAMPLES, STEP = 100, 1e-4


@cache
def _gate_errors(backend):
    return basic_device_gate_errors(target=backend.target)


def _simulator(backend, wires):
    """Aer's model of just these wires, since it reads the whole model for each row of values."""
    model = NoiseModel(basis_gates=backend.operation_names)
    for name, qubits, error in _gate_errors(backend):
        if set(qubits) <= set(wires):
            model.add_quantum_error(error, name, qubits)
    return AerSimulator(method="density_matrix", noise_model=model)


def _with_relaxation(circuit, target):
    t1s = [qubit.t1 or math.inf for qubit in target.qubit_properties]
    t2s = [
        min(q.t2 or math.inf, 2 * t1) for q, t1 in zip(target.qubit_properties, t1s, strict=True)
    ]
    return RelaxationNoisePass(t1s, t2s, target.dt, op_types=Delay)(circuit)


def aer_loss(circuit, observable, backend):
    """Compare noisy and ideal derivatives along random directions, at uniform angles."""
    target = backend.target
    terms = observable.to_sparse_list()
    used = {circuit.find_bit(qubit).index for gate in circuit.data for qubit in gate.qubits}
    wires = sorted(used.union(*(on for _, on, _ in terms)))
    scheduling = PassManager([ALAPScheduleAnalysis(target=target), PadDelay(target=target)])
    scheduled = circuit.copy_empty_like()
    for gate in scheduling.run(circuit).data:
        if circuit.find_bit(gate.qubits[0]).index in wires:
            scheduled.append(gate)
    scheduled = _with_relaxation(scheduled, target)
    # Aer reads an expectation value without readout errors, which scale each term.
    kept = {wire: 1 - 2 * target["measure"][wire,].error for wire in wires}
    read = [(p, [*map(wires.index, on)], c * math.prod(map(kept.get, on))) for p, on, c in terms]
    scheduled.save_expectation_value(SparsePauliOp.from_sparse_list(read, len(wires)), wires)

    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 2 * np.pi, (SAMPLES, circuit.num_parameters))
    steps = STEP * rng.choice([-1, 1], centres.shape)
    rows = np.vstack([centres + steps, centres - steps])
    binds = dict(zip(circuit.parameters, rows.T.tolist(), strict=True))
    result = _simulator(backend, wires).run(scheduled, parameter_binds=[binds], shots=1).result()
    noisy = np.array([result.data(k)["expectation_value"] for k in range(len(rows))])
    ideal = fsm.expectation(circuit, observable, rows, observable_layout="physical").value
    noisy, ideal = (np.mean((v[:SAMPLES] - v[SAMPLES:]) ** 2) for v in (noisy, ideal))
    return -math.log(noisy / ideal)
