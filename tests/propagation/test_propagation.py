import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparseObservable, SparsePauliOp

import qiskit_fsmetric as fsm
from benchmarks.wide_models import grid_ising, kicked_ising, max_cut
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._sim import CheapestExpectations
from qiskit_fsmetric._util.limits import work_limit
from qiskit_fsmetric._util.threads import thread_limit
from tests import reference
from tests.noise.reference import line_device
from tests.propagation.cases import truncated_cases

REFERENCES = json.loads(
    (Path(__file__).parents[1] / "data" / "wide_references.json").read_text(encoding="utf-8")
)
UNCUT = {"method": "propagation", "tolerance": 0, "gradient": True}
QAOA_OPTIMUM = np.array([0.422, 0.609, 0.798, 0.459, 0.937, 0.235])


@pytest.mark.parametrize("seed", range(10))
def test_without_a_cutoff_it_matches_qiskit(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(1, 6))
    circuit = reference.random_circuit(width, 14, rng, parameters=3)
    observable, row = reference.random_observable(width, rng), rng.normal(size=3)
    found = fsm.expectation(circuit, observable, row, **UNCUT)
    assert found.value == pytest.approx(reference.expectation(circuit, observable, row), abs=1e-12)
    np.testing.assert_allclose(
        found.gradient, reference.gradient(circuit, observable, row), atol=1e-9
    )
    assert (found.error, found.method) == (0, "propagation")


@pytest.mark.parametrize("seed", range(12))
def test_without_a_cutoff_it_matches_the_density_matrix(seed):
    rng = np.random.default_rng(seed)
    kind, dead = ["cz", "ecr", "fractional"][seed % 3], (1, 2) if seed == 4 else None
    device = line_device(4, kind, dead=dead)
    circuit = transpile(
        reference.random_circuit(4, 8, rng),
        target=device,
        optimization_level=seed % 4,
        seed_transpiler=seed,
    )
    given = circuit, reference.random_observable(4, rng), rng.normal(size=(9, 4))
    options = {"noise": device, "observable_layout": "logical"}
    found = fsm.expectation(*given, **options, **UNCUT)
    exact = fsm.expectation(*given, **options, method="density-matrix", gradient=True)
    np.testing.assert_allclose(found.value, exact.value, atol=1e-12)
    np.testing.assert_allclose(found.gradient, exact.gradient, atol=1e-11)


def test_strings_of_several_words_match_the_statevector():
    # A few rotations among Cliffords on 70 wires: long strings, but a small statevector.
    rng, circuit, angles = np.random.default_rng(0), QuantumCircuit(70), ParameterVector("a", 14)
    for angle in angles:
        for first, second in rng.permutation(70).reshape(-1, 2).tolist()[:20]:
            circuit.cx(first, second)
            (circuit.h if rng.random() < 0.5 else circuit.s)(first)
        circuit.ry(angle, int(rng.integers(70)))
    circuit.compose(circuit.inverse().assign_parameters(rng.normal(size=14)), inplace=True)
    observables = [SparsePauliOp.from_sparse_list([("Z", [q], 1)], 70) for q in range(0, 70, 9)]
    rows, weights = rng.normal(size=(3, 14)), rng.normal(size=(3, len(observables)))
    found, exact = (
        CheapestExpectations(lower(circuit), observables, None, 0, method).estimate(rows, weights)
        for method in ("propagation", "statevector")
    )
    assert abs(exact.gradients).max() > 0.01
    np.testing.assert_allclose(found.values, exact.values, atol=1e-12)
    np.testing.assert_allclose(found.gradients, exact.gradients, atol=1e-12)


def test_twice_the_error_covers_the_truth():
    ratios = np.array([ratio for *_, ratio in truncated_cases(80, seed=0, widths=(8, 12))])
    assert len(ratios) >= 100
    assert (ratios <= 2).mean() >= 0.95
    assert np.median(ratios) > 0.02  # An error that is far too wide would be no use either.


def test_kicked_ising_after_five_steps():
    known = REFERENCES["kicked_ising"]["mean_z_after_5_steps"]
    kicks = np.pi / 8 * np.array([[1], [2], [3]])
    found = fsm.expectation(*kicked_ising(5), kicks, method="propagation")
    assert (abs(found.value - list(known.values())) <= 2 * found.error + 1e-6).all()
    assert (found.error <= 1e-3).all()


def test_kicked_ising_after_twenty_steps_is_covered_and_not_confident():
    with work_limit(3e9):
        found = fsm.expectation(*kicked_ising(20, [62]), [np.pi / 4])
    assert found.error > 0.1
    assert found.value - 2 * found.error < 0.255 < 0.269 < found.value + 2 * found.error


def test_qaoa_on_a_tree_has_the_published_cut_fraction():
    circuit, angles = QuantumCircuit(30), ParameterVector("t", 6)
    edges = [(0, 1)] + [(node // 2 - 1, node) for node in range(2, 30)]
    circuit.h(range(30))
    for layer in range(3):
        for edge in edges:
            circuit.rzz(-angles[2 * layer], *edge)
        circuit.rx(2 * angles[2 * layer + 1], range(30))
    cut = SparsePauliOp.from_sparse_list([("ZZ", [0, 1], -0.5), ("", [], 0.5)], 30)
    found = fsm.expectation(circuit, cut, QAOA_OPTIMUM, tolerance=0)
    known = REFERENCES["qaoa_3_regular"]["cut_fraction_on_a_tree_for_p_1_2_3"][2]
    assert (found.method, found.error) == ("propagation", 0)
    assert found.value == pytest.approx(known, abs=1e-4)


def test_the_gradient_survives_where_every_sine_is_zero():
    circuit, cut = max_cut()
    found = fsm.expectation(circuit, cut, [0, 0, 0, 0, 0, np.pi / 8], gradient=True)
    assert found.error > 0
    # To first order in γ, the cut fraction is 1/2 + γ·sin(4β)/2.
    np.testing.assert_allclose(found.gradient, [0.5, 0, 0.5, 0, 0.5, 0], atol=1e-3)


def test_a_kept_graph_serves_nearby_rows_and_is_replaced_for_distant_ones():
    circuit, cut = max_cut(60)
    kept = CheapestExpectations(lower(circuit), [cut], tolerance=3e-3, method="propagation")
    start = np.full((1, 6), 0.02)
    kept.values_and_gradients(start)
    recording = kept._propagated.kept.recording
    kept.values_and_gradients(start + 0.01)
    assert kept._propagated.kept.recording is recording
    fresh = fsm.expectation(circuit, cut, QAOA_OPTIMUM, tolerance=3e-3)
    assert kept.values(QAOA_OPTIMUM[None])[0, 0] == pytest.approx(fresh.value, abs=6e-3)
    # One distant row among many near ones must not borrow their graph either.
    rows = np.vstack([np.tile(start, (400, 1)), QAOA_OPTIMUM])
    assert kept.values(rows)[-1, 0] == pytest.approx(fresh.value, abs=6e-3)


def test_an_optimiser_cannot_exploit_truncation():
    circuit, energy = grid_ising(side=4)
    kept = CheapestExpectations(lower(circuit), [energy], tolerance=0.1, method="propagation")
    point, first, second = np.full(6, -0.05), 0, 0
    for step in range(1, 81):
        seen, (slope,) = kept.values_and_gradients(point[None])
        if step % 10 == 0:
            true = fsm.expectation(circuit, energy, point, method="statevector").value
            assert seen[0, 0] == pytest.approx(true, abs=0.2)
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        point = point - 0.05 * first / (1 - 0.9**step) / np.sqrt(second / (1 - 0.999**step))
    assert not kept._propagated.kept.recording.is_exact
    assert true < -49.5  # It starts at −47.


def test_the_ising_model_on_144_qubits_comes_close_to_its_ground_state():
    point = [-0.1325, -1.169, -0.204, -0.744, -0.1885, -0.423]
    found = fsm.expectation(*grid_ising(), point, tolerance=0.4)
    assert found.value == pytest.approx(-455.99, abs=2 * found.error)  # as monoprop finds
    assert found.value > REFERENCES["ising_12x12"]["ground_energy"]


def test_results_do_not_depend_on_the_threads():
    circuit, cut = max_cut(60)
    rows = QAOA_OPTIMUM + np.random.default_rng(0).uniform(-0.02, 0.02, (20, 6))
    results = []
    for threads in (1, 2):
        with thread_limit(threads):
            results.append(fsm.expectation(circuit, cut, rows, tolerance=0.01, gradient=True))
    assert results[0].error.all()
    for field in ("value", "error", "gradient"):
        np.testing.assert_array_equal(*(getattr(result, field) for result in results))


def test_little_memory_widens_the_error_or_refuses(monkeypatch):
    circuit, cut = max_cut()
    roomy = fsm.expectation(circuit, cut, QAOA_OPTIMUM, tolerance=2e-3)
    monkeypatch.setenv("FSMETRIC_MEMORY_GIB", "0.1")
    tight = fsm.expectation(circuit, cut, QAOA_OPTIMUM, tolerance=2e-3)
    assert roomy.error <= 2e-3 < tight.error
    assert abs(tight.value - roomy.value) < 2 * tight.error
    with pytest.raises(fsm.LimitError, match="tolerance above 0"):
        fsm.expectation(*kicked_ising(20, [62]), [np.pi / 4], tolerance=0)


def test_small_circuits_are_exact_and_keep_the_shape_of_the_values():
    circuit, device = fsm.ansatz.hea_ring(3, 1), line_device(3)
    values = np.random.default_rng(0).normal(size=(2, 5, circuit.num_parameters))
    ideal = fsm.expectation(circuit, "ZIZ", values, gradient=True)
    assert (ideal.method, ideal.value.shape) == ("statevector", (2, 5))
    assert ideal.gradient.shape == values.shape
    assert ideal.value[1, 3] == pytest.approx(
        reference.expectation(circuit, SparsePauliOp("ZIZ"), values[1, 3])
    )
    routed = transpile(circuit, target=device, seed_transpiler=0)
    noisy = fsm.expectation(routed, "ZIZ", values, noise=device, observable_layout="logical")
    assert (noisy.method, noisy.gradient) == ("density-matrix", None)
    assert not noisy.error.any()


@pytest.mark.parametrize("method", ["auto", "statevector", "density-matrix", "propagation"])
def test_degenerate_input(method):
    bell = QuantumCircuit(2)
    bell.h(0)
    bell.cx(0, 1)
    for observable, value in (("YY", -1), ("ZI", 0), ([("II", 3.0)], 3), ([("XX", 0.0)], 0)):
        found = fsm.expectation(bell, observable, gradient=True, method=method)
        assert (found.value, found.error) == pytest.approx((value, 0))
        assert found.gradient.shape == (0,)
    projector = SparseObservable("11")
    assert fsm.expectation(bell, projector, method=method).value == pytest.approx(0.5)
    none = fsm.expectation(fsm.ansatz.hea_ring(2, 1), "ZZ", np.zeros((0, 4)), method=method)
    assert none.value.shape == none.error.shape == (0,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "propogation"}, "Did you mean 'propagation'"),
        ({"tolerance": -1}, "tolerance"),
        ({"tolerance": np.nan}, "tolerance"),
        ({"method": "statevector", "noise": line_device(2)}, "no noise"),
        ({"noise": line_device(2)}, "instruction set"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(fsm.InputError, match=message):
        fsm.expectation(fsm.ansatz.hea_ring(2, 1), "ZZ", np.zeros(4), **options)
