"""Noisy values and gradients from the density matrix."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import SparsePauliOp, Statevector, random_pauli_list
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._noise import noise_source
from qiskit_fsmetric._sim.density.simulator import DensitySimulator
from tests.noise.reference import line_device, scheduled_aer_values


def evaluator(circuit, observables, noise):
    source = noise and noise_source(noise).without_readout()
    return DensitySimulator(lower(circuit), source).expectations(observables)


def chain(label, width):
    terms = [(label, range(k, k + len(label)), 1.0) for k in range(width - len(label) + 1)]
    return SparsePauliOp.from_sparse_list(terms, width)


@pytest.mark.parametrize("seed", range(8))
def test_without_noise_random_circuits_give_the_pure_values_and_slopes(seed):
    rng, width, angles = np.random.default_rng(seed), 1 + seed, ParameterVector("a", 4)
    circuit = QuantumCircuit(width)
    for layer in range(3):
        circuit.compose(
            random_circuit(width, 1, min(width, 3), seed=3 * seed + layer), inplace=True
        )
        circuit.ry(angles[layer] * angles[3], rng.integers(width))
        if width > 1:
            circuit.rzx(2 * angles[layer] + 0.3, *rng.permutation(width)[:2])
    observables = [
        SparsePauliOp(random_pauli_list(width, 5, seed=seed, phase=False), rng.normal(size=5)),
        chain("Z", width) + 2 * SparsePauliOp("I" * width),
    ]
    rows, weights = rng.normal(size=(3, 4)), rng.normal(size=(3, 2))

    def exact(row):
        state = Statevector(circuit.assign_parameters(row))
        return np.array([state.expectation_value(each).real for each in observables])

    found = evaluator(circuit, observables, None)
    values, gradients = found.values_and_gradients(rows, weights)
    np.testing.assert_allclose(values, [exact(row) for row in rows], atol=1e-12)
    np.testing.assert_allclose(found.values(rows), values, atol=1e-14)
    slopes = [(exact(rows[2] + step) - exact(rows[2] - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(gradients[2], slopes @ weights[2], atol=1e-7)


@pytest.mark.parametrize("kind", ["cz", "ecr", "fractional"])
def test_routed_circuits_match_scheduled_aer_with_their_gradients(kind):
    target, logical = line_device(6, kind), efficient_su2(4, reps=1, entanglement="circular")
    options = {"initial_layout": [0, 2, 3, 5], "optimization_level": 3, "seed_transpiler": 0}
    circuit = transpile(logical, target=target, **options)
    observable = (chain("ZZ", 4) + chain("X", 4) + chain("YZX", 4)).apply_layout(circuit.layout)
    row, direction = np.random.default_rng(0).normal(size=(2, 16))
    rows = [row, row + 1e-5 * direction, row - 1e-5 * direction]
    value, ahead, behind = scheduled_aer_values(circuit, observable, target, rows)
    values, gradients = evaluator(circuit, [observable], target).values_and_gradients(row[None])
    assert values[0, 0] == pytest.approx(value, abs=1e-10)
    assert gradients[0] @ direction == pytest.approx((ahead - behind) / 2e-5, abs=1e-6)


@pytest.mark.parametrize("reach", [0.3, np.pi])
def test_a_real_calibration_matches_scheduled_aer_at_small_and_large_angles(reach):
    backend = FakeManilaV2()
    circuit = transpile(fsm.ansatz.hea_ring(5, reps=2), backend, seed_transpiler=0)
    observable = chain("ZZ", 5).apply_layout(circuit.layout)
    rows = np.random.default_rng(0).uniform(-reach, reach, (2, circuit.num_parameters))
    model = NoiseModel.from_backend(backend)
    expected = scheduled_aer_values(circuit, observable, backend.target, rows, model)
    found = evaluator(circuit, [observable], backend).values(rows)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-9)


def test_a_shallow_circuit_may_have_any_width_and_a_deep_one_is_refused():
    target, ghz = line_device(40, strength=0), QuantumCircuit(40)
    ghz.ry(ParameterVector("a", 1)[0], 0)
    ghz.cx(range(39), range(1, 40))
    circuit = transpile(ghz, target=target, initial_layout=range(40))
    found = evaluator(circuit, [SparsePauliOp("X" * 40), chain("Z", 40)], target)
    values, gradients = found.values_and_gradients(np.array([[0.4]]))
    np.testing.assert_allclose(values[0], [np.sin(0.4), 40 * np.cos(0.4)])
    assert gradients[0, 0] == pytest.approx(np.cos(0.4) - 40 * np.sin(0.4))
    with pytest.raises(fsm.LimitError, match="too wide"):
        evaluator(efficient_su2(40, reps=14, entanglement="pairwise"), [chain("Z", 40)], None)


def test_constants_unused_wires_and_empty_batches():
    target, circuit = line_device(3), QuantumCircuit(3)
    observables = [SparsePauliOp("III", 2.0), SparsePauliOp("ZII"), SparsePauliOp("IXI", 0.0)]
    simulator = DensitySimulator(lower(circuit), noise_source(target))
    contrast = 1 - 2 * target["measure"][2,].error
    values, gradients = simulator.expectations(observables).values_and_gradients(np.zeros((1, 0)))
    np.testing.assert_allclose(values, [[2, contrast, 0]])
    assert gradients.shape == (1, 0)
    assert simulator.expectations(observables[:1]).values(np.zeros((1, 0))) == 2
    assert simulator.expectations(observables).values(np.zeros((0, 0))).shape == (0, 3)
