import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qiskit_fsmetric as fsm
from qiskit_fsmetric._io.table_output import table_text
from qiskit_fsmetric.cli import main

ONE = "--no-sweep --epochs 2 --meta-scales 0"
SWEEP = "--meta-scales 0 --splits 1 --epochs 1 --workers 1"
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": RNG.normal(size=40).round(2), "city": RNG.choice(["Köln", "Oslo"], 40)})
FRAME["sign"] = np.where(FRAME.a > 0, "+", "-")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run_command(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run_command


def test_a_saved_frame_trains_and_predicts_its_own_labels(run):
    FRAME.to_csv("t.csv", encoding="cp1252", sep=";", decimal=",")
    assert "Left out 'Unnamed: 0'" in run(f"train t.csv --target sign {ONE}").err
    FRAME[["city", "a"]].to_excel("new.xlsx")
    printed = pd.read_csv(io.StringIO(run("predict model.safetensors new.xlsx").out))
    expected = fsm.HybridClassifier.load("model.safetensors").predict(FRAME[["a", "city"]])
    assert printed.prediction.tolist() == expected.tolist()
    assert list(printed) == ["prediction", "p(+)", "p(-)"]


def test_only_what_a_spreadsheet_would_run_is_escaped():
    kept, escaped = (
        ["+", "-", "++", "+/-", "-1", "+2.5"],
        ["=1+1", "-a", "+1+1", "@SUM(A1)", " =A1"],
    )
    found = pd.read_csv(io.StringIO(table_text(pd.DataFrame({"x": kept + escaped}))), dtype=str)
    assert found.x.tolist() == kept + [f"'{cell}" for cell in escaped]


def test_without_a_header_columns_are_never_mistaken(run):
    FRAME[["sign", "a", "city"]].to_csv("t.csv", header=False, index=False)
    assert "Trained on 32 rows and tested on 8" in run(f"train t.csv --target 0 {ONE}").out
    FRAME[["a", "city"]].to_csv("features.csv", header=False, index=False)
    whole = run("predict model.safetensors t.csv").out
    assert len(whole.splitlines()) == 41
    assert run("predict model.safetensors features.csv").out == whole
    FRAME.assign(b=1).to_csv("wider.csv", header=False, index=False)
    assert "cannot be matched" in run("predict model.safetensors wider.csv", 2).err


def test_gaps_keep_their_lines(run):
    FRAME.assign(a=FRAME.a.mask(FRAME.index == 1)).to_csv("t.csv", index=False)
    assert "--missing drop" in run(f"train t.csv --target sign {ONE}", 2).err
    assert "Dropped 1 of 40" in run(f"train t.csv --target sign {ONE} --missing drop").err
    assert "--missing" in run("predict model.safetensors t.csv", 2).err
    lines = run("predict model.safetensors t.csv --missing drop").out.splitlines()
    assert (len(lines), lines[2]) == (41, '"","",""')
    run(f"train t.csv --target sign {SWEEP} --missing fill")
    assert (
        "Filled the gaps of 1 row" in run("predict fsmetric-sweep/classifier.safetensors t.csv").err
    )


def test_regression(run):
    FRAME.assign(y=3 * FRAME.a + (FRAME.city == "Oslo")).to_csv("t.csv", index=False)
    shown = run(f"train t.csv --target y --drop sign {SWEEP}")
    assert "test R²" in shown.out and "--task regression" in shown.err
    summary = pd.read_csv("fsmetric-sweep/summary.csv").set_index("model")
    assert summary.test_r2["linear regression"] == pytest.approx(1)
    path = "fsmetric-sweep/regressor.safetensors"
    printed = pd.read_csv(io.StringIO(run(f"predict {path} t.csv").out))
    expected = fsm.HybridRegressor.load(path).predict(FRAME[["a", "city"]])
    np.testing.assert_allclose(printed.prediction, expected)


def test_a_second_table_replaces_nothing(run, monkeypatch):
    monkeypatch.setattr("qiskit_fsmetric.render.style.save_figure", lambda *_: None)
    FRAME.to_csv("first.csv", index=False)
    FRAME[5:].to_csv("second.csv", index=False)
    run(f"train first.csv --target sign {SWEEP}")
    before = {path: path.read_bytes() for path in Path("fsmetric-sweep").glob("*.*")}
    for _ in range(2):
        assert "to fsmetric-sweep-2." in run(f"train second.csv --target sign {SWEEP}").out
    refusal = run(f"train second.csv --target sign {SWEEP} --out fsmetric-sweep", 2).err
    assert "other data" in refusal
    assert {path: path.read_bytes() for path in before} == before
    assert "to fsmetric-sweep." in run(f"train first.csv --target sign {SWEEP} --seed 1").out
    run(f"train first.csv --target sign {ONE}")
    assert "model-2.safetensors" in run(f"train second.csv --target sign {ONE}").out
