"""The calls that wrote each release's folder here. Run this file with a release to add its folder:

    python -m tests.stored.programs tests/stored/VERSION

What a release wrote is never written again: the tests open it with today's code.
"""

import contextlib
import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from qiskit import qpy
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.cli import main
from tests.cloud import Cloud, Killed

ISING = SparsePauliOp(["ZZ", "XI", "IX"], [-1, -0.5, -0.5])
X = np.array([[i % 7, (3 * i) % 5, (i * i) % 11] for i in range(20)], float)
Y = np.where(X[:, 0] > 3, "high", "low")
SMALL = {"epochs": 2, "meta_steps": 2}


def model_circuit():
    return fsm.ansatz.sculpture(2, 1)[:2]


def adam(backend):
    """Without a checkpoint or a seed, so that both must be found again."""
    return fsm.minimize(real_amplitudes(2, reps=1), ISING, backend=backend, steps=2, shots=64).x


def natural_gradient(backend):
    options = {"optimizer": "natural-gradient", "steps": 1, "shots": 64, "checkpoint": "natural"}
    return fsm.minimize(fsm.ansatz.hea_ring(2, 1), ISING, backend=backend, seed=1, **options).x


def spsa(backend):
    options = {"optimizer": "spsa", "steps": 2, "shots": 64, "checkpoint": "spsa", "seed": 2}
    return fsm.minimize(real_amplitudes(2, reps=1), ISING, backend=backend, **options).x


def classifier(backend):
    options = {"epochs": 2, "meta_steps": 2, "gradient": "spsa", "shots": 64, "random_state": 0}
    model = fsm.HybridClassifier(ansatz=model_circuit(), backend=backend, **options)
    return model.fit(X[2:6], Y[2:6]).task_


def layer_loop(backend):
    layer = fsm.CircuitLayer(
        real_amplitudes(2, reps=1), [], "ZZ", backend=backend, shots=64, seed=0
    )
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.5)
    for _ in range(2):
        optimizer.zero_grad()
        layer().sum().backward()
        optimizer.step()
    return layer.weight.detach().numpy()


# Each run with its number of jobs. It is killed while it waits for the last.
HARDWARE_RUNS = {adam: 3, natural_gradient: 2, spsa: 3, classifier: 2, layer_loop: 2}


def study(out):
    sizes = {"qubits": [2], "reps": [1], "levels": [1], "runs": 1, "scaling_qubits": [2, 3]}
    counts = {"pairs": 20, "samples": 8, "plots": False, "workers": 1}
    return fsm.run_study(out, families=["hea_ring"], backend=FakeManilaV2(), **sizes, **counts)


def sweep(out):
    options = {"meta_scales": [0.5], "splits": 1, "workers": 1, "ansatz": model_circuit(), **SMALL}
    return fsm.meta_scale_sweep(X, Y, out=out, **options)


def _write_reports():
    noisy = ["noisy_gradient_variance", "noisy_conditioning", "noisy_expressibility"]
    every = ["conditioning", "expressibility", "gradient_variance", *noisy]
    shared = {"seed": 0, "pairs": 20, "samples": 8, "conditioning_samples": 4}
    ring = fsm.ansatz.hea_ring(2, 1)
    reports = {
        "full": fsm.analyze(
            ring, FakeManilaV2(), measures=every, init_method="sculpture", **shared
        ),
        "skipped": fsm.analyze(ring, work_limit=1, **shared),
    }
    for name, report in reports.items():
        with Path(f"report-{name}.qpy").open("wb") as stream:
            qpy.dump(report.circuit, stream)
    return {name: report.to_dict() for name, report in reports.items()}


def _write_models():
    sculpture = fsm.Sculpture(*model_circuit(), seed=0)
    sculpture.fit(X[:, :2], steps=2)
    sculpture.save("sculpture.safetensors")
    fitted = fsm.HybridClassifier(ansatz=model_circuit(), random_state=0, **SMALL).fit(X, Y)
    fitted.save("classifier.safetensors")
    family = ["hea_ring", "--qubits", "2", "--reps", "1"]
    main(["sculpt", *family, "--seed", "0", "--steps", "5", "--out", "values.json"])
    return {
        "sculpture": sculpture.values(X[:3, :2]).tolist(),
        "sculpture_history": sculpture.history.to_frame().to_dict("list"),
        "classifier": fitted.predict_proba(X).tolist(),
        "classifier_history": fitted.history_.to_dict("list"),
    }


def _write_unfinished_run(run):
    """Leave the run's directory, and the jobs as the service holds them."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        cloud = Cloud(monkeypatch)
        cloud.kill_before_result(HARDWARE_RUNS[run] - 1)
        with pytest.raises(Killed):
            run(cloud.service().backend("ibm_a"))
        cloud.result(cloud.jobs[-1])
    jobs = [{key: value for key, value in job.items() if key != "params"} for job in cloud.jobs]
    Path("service.json").write_text(json.dumps(jobs))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        expected = {"reports": _write_reports(), **_write_models()}
        Path("expected.json").write_text(json.dumps(expected))
        study("study")
        sweep("sweep")
        for each in HARDWARE_RUNS:
            Path(each.__name__).mkdir()
            with contextlib.chdir(each.__name__):
                _write_unfinished_run(each)
