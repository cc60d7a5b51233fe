"""What is stated, sent and charged, with the real client on the stand-in of IBM's service."""

import contextlib
import itertools

import numpy as np
import pytest
from qiskit_ibm_runtime import Batch, EstimatorV2, Session

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution import jobs, packing
from tests.cloud import Killed
from tests.execution.on_cloud import CIRCUIT, restart, train, vqe


def recorded(directory):
    return sum(record.seconds for record in fsm.read_job_records(directory))


@pytest.mark.parametrize("pending_reads", [0, 1, 4])
def test_usage_that_is_reported_late_still_stops_the_run(cloud, pending_reads):
    cloud.charge, cloud.pending_reads = lambda job: 400, pending_reads
    for _ in range(2):
        with pytest.raises(fsm.BudgetError, match=r"rate charged so far.*6\.7 min are used"):
            vqe(cloud, checkpoint="run")
        assert cloud.charged == recorded("run") == 400
    assert vqe(cloud, checkpoint="run", budget=900).nit == 1
    assert [job["cost"] for job in cloud.jobs] == [600, 500]


def test_usage_that_never_comes_is_waited_for_once_and_counts_as_estimated(cloud):
    cloud.pending_reads = 10**6
    records = fsm.read_job_records(vqe(cloud, steps=2).checkpoint)
    assert sum(cloud.waits) == 31
    assert [(r.seconds, r.final) for r in records] == [(r.estimate, False) for r in records]


@pytest.mark.parametrize("pending_reads", [0, 10**6])
def test_the_service_ends_a_job_at_the_budget(cloud, pending_reads):
    cloud.charge, cloud.pending_reads = lambda job: 5000, pending_reads
    with pytest.raises(fsm.JobError, match="Raise budget="):
        vqe(cloud)
    with pytest.raises(fsm.BudgetError):
        vqe(cloud)
    assert cloud.charged == 600


def test_a_lower_time_limit_and_the_tags_of_the_user_are_kept(cloud):
    options = {"max_execution_time": 30, "environment": {"job_tags": ["mine"]}}
    estimator = EstimatorV2(cloud.service().backend("ibm_a"), options)
    before = estimator.options.model_dump()
    directory = vqe(cloud, estimator=estimator, steps=0).checkpoint
    (job,), (record,) = cloud.jobs, fsm.read_job_records(directory)
    assert (job["cost"], job["tags"]) == (30, ["mine", record.tag])
    assert estimator.options.model_dump() == before
    assert not any(b"stand-in" in path.read_bytes() for path in directory.iterdir())


def test_a_layers_budget_holds_over_restarts_from_its_checkpoint(cloud):
    cloud.charge, weights = lambda job: 190, [1.0]
    for _ in range(3):
        restart()
        where = {"backend": cloud.service().backend("ibm_a"), "checkpoint": "run", "shots": 64}
        layer = fsm.CircuitLayer(CIRCUIT, [], "ZI", initial_weights=weights, **where)
        with pytest.raises(fsm.BudgetError):
            train(layer, 10)
        weights = [layer.weight.item()]
    assert cloud.charged == layer.run.jobs.spent == 570


def test_layers_in_one_directory_spend_from_one_budget(cloud):
    cloud.charge = lambda job: 250
    where = {"backend": cloud.service().backend("ibm_a"), "checkpoint": "run", "shots": 64}
    first, second = (fsm.CircuitLayer(CIRCUIT, [], pauli, **where) for pauli in ("ZI", "XX"))
    first(), second()
    with pytest.raises(fsm.BudgetError):
        first()


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_faults_passes_the_budget_or_goes_unrecorded(cloud, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(packing, "MAX_JOB_SHOTS", int(rng.choice([192, 256])))
    cloud.charge = lambda job: int(rng.integers(50, 250))
    cloud.pending_reads = int(rng.integers(2))

    def befall(job):
        fate = rng.choice(["done", "done", "killed", "Failed", "empty"])
        if fate == "killed":
            raise Killed
        job.update({"Failed": {"status": "Failed"}, "empty": {"result": None}}.get(fate, {}))

    cloud.on_job = befall
    backend = cloud.service().backend("ibm_a")

    def repeat():
        for _ in range(20):
            with contextlib.suppress(Killed, fsm.JobError):
                vqe(cloud, backend=backend, steps=20, checkpoint="run", seed=0)

    with pytest.raises(fsm.BudgetError):
        repeat()
    assert 300 < cloud.charged <= 600
    assert recorded("run") == cloud.charged
    assert len({job["tags"][0] for job in cloud.jobs}) == len(cloud.jobs)


def test_a_session_is_charged_by_the_clock_and_a_batch_is_not(cloud, monkeypatch):
    clock = itertools.count(0, 400)
    monkeypatch.setattr(jobs, "monotonic", lambda: next(clock))
    backend = cloud.service().backend("ibm_a")
    assert vqe(cloud, backend=Batch(backend), steps=3).nit == 3
    with pytest.raises(fsm.BudgetError, match="are used"):
        vqe(cloud, backend=Session(backend), steps=3)
    assert {job["session_id"] for job in cloud.jobs} == {"session"}
