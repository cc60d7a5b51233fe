"""What release 0.1.0 (commit 36f55d0) stored opens whole, and its runs resume for free."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import qpy

import qiskit_fsmetric as fsm
from qiskit_fsmetric.study import jobs
from tests.cloud import Cloud
from tests.execution.on_cloud import restart
from tests.stored import programs

RELEASE = Path(__file__).parent / "0.1.0"
EXPECTED = json.loads((RELEASE / "expected.json").read_bytes())


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))


def assert_holds(found, stored, where="report"):
    """Everything stored is still there. Later releases may add to it."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(stored, list):
        for item, value in zip(found, stored, strict=True):
            assert_holds(item, value, where)
    else:
        assert found == stored, where


@pytest.mark.parametrize("name", ["full", "skipped"])
def test_reports(name):
    with Path(f"report-{name}.qpy").open("rb") as stream:
        report = fsm.Report.from_circuit(qpy.load(stream)[0])
    stored = {k: v for k, v in EXPECTED["reports"][name].items() if k not in ("version", "verdict")}
    assert_holds(report.to_dict(), stored)
    assert ("A higher work_limit" in str(report).replace("\n" + " " * 9, " ")) == (name != "full")
    assert report.plot().axes


def test_sculpture_checkpoint():
    model = fsm.Sculpture.load("sculpture.safetensors")
    np.testing.assert_allclose(model.values(programs.X[:3, :2]), EXPECTED["sculpture"], atol=1e-12)
    assert model.history.to_frame().to_dict("list") == EXPECTED["sculpture_history"]


def test_classifier_checkpoint():
    model = fsm.HybridClassifier.load("classifier.safetensors")
    np.testing.assert_allclose(model.predict_proba(programs.X), EXPECTED["classifier"], atol=1e-12)
    assert model.history_.to_dict("list") == EXPECTED["classifier_history"]
    assert model.classes_.tolist() == ["high", "low"]


def test_sculpted_values():
    stored, circuit = json.loads(Path("values.json").read_bytes()), fsm.ansatz.hea_ring(2, 1)
    assert stored["parameters"] == [parameter.name for parameter in circuit.parameters]
    result = fsm.conditioning(circuit, stored["values"], seed=0)
    assert result.log_kappa == pytest.approx(stored["after"])


@pytest.mark.parametrize("run", programs.HARDWARE_RUNS, ids=lambda run: run.__name__)
def test_an_unfinished_hardware_run_resumes_without_buying_a_job(run, monkeypatch):
    monkeypatch.chdir(run.__name__)
    cloud = Cloud(monkeypatch)
    cloud.jobs = json.loads(Path("service.json").read_bytes())
    (directory,) = (path.parent for path in Path().rglob("run.safetensors"))
    assert fsm.read_job_records(directory)[-1].state == "submitted"
    assert np.isfinite(run(cloud.service().backend("ibm_a"))).all()
    assert len(cloud.jobs) == programs.HARDWARE_RUNS[run]
    records = fsm.read_job_records(directory)
    assert [(r.job_id, r.state) for r in records] == [(job["id"], "done") for job in cloud.jobs]


@pytest.mark.parametrize("run", [programs.adam, programs.spsa], ids=lambda run: run.__name__)
def test_an_upgraded_run_replays_from_its_start_and_keeps_to_its_backend(run, monkeypatch):
    monkeypatch.chdir(run.__name__)
    cloud = Cloud(monkeypatch, {"ibm_a": "manila", "ibm_b": "lima"})
    cloud.jobs = json.loads(Path("service.json").read_bytes())
    with pytest.raises(fsm.InputError, match="on ibm_a"):
        run(cloud.service().backend("ibm_b"))
    resumed = run(cloud.service().backend("ibm_a"))
    restart()
    next(Path().rglob("state.safetensors")).unlink()
    np.testing.assert_allclose(run(cloud.service().backend("ibm_a")), resumed, atol=1e-12)
    assert len(cloud.jobs) == programs.HARDWARE_RUNS[run]


@pytest.mark.parametrize("program", [programs.study, programs.sweep], ids=["study", "sweep"])
def test_a_study_directory_resumes_without_running_a_job(program, monkeypatch):
    out = Path(program.__name__)
    releases = json.loads((out / "manifest.json").read_bytes())["releases"]
    monkeypatch.setitem(jobs.RELEASES, "qiskit", releases["qiskit"])
    monkeypatch.setattr("qiskit_fsmetric.study.workers.attempt", lambda job: pytest.fail(job.label))
    tables = {path: pd.read_csv(path) for path in out.glob("*.csv")}
    for path in tables:
        path.unlink()
    program(out)
    assert len(tables) == 3
    for path, stored in tables.items():
        pd.testing.assert_frame_equal(pd.read_csv(path)[stored.columns], stored)


def test_a_run_with_a_budget_and_no_steps_keeps_its_200_steps(monkeypatch):
    monkeypatch.chdir("adam")
    cloud = Cloud(monkeypatch)
    cloud.jobs = json.loads(Path("service.json").read_bytes())
    settings = {"backend": cloud.service().backend("ibm_a"), "shots": 64, "budget": 100}
    with pytest.raises(fsm.BudgetError, match="201 jobs"):
        fsm.minimize(programs.real_amplitudes(2, reps=1), programs.ISING, **settings)
