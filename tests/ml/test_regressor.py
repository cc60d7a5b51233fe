import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from sklearn.utils.estimator_checks import parametrize_with_checks

import qiskit_fsmetric as fsm

GRID = np.linspace(-1, 1, 101)[:, None]


def wave(X):
    return 0.8 * np.sin(5 * X[:, 0]) * np.exp(-(X[:, 0] ** 2))


@parametrize_with_checks([fsm.HybridRegressor(epochs=8, random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_fit_a_damped_wave(seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (32, 1))
    assert fsm.HybridRegressor(random_state=seed).fit(X, wave(X)).score(GRID, wave(GRID)) > 0.95


def test_units_history_and_files(tmp_path):
    y, held_out = 1e6 + 1e3 * wave(GRID), (GRID[:40], 1e6 + 1e3 * wave(GRID[:40]))
    model = fsm.HybridRegressor(epochs=3, random_state=0).fit(GRID, y, eval_set=held_out)
    plain = fsm.HybridRegressor(epochs=3, random_state=0).fit(GRID, wave(GRID))
    np.testing.assert_allclose((model.predict(GRID) - 1e6) / 1e3, plain.predict(GRID), atol=1e-6)
    assert model.history_.eval_r2.iloc[-1] == pytest.approx(model.score(*held_out))
    model.save(tmp_path / "model")
    loaded = fsm.HybridRegressor.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(GRID), model.predict(GRID))
    with pytest.raises(fsm.FSMetricError, match="regressor"):
        fsm.HybridClassifier.load(tmp_path / "model")


def test_each_layer_of_the_family_adds_a_frequency():
    circuit, _, weights = fsm.ansatz.reuploading(1, 3)
    circuit = circuit.assign_parameters({weights: [0, 0.4, 0.7] * 3})
    angles = np.arange(16) * np.pi / 8
    ups = [Statevector(circuit.assign_parameters([x])).probabilities()[0] for x in angles]
    assert np.flatnonzero(np.abs(np.fft.rfft(ups)) > 1e-9).tolist() == [0, 1, 2, 3]
