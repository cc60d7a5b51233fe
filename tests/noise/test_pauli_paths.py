import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2, qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeSherbrooke

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._util.threads import thread_limit
from qiskit_fsmetric.measures.variance.by_site import exposure
from tests.noise.reference import exact_variances


def z_on(qubit, width):
    return SparsePauliOp.from_sparse_list([("Z", [qubit], 1)], width)


def random_problem(seed):
    """Clifford gates and rotations with one parameter each, and a few random terms."""
    rng = np.random.default_rng(seed)
    circuit = QuantumCircuit(3)
    for angle in ParameterVector("a", 4):
        for gate in rng.choice(["h", "s", "cx", "cz", "ecr", "swap"], 3):
            getattr(circuit, gate)(*rng.permutation(3)[: 1 if len(gate) == 1 else 2].tolist())
        gate = rng.choice(["rx", "ry", "rz", "rzz", "rxx"])
        value = int(rng.choice([-1, 1])) * angle + rng.uniform(0, 6)
        getattr(circuit, gate)(value, *rng.permutation(3)[: len(gate) - 1].tolist())
    labels = ["".join(rng.choice(list("IXYZ"), 3)) for _ in range(rng.integers(1, 12))]
    return circuit, SparsePauliOp(labels, rng.normal(size=len(labels)))


@pytest.mark.parametrize("seed", range(25))
def test_paths_match_the_fourier_series(seed):
    circuit, observable = random_problem(seed)

    def values(rows):
        states = (Statevector(circuit.assign_parameters(row)) for row in rows)
        return np.array([state.expectation_value(observable).real for state in states])

    exact = exact_variances(values, 4)
    result = fsm.gradient_variance(circuit, observable, method="pauli-paths", seed=seed)
    assert result.total == pytest.approx(
        exact.sum(), rel=1e-3, abs=4.5 * result.total_stderr + 1e-12
    )
    np.testing.assert_array_equal(result.per_parameter > 0, exact > 1e-20)
    assert result.live == (exact > 1e-20).sum()


def test_whole_multiples_and_sums_of_parameters_are_exact():
    a, b, x = Parameter("a"), Parameter("b"), Parameter("x")
    circuit = QuantumCircuit(1)
    circuit.ry(3 * a + b / 2 + x, 0)
    result = fsm.gradient_variance(circuit, wrt=[b, a], distribution={x: 0.3}, method="pauli-paths")
    np.testing.assert_allclose(result.per_parameter, [1 / 8, 9 / 2])


@pytest.mark.parametrize(
    ("angles", "distribution", "reason"),
    [
        (lambda a, b: (a, a), None, "several rotations"),
        (lambda a, b: (a / 2, b), None, "scaled by 0.5"),
        (lambda a, b: (a * a, b), None, "nonlinearly"),
        (lambda a, b: (0.3, b), None, "constant angle"),
        (lambda a, b: (a, b), (0, 1), "not uniform"),
    ],
)
def test_paths_are_refused_where_they_are_not_exact(angles, distribution, reason):
    a, b = Parameter("a"), Parameter("b")
    first, second = angles(a, b)
    circuit = QuantumCircuit(20)
    circuit.ry(first, 0)
    circuit.rx(second, 0)
    distribution = distribution and {a: distribution}
    with pytest.raises(fsm.InputError, match=reason):
        fsm.gradient_variance(circuit, distribution=distribution, method="pauli-paths")
    assert fsm.gradient_variance(circuit, distribution=distribution).method == "statevector"


def test_a_hundred_qubits_match_the_statevector_of_the_light_cone():
    circuit = efficient_su2(100, reps=3, entanglement="pairwise")
    paths = fsm.gradient_variance(circuit, z_on(50, 100), seed=0)
    states = fsm.gradient_variance(
        circuit, z_on(50, 100), method="statevector", samples=512, seed=0
    )
    assert paths.method == "pauli-paths"
    assert paths.stderr < 0.03 * paths.mean
    assert paths.mean == pytest.approx(states.mean, abs=4 * np.hypot(paths.stderr, states.stderr))
    assert paths.live == states.live


def test_rare_paths_are_resolved_on_a_whole_device():
    backend = FakeFez()
    circuit = transpile(
        efficient_su2(100, reps=8, entanglement="pairwise"), backend, seed_transpiler=0
    )
    result = fsm.gradient_variance(circuit, z_on(50, 100), noise=backend, samples=1 << 18, seed=0)
    assert result.ideal_total / 1800 == pytest.approx(4.6e-7, rel=0.1)
    assert result.stderr < 0.1 * result.mean
    assert 0 < result.retained < 1


def test_level_three_on_ecr_gives_the_logical_value():
    circuit = efficient_su2(50, reps=2, entanglement="circular")
    backend = FakeSherbrooke()
    # Naming the method skips a long search for a perfect layout.
    routed = transpile(
        circuit, backend, optimization_level=3, layout_method="sabre", seed_transpiler=1
    )
    logical, physical = (fsm.gradient_variance(c, seed=0) for c in (circuit, routed))
    assert physical.method == "pauli-paths"
    np.testing.assert_allclose(physical.per_parameter, logical.per_parameter, rtol=1e-9)
    noisy = fsm.gradient_variance(
        routed, noise=backend, method="pauli-paths", samples=1 << 15, seed=0
    )
    assert noisy.ideal_total == pytest.approx(logical.total, rel=0.1)


def test_a_global_observable_on_a_product_state_is_resolved():
    circuit = QuantumCircuit(80)
    for qubit, angle in enumerate(ParameterVector("a", 80)):
        circuit.ry(angle, qubit)
    np.testing.assert_allclose(fsm.gradient_variance(circuit, "Z" * 80).per_parameter, 2.0**-80)


def test_an_unresolved_variance_is_a_bound_and_never_zero():
    circuit = efficient_su2(80, reps=6, entanglement="pairwise")
    result = fsm.gradient_variance(circuit, "XY" * 40, samples=2048, seed=0)
    assert result.upper_bound and result.stderr is None
    assert result.total > 0 and result.live > 1000
    assert "≤" in str(result)


def test_wide_shallow_qaoa_goes_through_light_cones():
    def ring(width):
        edges = [("ZZ", [q, (q + 1) % width], 1) for q in range(width)]
        return qaoa_ansatz(SparsePauliOp.from_sparse_list(edges, width))

    edge = SparsePauliOp.from_sparse_list([("ZZ", [3, 4], 1)], 60)
    result = fsm.gradient_variance(ring(60), edge, seed=0)
    assert result.method == "statevector"
    # ⟨ZZ⟩ = ½ sin 4β sin 4γ, so each derivative has a variance of 1.
    assert result.total == pytest.approx(2, abs=4 * result.total_stderr)
    assert fsm.gradient_variance(ring(60)).live == 0


def test_paths_do_not_depend_on_the_thread_count():
    circuit = efficient_su2(30, reps=3, entanglement="pairwise")
    with thread_limit(1):
        alone = fsm.gradient_variance(circuit, seed=5)
    np.testing.assert_array_equal(
        alone.per_parameter, fsm.gradient_variance(circuit, seed=5).per_parameter
    )


def test_exposure_is_the_share_of_paths_through_a_site():
    a, b = ParameterVector("a", 2)
    circuit = QuantumCircuit(3)
    circuit.ry(a, 0)
    circuit.ry(b, 1)
    sites = [(1, (1,)), (0, (0, 2)), (1, (2,))]
    shares = exposure(lower(circuit), SparsePauliOp(["IIZ", "IZI"], [1, 2]), sites)
    np.testing.assert_allclose(shares, [0.8, 0.2, 0], atol=0.03)
