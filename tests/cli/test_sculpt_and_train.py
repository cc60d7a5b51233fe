import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qiskit_fsmetric as fsm
from qiskit_fsmetric.cli import main

DIABETES_COLUMNS = [
    *("Pregnancies", "Glucose", "BloodPressure", "SkinThickness"),
    *("Insulin", "BMI", "DiabetesPedigreeFunction", "Age"),
]
QUICK = "--meta-scales 0.5 --splits 1 --epochs 1 --workers 1"


def run(command):
    return main(command.split())


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.random.default_rng(0).uniform(0, 200, (40, 8)).round(2)
    table = pd.DataFrame(rows, columns=DIABETES_COLUMNS)
    table["Outcome"] = (table.Glucose > 100).astype(int)
    table.to_csv("diabetes.csv", index=False)
    table[["BMI", "Age"]].to_csv("pair.csv", index=False)
    return table


def test_sculpt_writes_values():
    assert (
        main(
            ["sculpt", "hea_ring", "--qubits", "3", "--reps", "2", "--seed", "1", "--out", "v.json"]
        )
        == 0
    )
    saved = json.loads(Path("v.json").read_text(encoding="utf-8"))
    measured = fsm.conditioning(fsm.ansatz.hea_ring(3, 2), saved["values"])
    assert measured.log_kappa == pytest.approx(saved["after"])
    assert saved["after"] < saved["before"]


def test_sculpt_learns_from_a_table(table, capsys):
    command = "sculpt sculpture pair.csv --qubits 2 --reps 2 --steps 5 --out m --plot m.png"
    assert run(command) == 0
    assert "uniform random" in capsys.readouterr().out
    assert fsm.Sculpture.load("m").predict(table).shape == (40, 12)
    assert Path("m.png").read_bytes().startswith(b"\x89PNG")


def test_the_papers_protocol_and_prediction(table, capsys):
    assert run(f"train diabetes.csv --target outcome --protocol paper {QUICK}") == 0
    runs = pd.read_csv("fsmetric-sweep/results.csv").set_index("model")
    path = f"fsmetric-sweep/{runs.checkpoint['sculpture']}"
    classifier = fsm.HybridClassifier.load(path)
    fit = classifier.meta_.history.settings
    assert (fit.objective, fit.steps, fit.meta_scale) == ("block-diag", 100, 1)
    assert (classifier.task_start, classifier.task_.shape) == ("uniform", (72,))

    table[DIABETES_COLUMNS[::-1]].to_csv("new.csv", index=False, sep=";", decimal=",")
    capsys.readouterr()
    assert run(f"predict {path} new.csv") == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    features = table[DIABETES_COLUMNS]
    np.testing.assert_array_equal(printed.prediction, classifier.predict(features))
    np.testing.assert_allclose(printed["p(1)"], classifier.predict_proba(features)[:, 1])


def test_train_runs_on_the_bundled_example(capsys):
    assert run(f"train --out here {QUICK}") == 0
    assert "logistic regression" in capsys.readouterr().out
    classes = fsm.HybridClassifier.load("here/classifier.safetensors").classes_
    assert list(classes) == ["benign", "malignant"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sculpt sculpture diabetes.csv --qubits 8 --reps 1 --out m", "--target"),
        ("sculpt sculpture pair.csv --qubits 2 --reps 1", "--out"),
        ("sculpt sculpture pair.csv --qubits 2 --reps 1 --out pair.csv", "would replace"),
        ("sculpt hea_ring pair.csv --qubits 2 --reps 1 --out m", "--inputs"),
        ("sculpt hea_ring --qubits 2 --reps 1 --objective exact", "needs a table"),
        ("sculpt hea_ring --qubits 2 --reps 1 --out absent/v.json", "does not exist"),
        ("sculpt hea_ring --qubits 2 --reps 1 --initial-point nan", "must list numbers"),
        ("train diabetes.csv", "--target"),
        ("train diabetes.csv --target BMI --task classification", "40 distinct values"),
        ("train --meta-scales a,b", "must list numbers"),
        ("predict pair.csv pair.csv", "not a checkpoint"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, message, capsys):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(command) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
