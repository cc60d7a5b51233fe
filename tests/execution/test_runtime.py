"""The real runtime client: in local mode."""

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import Batch, EstimatorV2, Session
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution.run import Run
from tests.examples import ANSATZ, ISING, Hardware, Service, reference_jacobian, reference_values

SEEDED = {"resilience_level": 0, "simulator": {"seed_simulator": 1}}
POINT = np.array([0.4, -1.1, 0.8, 0.3])


def test_values_and_gradients_agree_within_shot_noise():
    estimator = EstimatorV2(AerSimulator(method="matrix_product_state"), SEEDED)
    layer = fsm.CircuitLayer(
        ANSATZ, [], ISING, initial_weights=POINT, estimator=estimator, shots=2500
    )
    value = layer()
    value.backward()
    five_sigma = 5 * np.sqrt(2 / 2500)
    assert value.item() == pytest.approx(
        reference_values(ANSATZ, [ISING], POINT)[0], abs=five_sigma
    )
    expected = reference_jacobian(ANSATZ, [ISING], POINT)[0]
    np.testing.assert_allclose(layer.weight.grad, expected, atol=five_sigma / np.sqrt(2))


def test_a_small_model_learns_on_a_noisy_fake_backend():
    x, circuit = Parameter("x"), QuantumCircuit(2)
    circuit.ry(x, 0)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, 1)
    estimator = EstimatorV2(FakeManilaV2(), SEEDED)
    layer = fsm.CircuitLayer(circuit, [x], "ZI", estimator=estimator, shots=512, seed=0)
    data = torch.tensor([[0.0], [1.0]])
    optimizer, losses = torch.optim.SGD(layer.parameters(), lr=0.8), []
    for _ in range(4):
        optimizer.zero_grad()
        loss = (layer(data) - torch.cos(data + 1)).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 10


@pytest.mark.parametrize("mode", [Session, Batch])
def test_sessions_and_batches_measure_the_metric(mode):
    with mode(FakeManilaV2()) as opened:
        result = fsm.minimize(
            ANSATZ, "ZZ", backend=opened, optimizer="natural-gradient", steps=1, shots=256
        )
    assert result.history[0] > 0.7
    assert np.isfinite(result.x).all()


def test_a_large_fake_backend_samples_repeatably():
    backend = FakeFez()
    first, second = (
        fsm.minimize(ANSATZ, ISING, initial_point=POINT, steps=0, backend=backend, seed=3).fun
        for _ in range(2)
    )
    assert first == second == pytest.approx(reference_values(ANSATZ, [ISING], POINT)[0], abs=0.2)


def test_pubs_are_checked_before_they_are_submitted(tmp_path):
    service = Service()
    foreign = transpile(ANSATZ, GenericBackendV2(5, seed=0), initial_layout=[0, 4])
    with pytest.raises(fsm.InputError, match=r"cx on qubits \[0, 4\] is not supported"):
        fsm.minimize(foreign, ISING, estimator=Hardware(service), checkpoint=tmp_path)
    undefined = QuantumCircuit(1)
    undefined.ry(Parameter("a").log(), 0)
    with pytest.raises(fsm.InputError):
        fsm.minimize(
            undefined,
            "Z",
            initial_point=[0],
            steps=1,
            estimator=Hardware(service),
            checkpoint=tmp_path,
        )
    assert not service.submitted


def test_rzz_angles_are_folded_into_range():
    backend = GenericBackendV2(2, ["rx", "rz", "x", "sx", "rzz", "cz"], seed=0)
    circuit = QuantumCircuit(2)
    circuit.rzz(Parameter("a"), 0, 1)
    run = Run("test", {}, backend=backend)
    pub = run.experiment(circuit, [ISING], placed=True).pub(np.linspace(-7, 7, 15)[:, None])
    bound = pub.parameter_values.bind_all(pub.circuit).ravel()
    angles = [gate.params[0] for each in bound for gate in each.data if gate.name == "rzz"]
    assert len(angles) == 15
    assert 0 <= min(angles) <= max(angles) <= np.pi / 2
    with pytest.raises(fsm.InputError, match=r"rzz\(-2\)"):
        run.experiment(circuit.assign_parameters([-2]), [ISING], placed=True)
