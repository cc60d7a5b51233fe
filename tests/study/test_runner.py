import csv
import json
import os

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import LieTrotter

from qiskit_fsmetric import InputError
from qiskit_fsmetric._io.fingerprint import fingerprint
from qiskit_fsmetric._io.table_output import write_table
from qiskit_fsmetric.study.directory import StudyDirectory
from qiskit_fsmetric.study.jobs import Job, JobKind
from qiskit_fsmetric.study.runner import run_jobs


def square(x, log=None):
    if log:
        with open(log, "a") as stream:  # noqa: PTH123
            print(x, file=stream)
    if x == "die":
        os._exit(9)
    return {"square": np.array([x * x]), "threads": os.getenv("RAYON_NUM_THREADS")}


def squares(values, **arguments):
    return [Job(JobKind(square, "square"), {"x": x, **arguments}, f"x={x}") for x in values]


def test_only_missing_damaged_and_failed_jobs_run_again(tmp_path):
    log = tmp_path / "log"
    directory = StudyDirectory(tmp_path / "out", "test", [])
    jobs = squares([1, 2, 3, "text"], log=str(log))
    first = run_jobs(jobs, directory, workers=1)
    assert [outcome.result["square"] for outcome in first[:3]] == [[1], [4], [9]]
    assert first[3].error.startswith("TypeError")
    saved = [directory.path / "jobs" / f"{job.key}.json" for job in jobs]
    assert json.loads(saved[3].read_text())["error"] == first[3].error

    saved[0].write_text(saved[0].read_text()[:40])
    saved[1].unlink()
    log.unlink()
    assert run_jobs(jobs, directory, workers=1) == first
    assert sorted(log.read_text().split()) == ["1", "2", "text"]


def test_a_worker_that_dies_costs_only_its_own_job():
    dead, *others = run_jobs(squares(["die", 2, 3]), workers=2)
    assert "TerminatedWorkerError" in dead.error
    assert [other.result for other in others] == [{"square": [n], "threads": "1"} for n in (4, 9)]


def test_foreign_files_are_not_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="not written by fsmetric"):
        StudyDirectory(tmp_path, "study", ["results.csv"])
    with pytest.raises(InputError, match="Cannot keep a study"):
        StudyDirectory(tmp_path / "results.csv", "study", [])
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"format": "fsmetric-study", "vers', "damaged"),
        ("[]", "damaged"),
        ('{"format": "fsmetric-sweep", "version": 1, "settings": {}}', "fsmetric-sweep"),
        ('{"format": "fsmetric-study", "version": 2, "settings": {}}', "version 2"),
    ],
)
def test_other_manifests_are_refused(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=message):
        StudyDirectory(tmp_path, "study", [])


def evolution(label="XZ", steps=1, scale=2.0, name="t"):
    circuit = QuantumCircuit(2)
    operator = SparsePauliOp([label, "ZZ"])
    time = scale * Parameter(name)
    circuit.append(PauliEvolutionGate(operator, time, synthesis=LieTrotter(reps=steps)), [0, 1])
    return circuit


def test_fingerprints_follow_content_not_identity():
    assert fingerprint(evolution()) == fingerprint(evolution())
    changes = [{}, {"label": "YZ"}, {"steps": 2}, {"scale": 2 + 1e-12}, {"name": "s"}]
    assert len({fingerprint(evolution(**change)) for change in changes}) == len(changes)
    first, again, other = (GenericBackendV2(3, seed=seed).target for seed in (1, 1, 2))
    assert fingerprint(first) == fingerprint(again) != fingerprint(other)


def test_tables_keep_text_as_text_and_numbers_exact(tmp_path):
    names = ["=1+1", " @x", "-a", 'θ;"b",\nc']
    table = pd.DataFrame(
        {"name": names, "x": [-0.1 - 0.2, np.nan, 1e-300, np.inf], "n": pd.array([1, None, 3, 4])}
    )
    write_table(tmp_path / "t.csv", table)
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as stream:
        _, *rows = csv.reader(stream)
    assert rows == [
        ["'=1+1", repr(-0.1 - 0.2), "1"],
        ["' @x", "", ""],
        ["'-a", "1e-300", "3"],
        [names[3], "inf", "4"],
    ]


def test_a_directory_serves_one_study_at_a_time(tmp_path):
    first = StudyDirectory(tmp_path, "study", [])
    with pytest.raises(InputError, match="Another study is using"):
        StudyDirectory(tmp_path, "study", [])
    first.release()
    assert StudyDirectory(tmp_path, "study", []).path == tmp_path
