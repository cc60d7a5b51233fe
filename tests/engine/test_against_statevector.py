"""States, gradients and the metric against Qiskit's Statevector."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    InverseModifier,
    Parameter,
    ParameterVector,
    QuantumCircuit,
    library as lib,
)
from qiskit.quantum_info import SparsePauliOp, random_clifford, random_statevector, random_unitary

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector.expectation import ConeExpectations
from qiskit_fsmetric._sim.statevector.metric import FubiniStudyMetric
from tests import reference

seeds = st.integers(0, 2**32)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def assert_matches(circuit, rng, expected_from=None, values=None):
    model = expected_from or circuit
    values = rng.uniform(0.1, 0.9, circuit.num_parameters) if values is None else values
    observable = reference.random_observable(circuit.num_qubits, rng, terms=12)
    value, gradient = ConeExpectations(lower(circuit), [observable]).values_and_gradients(
        values[None]
    )
    assert_close(value[0, 0], reference.expectation(model, observable, values))
    assert_close(gradient[0], reference.gradient(model, observable, values))
    assert_close(fsm.metric_tensor(circuit, values), reference.metric(model, values))


def sandwiched(operation):
    """Put an operation between rotations, so that every part of it shows."""
    circuit = QuantumCircuit(max(operation.num_qubits, 1))
    before, after = Parameter("before"), Parameter("after")
    for qubit in range(circuit.num_qubits):
        circuit.u(before + qubit, 0.3 * qubit, 0.4, qubit)
    circuit.append(operation, range(operation.num_qubits))
    circuit.rx(after, 0)
    return circuit


@given(seeds, st.integers(1, 5))
def test_random_circuits(seed, num_qubits):
    rng = np.random.default_rng(seed)
    circuit = reference.random_circuit(num_qubits, 14, rng)
    assert_matches(circuit, rng, values=rng.uniform(-4, 4, 4))


@pytest.mark.parametrize("gate", reference.STANDARD_GATES, ids=lambda gate: gate.name)
def test_every_standard_gate(gate):
    assert_matches(sandwiched(gate), np.random.default_rng(0))


@pytest.mark.parametrize("num_qubits", [8, 11])
def test_states_larger_than_a_tile(num_qubits):
    rng = np.random.default_rng(num_qubits)
    circuit = lib.efficient_su2(num_qubits, reps=1).assign_parameters(
        rng.uniform(0, 6, 4 * num_qubits)
    )
    assert_matches(circuit.compose(reference.random_circuit(num_qubits, 25, rng, 3)), rng)


def nested_gate():
    a, b = Parameter("a"), Parameter("b")
    inner = QuantumCircuit(2, global_phase=a * b)
    inner.ry(a, 0)
    inner.crz(2 * b, 0, 1)
    outer = QuantumCircuit(2)
    outer.append(inner.to_gate(), [1, 0])
    outer.rxx(a - b, 0, 1)
    return outer.to_gate()


def impostor():
    body = QuantumCircuit(1, name="x")
    body.ry(0.7, 0)
    return body.to_gate()


OPERATIONS = {
    "nested": nested_gate,
    "inverse": lambda: nested_gate().inverse(),
    "controlled": lambda: nested_gate().control(1, ctrl_state=0, annotated=False),
    "annotated": lambda: AnnotatedOperation(
        lib.RYGate(Parameter("a")), [InverseModifier(), ControlModifier(2)]
    ),
    "open control": lambda: lib.CRXGate(Parameter("a"), ctrl_state=0),
    "mcx": lambda: lib.MCXGate(4),
    "unitary": lambda: lib.UnitaryGate(random_unitary(8, seed=1)),
    "clifford": lambda: random_clifford(3, seed=1),
    "qft": lambda: lib.QFTGate(3),
    "permutation": lambda: lib.PermutationGate([2, 0, 1]),
    "diagonal": lambda: lib.DiagonalGate(np.exp(1j * np.arange(4.0) ** 2)),
    "multiplexed": lambda: lib.UCRYGate([0.1, 0.5, 0.9, 1.7]),
    "custom gate with a standard name": impostor,
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_composite_operations(name):
    assert_matches(sandwiched(OPERATIONS[name]()), np.random.default_rng(1))


def test_pauli_evolution_means_its_product_formula():
    gate = lib.PauliEvolutionGate(SparsePauliOp(["XZ", "ZI", "YY"], [1, 0.5, -2]), Parameter("t"))
    circuit = sandwiched(gate)
    assert_matches(circuit, np.random.default_rng(2), expected_from=circuit.decompose())


@pytest.mark.parametrize("method", ["initialize", "prepare_state"])
def test_state_preparation(method):
    circuit = QuantumCircuit(3)
    getattr(circuit, method)(random_statevector(8, seed=3))
    rng = np.random.default_rng(3)
    assert_matches(circuit.compose(reference.random_circuit(3, 5, rng)), rng)


EXPRESSIONS = [
    lambda a, b: (a * b).tan() - 2 / (a + 1),
    lambda a, b: (a / 2).arcsin() * (b / 2).arccos() + (a - b).arctan(),
    lambda a, b: 2**a + a**b - (a + b).log() * (-b).exp(),
    lambda a, b: abs(a - 2) * (b - 2).sign() + a.cos() ** 2,
    lambda a, b: (1 - a * b) - (b - a.sin()) / (2 - b**0.5),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions_and_their_second_derivatives(expression):
    rng = np.random.default_rng(4)
    circuit = sandwiched(lib.RZZGate(expression(*ParameterVector("v", 2))))
    values = rng.uniform(0.4, 0.8, 4)
    assert_matches(circuit, rng, values=values)
    assert_backward_matches(FubiniStudyMetric(lower(circuit), range(4)), values, rng)


def assert_backward_matches(metric, values, rng):
    weights = rng.normal(size=(1, len(metric.columns), len(metric.columns)))
    expected = reference.differentiate(lambda v: (metric.values(v[None]) * weights).sum(), values)
    np.testing.assert_allclose(metric.backward(values[None], weights)[0], expected, atol=1e-8)


@given(seeds, st.sampled_from(["full", "block-diag", "diag"]))
def test_reverse_pass_of_the_metric(seed, approx):
    rng = np.random.default_rng(seed)
    program = lower(reference.random_circuit(4, 12, rng, parameters=5))
    assert_backward_matches(
        FubiniStudyMetric(program, [3, 0, 4, 1], approx), rng.uniform(-2, 2, 5), rng
    )


@pytest.mark.parametrize("angle", [np.pi, -np.pi, 0.0, 3 * np.pi, np.pi + 1e-9])
def test_many_half_turns_do_not_overflow(angle):
    circuit = lib.efficient_su2(2, reps=8)
    circuit.assign_parameters(list(ParameterVector("v", 12)) * 3, inplace=True)
    assert_matches(circuit, np.random.default_rng(5), values=np.full(12, angle))


def test_huge_angles():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("a"), 0)
    angles = np.array([[1e3], [1e5], [1e9], [-1e18]])
    values = ConeExpectations(lower(circuit), [SparsePauliOp("Z")]).values(angles)
    np.testing.assert_allclose(values, np.cos(angles), atol=1e-11)


def test_weighted_observables_in_a_batch():
    rng = np.random.default_rng(6)
    circuit = reference.random_circuit(3, 10, rng)
    observables = [reference.random_observable(3, rng) for _ in range(3)]
    rows, weights = rng.uniform(0, 6, (21, 4)), rng.normal(size=(21, 3))
    values, gradients = ConeExpectations(lower(circuit), observables).values_and_gradients(
        rows, weights
    )
    for row in (0, 8, 20):
        mixture = SparsePauliOp.sum([o * w for o, w in zip(observables, weights[row], strict=True)])
        assert_close(values[row] @ weights[row], reference.expectation(circuit, mixture, rows[row]))
        assert_close(gradients[row], reference.gradient(circuit, mixture, rows[row]))
