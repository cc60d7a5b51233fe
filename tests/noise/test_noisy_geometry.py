import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2
from scipy.linalg import solve_continuous_lyapunov

import qiskit_fsmetric as fsm
from qiskit_fsmetric.measures.sampling import Sampler
from tests.noise.reference import line_device, noisy_states


def routed(kind, strength=1.0):
    """Two qubits with an ancilla between them, a shared parameter and a nonlinear angle."""
    a, b, c = Parameter("a"), Parameter("b"), Parameter("c")
    circuit = QuantumCircuit(2)
    circuit.ry(a, 0)
    circuit.rx(b * c, 1)
    circuit.rzz(c / 2, 0, 1)
    circuit.delay(1500, 0)
    circuit.rx(a + b, 0)
    target = line_device(3, kind, strength=strength)
    options = {"initial_layout": [2, 0], "optimization_level": 3, "seed_transpiler": 0}
    return transpile(circuit, target=target, **options), target


@pytest.mark.parametrize("kind", ["cz", "ecr", "fractional"])
def test_the_bures_metric_matches_logarithmic_derivatives(kind):
    circuit, target = routed(kind)
    values, steps = np.array([0.4, 1.1, 2.3]), 1e-5 * np.eye(3)
    state, *shifted = noisy_states(circuit, target, [values, *(values + steps), *(values - steps)])
    slopes = (np.array(shifted[:3]) - shifted[3:]) / 2e-5
    logarithmic = [solve_continuous_lyapunov(state, 2 * slope) for slope in slopes]
    metric = np.einsum("iab,jba->ij", slopes, logarithmic).real / 4
    result = fsm.conditioning(circuit, values, noise=target)
    np.testing.assert_allclose(np.sort(result.eigenvalues), np.linalg.eigvalsh(metric), atol=1e-8)
    diagonal = fsm.conditioning(circuit, values, approx="diag", noise=target)
    np.testing.assert_allclose(np.sort(diagonal.eigenvalues), np.sort(np.diag(metric)), atol=1e-8)


def test_overlaps_are_those_of_the_logical_qubits():
    circuit, target = routed("ecr")
    sampler = Sampler(tuple(circuit.parameters), None, 2)
    first, second = (noisy_states(circuit, target, sampler.rows(0, 30, k)) for k in (0, 1))
    result = fsm.expressibility(circuit, pairs=30, noise=target, seed=2)
    np.testing.assert_allclose(result.fidelities, np.einsum("kab,kba->k", first, second).real)


def test_without_errors_the_geometry_is_ideal():
    circuit, target = routed("cz", strength=0)
    noisy, ideal = (fsm.conditioning(circuit, samples=3, seed=0, noise=n) for n in (target, None))
    assert noisy.log_kappa == pytest.approx(ideal.log_kappa)
    noisy, ideal = (fsm.expressibility(circuit, pairs=30, seed=0, noise=n) for n in (target, None))
    np.testing.assert_allclose(noisy.fidelities, ideal.fidelities, atol=1e-12)


def test_too_many_active_qubits_are_refused():
    target = line_device(13)
    circuit = transpile(efficient_su2(13, reps=1, entanglement="linear"), target=target)
    for measure in (fsm.conditioning, fsm.expressibility):
        with pytest.raises(fsm.LimitError, match="13 active qubits"):
            measure(circuit, noise=target)


@pytest.mark.parametrize("approx", ["full", "block-diag"])
def test_a_ring_routed_through_ancillas_has_the_pure_metric_without_errors(approx):
    target, logical = line_device(7, strength=0), fsm.ansatz.hea_ring(5, reps=2)
    circuit = transpile(logical, target=target, initial_layout=[0, 1, 3, 4, 6], seed_transpiler=0)
    values = np.random.default_rng(0).normal(size=circuit.num_parameters)
    noisy, ideal = (
        fsm.conditioning(circuit, values, approx=approx, noise=noise) for noise in (target, None)
    )
    np.testing.assert_allclose(noisy.eigenvalues, ideal.eigenvalues, atol=1e-9)


def test_qubits_without_two_qubit_gates_have_their_overlaps_too():
    target = line_device(3, "fractional")
    circuit = QuantumCircuit(3)
    circuit.rx(Parameter("a"), 1)
    circuit.sx(2)
    circuit = transpile(circuit, target=target, initial_layout=range(3))
    result = fsm.expressibility(circuit, pairs=4, noise=target, seed=0)
    sampler = Sampler(tuple(circuit.parameters), None, 0)
    first, second = (noisy_states(circuit, target, sampler.rows(0, 4, k)) for k in (0, 1))
    np.testing.assert_allclose(result.fidelities, np.einsum("kab,kba->k", first, second).real)
