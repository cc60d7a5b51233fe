"""Every kind of sweep and size of tile, and what is kept between calls."""

import numpy as np
import pytest
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library import efficient_su2, n_local, real_amplitudes, zz_feature_map

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector.expectation import ConeExpectations
from qiskit_fsmetric._sim.statevector.half_angles import half_angles
from qiskit_fsmetric._sim.statevector.rotations import evolve, unwind
from qiskit_fsmetric._sim.statevector.schedule import Schedule
from qiskit_fsmetric._util import threads
from tests import reference


def random_paulis(width, count, diagonal_share, rng):
    x, z = rng.integers(1 << width, size=(2, count))
    x &= (2 << np.minimum(np.arange(count) // 2, width)) - 1
    x[rng.random(count // 10).repeat(10) < diagonal_share] = 0
    phase = (np.bitwise_count(x & z) + 2 * rng.integers(2, size=count)) & 3
    return np.stack([x, z, phase], axis=1)


def turned(pauli, state):
    """Return −iP·state."""
    x, z, phase = pauli.tolist()
    source = np.arange(len(state)) ^ x
    return 1j ** (phase - 1) * (-1.0) ** np.bitwise_count(source & z) * state[source]


@pytest.mark.parametrize("diagonal_share", [0, 0.5])
@pytest.mark.parametrize(("width", "rows"), [(2, 3), (5, 9), (9, 1), (10, 11), (13, 5), (15, 1)])
def test_both_directions_match_one_rotation_at_a_time(width, rows, diagonal_share):
    rng = np.random.default_rng(width)
    paulis = random_paulis(width, 120, diagonal_share, rng)
    angles = rng.uniform(-3, 3, (rows, 120))
    angles[-1, 40:80] = np.pi * (1 - 1e-15)  # huge tangents, which force a rescaling
    states = np.zeros((rows, 1 << width), complex)
    states[:, 0] = 1
    ket, plan = states[-1].copy(), Schedule(paulis)
    evolve(states, plan, half_angles(angles))
    for pauli, half in zip(paulis, angles[-1] / 2, strict=True):
        ket = np.cos(half) * ket + np.sin(half) * turned(pauli, ket)
    assert abs(np.vdot(states[-1], ket)) == pytest.approx(1, abs=1e-12)
    np.testing.assert_allclose(np.linalg.norm(states, axis=1), 1, atol=1e-12)

    costates = rng.normal(size=(rows, 2 << width)).view(complex)
    ket, bra, expected = states[-1].copy(), costates[-1].copy(), []
    for pauli, half in zip(paulis[::-1], angles[-1, ::-1] / 2, strict=True):
        expected.append(np.vdot(bra, turned(pauli, ket)).real)
        ket, bra = (np.cos(half) * v - np.sin(half) * turned(pauli, v) for v in (ket, bra))
    gradient = np.zeros_like(angles)
    unwind(states, costates, plan, half_angles(angles), gradient)
    np.testing.assert_allclose(gradient[-1], expected[::-1], atol=1e-11)
    np.testing.assert_allclose(abs(states[:, 0]), 1, atol=1e-12)


def dense_phases(width):
    circuit, (a, b, c) = QuantumCircuit(width), ParameterVector("t", 3)
    for angle in (a, b):
        circuit.ry(c, range(width))
        for first, second in zip(*np.triu_indices(width, 1), strict=True):
            circuit.rzz(angle * float((1 + first) / (1 + second)), first, second)
    circuit.rx(c, range(width))
    return circuit


@pytest.mark.parametrize(
    "circuit",
    [dense_phases(9), n_local(3, "ry", "crx", reps=1), zz_feature_map(4), zz_feature_map(3, 1)],
)
def test_gradients_and_metrics_match_the_reference(circuit):
    rng = np.random.default_rng(0)
    rows = rng.uniform(0, 1, (10, circuit.num_parameters))
    observable = reference.random_observable(circuit.num_qubits, rng, terms=12)
    gradients = ConeExpectations(lower(circuit), [observable]).gradients(rows)
    expected = reference.gradient(circuit, observable, rows[-1])
    np.testing.assert_allclose(gradients[-1], expected, atol=1e-7)
    metrics = fsm.metric_tensor(circuit, rows)
    np.testing.assert_allclose(metrics[-1], reference.metric(circuit, rows[-1]), atol=1e-6)


def test_one_of_several_like_expressions_is_named_outside_its_domain():
    circuit = QuantumCircuit(2)
    for qubit, name in enumerate("ab"):
        circuit.ry(Parameter(name).log(), qubit)
    with pytest.raises(fsm.InputError, match=r"log\(b\)"):
        fsm.metric_tensor(circuit, [1.0, -1.0])


def test_a_changed_circuit_is_not_taken_for_the_last_one():
    a, b = Parameter("a"), Parameter("b")
    circuit = QuantumCircuit(2)
    circuit.ry(a, 0)
    circuit.rx(0.3, 0)
    circuit.rz(2 * b, 0)
    for position, angle, qubit in ((1, 0.4, 0), (2, 3 * b, 0), (2, 3 * b, 1), (0, a + b, 0)):
        before = lower(circuit)
        assert lower(circuit.copy()).angles is before.angles
        fsm.metric_tensor(circuit, [0.5, 0.7])
        gate = circuit.data[position].operation.base_class(angle)
        circuit.data[position] = (gate, [qubit], [])
        found = fsm.metric_tensor(circuit, [0.5, 0.7])
        np.testing.assert_allclose(found, reference.metric(circuit, [0.5, 0.7]), atol=1e-9)
        assert fsm.metric_tensor(circuit, [0.5, 0.7], wrt=[b]) == pytest.approx(found[1, 1])


def test_a_remembered_program_has_the_callers_circuit_and_wires():
    first = real_amplitudes(2)
    second = first.copy()
    lower(first, logical_wires=[1, 0])
    assert lower(second).circuit is second
    assert lower(second).logical_wires == (0, 1)


def test_spare_threads_go_to_nested_work_and_change_no_result(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 6)
    assert threads.map_chunks(lambda *_: threads.thread_count(), 2, 1) == [3, 3]
    circuit = efficient_su2(14, reps=2)
    rows = np.random.default_rng(0).uniform(0, 6, (2, circuit.num_parameters))
    shared = fsm.metric_tensor(circuit, rows)
    with threads.thread_limit(1):
        np.testing.assert_array_equal(fsm.metric_tensor(circuit, rows), shared)
    direction = np.random.default_rng(1).normal(size=circuit.num_parameters) / 10
    slope = reference.differentiate(
        lambda t: reference.state(circuit, rows[0] + t * direction), [0]
    )
    along = np.vdot(reference.state(circuit, rows[0]), slope[0])
    expected = np.vdot(slope, slope).real - abs(along) ** 2
    assert direction @ shared[0] @ direction == pytest.approx(expected, abs=1e-9)
