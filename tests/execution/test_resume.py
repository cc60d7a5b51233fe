import itertools
from pathlib import Path

import numpy as np
import pytest
from qiskit import transpile

import qiskit_fsmetric as fsm
from qiskit_fsmetric._io import container
from qiskit_fsmetric.execution import gate_angles, packing, placement, run_directory
from tests.cloud import Killed
from tests.examples import ANSATZ, ISING, OBSERVABLES, Hardware, Service, awkward_circuit


@pytest.fixture(autouse=True)
def in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(placement.Device, "is_calibrated_chip", False)


def vqe(service, **settings):
    settings = {"steps": 2, "shots": 100, "seed": 0, **settings}
    return fsm.minimize(ANSATZ, ISING, estimator=Hardware(service), **settings)


def kill_at(count, service, monkeypatch):
    """Die at this event: before or after a submission, a wait or the writing of a file."""
    events = itertools.count()

    def event():
        if next(events) == count:
            raise Killed

    def write(path, content):
        event()
        path.write_bytes(content)

    service.on_event = event
    monkeypatch.setattr(container, "write_atomically", write)


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam"},
        {"optimizer": "spsa"},
        {"optimizer": "natural-gradient", "steps": 1},
        {"optimizer": "slsqp", "steps": 1},
    ],
    ids=lambda settings: settings["optimizer"],
)
def test_a_run_killed_at_any_point_resumes_without_buying_a_job_twice(settings, monkeypatch):
    unbroken_service = Service()
    unbroken = vqe(unbroken_service, **settings)
    for count in itertools.count():
        service = Service()
        kill_at(count, service, monkeypatch)
        try:
            vqe(service, **settings)
            break
        except Killed:
            resumed = vqe(service, **settings)
        assert len(service.submitted) == len(unbroken_service.submitted)
        np.testing.assert_array_equal(resumed.x, unbroken.x)
        np.testing.assert_array_equal(resumed.history, unbroken.history)
    assert count > 6 * len(unbroken_service.submitted)


def test_a_lost_connection_leaves_the_job_pending_even_without_a_seed():
    service = Service({1: "QUEUED"})
    with pytest.raises(fsm.JobError, match="no route"):
        vqe(service, optimizer="spsa", seed=None)
    service.faults.clear()
    vqe(service, optimizer="spsa", seed=None)
    assert len(service.submitted) == 3


def test_a_resumed_run_stays_on_its_qubits(monkeypatch):
    service = Service({0: "ERROR"})
    for layout in ([0, 1], [3, 4]):
        monkeypatch.setattr(
            placement, "transpile", lambda *a, on=layout, **_: transpile(*a, initial_layout=on)
        )
        try:
            vqe(service)
        except fsm.JobError:
            assert layout == [0, 1]
    pubs = [job.pubs[0] for job in service.submitted]
    assert [pub.circuit.layout.final_index_layout() for pub in pubs] == [[0, 1]] * 4


def test_a_rebuilt_circuit_resumes_though_its_gates_are_now_translated_otherwise(monkeypatch):
    service = Service()

    def attempt():
        circuit, _ = awkward_circuit()
        settings = {"steps": 2, "shots": 100, "checkpoint": "run"}
        return fsm.minimize(circuit, OBSERVABLES[1], estimator=Hardware(service), **settings)

    first = attempt()
    Path("run/state.safetensors").unlink()
    monkeypatch.setattr(
        gate_angles,
        "transpile",
        lambda circuit, **_: transpile(circuit, basis_gates=["rx", "rz", "cz"]),
    )
    np.testing.assert_allclose(attempt().x, first.x)
    assert len(service.submitted) == 3


def test_repeats_are_independent_and_a_restarted_script_finds_each(monkeypatch):
    service = Service()
    first = [vqe(service).fun, vqe(service).fun]
    monkeypatch.setattr(run_directory, "_completed", set())
    assert [vqe(service).fun, vqe(service).fun] == first
    assert first[0] != first[1]
    assert len(service.submitted) == 6


def test_a_run_can_be_extended_or_shortened():
    service = Service()
    short = vqe(service, checkpoint="run")
    longer = vqe(service, checkpoint="run", steps=4)
    np.testing.assert_array_equal(vqe(service, checkpoint="run").history, short.history)
    np.testing.assert_array_equal(longer.history[:2], short.history[:2])
    assert len(service.submitted) == 3 + 3


@pytest.mark.parametrize("shots", [None, 50])
def test_simulated_runs_resume_too(shots):
    def interrupt(step):
        if step.nit == 3:
            raise KeyboardInterrupt

    settings = {"optimizer": "natural-gradient", "steps": 6, "shots": shots, "seed": 0}
    with pytest.raises(KeyboardInterrupt):
        fsm.minimize(ANSATZ, ISING, **settings, checkpoint="run", callback=interrupt)
    resumed = fsm.minimize(ANSATZ, ISING, **settings, checkpoint="run")
    np.testing.assert_array_equal(resumed.history, fsm.minimize(ANSATZ, ISING, **settings).history)


def test_a_directory_serves_one_run_at_a_time(tmp_path):
    service = Service()
    with pytest.raises(fsm.InputError, match="Another run is using"):
        vqe(service, checkpoint="run", callback=lambda _: vqe(service, checkpoint="run"))
    with pytest.raises(fsm.InputError, match="differs in: optimizer"):
        vqe(service, checkpoint="run", optimizer="spsa")
    (tmp_path / "file").touch()
    with pytest.raises(fsm.InputError, match="Cannot keep a run"):
        vqe(service, checkpoint="file")


def test_a_damaged_record_stops_the_run():
    service = Service()
    path = fsm.read_job_records(vqe(service, checkpoint="run").checkpoint)[-1].path
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(fsm.InputError, match="damaged"):
        vqe(service, checkpoint="run")
    assert len(service.submitted) == 3


def test_the_cost_is_stated_first_and_the_default_budget_is_ten_minutes(capsys):
    service = Service()
    with pytest.raises(fsm.BudgetError, match=r"budget is 10\.0 min") as refusal:
        vqe(service, steps=30, shots=None, checkpoint="run")
    cost = refusal.value.cost
    assert (cost.jobs, cost.circuits, cost.shots) == (31, 542, 542 * 4096)
    assert cost.seconds == pytest.approx(2 * 31 + 0.00035 * cost.shots, rel=0.01)
    assert not service.submitted
    said = []
    service.on_event = lambda: said.append(capsys.readouterr().err)
    vqe(service, checkpoint="run")
    assert "3 jobs, 38 circuits, 3,800 shots, about 7 s of QPU time" in said[0]


def test_large_steps_are_split_and_all_submitted_before_the_first_wait(monkeypatch):
    monkeypatch.setattr(packing, "MAX_JOB_SHOTS", 800)
    service = Service({0: "QUEUED"})
    with pytest.raises(fsm.JobError):
        vqe(service, steps=1)
    assert [job.pubs[0].shape[0] for job in service.submitted] == [4, 4, 1]
    service.faults.clear()
    exact = fsm.minimize(ANSATZ, ISING, steps=1, seed=0)
    np.testing.assert_allclose(vqe(service, steps=1).history, exact.history, atol=0.1)
    assert len(service.submitted) == 4
    with pytest.raises(fsm.LimitError, match="fit into a job"):
        vqe(service, shots=500)
