"""Planned runs: on simulated shots, on a fake backend, and on the stand-in of IBM's service."""

import contextlib

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import as_program
from qiskit_fsmetric.execution import DEFAULT_SHOTS, make_evaluator
from qiskit_fsmetric.optimize.minimization import carry_out
from qiskit_fsmetric.optimize.slopes import local_frequencies
from qiskit_fsmetric.optimize.task import open_run, read_task
from tests.cloud import Cloud, Killed
from tests.examples import ANSATZ, ISING, ISING_GROUND
from tests.execution.on_cloud import CIRCUIT, restart
from tests.molecules import MOLECULES, uccsd

RING = SparsePauliOp(["IIZZ", "IZZI", "ZZII", "ZIIZ"])


@pytest.fixture
def cloud(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Cloud(monkeypatch)


def sampled(circuit, observable, seed=0, *, budget, initial_point=None, optimizer="adam", **more):
    """With shot noise only. `minimize` needs `shots=` for that, which would fix them."""
    task = read_task(circuit, observable, initial_point, optimizer, None, more.get("options"), None)
    with open_run(task, shots=DEFAULT_SHOTS, budget=budget, seed=seed) as run:
        evaluator = make_evaluator(task.program, [task.observable], run)
        return carry_out(task, run, evaluator, None, more.get("callback"))


def on_ibm(cloud, **settings):
    settings = {"budget": 16, "initial_point": [2.0], "shots": 64, "seed": 0, **settings}
    return fsm.minimize(CIRCUIT, "ZI", backend=cloud.service().backend("ibm_a"), **settings)


def exact(circuit, observable, point):
    return fsm.expectation(circuit, observable, point).value


@pytest.mark.parametrize("budget", [20, 150, 900])
def test_the_budget_is_spent_as_planned(budget):
    result = sampled(ANSATZ, ISING, budget=budget)
    assert 0.75 * budget < result.seconds <= budget
    assert result.nit == result.plan.steps
    # The start is measured again too unless it is clearly worse, which may round the shots.
    assert result.seconds == pytest.approx(result.plan.cost.seconds, abs=0.1)


def test_the_error_bar_covers_the_value_at_the_returned_point():
    runs = [sampled(ANSATZ, ISING, seed, budget=40, initial_point="uniform") for seed in range(30)]
    pulls = [(run.fun - exact(ANSATZ, ISING, run.x)) / run.stderr for run in runs]
    assert 0.6 < np.sqrt(np.mean(np.square(pulls))) < 1.4


def test_the_plan_beats_nft_on_the_same_budget():
    circuit = efficient_su2(4, reps=2)
    ising = SparsePauliOp.from_sparse_list(
        [("ZZ", [i, i + 1], -1) for i in range(3)] + [("X", [i], -1) for i in range(4)], 4
    )
    ground, errors = np.linalg.eigvalsh(ising.to_matrix())[0], {}
    for name in ("adam", "nft"):
        settings = {"budget": 300, "optimizer": name, "initial_point": "uniform"}
        ends = [sampled(circuit, ising, seed, **settings).x for seed in range(4)]
        errors[name] = exact(circuit, ising, ends).mean() - ground
    assert errors["adam"] < errors["nft"] / 2


@pytest.mark.parametrize(("budget", "error"), [(600, 0.0016), (60, 0.019)])
def test_hartree_fock_is_improved(budget, error):
    circuit, hamiltonian = uccsd("LiH")
    runs = [sampled(circuit, hamiltonian, seed, budget=budget) for seed in range(3)]
    assert runs[0].plan.gradient == "differences"
    errors = exact(circuit, hamiltonian, [run.x for run in runs]) - MOLECULES["LiH"]["exact"]
    assert errors.mean() < error


def test_where_gradients_are_too_dear_random_directions_descend():
    circuit = efficient_su2(4, reps=60)
    result = sampled(circuit, RING, budget=40, initial_point="uniform")
    assert result.plan.gradient == "directions"
    start, end = exact(circuit, RING, [result.initial_point, result.x])
    assert end < start - 0.5


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_steps_do_not_depend_on_the_scale_of_parameters_or_energy(scale):
    angles = ParameterVector("u", ANSATZ.num_parameters)
    scaled = ANSATZ.assign_parameters([scale * angle for angle in angles])
    start = np.array([0.3, 2.0, -1.0, 0.5])
    plain = sampled(ANSATZ, ISING, budget=40, initial_point=start)
    other = sampled(scaled, ISING / scale, budget=40, initial_point=start / scale)
    np.testing.assert_allclose(other.x * scale, plain.x, atol=1e-6)


def test_frequencies_count_the_gates_that_turn_one_qubit():
    qaoa, molecule = as_program(qaoa_ansatz(RING, reps=1)), as_program(uccsd("H2")[0])
    assert local_frequencies(qaoa, np.zeros(2)).tolist() == [2, 4]
    assert local_frequencies(molecule, np.zeros(3)).tolist() == [2, 2, 2]


@pytest.mark.parametrize("optimizer", ["adam", "nft", "spsa", "natural-gradient", "cobyla", "bfgs"])
def test_the_users_optimizer_and_shots_are_kept(optimizer, tmp_path):
    settings = {"optimizer": optimizer, "shots": 500, "budget": 90, "checkpoint": tmp_path}
    result = fsm.minimize(ANSATZ, ISING, **settings, seed=0)
    records = fsm.read_job_records(tmp_path)
    assert (result.plan.optimizer, {record.shots for record in records}) == (optimizer, {500})
    assert result.seconds <= 90
    assert exact(ANSATZ, ISING, result.x) < ISING_GROUND + 0.3
    again = fsm.minimize(ANSATZ, ISING, **settings, seed=0)
    assert (again.fun, again.history.tolist()) == (result.fun, result.history.tolist())
    assert len(fsm.read_job_records(tmp_path)) == len(records)


def test_an_estimators_own_shots_are_kept():
    estimator = fsm.ExactEstimator(shots=100, seed=0)
    result = fsm.minimize(ANSATZ, 1000 * ISING, estimator=estimator, budget=200, seed=0)
    (shots,) = set(result.plan.shots)
    measurements = result.plan.final_shots / shots
    assert 0.3 < result.stderr / 1000 * np.sqrt(100 * measurements) < 2


def test_only_a_budget_without_steps_is_planned():
    assert fsm.minimize(ANSATZ, ISING, shots=64, budget=600, steps=2).plan is None
    assert fsm.minimize(ANSATZ, ISING, shots=64, optimizer="spsa").nit == 200
    assert fsm.minimize(ANSATZ, ISING, budget=600).seconds == 0


def test_a_run_that_spoils_its_start_returns_it():
    best = fsm.minimize(ANSATZ, ISING, initial_point="pretrained", steps=0, seed=0).x
    result = sampled(ANSATZ, ISING, budget=20, initial_point=best, options={"learning_rate": 2.0})
    assert (result.x.tolist(), result.success) == (best.tolist(), False)
    assert result.fun == pytest.approx(ISING_GROUND, abs=4 * result.stderr)


def test_a_pretrained_start_is_the_minimum_and_stays_near_it():
    result = sampled(ANSATZ, ISING, budget=100, initial_point="pretrained")
    assert exact(ANSATZ, ISING, result.initial_point) == pytest.approx(ISING_GROUND, abs=1e-6)
    assert exact(ANSATZ, ISING, result.x) == pytest.approx(ISING_GROUND, abs=2e-3)


def test_pretraining_reaches_qaoas_optimum_on_a_ring_too_wide_for_a_statevector():
    circuit, edges = QuantumCircuit(40), [(i, (i + 1) % 40) for i in range(40)]
    circuit.h(circuit.qubits)
    for gamma, beta in zip(ParameterVector("g", 3), ParameterVector("b", 3), strict=True):
        for edge in edges:
            circuit.rzz(gamma, *edge)
        circuit.rx(beta, circuit.qubits)
    cut = SparsePauliOp.from_sparse_list([("ZZ", edge, 1 / 40) for edge in edges], 40)
    for seed in range(3):
        result = fsm.minimize(circuit, cut, initial_point="pretrained", steps=0, seed=seed)
        # The cut fraction on a ring is (2p + 1)/(2p + 2) (arXiv:1411.4028).
        assert (1 - result.fun) / 2 == pytest.approx(7 / 8, abs=1e-4)


def test_a_callback_stops_a_planned_run_before_its_final_estimate():
    def stop(step):
        if step.nit == 2:
            raise StopIteration

    result = sampled(ANSATZ, ISING, budget=600, callback=stop)
    assert (result.nit, result.success) == (2, False)
    assert result.seconds < 60


def test_a_budget_that_is_too_small_names_one_that_is_enough():
    with pytest.raises(fsm.BudgetError, match="One step and a final estimate") as refusal:
        sampled(ANSATZ, ISING, budget=3)
    enough = int(str(refusal.value).split(" to ")[-1].split()[0])
    assert sampled(ANSATZ, ISING, budget=enough).nit == 1


def test_a_raised_budget_goes_on_and_fixed_steps_do_not_take_over(tmp_path):
    settings = {"shots": 64, "checkpoint": tmp_path, "seed": 0}
    first = fsm.minimize(ANSATZ, ISING, budget=20, **settings)
    second = fsm.minimize(ANSATZ, ISING, budget=60, **settings)
    assert second.history[: first.nit].tolist() == first.history[:-1].tolist()
    assert 50 < second.seconds <= 60
    with pytest.raises(fsm.InputError, match="budget=60 and no steps"):
        fsm.minimize(ANSATZ, ISING, **settings)


def test_a_rehearsal_plans_the_run_that_the_device_gets(cloud, capsys):
    plans = []
    settings = {"budget": 600, "confirm": plans.append, "seed": 0}
    for backend in (cloud.service().backend("ibm_a"), FakeManilaV2()):
        with pytest.raises(fsm.BudgetError, match="not confirmed"):
            fsm.minimize(ANSATZ, ISING, backend=backend, **settings)
    assert plans[0] == plans[1]
    assert str(plans[0]) in capsys.readouterr().err
    assert not cloud.jobs


@pytest.mark.parametrize(("charge", "pending_reads"), [(1.5, 0), (3.5, 0), (3.5, 4)])
def test_the_steps_follow_the_bills(cloud, charge, pending_reads):
    cloud.charge, cloud.pending_reads = lambda job: charge, pending_reads
    result = on_ibm(cloud)
    assert 16 - 2 * charge < cloud.charged <= 16
    assert np.sign(result.nit - result.plan.steps) == np.sign(2 - charge)
    assert result.success
    assert result.fun == pytest.approx(np.cos(result.x[0]), abs=4 * result.stderr + 0.02)


def test_a_run_killed_at_every_job_buys_each_once_though_its_bills_come_late(cloud):
    cloud.charge, cloud.pending_reads = lambda job: 2.5, 2
    result = None
    while result is None:
        cloud.kill_before_result(len(cloud.jobs))
        with contextlib.suppress(Killed):
            result = on_ibm(cloud)
        restart()
    # Two jobs in the first step, and one for the final estimate.
    assert len(cloud.jobs) == result.nit + 2
    assert cloud.charged <= 16
    assert np.cos(result.x[0]) < -0.9


def test_a_failed_job_costs_steps_and_not_the_final_estimate(cloud):
    cloud.charge = lambda job: 2.2
    cloud.on_job = lambda job: job.update(status="Failed") if job["id"] == "job3" else None
    with pytest.raises(fsm.JobError):
        on_ibm(cloud)
    result = on_ibm(cloud)
    assert result.success
    assert result.seconds == pytest.approx(cloud.charged)
    assert cloud.charged <= 16
