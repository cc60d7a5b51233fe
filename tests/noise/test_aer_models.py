"""`noise=` as an Aer NoiseModel, against Aer itself."""

import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import CZGate, RXGate
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator, noise as aer
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise import noise_source
from tests.noise.reference import aer_model, density_values, line_device, scheduled_aer_values

OBSERVABLE = SparsePauliOp(["ZZI", "IXY", "ZIZ", "IIZ", "YII"], [1, 0.5, -0.7, 0.3, 0.9])
DAMPING = aer.amplitude_damping_error(0.1).expand(aer.thermal_relaxation_error(9, 4, 1, 0.3))
FLIPS = aer.pauli_error([("II", 0.85), ("XZ", 0.1), ("IY", 0.05)])


def model_with(error, gate="cz"):
    model = aer.NoiseModel(["rz", "sx", "x", "cz"])
    model.add_all_qubit_quantum_error(error, gate)
    return model


def ring(target):
    circuit = transpile(fsm.ansatz.hea_ring(3, reps=1), target=target, seed_transpiler=0)
    return circuit, np.random.default_rng(0).normal(size=(1, circuit.num_parameters))


@pytest.mark.parametrize(
    ("error", "gate"),
    [
        (FLIPS, "cz"),
        (FLIPS.compose(DAMPING), "cz"),
        (DAMPING.compose(FLIPS), "cz"),
        (aer.reset_error(0.02, 0.05), "sx"),
        (aer.amplitude_damping_error(1.0).expand(aer.phase_damping_error(0.2)), "cz"),
    ],
)
def test_errors_on_gates_act_as_in_aer(error, gate):
    target, model = line_device(3), model_with(error, gate)
    circuit, rows = ring(target)
    expected = scheduled_aer_values(circuit, OBSERVABLE, target, rows, model)
    np.testing.assert_allclose(density_values(circuit, OBSERVABLE, model, rows), expected)


def test_a_model_made_from_a_backend_keeps_its_idle_noise_and_pickles():
    target = line_device(3)
    circuit, rows = ring(target)
    source = pickle.loads(pickle.dumps(noise_source(aer_model(target))))
    found, expected = (density_values(circuit, OBSERVABLE, n, rows) for n in (source, target))
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_local_errors_labels_and_delays_choose_the_error_as_in_aer():
    target, model = line_device(3), model_with(FLIPS)
    model.add_quantum_error(DAMPING, "cz", [1, 2], warnings=False)
    model.add_all_qubit_quantum_error(aer.depolarizing_error(0.3, 2), "slow")
    model.add_all_qubit_quantum_error(aer.depolarizing_error(0.1, 1), "delay")
    circuit = QuantumCircuit(3)
    circuit.ry(0.7, range(3))
    circuit.cz([0, 1, 2], [1, 2, 1])
    circuit.append(CZGate(label="slow"), [0, 1])
    circuit.append(CZGate(label="plain"), [1, 2])
    circuit.delay(16, 0)
    found = density_values(circuit, OBSERVABLE, model, np.zeros((1, 0)))
    circuit.save_expectation_value(OBSERVABLE, circuit.qubits)
    result = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result()
    assert found[0] == pytest.approx(result.data()["expectation_value"])
    assert noise_source(model).fault(ring(target)[0]) is None


def test_readout_errors_and_errors_before_a_measurement_combine():
    model = model_with(aer.pauli_error([("I", 0.9), ("X", 0.1)]), "measure")
    model.add_readout_error([[0.98, 0.02], [0.2, 0.8]], [1])
    circuit = QuantumCircuit(2)
    circuit.x(1)
    found = density_values(circuit, SparsePauliOp("ZZ"), model, np.zeros((1, 0)))
    assert found[0] == pytest.approx(0.8 * (0.9 * -0.6 + 0.1 * 0.96))


def test_a_simulators_own_model_replaces_its_calibration():
    model = model_with(aer.depolarizing_error(0.2, 2), "cx")
    simulator = AerSimulator.from_backend(FakeManilaV2(), noise_model=model)
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, 1)
    circuit = transpile(circuit, simulator, seed_transpiler=0)
    result = fsm.gradient_variance(circuit, "ZI", noise=simulator, seed=0)
    assert result.retained == pytest.approx(0.8**2)


def test_what_the_model_cannot_mean_is_refused():
    circuit, _ = ring(line_device(3))
    with pytest.raises(fsm.InputError, match="coherent"):
        coherent = aer.coherent_unitary_error(RXGate(0.02).to_matrix())
        fsm.gradient_variance(circuit, noise=model_with(coherent, "sx"))
    with pytest.raises(fsm.InputError, match="cx is not among the noise model's gates"):
        fsm.gradient_variance(fsm.ansatz.hea_ring(3, reps=1), noise=model_with(FLIPS))
    joint = aer.NoiseModel()
    joint.add_readout_error(np.eye(4)[[0, 1, 3, 2]], [0, 1])
    with pytest.raises(fsm.InputError, match="several qubits"):
        fsm.gradient_variance(circuit, noise=joint)
