import io
import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import qpy
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp

from qiskit_fsmetric.cli import backends, main
from tests.cloud import Cloud

RING = ["minimize", "hea_ring", "--qubits", "2", "--reps", "1", "--seed", "1"]
PAIR = [*RING, "--observable", "Z0 Z1 + 0.5 Z0", "--start", "uniform"]


@pytest.fixture(autouse=True)
def empty_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("where", [[], ["--backend", "fake_manila", "--budget", "60"]])
def test_the_files_hold_the_minimum(where, capsys):
    assert main([*PAIR, *where]) == 0
    assert "minimum.sampler.qpy" in capsys.readouterr().out
    record = json.loads(Path("minimum.json").read_bytes())
    (circuit,) = qpy.load(io.BytesIO(Path("minimum.qpy").read_bytes()))
    observable = SparsePauliOp.from_list(json.loads(Path("minimum.observable.json").read_bytes()))
    value = StatevectorEstimator().run([(circuit, observable)]).result()[0].data.evs
    np.testing.assert_allclose([value, record["fun"]], -1.5, atol=0.1)
    assert record["seconds"] <= 60


@pytest.mark.parametrize(
    ("typed", "flag", "buys"), [("", [], False), ("y\n", [], True), ("", ["--yes"], True)]
)
def test_real_time_is_spent_only_after_a_yes(typed, flag, buys, monkeypatch, capsys):
    cloud = Cloud(monkeypatch)
    cloud.charge = lambda job: 2
    monkeypatch.setattr(backends, "QiskitRuntimeService", cloud.service)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    where = ["--backend", "ibm_a", "--budget", "7.5", "--shots", "64", "--copies", "1"]
    assert main([*PAIR, *where, *flag]) == (0 if buys else 2)
    assert "1 step of 64 shots" in capsys.readouterr().err
    assert bool(cloud.jobs) == Path("minimum.json").exists() == buys


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--backend", "fake_manila"], "go together"),
        (["--backend", "fake_manila", "--budget", "inf"], "QPU seconds"),
        (["--output", "missing/x.json"], "missing"),
        (["--start", "pretrain"], "pretrained"),
    ],
)
def test_bad_arguments(arguments, message, capsys):
    assert main([*PAIR, *arguments]) == 2
    assert message in capsys.readouterr().err
