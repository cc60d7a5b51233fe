import subprocess
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import XXPlusYYGate, efficient_su2, qaoa_ansatz
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparseObservable, SparsePauliOp, Statevector
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.arguments import as_program
from qiskit_fsmetric.execution.evaluators import ShiftEvaluator
from qiskit_fsmetric.execution.run import Run
from qiskit_fsmetric.optimize.scipy_methods import METHODS
from tests.examples import ANSATZ, ISING, ISING_GROUND, reference_values

RING = SparsePauliOp(["IIZZ", "IZZI", "ZZII", "ZIIZ"])


@pytest.mark.parametrize("optimizer", ["adam", "natural-gradient", "SPSA", *METHODS])
def test_every_optimizer_finds_the_ground_state(optimizer):
    seen = []
    result = fsm.minimize(ANSATZ, ISING, optimizer=optimizer, callback=seen.append, seed=0)
    assert result.fun == pytest.approx(ISING_GROUND, abs=1e-3)
    assert result.fun == pytest.approx(reference_values(ANSATZ, [ISING], result.x)[0], abs=1e-12)
    start = reference_values(ANSATZ, [ISING], result.initial_point)[0]
    assert result.history.tolist() == pytest.approx([start, *(step.fun for step in seen)])
    assert [step.nit for step in seen] == list(range(1, result.nit + 1))


@pytest.mark.parametrize("optimizer", ["adam", "cobyla", "bfgs", "tnc", "trust-constr"])
def test_a_callback_can_stop_the_run(optimizer):
    def stop(step):
        if step.nit == 2:
            raise StopIteration

    result = fsm.minimize(ANSATZ, ISING, optimizer=optimizer, callback=stop, seed=0)
    assert (result.nit, result.success) == (2, False)
    assert result.fun == pytest.approx(reference_values(ANSATZ, [ISING], result.x)[0])


def test_the_default_start_keeps_a_reference_state():
    circuit = QuantumCircuit(4)
    circuit.x([0, 1])
    for index, angle in enumerate(ParameterVector("t", 60)):
        circuit.append(XXPlusYYGate(2 * angle), [index % 3, index % 3 + 1])
    start = fsm.minimize(circuit, RING, steps=0, seed=0).x
    assert Statevector(circuit.assign_parameters(start)).probabilities()[0b0011] > 0.95


def test_the_default_start_leaves_the_stationary_point_of_qaoa():
    circuit = qaoa_ansatz(RING, reps=1)
    assert fsm.minimize(circuit, RING, seed=0).fun == pytest.approx(-2, abs=1e-4)
    assert fsm.minimize(circuit, RING, initial_point="zeros", steps=0).fun == pytest.approx(0)


def test_a_sculpted_start_is_better_conditioned_than_a_uniform_one():
    circuit = efficient_su2(4, reps=1)
    starts = [
        fsm.minimize(circuit, RING, initial_point=name, steps=0, seed=0).x
        for name in ("sculpted", "uniform")
    ]
    sculpted, uniform = fsm.conditioning(circuit, starts).log_kappa
    assert sculpted < uniform - 1


def test_an_outside_estimator_takes_the_same_steps_as_the_engine():
    settings = {"optimizer": "natural-gradient", "options": {"approx": "block-diag"}, "steps": 3}
    inside = fsm.minimize(ANSATZ, ISING, **settings, seed=0)
    outside = fsm.minimize(ANSATZ, ISING, **settings, seed=0, estimator=StatevectorEstimator())
    np.testing.assert_allclose(outside.x, inside.x, atol=1e-9)


def measured_metric(circuit, point, **where):
    run = Run("test", {}, estimator=StatevectorEstimator(), **where)
    observable = SparsePauliOp("Z" * circuit.num_qubits)
    return ShiftEvaluator(as_program(circuit), [observable], run).descent(point, "block-diag")[2]


@pytest.mark.parametrize("where", [{}, {"backend": FakeManilaV2()}])
def test_the_measured_blocks_are_those_of_the_full_metric(where):
    circuit = efficient_su2(3, reps=1, entanglement="full")
    point = np.random.default_rng(0).uniform(0, 6, 12)
    expected = fsm.metric_tensor(circuit, point) * np.kron(np.eye(4), np.ones((3, 3)))
    np.testing.assert_allclose(measured_metric(circuit, point, **where), expected, atol=1e-9)


def test_the_measured_metric_sums_gates_that_share_a_parameter():
    circuit, point = qaoa_ansatz(RING, reps=2), np.array([0.3, 0.9, 0.5, 0.2])
    expected = np.diag(np.diag(fsm.metric_tensor(circuit, point)))
    np.testing.assert_allclose(measured_metric(circuit, point), expected, atol=1e-9)


def test_a_singular_metric_at_twenty_shots_gives_finite_steps():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    circuit.rz(Parameter("a"), 0)
    circuit.rz(-Parameter("b"), 0)
    settings = {"optimizer": "natural-gradient", "shots": 20, "steps": 40, "seed": 0}
    points = []
    result = fsm.minimize(circuit, "X", **settings, callback=lambda step: points.append(step.x))
    assert np.abs(np.diff(points, axis=0)).max() <= 0.5 + 1e-12
    assert np.cos(result.x[0] - result.x[1]) < -0.9
    np.testing.assert_array_equal(fsm.minimize(circuit, "X", **settings).x, result.x)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizer": "adma"}, "Did you mean 'adam'"),
        ({"initial_point": "sculpt"}, "Did you mean 'sculpted'"),
        ({"initial_point": [1, 2]}, "4"),
        ({"initial_point": np.zeros((2, 4))}, "one point"),
        ({"steps": -1}, "steps"),
        ({"shots": 0}, "shots"),
        ({"budget": float("nan")}, "budget"),
        ({"options": {"learningrate": 1}}, "Did you mean 'learning_rate'"),
        ({"options": {"learning_rate": 0}}, "above 0"),
        ({"optimizer": "bfgs", "options": {"gtoll": 1}}, "gtoll"),
        ({"optimizer": "natural-gradient", "options": {"approx": "full"}, "shots": 9}, "block"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(fsm.InputError, match=message):
        fsm.minimize(ANSATZ, ISING, **settings)


def test_torch_is_not_loaded():
    code = "import sys, qiskit_fsmetric as f; f.minimize, f.ExactEstimator; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "qiskit_fsmetric.optimize.minimization" in modules
    assert "torch" not in modules


def test_a_wide_projector_is_minimised_without_its_pauli_terms(tmp_path):
    circuit = QuantumCircuit(20)
    circuit.ry(Parameter("a"), circuit.qubits)
    settings = {"initial_point": [0.3], "steps": 2, "checkpoint": tmp_path}
    result = fsm.minimize(circuit, -SparseObservable("0" * 20), **settings)
    assert result.history == pytest.approx(-(np.cos([0.15, 0.1, result.x[0] / 2]) ** 40))
