"""Gradient variance by propagation, and under the noise model of rehearsals."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._util.limits import work_limit
from qiskit_fsmetric.measures import Sampler
from qiskit_fsmetric.measures.variance import engines
from tests.noise.reference import line_device

CHAIN = SparsePauliOp.from_sparse_list([("ZZ", [q, q + 1], 1) for q in range(4)], 5)


def qaoa(edges, layers):
    width = 1 + max(map(max, edges))
    circuit, angles = QuantumCircuit(width), ParameterVector("t", 2 * layers)
    circuit.h(range(width))
    for layer in range(layers):
        for edge in edges:
            circuit.rzz(angles[2 * layer], *edge)
        circuit.rx(angles[2 * layer + 1], range(width))
    return circuit, SparsePauliOp.from_sparse_list([("ZZ", edge, 1) for edge in edges], width)


def cubic(nodes, stride):
    """A generalised Petersen graph."""
    half = nodes // 2
    steps = [((k, (k + 1) % half), (k, half + k)) for k in range(half)]
    return [*(e for pair in steps for e in pair)] + [
        (half + k, half + (k + stride) % half) for k in range(half)
    ]


def mean_square(circuit, observable, rows, noise=None):
    settings = {"gradient": True, "tolerance": 0, "observable_layout": "logical", "noise": noise}
    return np.square(fsm.expectation(circuit, observable, rows, **settings).gradient).sum(1).mean()


@pytest.mark.parametrize("distribution", ["uniform", "small", (0.3, 0.5)])
def test_propagation_matches_the_statevector_on_the_same_samples(distribution):
    settings = {"distribution": distribution, "samples": 128, "seed": 0}
    exact, found = (
        fsm.gradient_variance(*qaoa(cubic(10, 2), 3), method=method, **settings)
        for method in ("statevector", "propagation")
    )
    assert found.method == "propagation"
    assert found.mean_square == pytest.approx(exact.mean_square, rel=0.02)
    assert found.total == pytest.approx(exact.total, rel=0.03)
    assert found.mean_square_stderr >= 0.98 * exact.mean_square_stderr


@pytest.mark.parametrize("limit", [2e7, 4e7, 1e8])
def test_a_coarse_cut_off_is_inside_the_error_bar_or_unresolved(limit):
    circuit, observable = qaoa(cubic(10, 2), 4)
    settings = {"distribution": {tuple(circuit.parameters): np.linspace(0.5, 1.2, 8)[None]}}
    exact = fsm.gradient_variance(circuit, observable, samples=16, seed=0, **settings).mean_square
    with work_limit(limit):
        found = fsm.gradient_variance(
            circuit, observable, samples=16, seed=0, method="propagation", **settings
        )
    if found.mean_square_stderr is None:
        assert found.mean_square >= exact
    else:
        assert 0 < abs(found.mean_square - exact) <= 2 * found.mean_square_stderr


def test_a_light_cone_of_thirty_qubits_has_a_gradient_variance_and_a_start():
    # One layer on a star has the closed form ⟨Z₀Zₖ⟩ = sin 2β · sin γ · (1 + cos²⁸ γ) / 2.
    circuit, observable = qaoa([(0, k) for k in range(1, 30)], 1)

    def squared_norm(gamma, beta):
        shape = 1 + np.cos(gamma) ** 28
        by_gamma = np.cos(gamma) * shape - 28 * np.sin(gamma) ** 2 * np.cos(gamma) ** 27
        by_beta = 2 * np.cos(2 * beta) * np.sin(gamma) * shape
        return 14.5**2 * ((np.sin(2 * beta) * by_gamma) ** 2 + by_beta**2)

    settings = {"observable": observable, "distribution": "small", "samples": 64, "seed": 0}
    report = fsm.analyze(
        circuit, measures=["gradient_variance"], initial_point=[0.2, 0.4], **settings
    )
    found, rows = (
        report.final.gradient_variance,
        Sampler(circuit.parameters, "small", 0).rows(0, 64),
    )
    assert found.method == "propagation"
    assert found.mean_square == pytest.approx(squared_norm(*rows.T).mean(), rel=0.02)
    assert report.final.start.gradient_norm == pytest.approx(
        squared_norm(0.2, 0.4) ** 0.5, rel=0.01
    )


@pytest.fixture(scope="module")
def on_manila():
    backend = FakeManilaV2()
    return transpile(fsm.ansatz.hea_ring(5, reps=2), backend, seed_transpiler=0), backend


def rehearsed_share(circuit, backend, distribution, count):
    rows = Sampler(circuit.parameters, distribution, 0).rows(0, count)
    return mean_square(circuit, CHAIN, rows, backend) / mean_square(circuit, CHAIN, rows)


@pytest.mark.parametrize("distribution", ["uniform", (-0.3, 0.3)])
@pytest.mark.parametrize(("method", "tolerance"), [("auto", 1e-9), ("propagation", 0.02)])
def test_retained_is_that_of_a_rehearsal(on_manila, distribution, method, tolerance):
    circuit, backend = on_manila
    settings = {"distribution": distribution, "observable_layout": "logical", "samples": 128}
    found = fsm.gradient_variance(circuit, CHAIN, noise=backend, method=method, seed=0, **settings)
    assert found.full_noise and "without drift" not in str(found)
    expected = rehearsed_share(circuit, backend, distribution, 128)
    assert found.retained == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    ("method", "distribution"),
    [("pauli-paths", "uniform"), ("statevector", "uniform"), ("statevector", (-0.3, 0.3))],
)
def test_pauli_channels_say_so_and_cover_the_rehearsal(
    on_manila, monkeypatch, method, distribution
):
    monkeypatch.setattr(engines, "_FEWEST_DENSITY_ROWS", np.inf)
    circuit, backend = on_manila
    settings = {"distribution": distribution, "observable_layout": "logical", "seed": 0}
    found = fsm.gradient_variance(circuit, CHAIN, noise=backend, method=method, **settings)
    assert not found.full_noise and "without drift" in str(found)
    expected = rehearsed_share(circuit, backend, distribution, 2048)
    assert found.retained == pytest.approx(expected, abs=2 * found.retained_stderr)
    assert distribution != "uniform" or found.retained_stderr < 0.015


@pytest.mark.parametrize("method", ["statevector", "propagation"])
def test_relaxation_near_zero_is_no_hotspot(method):
    # Both qubits wait as long, but the first is nearly in |0⟩, where it has nothing to lose.
    circuit, angles = QuantumCircuit(2), ParameterVector("a", 2)
    circuit.rx(angles[0], 0)
    circuit.x(1)
    circuit.delay(4000, [0, 1])
    circuit.rx(angles[1], 0)
    circuit.rx(angles[1], 1)
    target = line_device(2, "fractional")
    target.qubit_properties = [type(target.qubit_properties[0])(40e-6, 80e-6)] * 2
    settings = {"wrt": [angles[1]], "distribution": {angles[0]: 0.0}, "noise": target}
    found = fsm.gradient_variance(
        circuit, SparsePauliOp(["IZ", "ZI"], [1, -1]), method=method, **settings
    )
    losses = {(spot.qubits, spot.kind): spot.loss for spot in found.hotspots}
    assert ((0,), "idle") not in losses
    assert losses[(1,), "idle"] == pytest.approx(1 - np.exp(-0.1) ** 2, abs=0.005)


def test_a_report_bills_the_backends_own_repetition_delay():
    class Slow(FakeManilaV2):
        default_rep_delay = 4e-3

    settings = {"measures": ["noisy_gradient_variance"], "seed": 0, "seed_transpiler": 0}
    usual, slow = (
        fsm.analyze(fsm.ansatz.hea_ring(3, 1), backend, **settings).final.noisy_gradient_variance
        for backend in (FakeManilaV2(), Slow())
    )
    assert (slow.seconds - 2) / (usual.seconds - 2) == pytest.approx(4100 / 350, rel=0.03)
