import json

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm

NOISY = {"measures": "noisy_gradient_variance", "seed": 0}


@pytest.mark.parametrize("angle", [0.002, 0.02])
def test_the_outlook_prices_a_gradient_at_the_users_start(angle):
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("t"), 0)
    report = fsm.analyze(
        circuit, observable="Z", initial_point=[angle], measures="gradient_variance", seed=0
    )
    # Two circuits share 1/sin² shots, and one more calibrates the readout.
    expected = 2 + 1.5 * 350e-6 / np.sin(angle) ** 2
    assert report.final.start_seconds == pytest.approx(expected, rel=0.02)
    assert "a gradient at your start takes about" in report.verdict


def test_the_outlook_says_what_tailor_gains_and_stores_it():
    circuit, backend = fsm.ansatz.hea_ring(4, 2), FakeManilaV2()
    report = fsm.analyze(circuit, backend, observable="IIIZ", **NOISY)
    assert report.tailoring.two_qubit_gates < report.final.two_qubit_gates
    assert report.tailoring.retained > report.final.noisy_gradient_variance.retained
    assert "A quick fsm.tailor" in report.verdict and "fsm.forecast" in report.verdict
    assert fsm.Report.from_circuit(report.circuit).tailoring == report.tailoring
    json.dumps(report.to_dict(), allow_nan=False)


def test_nothing_is_tailored_without_an_observable():
    report = fsm.analyze(fsm.ansatz.hea_ring(4, 2), FakeManilaV2(), **NOISY)
    assert report.tailoring is None and "fsm.forecast" not in report.verdict
