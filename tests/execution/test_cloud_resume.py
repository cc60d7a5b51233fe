"""No job is bought twice, with the real client on the stand-in of IBM's service."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime import EstimatorOptions, EstimatorV2
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.options_models import TwirlingOptions

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution import Run, packing
from qiskit_fsmetric.execution.jobs import Request
from tests.cloud import Killed, decode, instance_id
from tests.execution.on_cloud import CIRCUIT, restart, train, vqe


def die(job):
    raise Killed


def states(directory):
    return [record.state for record in fsm.read_job_records(directory)]


def least_busy(cloud, name):
    cloud.queues = {device: int(device != name) for device in cloud.devices}
    return cloud.service().least_busy()


@pytest.mark.parametrize("checkpoint", [None, "run"])
def test_a_restart_on_another_backend_names_the_unfinished_run(cloud, checkpoint):
    cloud.kill_before_result(0)
    with pytest.raises(Killed):
        vqe(cloud, backend=least_busy(cloud, "ibm_a"), checkpoint=checkpoint)
    message = (
        "run holds a run on ibm_a" if checkpoint else "on ibm_a, where fsmetric-runs.minimize-"
    )
    with pytest.raises(fsm.InputError, match=message):
        vqe(cloud, backend=least_busy(cloud, "ibm_b"), checkpoint=checkpoint)
    vqe(cloud, checkpoint=checkpoint)
    assert [job["backend"] for job in cloud.jobs] == ["ibm_a"] * 2


def test_a_script_that_was_cut_off_in_a_later_run_does_not_buy_the_first_again(cloud):
    vqe(cloud, steps=0)
    cloud.kill_before_result(1)
    with pytest.raises(Killed):
        vqe(cloud, steps=0, initial_point=[2.0])
    restart()
    with pytest.raises(fsm.InputError, match="unfinished"):
        vqe(cloud, steps=0, backend=least_busy(cloud, "ibm_b"))


def test_backends_can_be_compared_in_one_script_or_in_two(cloud):
    vqe(cloud, steps=0)
    restart()
    cloud.kill_before_result(1)
    with pytest.raises(Killed):
        vqe(cloud, steps=0, backend=least_busy(cloud, "ibm_b"))
    for name in cloud.devices:
        vqe(cloud, steps=0, backend=least_busy(cloud, name))
    assert [job["backend"] for job in cloud.jobs] == ["ibm_a", "ibm_b"]


def layer_on(backend):
    torch.seed()
    return fsm.CircuitLayer(CIRCUIT, [], "ZI", backend=backend, shots=64, gradient="spsa")


def test_a_layer_restarted_on_another_backend_stops_too(cloud):
    layer_on(least_busy(cloud, "ibm_a"))()
    layer_on(least_busy(cloud, "ibm_b"))
    restart()
    with pytest.raises(fsm.InputError, match="begun on ibm_a"):
        layer_on(least_busy(cloud, "ibm_b"))


def test_unseeded_layers_differ_and_a_restart_finds_each(cloud):
    def script():
        layers = [layer_on(cloud.service().backend("ibm_a")) for _ in range(2)]
        return [(layer.run.seed, train(layer, 1)) for layer in layers]

    first = script()
    restart()
    assert script() == first
    assert first[0][0] != first[1][0]
    assert len(cloud.jobs) == 2


def test_an_interrupted_unseeded_layer_resumes_in_the_same_process(cloud):
    backend = cloud.service().backend("ibm_a")
    cloud.kill_before_result(1)
    with pytest.raises(Killed):
        train(layer_on(backend), 2)
    train(layer_on(backend), 2)
    assert len(cloud.jobs) == 2


def test_a_model_on_hardware_shares_its_budget_with_copies_and_is_never_pickled(cloud):
    layer = layer_on(cloud.service().backend("ibm_a"))
    assert copy.deepcopy(layer).run is layer.run
    with pytest.raises(fsm.InputError, match="token"):
        pickle.dumps(layer)


def test_a_new_default_or_class_name_in_the_runtime_keeps_a_runs_identity(cloud):
    class NewTwirling(TwirlingOptions):
        novelty: int = 1

    class NewOptions(EstimatorOptions):
        twirling: NewTwirling = NewTwirling()

    class Renamed(EstimatorV2):
        pass

    backend = cloud.service().backend("ibm_a")
    vqe(cloud, steps=0)
    restart()
    vqe(cloud, steps=0, estimator=Renamed(backend, NewOptions()))
    assert len(cloud.jobs) == 1
    restart()
    chosen = EstimatorV2(backend)
    chosen.options.twirling.num_randomizations = 2
    vqe(cloud, steps=0, estimator=chosen)
    assert len(cloud.jobs) == 2


@pytest.mark.parametrize("id_known", [False, True])
@pytest.mark.parametrize(("first", "second"), [(None, None), ("paid", "open"), ("paid", None)])
def test_a_job_is_found_in_any_instance(cloud, id_known, first, second):
    if id_known:
        cloud.kill_before_result(0)
    else:
        cloud.on_job = die
    with pytest.raises(Killed):
        vqe(cloud, steps=0, backend=cloud.service(first).backend("ibm_a"))
    service = cloud.service(second)
    backend = service.backend("ibm_a", instance=instance_id(second or "paid"))
    assert states(vqe(cloud, steps=0, backend=backend).checkpoint) == ["done"]
    assert len(cloud.jobs) == 1


@pytest.mark.parametrize("request_", ["POST jobs", "GET jobs/job0", "GET jobs/job0/results"])
def test_a_rate_limit_is_waited_out(cloud, request_):
    def limit(method, path):
        if f"{method} {path}" == request_ and len(cloud.waits) < 3:
            raise RequestsApiError("Too many requests", 429)

    cloud.on_request = limit
    vqe(cloud, steps=0)
    assert (cloud.waits, len(cloud.jobs)) == ([1, 2, 4], 1)


def test_a_job_that_was_taken_in_spite_of_a_rate_limit_is_not_sent_again(cloud):
    def limit(job):
        raise RequestsApiError("Too many requests", 429)

    cloud.on_job = limit
    vqe(cloud, steps=0)
    assert len(cloud.jobs) == 1


@pytest.mark.parametrize(
    ("fate", "message"),
    [
        ({"status": "Cancelled"}, "cancelled"),
        ({"status": "Failed", "why": {"reason": "The fridge is warm"}}, "warm"),
        ({"result": None}, "an empty result"),
    ],
)
def test_one_repeat_mends_all_the_failed_jobs_of_a_step(cloud, monkeypatch, fate, message):
    monkeypatch.setattr(packing, "MAX_JOB_SHOTS", 128)
    cloud.on_job = lambda job: job.update(fate if job["id"] in ("job0", "job2") else {})
    with pytest.raises(fsm.JobError, match=f"job0 .*{message}.* repeat the call"):
        vqe(cloud, checkpoint="run")
    assert states("run") == ["failed", "done", "failed"]
    monkeypatch.setattr(packing, "MAX_JOB_SHOTS", 10**7)
    result = vqe(cloud, checkpoint="run")
    # The two missing rows now fit into one job, beside the row that was already bought.
    assert states("run")[3:] == ["done", "done"]
    assert result.x[0] == pytest.approx(1.1)


@pytest.mark.parametrize("fault", ["lost", "unreadable"])
def test_a_job_that_cannot_be_had_is_bought_again_only_as_the_message_says(cloud, fault):
    cloud.kill_before_result(0)
    with pytest.raises(Killed):
        vqe(cloud, steps=0)
    cloud.jobs[0] |= {"instance": "gone"} if fault == "lost" else {"result": {"data": []}}
    with pytest.raises(fsm.JobError, match=r"delete (\S+\.safetensors)") as refusal:
        vqe(cloud, steps=0)
    assert len(cloud.jobs) == 1
    Path(str(refusal.value).split("delete ")[1].split()[0].rstrip(".")).unlink()
    assert states(vqe(cloud, steps=0).checkpoint) == ["done"]


def test_options_that_the_client_refuses_get_no_advice_to_repeat(cloud):
    options = {"resilience": {"pec_mitigation": True}}
    estimator = EstimatorV2(cloud.service().backend("ibm_a"), options)
    with pytest.raises(fsm.InputError, match="requires a noise model"):
        vqe(cloud, estimator=estimator, checkpoint="run")
    assert not states("run")


def test_a_record_answers_only_a_call_with_its_shots(cloud):
    def ask(*counts):
        with Run("test", {}, backend=cloud.service().backend("ibm_a"), checkpoint="run") as run:
            observables = [SparsePauliOp("ZI"), SparsePauliOp("XX")]
            experiment = run.experiment(CIRCUIT, observables, placed=False).only([0])
            return [run.jobs.estimate([Request(experiment, np.ones((1, 1)))], n)[0] for n in counts]

    few, many = ask(64, 256)
    np.testing.assert_array_equal(ask(256, 64), [many, few])
    assert [decode(job).items[0].size() for job in cloud.jobs] == [1, 4]
