import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from qiskit.circuit import Gate, Parameter, QuantumCircuit
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector import cones, expectation
from qiskit_fsmetric._sim.statevector.metric import FubiniStudyMetric
from qiskit_fsmetric._util.threads import map_chunks, thread_limit
from tests import reference


@pytest.mark.parametrize("approx", ["full", "block-diag"])
def test_light_cones_give_the_metric_of_the_whole_state(approx, monkeypatch):
    circuit = efficient_su2(13, reps=1, entanglement="pairwise")
    circuit.rzz(circuit.parameters[0] * circuit.parameters[30], 2, 3)
    program, rng = lower(circuit), np.random.default_rng(0)
    rows, weights = rng.uniform(0, 6, (1, 52)), rng.normal(size=(1, 52, 52))
    whole = FubiniStudyMetric(program, range(52), approx)
    monkeypatch.setattr(cones, "_SPLIT_ABOVE", 0)
    monkeypatch.setattr(cones, "_PIECE_QUBITS", 5)
    split = FubiniStudyMetric(program, range(52), approx)
    assert split.size < whole.size / 4
    np.testing.assert_allclose(split.values(rows), whole.values(rows), atol=1e-12)
    np.testing.assert_allclose(
        split.backward(rows, weights), whole.backward(rows, weights), atol=1e-11
    )


def test_terms_of_a_wide_observable_use_their_own_cones():
    width = 60
    circuit = QuantumCircuit(width)
    circuit.ry(Parameter("a"), range(width))
    circuit.cx(range(0, width, 2), range(1, width, 2))
    total = SparsePauliOp.from_sparse_list([("Z", [q], 1) for q in range(width)], width)
    engine = expectation.ConeExpectations(lower(circuit), [total])
    value, gradient = engine.values_and_gradients(np.array([[0.7]]))
    assert value[0, 0] == pytest.approx(30 * (np.cos(0.7) + np.cos(0.7) ** 2))
    assert gradient[0, 0] == pytest.approx(-30 * (np.sin(0.7) + np.sin(1.4)))


def test_one_large_state_is_shared_between_threads():
    circuit, rng = efficient_su2(17, reps=1), np.random.default_rng(1)
    observable = reference.random_observable(17, rng) + SparsePauliOp("Z" * 17)
    engine = expectation.ConeExpectations(lower(circuit), [observable])
    rows, direction = rng.uniform(0, 0.5, (1, 68)), rng.normal(size=68)
    value, gradient = engine.values_and_gradients(rows)
    assert value[0, 0] == pytest.approx(reference.expectation(circuit, observable, rows[0]))
    slope = reference.differentiate(lambda t: engine.values(rows + t * direction)[0, 0], [0.0])
    assert gradient[0] @ direction == pytest.approx(slope[0], abs=1e-9)
    with thread_limit(1):
        np.testing.assert_array_equal(engine.gradients(rows), gradient)


def fidelities(_=None):
    return fsm.expressibility(efficient_su2(6), pairs=1500, seed=5).fidelities


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_threads_and_forks_give_the_same_numbers():
    expected = fidelities()
    with thread_limit(1):
        results = [fidelities()]
    with ThreadPoolExecutor(4) as pool:
        results += pool.map(fidelities, range(4))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results.append(pool.apply_async(fidelities).get(timeout=120))
    for result in results:
        np.testing.assert_array_equal(result, expected)


def test_an_interrupt_stops_the_other_chunks():
    started = []

    def work(start, stop):
        started.append(start)
        if start == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_chunks(work, 10**6, 1)
    assert len(started) < 10**6


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fsm.expressibility(efficient_su2(40)), "40 qubits"),
        (lambda: fsm.conditioning(efficient_su2(40, entanglement="circular")), "qubits"),
        (lambda: fsm.conditioning(efficient_su2(24, entanglement="circular")), "GiB|hours"),
        (lambda: fsm.expressibility(efficient_su2(2), pairs=10**12), "GiB"),
        (lambda: fsm.expressibility(efficient_su2(25), pairs=10**6), "days|hours"),
    ],
)
def test_work_past_a_limit_is_refused(call, cause):
    with pytest.raises(fsm.LimitError, match=cause):
        call()


def measure_then_gate(circuit):
    circuit.measure(0, 0)
    circuit.h(0)


def branch(circuit):
    with circuit.if_test((0, 1)):
        circuit.x(0)


@pytest.mark.parametrize(
    ("extend", "cause"),
    [
        (measure_then_gate, "mid-circuit measurement"),
        (branch, "control flow"),
        (lambda circuit: circuit.reset(0), "reset"),
        (lambda circuit: circuit.append(Gate("mystery", 1, []), [0]), "mystery"),
        (lambda circuit: circuit.rx(np.nan, 0), "nan"),
        (lambda circuit: circuit.rx((circuit.parameters[0] - 2).log(), 0), "no finite real"),
    ],
)
def test_a_circuit_without_a_state_names_the_cause(extend, cause):
    circuit = QuantumCircuit(1, 1)
    circuit.ry(Parameter("a"), 0)
    extend(circuit)
    with pytest.raises(fsm.FSMetricError, match=cause):
        fsm.metric_tensor(circuit, [1.0])
