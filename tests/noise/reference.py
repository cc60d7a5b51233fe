"""The noise model written a second time, on Qiskit's scheduler and Aer's density matrix."""

import itertools
from types import SimpleNamespace

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay, Measure, Parameter
from qiskit.circuit.library import CZGate, ECRGate, RXGate, RZGate, RZZGate, SXGate, XGate
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import InstructionProperties, PassManager, QubitProperties, Target
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error, pauli_error

from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._noise import noise_source
from qiskit_fsmetric._sim.density.simulator import DensitySimulator


def line_device(width, kind="cz", *, strength=1.0, dead=None):
    """A line of qubits with uneven errors and short coherence, so that every channel matters."""
    rng = np.random.default_rng(width)
    times = rng.uniform([20e-6, 5e-6], [40e-6, 50e-6], (width, 2)) / max(strength, 1e-30)
    target = Target(
        num_qubits=width, dt=1e-9, qubit_properties=[QubitProperties(*pair) for pair in times]
    )

    def add(gate, places, duration, error):
        figures = {place: strength * error * rng.uniform(0.5, 1.5) for place in places}
        if dead in figures:
            figures[dead] = 1.0
        target.add_instruction(
            gate, {place: InstructionProperties(duration, e) for place, e in figures.items()}
        )

    qubits = [(qubit,) for qubit in range(width)]
    couplers = [(qubit, qubit + 1) for qubit in range(width - 1)]
    add(RZGate(Parameter("a")), qubits, 0, 0)
    add(SXGate(), qubits, 40e-9, 1e-3)
    add(XGate(), qubits, 40e-9, 1e-3)
    add(ECRGate() if kind == "ecr" else CZGate(), couplers, 400e-9, 1e-2)
    add(Measure(), qubits, 1e-6, 2e-2)
    if kind == "fractional":
        add(RXGate(Parameter("a")), qubits, 40e-9, 1e-3)
        add(RZZGate(Parameter("a")), couplers, 300e-9, 1e-2)
    target.add_instruction(Delay(Parameter("t")), dict.fromkeys(qubits))
    return target


def with_channels(circuit, target):
    """The circuit, which has no measurements, with gate and idle errors written in."""
    bound = circuit.assign_parameters(np.ones(circuit.num_parameters))
    schedule = PassManager([ALAPScheduleAnalysis(target=target), PadDelay(target=target)])
    # Gates are told apart by their order on a wire, which scheduling keeps.
    originals = {wire: [] for wire in range(circuit.num_qubits)}
    for item in circuit.data:
        if item.name not in ("delay", "barrier"):
            originals[circuit.find_bit(item.qubits[0]).index].append(item.operation)
    noisy, started = QuantumCircuit(circuit.num_qubits), set()
    scheduled = schedule.run(bound)
    for item in scheduled.data:
        wires = tuple(scheduled.find_bit(qubit).index for qubit in item.qubits)
        if item.name == "delay" and wires[0] in started:
            qubit, time = target.qubit_properties[wires[0]], item.params[0] * target.dt
            z, x = np.exp(-time / qubit.t1), np.exp(-time / min(qubit.t2, 2 * qubit.t1))
            chances = np.array([1 + 2 * x + z, 1 - z, 1 - z, 1 - 2 * x + z]).clip(0) / 4
            noisy.append(pauli_error(list(zip("IXYZ", chances, strict=True))), wires)
        elif item.name not in ("delay", "barrier"):
            started.update(wires)
            noisy.append(originals[wires[0]].pop(0), wires)
            levels = 2 ** len(wires)
            if error := target[item.name][wires].error:
                strength = min(1, error * levels / (levels - 1))
                noisy.append(depolarizing_error(strength, len(wires)), wires)
    return noisy


def _run(circuit, rows, key):
    binds = [dict(zip(circuit.parameters, np.transpose(rows).tolist(), strict=True))]
    simulator = AerSimulator(method="density_matrix", max_parallel_threads=1)
    result = simulator.run(circuit, parameter_binds=binds, shots=1).result()
    return np.array([np.asarray(result.data(index)[key]) for index in range(len(rows))])


def noisy_values(circuit, observable, target, rows):
    """⟨O⟩ for an observable on the wires, with readout error."""
    shrinks = [1 - 2 * target["measure"][wire,].error for wire in range(circuit.num_qubits)]
    terms = [
        (letters, wires, coefficient * np.prod([shrinks[wire] for wire in wires]))
        for letters, wires, coefficient in observable.to_sparse_list()
    ]
    noisy = with_channels(circuit, target)
    read = SparsePauliOp.from_sparse_list(terms, circuit.num_qubits)
    noisy.save_expectation_value(read, noisy.qubits)
    return _run(noisy, rows, "expectation_value")


def noisy_states(circuit, target, rows):
    """The density matrices of the logical qubits, with relaxation."""
    logical = circuit.layout.final_index_layout()
    return scheduled_aer(
        circuit, target, rows, lambda each: each.save_density_matrix(logical, label="saved")
    )


def aer_model(target):
    """Aer's own reading of a Target."""
    backend = SimpleNamespace(
        version=2, target=target, dt=target.dt, operation_names=list(target.operation_names)
    )
    return NoiseModel.from_backend(backend)


def scheduled_aer(circuit, target, rows, save, model=None):
    """What `save(circuit)` stores under the label "saved", with every wait written as a delay."""
    schedule = PassManager([ALAPScheduleAnalysis(target=target), PadDelay(target=target)])
    circuits = [schedule.run(circuit.assign_parameters(row)) for row in rows]
    for each in circuits:
        save(each)
    simulator = AerSimulator(
        method="density_matrix", noise_model=model or aer_model(target), max_parallel_threads=1
    )
    result = simulator.run(circuits, shots=1).result()
    return np.array([np.asarray(result.data(index)["saved"]) for index in range(len(rows))])


def scheduled_aer_values(circuit, observable, target, rows, model=None):
    """⟨O⟩ for an observable on the wires, without readout error."""

    def save(each):
        each.save_expectation_value(observable, each.qubits, label="saved")

    return scheduled_aer(circuit, target, rows, save, model)


def density_values(circuit, observable, noise, rows):
    """The package's own ⟨O⟩, for an observable on the wires."""
    simulator = DensitySimulator(lower(circuit), noise and noise_source(noise))
    return simulator.expectations([observable]).values(rows)[:, 0]


def exact_variances(values, parameters, degree=1):
    """Each derivative's variance over uniform angles, for a Fourier series of that degree."""
    points = 2 * degree + 1
    grid = list(itertools.product(2 * np.pi * np.arange(points) / points, repeat=parameters))
    power = np.abs(np.fft.fftn(values(np.array(grid)).reshape([points] * parameters))) ** 2
    frequencies = np.meshgrid(*[np.fft.fftfreq(points, 1 / points)] * parameters, indexing="ij")
    return np.array([(power * frequency**2).sum() for frequency in frequencies]) / len(grid) ** 2
