import copy

import numpy as np
import pandas as pd
import pytest
import torch
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorEstimator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer.primitives import EstimatorV2 as AerEstimator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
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

WEIGHTS = np.array([0.4, -1.1, 0.8])


@pytest.mark.parametrize(
    "where",
    [
        dict,
        lambda: {"estimator": StatevectorEstimator()},
        lambda: {"estimator": AerEstimator()},
        lambda: {"estimator": AerEstimator(), "backend": FakeManilaV2()},
        lambda: {
            "estimator": AerEstimator(),
            "backend": GenericBackendV2(3, ["rx", "rz", "x", "sx", "rzz", "cz"], seed=0),
        },
    ],
    ids=["engine", "statevector", "aer", "routed", "fractional"],
)
def test_values_and_gradients_match_finite_differences(where):
    circuit, inputs = awkward_circuit()
    layer = fsm.CircuitLayer(circuit, inputs, OBSERVABLES, initial_weights=WEIGHTS, **where())
    x = torch.tensor([[0.3], [-2.0]], dtype=torch.float64, requires_grad=True)
    cotangent = np.array([[1.0, 2.0], [-0.5, 0.7]])
    values = layer(x)
    values.backward(torch.tensor(cotangent))
    rows = [np.append(WEIGHTS, value) for value in (0.3, -2.0)]
    expected = [reference_values(circuit, OBSERVABLES, row) for row in rows]
    jacobians = [reference_jacobian(circuit, OBSERVABLES, row) for row in rows]
    gradients = np.einsum("bk,bkp->bp", cotangent, jacobians)
    np.testing.assert_allclose(values.detach(), expected, atol=1e-9)
    np.testing.assert_allclose(layer.weight.grad, gradients[:, :3].sum(0), atol=1e-7)
    np.testing.assert_allclose(x.grad, gradients[:, 3:], atol=1e-7)


@pytest.mark.parametrize("estimator", [None, StatevectorEstimator()])
def test_controlled_rotation_in_a_batch_of_equal_rows(estimator):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.crx(Parameter("a"), 0, 1)
    circuit.measure_all()
    layer = fsm.CircuitLayer(circuit, [], "IX", initial_weights=[np.pi / 4], estimator=estimator)
    layer(torch.empty(20, 0)).sum().backward()
    assert layer.weight.grad.item() == pytest.approx(20 * -0.5 * np.sin(np.pi / 8))
    assert layer().item() == pytest.approx(np.cos(np.pi / 8))


@pytest.mark.parametrize("estimator", [None, AerEstimator()])
def test_a_transpiled_circuit_gives_the_logical_values(estimator):
    isa = transpile(ANSATZ, FakeManilaV2(), initial_layout=[4, 2], seed_transpiler=0)
    point = np.array([0.1, 0.7, -0.4, 1.3])
    layer = fsm.CircuitLayer(isa, [], ISING, initial_weights=point, estimator=estimator)
    assert layer().item() == pytest.approx(reference_values(ANSATZ, [ISING], point)[0])


@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_any_leading_shape_and_single_precision(shape):
    circuit, inputs = awkward_circuit()
    model = torch.nn.Sequential(
        torch.nn.Linear(5, 1), fsm.CircuitLayer(circuit, inputs, OBSERVABLES), torch.nn.Linear(2, 4)
    )
    output = copy.deepcopy(model)(torch.ones(*shape, 5))
    output.sum().backward()
    assert output.shape == (*shape, 4)
    assert [name for name, _ in model[1].named_parameters()] == ["weight"]


def test_spsa_is_right_on_average_and_resumes_from_its_state():
    circuit, inputs = awkward_circuit()
    layer = fsm.CircuitLayer(
        circuit, inputs, OBSERVABLES[1], initial_weights=WEIGHTS, gradient="spsa", seed=0
    )
    x = torch.full((4000, 1), 0.3, dtype=torch.float64)
    layer(x).mean().backward()
    exact = reference_jacobian(circuit, OBSERVABLES[1:], np.append(WEIGHTS, 0.3))[0, :3]
    np.testing.assert_allclose(layer.weight.grad, exact, atol=0.05)
    resumed = fsm.CircuitLayer(circuit, inputs, OBSERVABLES[1], gradient="spsa")
    resumed.load_state_dict(layer.state_dict())
    first, second = (torch.autograd.grad(m(x[:9]).sum(), m.weight)[0] for m in (layer, resumed))
    assert torch.equal(first, second)


def test_the_meta_model_adds_frozen_offsets_to_the_weights():
    circuit, inputs, _ = fsm.ansatz.sculpture(2, 1)
    data = np.random.default_rng(0).normal(50, 10, size=(8, 2))
    meta = fsm.Sculpture(circuit, inputs, seed=0)
    meta.fit(data, steps=2)
    layer = fsm.CircuitLayer(circuit, inputs, ISING, meta=meta, meta_scale=0.5)
    rows = meta.values(data, task=layer.weight, meta_scale=0.5)
    expected = [reference_values(circuit, [ISING], row) for row in rows]
    np.testing.assert_allclose(layer(data).detach(), expected, atol=1e-10)
    assert list(layer.state_dict()) == ["weight"]
    assert all(parameter.requires_grad for parameter in meta.parameters())
    assert torch.autograd.gradcheck(layer, torch.tensor(data[:2] * 0.1 + 45, requires_grad=True))


def test_a_step_is_one_job_and_costs_what_was_said(tmp_path):
    service = Service()
    inputs = ANSATZ.parameters[:1]
    layer = fsm.CircuitLayer(
        ANSATZ, inputs, ISING, estimator=Hardware(service), checkpoint=tmp_path
    )
    layer(torch.ones(3, 1)).sum().backward()
    with torch.no_grad():
        layer(torch.ones(3, 1))
    assert [job.pubs[0].shape for job in service.submitted] == [(3 * 7, 1), (3, 1)]
    assert layer.cost(3).circuits == 3 * 7 * 2
    assert layer.run.jobs.spent == pytest.approx((layer.cost(3) + layer.cost(3, False)).seconds)


def test_a_users_own_loop_is_recorded_and_held_to_the_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    service = Service()

    def loop():
        layer = fsm.CircuitLayer(ANSATZ, [], ISING, estimator=Hardware(service), seed=0)
        for _ in range(100):
            layer()

    for _ in range(2):
        with pytest.raises(fsm.BudgetError, match=r"budget is 10\.0 min"):
            loop()
        assert len(service.submitted) == 21  # 18 circuits of 4,096 shots take about 28 s


def test_layers_can_share_a_directory(tmp_path):
    service = Service()
    for _ in range(2):
        for seed, observable in enumerate(["ZZ", "XX"]):
            where = {"estimator": Hardware(service), "checkpoint": tmp_path}
            fsm.CircuitLayer(ANSATZ, [], observable, seed=seed, **where)()
    assert len(service.submitted) == 2


def test_bad_input():
    circuit, inputs = awkward_circuit()
    layer = fsm.CircuitLayer(circuit, inputs, OBSERVABLES)
    for call, message in [
        (lambda: layer(torch.ones(4, 2)), r"shape \(\.\.\., 1\)"),
        (lambda: layer(torch.tensor([torch.nan])), "finite"),
        (lambda: fsm.CircuitLayer(circuit, inputs, []), "at least one"),
        (lambda: fsm.CircuitLayer(circuit, inputs, "ZZZ", gradient="spas"), "'spsa'"),
        (lambda: fsm.CircuitLayer(circuit, inputs, "ZZZ", initial_weights=[1]), "3 weights"),
        (lambda: fsm.CircuitLayer(circuit, inputs, "ZZZ", estimator="aer"), "EstimatorV2"),
        (lambda: fsm.CircuitLayer(circuit, inputs, "ZZZ", backend="ibm_fez"), "backend must"),
    ]:
        with pytest.raises(fsm.InputError, match=message):
            call()


def test_named_columns_are_matched_to_the_meta_models():
    circuit, inputs, _ = fsm.ansatz.sculpture(2, 1)
    table = pd.DataFrame({"age": [20.0, 50, 80], "dose": [3.0, 1, 2]})
    meta = fsm.Sculpture(circuit, inputs, seed=0)
    meta.fit(table, steps=0)
    layer = fsm.CircuitLayer(circuit, inputs, ISING, meta=meta)
    assert torch.equal(layer(table[["dose", "age"]]), layer(table.to_numpy()))
    with pytest.raises(fsm.FSMetricError, match="dose"):
        layer(table.rename(columns={"dose": "weight"}))


def test_a_layers_weights_can_be_passed_on_as_values():
    layer = fsm.CircuitLayer(ANSATZ, [], ISING)
    result = fsm.minimize(ANSATZ, ISING, initial_point=layer.weight, steps=0)
    assert result.fun == pytest.approx(layer().item())
    assert fsm.metric_tensor(ANSATZ, layer.weight).shape == (4, 4)
