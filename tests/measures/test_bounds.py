"""Error bars cover, bounds hold, and what is unresolved says so."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2, qaoa_ansatz, real_amplitudes
from qiskit.quantum_info import SparseObservable, SparsePauliOp, random_clifford

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._util.limits import work_limit
from qiskit_fsmetric.measures.sampling import Sampler
from qiskit_fsmetric.measures.variance.by_trellis import exact_moments
from qiskit_fsmetric.measures.variance.problem import VarianceProblem
from qiskit_fsmetric.measures.variance.totals import Draws
from tests.noise.reference import exact_variances, line_device, noisy_values


def claims_hold(results, truth):
    bounds = [r.total >= truth for r in results if r.upper_bound]
    misses = [abs(r.total - truth) > 2 * r.total_stderr for r in results if not r.upper_bound]
    return all(bounds) and sum(misses) <= 0.1 * len(results)


@pytest.mark.parametrize(("width", "samples"), [(1, 4), (2, 24), (6, 64), (10, 64), (10, 512)])
def test_heavy_tails_and_few_samples(width, samples):
    circuit, options = real_amplitudes(width, reps=0), {"distribution": (0, np.pi)}
    results = [
        fsm.gradient_variance(circuit, "Z" * width, samples=samples, seed=seed, **options)
        for seed in range(40)
    ]
    assert claims_hold(results, width / 2**width - (width == 1) * 4 / np.pi**2)
    assert all(r.upper_bound == ("unresolved" in str(r)) for r in results)


def test_auto_takes_the_method_that_resolves_a_projector():
    circuit, projector = real_amplitudes(9, reps=0), SparseObservable("0" * 9)
    result = fsm.gradient_variance(circuit, projector, samples=64, seed=0)
    assert result.method == "pauli-paths"
    assert result.total == pytest.approx(9 / 8 * (3 / 8) ** 8, rel=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_the_sum_over_all_paths_is_exact(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(3)
    for angle in ParameterVector("a", 6):
        circuit.compose(random_clifford(3, rng).to_circuit(), inplace=True)
        circuit.ry(angle, int(rng.integers(3)))
    operator = SparsePauliOp(
        ["".join(row) for row in rng.choice(list("IXYZ"), (9, 3))], rng.normal(size=9)
    )
    program = lower(circuit)
    problem = VarianceProblem.of(program, operator, np.arange(6), Sampler(program.parameters))
    # Three points on a turn integrate these trigonometric polynomials exactly.
    rows = np.indices([3] * 6).reshape(6, -1).T * (2 * np.pi / 3)
    values, gradients = problem.expectation().values_and_gradients(rows)
    square, variances = exact_moments(program, problem.rotations, problem.groups)
    assert square == pytest.approx(np.square(values).mean())
    np.testing.assert_allclose(variances, gradients.var(axis=0)[problem.rotations], atol=1e-12)


def test_a_plateau_is_measured_and_called_one():
    report = fsm.analyze(
        fsm.ansatz.hea_ring(50, 4), observable="I" * 49 + "Z", measures="gradient_variance", seed=0
    )
    result = report.final.gradient_variance
    assert 2**-51 < result.mean < 3e-15 and result.stderr == 0
    assert "barren plateau" in report.verdict


def test_a_plateau_too_deep_to_sum_is_called_one_and_unresolved():
    options = {"measures": "gradient_variance", "samples": 2048, "seed": 0}
    report = fsm.analyze(fsm.ansatz.hea_ring(50, 8), observable="I" * 49 + "Z", **options)
    assert report.final.gradient_variance.upper_bound
    assert "barren plateau" in report.verdict and "unresolved" in report.verdict


@pytest.mark.parametrize("seed", range(6))
def test_the_error_bar_covers_the_bias_of_twirling(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(1)
    turn = rng.uniform(0.2, 1.3)
    circuit.sx(0)
    circuit.rz(Parameter("a"), 0)
    circuit.sx(0)
    circuit.rz(turn, 0)
    circuit.sx(0)
    circuit.delay(int(rng.integers(500, 5000)), 0)
    circuit.x(0)
    circuit.sx(0)
    circuit.rz(-turn, 0)
    target = line_device(2)
    target.qubit_properties = [type(target.qubit_properties[0])(80e-6, 15e-6)] * 2
    operator = SparsePauliOp(["X", "Y"], rng.uniform(0.3, 1, 2))
    exact = exact_variances(lambda rows: noisy_values(circuit, operator, target, rows), 1).sum()
    result = fsm.gradient_variance(circuit, operator, noise=target, method="pauli-paths", seed=0)
    assert abs(result.total - exact) > 1e-4 and claims_hold([result], exact)


def test_a_dead_coupler_costs_what_it_removes_alone():
    edges = [("ZZ", [q, q + 1], 1) for q in range(19)]
    cost, target = (
        SparsePauliOp.from_sparse_list(edges, 20),
        line_device(20, "fractional", strength=0, dead=(0, 1)),
    )
    target.qubit_properties = None
    routed = transpile(
        qaoa_ansatz(cost), target=target, initial_layout=range(20), optimization_level=1
    )
    result = fsm.gradient_variance(routed, cost, noise=target, seed=0)
    (hotspot,) = result.hotspots
    assert 0.1 < 1 - result.retained < 0.25
    assert 0.8 * (1 - result.retained) < hotspot.loss <= 1 - result.retained


def test_default_counts_shrink_to_the_work_limit():
    circuit = efficient_su2(10, reps=2)
    with work_limit(1e7):
        assert 16 <= fsm.gradient_variance(circuit, distribution="small", seed=0).samples < 64
        assert fsm.expressibility(circuit, seed=0).pairs < 500
    with work_limit(5e7):
        assert fsm.conditioning(circuit, seed=0).samples < 32


def test_draws_merge_as_if_they_were_one_set():
    draws = np.random.default_rng(0).exponential(size=(2, 50))
    merged, whole = Draws.of(draws[:, :13]).merge(Draws.of(draws[:, 13:])), Draws.of(draws)
    for found, expected in zip(merged, whole, strict=True):
        np.testing.assert_allclose(found, expected)
