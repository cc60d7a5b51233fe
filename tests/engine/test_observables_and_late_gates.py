"""Small terms, projectors, gates that are defined once bound, and wide shared parameters."""

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import HamiltonianGate, efficient_su2, real_amplitudes
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import (
    Pauli,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_hermitian,
)
from qiskit_machine_learning.circuit.library import raw_feature_vector

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._sim import FubiniStudyMetric, simulator
from qiskit_fsmetric._util import limits

T = Parameter("t")


def estimate(circuit, observable, values, **options):
    return fsm.ExactEstimator(**options).run([(circuit, observable, values)]).result()[0].data.evs


def rotated(width):
    circuit = QuantumCircuit(width)
    circuit.ry(T, range(width))
    return circuit


def slopes(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / step / 2


SMALL = [("Z", 2e-8), ("X", 9e-9)]


@pytest.mark.parametrize("form", [list, dict, SparsePauliOp.from_list, SparseObservable.from_list])
def test_the_estimator_keeps_small_terms(form):
    expected = 2e-8 * np.cos(1.5) + 9e-9 * np.sin(1.5)
    for values in ([1.5], {T: 1.5}):
        np.testing.assert_allclose(estimate(rotated(1), form(SMALL), values), expected)
    sampled = estimate(rotated(1), [form(SMALL), {Pauli("-X"): 1e-12}], [1.5], shots=10**12)
    np.testing.assert_allclose(sampled, [expected, -1e-12 * np.sin(1.5)], rtol=1e-4)


@pytest.mark.parametrize("scale", [1, 1e-9, 1e-30])
def test_small_terms_pass_through_other_estimators(scale):
    observable = scale * SparsePauliOp.from_list(SMALL)
    layer = fsm.CircuitLayer(
        rotated(1), None, observable, initial_weights=[1.5], estimator=StatevectorEstimator()
    )
    value = layer()
    value.backward()
    np.testing.assert_allclose(value.item(), scale * (2e-8 * np.cos(1.5) + 9e-9 * np.sin(1.5)))
    np.testing.assert_allclose(layer.weight.grad, scale * (9e-9 * np.cos(1.5) - 2e-8 * np.sin(1.5)))


def test_a_projector_on_twenty_qubits():
    circuit, projector = rotated(20), SparseObservable("0" * 20)
    np.testing.assert_allclose(estimate(circuit, projector, [0.3]), np.cos(0.15) ** 40)
    layer = fsm.CircuitLayer(circuit, None, "0" * 20, initial_weights=[0.3])
    layer().backward()
    np.testing.assert_allclose(layer.weight.grad, -20 * np.cos(0.15) ** 39 * np.sin(0.15))
    with pytest.raises(fsm.LimitError, match="20 projectors"):
        fsm.CircuitLayer(circuit, None, projector, shots=100)


@pytest.mark.parametrize("seed", range(8))
def test_projectors_equal_their_pauli_sums(seed):
    rng = np.random.default_rng(seed)
    circuit = QuantumCircuit(5)
    circuit.compose(efficient_su2(2 + seed % 4, reps=1), range(2 + seed % 4), inplace=True)
    circuit.compose(random_clifford(5, seed).to_circuit(), inplace=True)
    labels = ["".join(rng.choice(list("IXYZ01+-rl"), 5)) for _ in range(24)]
    whole = [
        SparseObservable.from_list(list(zip(part, rng.normal(size=12), strict=True)))
        for part in (labels[:12], labels[12:])
    ]
    expanded = [SparsePauliOp.from_sparse_observable(observable) for observable in whole]
    rows, weights = rng.normal(size=(3, circuit.num_parameters)), rng.normal(size=(3, 2))
    engine = simulator(lower(circuit))
    for count in (1, 2):
        ours, paulis = (engine.expectations(each[:count]) for each in (whole, expanded))
        np.testing.assert_allclose(ours.values(rows), paulis.values(rows), atol=1e-12)
        pairs = (each.values_and_gradients(rows, weights[:, :count]) for each in (ours, paulis))
        for got, expected in zip(*pairs, strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-12)


@pytest.mark.parametrize("matrix", [Pauli("IIX").to_matrix(), random_hermitian(8, seed=1).data])
@pytest.mark.parametrize("estimator", [None, StatevectorEstimator()])
def test_hamiltonian_gates_take_a_symbolic_time(matrix, estimator):
    circuit = QuantumCircuit(3)
    circuit.append(HamiltonianGate(matrix, 2 * T), [0, 2, 1])

    def exact(point):
        return Statevector(circuit.assign_parameters(point)).expectation_value(Pauli("IZZ")).real

    layer = fsm.CircuitLayer(circuit, None, "IZZ", initial_weights=[0.4], estimator=estimator)
    value = layer()
    value.backward()
    np.testing.assert_allclose([value.item(), estimate(circuit, "IZZ", [0.4])], exact([0.4]))
    np.testing.assert_allclose(layer.weight.grad, slopes(exact, np.array([0.4])), atol=1e-7)


@pytest.mark.parametrize(("qubits", "options"), [(1, {}), (4, {}), (2, {"shots": 10**15})])
def test_amplitude_encoded_inputs(qubits, options, tmp_path):
    size, rng = 2**qubits, np.random.default_rng(qubits)
    encoding, ansatz = raw_feature_vector(size), real_amplitudes(qubits, reps=1)
    circuit = QuantumCircuit(qubits)
    circuit.append(encoding.to_instruction(), circuit.qubits)
    circuit.compose(ansatz, inplace=True)
    weights, label = rng.normal(size=ansatz.num_parameters), "XZIZ"[:qubits]
    layer = fsm.CircuitLayer(
        circuit, encoding.parameters, label, initial_weights=weights, checkpoint=tmp_path, **options
    )

    def exact(x):
        state = Statevector(x / np.linalg.norm(x)).evolve(ansatz.assign_parameters(weights))
        return state.expectation_value(Pauli(label)).real

    # Rows with zeros are where the usual angles have no derivative.
    data = np.vstack([rng.normal(size=size), np.eye(size)[0], -3 * np.eye(size)[-1], np.ones(size)])
    x = torch.tensor(data, requires_grad=True)
    values = layer(x)
    values.sum().backward()
    np.testing.assert_allclose(values.detach()[:, 0], [exact(row) for row in data], atol=1e-6)
    np.testing.assert_allclose(x.grad, [slopes(exact, row) for row in data], atol=1e-6)
    if not options:
        assert torch.autograd.gradgradcheck(layer, x[:2], fast_mode=True)
    with pytest.raises(fsm.InputError, match="amplitude encoding"):
        layer(np.zeros(size))


def test_amplitudes_have_symbolic_angles_and_a_metric():
    program = lower(raw_feature_vector(4))
    x = np.array([0.5, -1.0, 0.0, 2.0])
    for source in program.angles.expressions:
        symbolic = source.symbolic.bind_all(dict(zip(program.parameters, x, strict=True)))
        np.testing.assert_allclose(symbolic, source.evaluate(x[None])[0])
    expected = (np.eye(4) - np.outer(x, x) / (x @ x)) / (x @ x)
    np.testing.assert_allclose(fsm.metric_tensor(raw_feature_vector(4), x), expected, atol=1e-12)


def test_the_estimator_binds_a_gate_that_only_its_author_can_define():
    class Squared(Gate):
        def _define(self):
            self.definition = QuantumCircuit(1)
            self.definition.ry(float(self.params[0]) ** 2, 0)

    circuit = QuantumCircuit(1)
    circuit.append(Squared("squared", 1, [T]), [0])
    encoding = raw_feature_vector(2)
    for _ in range(2):
        np.testing.assert_allclose(estimate(circuit, "Z", [[0.5], [2]]), np.cos([0.25, 4]))
        np.testing.assert_allclose(estimate(encoding, "X", [3, 4]), 24 / 25)


def ring_qaoa(nodes, coupling=lambda gamma: gamma):
    gamma, beta = ParameterVector("p", 2)
    circuit = QuantumCircuit(nodes)
    circuit.h(range(nodes))
    for node in range(nodes):
        circuit.rzz(coupling(gamma), node, (node + 1) % nodes)
    circuit.rx(beta, range(nodes))
    edges = [("ZZ", [node, (node + 1) % nodes], 1) for node in range(nodes)]
    return circuit, SparsePauliOp.from_sparse_list(edges, nodes)


def test_natural_gradient_on_a_hundred_nodes():
    circuit, cut = ring_qaoa(100)
    point = [0.4, -0.3]
    per_node = fsm.metric_tensor(ring_qaoa(10)[0], point) / 10
    np.testing.assert_allclose(fsm.metric_tensor(circuit, point) / 100, per_node, atol=1e-12)
    result = fsm.minimize(circuit, cut, optimizer="natural-gradient", initial_point=point, steps=4)
    assert result.fun < result.history[0]


def test_the_metric_by_gate_angles_has_the_same_derivative(monkeypatch):
    circuit = QuantumCircuit(16)
    circuit.ry(0.4, range(16))
    program = lower(circuit.compose(ring_qaoa(16, lambda gamma: gamma.sin())[0]))
    rng = np.random.default_rng(0)
    rows, cotangent = rng.normal(size=(2, 2)), rng.normal(size=(2, 2, 2))
    whole = FubiniStudyMetric(program, [1, 0])
    monkeypatch.setattr(limits, "MAX_QUBITS", 13)
    split = FubiniStudyMetric(program, [1, 0])
    np.testing.assert_allclose(split.values(rows), whole.values(rows), atol=1e-12)
    np.testing.assert_allclose(
        split.backward(rows, cotangent), whole.backward(rows, cotangent), atol=1e-12
    )


def test_a_metric_that_is_too_wide_names_the_remedy():
    circuit = efficient_su2(40, reps=1, entanglement="linear")
    with pytest.raises(fsm.LimitError, match="approx"):
        fsm.minimize(circuit, "I" * 39 + "Z", optimizer="natural-gradient", steps=1)
