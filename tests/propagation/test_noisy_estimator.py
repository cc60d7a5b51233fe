import copy

import numpy as np
import pytest
from qiskit import transpile
from qiskit.primitives import BaseEstimatorV2
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from tests import reference
from tests.noise.reference import line_device

DEVICE = line_device(3)
LOGICAL = fsm.ansatz.hea_ring(3, 1)
CIRCUIT = transpile(LOGICAL, target=DEVICE, seed_transpiler=1)
ENERGY = SparsePauliOp(["ZZI", "IXI", "YIZ", "III"], [1.0, -0.7, 0.4, 2.0])
ON_WIRES = ENERGY.apply_layout(CIRCUIT.layout)
ROWS = np.random.default_rng(0).uniform(-1, 1, (4, CIRCUIT.num_parameters))


def data(estimator, rows=ROWS, observables=ON_WIRES, **options):
    return estimator.run([(CIRCUIT, observables, rows)], **options).result()[0].data


def noisy(observable, rows=ROWS):
    options = {"noise": DEVICE, "observable_layout": "physical"}
    return fsm.expectation(CIRCUIT, observable, rows, **options).value


def test_values_are_those_of_expectation_and_broadcast():
    estimator = fsm.NoisyEstimator(DEVICE)
    assert isinstance(estimator, BaseEstimatorV2)
    assert not isinstance(estimator, fsm.ExactEstimator)
    found = data(estimator, observables=[[ON_WIRES], [SparsePauliOp("ZIZ")]])
    np.testing.assert_allclose(found.evs, [noisy(ON_WIRES), noisy("ZIZ")], atol=1e-12)
    assert not found.stds.any()


@pytest.mark.parametrize("options", [None, {}, {"resilience_level": 2}])
def test_stds_match_the_scatter_of_repeats(options):
    if options:
        options |= {"resilience": {"zne": {"extrapolator": "linear"}}}
    repeats = np.tile(ROWS[0], (2000, 1))
    found = data(fsm.NoisyEstimator(DEVICE, shots=400, seed=1, options=options), repeats)
    limit = data(fsm.NoisyEstimator(DEVICE, options=options), ROWS[0]).evs
    assert found.evs.std() == pytest.approx(found.stds.mean(), rel=0.06)
    assert abs(found.evs.mean() - limit) < 4 * found.stds.mean() / np.sqrt(len(repeats))


def test_a_precision_sets_the_shots_and_a_seed_repeats_them():
    estimator = fsm.NoisyEstimator(DEVICE, shots=64, seed=5)
    by_shots = data(estimator).evs
    by_precision = data(fsm.NoisyEstimator(DEVICE, shots=9, seed=5), precision=1 / 8).evs
    np.testing.assert_array_equal(by_shots, by_precision)
    np.testing.assert_array_equal(by_shots, data(estimator.reseeded(5)).evs)
    assert (by_shots != data(estimator).evs).any()
    twin = copy.deepcopy(estimator)
    np.testing.assert_array_equal(data(twin).evs, data(estimator).evs)


def test_each_level_of_mitigation_comes_closer_to_the_ideal():
    ideal = [reference.expectation(LOGICAL, ENERGY, row) for row in ROWS]
    raw, readout, extrapolated = (
        abs(data(fsm.NoisyEstimator(DEVICE, options={"resilience_level": level})).evs - ideal).sum()
        for level in range(3)
    )
    assert raw > readout > 3 * extrapolated


def test_stds_include_truncation_at_a_width_that_no_density_matrix_holds():
    device = line_device(24, strength=0.05)
    circuit = transpile(fsm.ansatz.hea_ring(24, 2), target=device, seed_transpiler=1)
    observable = SparsePauliOp.from_sparse_list([("Z", [12], 1)], 24).apply_layout(circuit.layout)
    row = np.random.default_rng(0).uniform(-0.3, 0.3, circuit.num_parameters)
    rough, fine = (
        fsm.NoisyEstimator(device, tolerance=tolerance)
        .run([(circuit, observable, row)])
        .result()[0]
        .data
        for tolerance in (0.05, 0.002)
    )
    assert 0 < fine.stds <= 0.002 < rough.stds <= 0.05
    assert abs(rough.evs - fine.evs) < 2 * rough.stds


def test_bad_input_is_refused():
    with pytest.raises(fsm.InputError, match="instruction set"):
        fsm.NoisyEstimator(DEVICE).run([(LOGICAL, ENERGY, ROWS)])
    with pytest.raises(fsm.InputError, match="noise must be"):
        fsm.NoisyEstimator("fez")
    with pytest.raises(fsm.InputError, match="tolerance"):
        fsm.NoisyEstimator(DEVICE, tolerance=-1)
