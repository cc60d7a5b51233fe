import json

from qiskit_fsmetric.cli import main
from tests.cloud import Cloud

COMMAND = ["forecast", "hea_ring", "--qubits", "2", "--reps", "1", "--observable", "X0 X1"]
QUICK = ["--budget", "40", "--seed", "0", "--copies", "1", "--no-tailor"]


def test_json_and_files(tmp_path, capsys):
    html, plot = tmp_path / "a.html", tmp_path / "a.png"
    files = ["--html", str(html), "--plot", str(plot)]
    assert main([*COMMAND, *QUICK, "--backend", "fake_manila", "--json", *files]) == 0
    result = json.loads(capsys.readouterr().out)
    low, high = result["reached_range"]
    assert round(result["best"], 6) == -1 and low <= result["reached"] <= high
    assert "Forecast for 40 s on fake_manila" in html.read_text(encoding="utf-8")
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_real_backend_gives_its_calibration_and_gets_no_job(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    cloud = Cloud(monkeypatch)
    backend, requests = cloud.service().backend("ibm_a"), []
    assert backend.target.num_qubits == 5
    cloud.on_request = lambda method, path: requests.append(path)
    monkeypatch.setattr("qiskit_fsmetric.cli.backends.read_backend", lambda name: backend)
    assert main([*COMMAND, "--budget", "40", "--seed", "0", "--backend", "ibm_a"]) == 0
    assert "The device will report" in " ".join(capsys.readouterr().out.split())
    assert (requests, cloud.jobs, list(tmp_path.iterdir())) == ([], [], [])


def test_it_needs_a_backend(capsys):
    assert main(COMMAND) == 2
    assert "needs --backend" in capsys.readouterr().err
