import json
import subprocess
import sys

import pytest
from qiskit import ClassicalRegister, qasm3, qpy
from qiskit.circuit.library import efficient_su2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.cli import main

RING = ["analyze", "hea_ring", "--qubits", "3", "--reps", "2", "--seed", "1"]


def test_table_and_files(tmp_path, capsys):
    html, plot, output = (tmp_path / name for name in ("a.html", "a.png", "a.qpy"))
    files = ["--html", str(html), "--plot", str(plot), "--output", str(output)]
    assert main([*RING, "--backend", "fake_manila", "--check", *files]) == 0
    text = capsys.readouterr().out
    assert text.startswith("hea_ring, 3 qubits on fake_manila, seed 1")
    assert "survives the noise of fake_manila" in html.read_text(encoding="utf-8")
    assert plot.read_bytes().startswith(b"\x89PNG")
    with output.open("rb") as stream:
        assert str(fsm.Report.from_circuit(qpy.load(stream)[0])) == text.rstrip("\n")


def test_json_with_inputs_and_observable(tmp_path, capsys):
    circuit, _, weights = fsm.ansatz.sculpture(2, 1)
    path = tmp_path / "model.qasm"
    path.write_text(qasm3.dumps(circuit), encoding="utf-8")
    assert main(["analyze", str(path), "--inputs", "x", "--observable", "X1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)["stages"]["scheduling"]["gradient_variance"]
    expected = fsm.gradient_variance(circuit, "XI", wrt=weights, seed=0)
    assert (result["observable"], len(result["parameters"])) == ("X1", 6)
    assert result["mean"] == pytest.approx(expected.mean, rel=0.15)


def test_check_fails_when_a_stage_changes_the_circuit(tmp_path, capsys):
    circuit = efficient_su2(3, reps=1)
    circuit.add_register(ClassicalRegister(3))
    circuit.measure(range(3), range(3))
    path = tmp_path / "measured.qpy"
    with path.open("wb") as stream:
        qpy.dump(circuit, stream)
    command = ["analyze", str(path), "--measures", "none"]
    assert main(command) == 0
    assert main([*command, "--check"]) == 1
    assert "The init stage changed the circuit" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "missing.qpy"], "does not exist"),
        (["analyze", "hea_ring"], "needs --qubits and --reps"),
        (["analyze", "."], "directory"),
        ([*RING, "--backend", "fake_armonk"], "the device only 1"),
        ([*RING, "--optimization-level", "4"], "--optimization-level"),
        ([*RING, "--observable", "Z7"], "qubit 7"),
        ([*RING, "--inputs", "θ"], "none to train"),
        ([*RING, "--pairs", "0"], "pairs"),
        ([*RING, "--measures", "expresibility"], "Did you mean"),
        ([*RING, "--sed", "1"], "--seed"),
        ([*RING, "--html", "no/such/folder/a.html"], "Cannot write"),
        ([*RING, "--plot", "a.doc"], "figure format"),
        (["analyze", "a.qpy", "--output", "a.qpy"], "would replace the input"),
    ],
)
def test_bad_input_is_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert not out
    assert len(err.splitlines()) == 1
    assert message in err


def test_ctrl_c(monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("qiskit_fsmetric.transpiler.recorder.lower", interrupt)
    assert main(RING) == 130
    assert capsys.readouterr().err == "fsmetric: Interrupted.\n"


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from qiskit_fsmetric.cli import main; main(['--help']);"
        "assert not {'numpy', 'qiskit', 'rich'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "analyze" in result.stdout


def test_tailor_writes_the_circuit_with_its_observable(tmp_path, capsys):
    options = ["--backend", "fake_manila", "--observable", "Z0 Z1 - X2", "--measures", "none"]
    assert main([*RING, *options, "--tailor", "--output", str(tmp_path / "t.qpy")]) == 0
    assert "t.observable.json" in capsys.readouterr().err
    tailored = fsm.read_circuit(tmp_path / "t.qpy")
    observable = fsm.read_observable(tmp_path / "t.observable.json")
    ring, values = fsm.ansatz.hea_ring(3, 2), [0.3 * k for k in range(12)]
    by_name = {p.name: value for p, value in zip(ring.parameters, values, strict=True)}
    found = fsm.expectation(tailored, observable, [by_name[p.name] for p in tailored.parameters])
    assert found.value == pytest.approx(fsm.expectation(ring, {"IZZ": 1, "XII": -1}, values).value)
