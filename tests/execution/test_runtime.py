"""The real runtime client: in local mode, and against a mock of the service."""

import copy
import pickle
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import (
    Batch,
    EstimatorV2,
    IBMBackend,
    QiskitRuntimeService,
    RuntimeJobV2,
    Session,
)
from qiskit_ibm_runtime.executor_estimator.prepare import prepare
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution import jobs
from qiskit_fsmetric.execution.fake_backends import TrimmedBackend
from qiskit_fsmetric.execution.run import Run
from tests.examples import (
    ANSATZ,
    ISING,
    OBSERVABLES,
    Hardware,
    Service,
    awkward_circuit,
    reference_jacobian,
    reference_values,
)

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


def test_trimming_a_fake_backend_keeps_the_noise_of_its_wires():
    backend = FakeManilaV2()
    circuit = transpile(ANSATZ.assign_parameters(POINT), backend, initial_layout=[2, 3])
    circuit.add_register(bits := ClassicalRegister(2))
    circuit.measure([2, 3], bits)
    whole, trimmed = (
        each.run(circuit, shots=5000, seed_simulator=1).result().get_counts()
        for each in (backend, TrimmedBackend(backend, frozenset({2, 3})))
    )
    assert whole == trimmed


def test_a_large_fake_backend_samples_repeatably():
    backend = FakeFez()
    first, second = (
        fsm.minimize(ANSATZ, ISING, initial_point=POINT, steps=0, backend=backend, seed=3).fun
        for _ in range(2)
    )
    assert first == second == pytest.approx(reference_values(ANSATZ, [ISING], POINT)[0], abs=0.2)


@pytest.mark.parametrize(
    "options",
    [
        {"resilience_level": 0},
        {"default_shots": 1000},
        {"resilience_level": 2, "default_precision": 0.1},
    ],
)
def test_the_stated_shots_are_those_that_the_client_submits(options):
    estimator = EstimatorV2(FakeManilaV2(), options)
    run = Run("test", {}, estimator=estimator)
    experiment = run.experiment(awkward_circuit()[0], OBSERVABLES, placed=False)
    program, _ = prepare([experiment.pub(np.tile(POINT, (3, 1)))], estimator.options)
    submitted = program.shots * sum(item.size() for item in program.items)
    assert run.jobs.cost([(experiment, 3)]).shots == submitted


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


@pytest.fixture
def ibm_backend(tmp_path, monkeypatch):
    """An IBMBackend on a mock service, whose jobs all fail."""
    monkeypatch.chdir(tmp_path)
    fake, api, service = FakeManilaV2(), MagicMock(), MagicMock(spec=QiskitRuntimeService)
    service.is_local, service.token = False, "secret-token"
    service._get_api_client().create_session.return_value = {"id": "session1"}
    api.job_get.return_value = {"state": {"status": "Failed", "reason": "the fridge is warm"}}
    api.job_results.return_value = ""
    api.job_metadata.return_value = {"usage": {"status": "complete", "qpu_charge_time_seconds": 3}}
    backend = IBMBackend(fake.configuration(), service, api)
    monkeypatch.setattr(backend, "properties", lambda *_, **__: fake.properties())
    service._run.return_value = RuntimeJobV2(backend, api, "abc", "executor", service)
    return backend


@pytest.mark.parametrize("mode", [None, Batch, Session])
def test_a_real_backend_is_budgeted_tagged_and_recorded_by_default(ibm_backend, mode, tmp_path):
    where = ibm_backend if mode is None else mode(ibm_backend)
    with pytest.raises(fsm.BudgetError):
        fsm.minimize(ANSATZ, ISING, backend=where)
    estimator = EstimatorV2(where, {"environment": {"job_tags": ["mine"]}})
    with pytest.raises(fsm.JobError, match=r"Job abc .*the fridge is warm"):
        fsm.minimize(ANSATZ, ISING, estimator=estimator, steps=1)
    (directory,) = (tmp_path / "fsmetric-runs").iterdir()
    (record,) = fsm.read_job_records(directory)
    assert (record.job_id, record.state, record.seconds) == ("abc", "failed", 3)
    (submission,) = ibm_backend.service._run.call_args_list
    assert submission.kwargs["options"]["job_tags"] == ["mine", record.tag]
    assert submission.kwargs.get("session_id") == (mode and "session1")
    assert estimator.options.environment.job_tags == ["mine"]
    assert not any(b"secret-token" in path.read_bytes() for path in directory.iterdir())


def test_a_model_on_hardware_shares_its_budget_with_copies_and_is_never_pickled(ibm_backend):
    layer = fsm.CircuitLayer(ANSATZ, [], ISING, backend=ibm_backend)
    assert copy.deepcopy(layer).run is layer.run
    with pytest.raises(fsm.InputError, match="token"):
        pickle.dumps(layer)


def test_a_session_is_charged_by_the_clock(ibm_backend, monkeypatch):
    clock = iter(range(0, 10**6, 400))
    monkeypatch.setattr(jobs, "monotonic", lambda: next(clock))
    estimator = Hardware(Service())
    estimator.mode = Batch(ibm_backend)
    assert fsm.minimize(ANSATZ, ISING, estimator=estimator, steps=4).nit == 4
    estimator.mode = Session(ibm_backend)
    with pytest.raises(fsm.BudgetError, match="are used"):
        fsm.minimize(ANSATZ, ISING, estimator=estimator, steps=4)
