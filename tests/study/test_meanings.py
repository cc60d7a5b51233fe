"""Tables and verdicts show a bound as a bound, and never mix two meanings in a column."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.report.verdict import findings
from qiskit_fsmetric.study import jobs
from qiskit_fsmetric.study.text import study_summary
from tests.noise.reference import line_device


def test_old_and_new_shots_never_share_a_column(tmp_path, monkeypatch, caplog):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/0.1.0/study", tmp_path / "study")
    releases = json.loads((out / "manifest.json").read_bytes())["releases"]
    monkeypatch.setitem(jobs.RELEASES, "qiskit", releases["qiskit"])
    stored = pd.read_csv(out / "results.csv").shots[0]
    sizes = {"qubits": [2], "reps": [1], "levels": [1], "runs": 2, "scaling_qubits": None}
    counts = {"pairs": 20, "samples": 8, "plots": False, "workers": 1}
    table = fsm.run_study(out, families=["hea_ring"], backend=FakeManilaV2(), **sizes, **counts)
    assert list(table.definitions) == ["0.1.0", "0.2.0"]
    assert list(table.shots.isna()) == list(table.shots_0_1_0.notna()) == [True, False]
    assert np.isclose(table.shots_0_1_0[0], stored)
    assert "shots_0_1_0" in caplog.text and "shots_0_1_0" in study_summary(table)

    table["retained_is_bound"] = True
    assert "≤ 0.8" in study_summary(table)


def test_compare_marks_bounds_and_ranks_them_last():
    circuits = {"deep": fsm.ansatz.hea_ring(30, 8), "flat": real_amplitudes(30, reps=0)}
    options = {"samples": 2048, "measures": (), "seeds": 1, "seed": 0, "optimization_level": 0}
    table = fsm.compare(circuits, line_device(30, strength=0.01), observable="Z" * 30, **options)
    assert list(table.circuit) == ["flat", "deep"]
    assert list(table.gradient_variance_is_bound) == list(table.shots_is_bound) == [False, True]
    assert table.shots[1] < table.shots[0] and "unresolved" in table.note[1]


def test_compare_takes_inputs_and_short_distributions():
    features, data = z_feature_map(2), np.random.default_rng(0).uniform(size=(9, 2))
    circuits = {str(reps): features.compose(real_amplitudes(2, reps=reps)) for reps in (1, 2)}
    options = {"inputs": (features.parameters, data), "distribution": "small", "seed": 0}
    table = fsm.compare(circuits, line_device(2), seeds=1, measures=(), **options)
    for row in table.itertuples():
        assert np.isclose(
            row.gradient_variance, fsm.gradient_variance(circuits[row.circuit], **options).mean
        )


def outlook(*device, **options):
    report = fsm.analyze(fsm.ansatz.hea_ring(2, 1), *device, seed=0, **options)
    (finding,) = (finding for finding in findings(report) if finding.topic == "Outlook")
    return finding


def test_an_outlook_needs_an_observable_and_is_good_only_with_noise():
    asked = outlook(FakeManilaV2())
    assert asked.level == "note" and "Give your cost function" in asked.text
    assert outlook(FakeManilaV2(), observable="ZZ").level == "good"
    noiseless = outlook(FakeManilaV2(), observable="ZZ", measures="gradient_variance")
    assert noiseless.level == "note" and "noise was not measured" in noiseless.text
