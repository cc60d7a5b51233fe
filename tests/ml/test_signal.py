import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.metrics import log_loss

import qiskit_fsmetric as fsm

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 3, (12, 2))
CLASSES = np.arange(12) % 3


def one_qubit():
    x, circuit = Parameter("x"), QuantumCircuit(1)
    circuit.ry(x + Parameter("w"), 0)
    return circuit, [x]


def test_rows_cancel_in_the_loss():
    """cos²(x + w) has the derivative −sin 2(x + w), which changes its sign with x + π/2."""
    rows, labels = [[0.0], [np.pi]], [0.0, 0.0]
    pair = fsm.loss_signal(one_qubit(), [[0.0], [np.pi / 2]], labels, weights=[0.4])
    assert (pair.mean_square, pair.stderr) == pytest.approx((0, 0), abs=1e-20)
    alike = fsm.loss_signal(one_qubit(), rows, labels, weights=[0.4])
    assert alike.mean_square == pytest.approx(np.sin(0.8) ** 2)
    assert alike.loss == pytest.approx(np.cos(0.4) ** 2)


def test_error_bars_cover_the_closed_form():
    """The derivative of (cos w − 1)² has the mean square 5/2 under uniform w."""
    results = [
        fsm.loss_signal(one_qubit(), [[0.0]], [1.0], weights="uniform", samples=32, seed=seed)
        for seed in range(40)
    ]
    assert np.mean([abs(r.mean_square - 2.5) <= 2 * r.stderr < 2.5 for r in results]) >= 0.9


def test_the_batch_share_leaves_the_gradient_of_all_rows():
    data = one_qubit(), X[:, :1], np.cos(2 * X[:, 0])
    whole = fsm.loss_signal(*data, weights=[0.3])
    steps = fsm.loss_signal(*data, weights=[0.3], batch_size=3, samples=1000, seed=0)
    assert whole.batch_share == 0 < steps.batch_share
    own = steps.mean_square * (1 - steps.batch_share)
    assert own == pytest.approx(whole.mean_square, abs=3 * steps.stderr)


@pytest.fixture(scope="module")
def classifier():
    options = {"epochs": 2, "meta_steps": 2, "random_state": 0}
    return fsm.HybridClassifier(ansatz=fsm.ansatz.sculpture(2, 1), **options).fit(X, CLASSES)


def jacobian(model, function):
    """By central differences of the model's own predictions."""
    columns = []
    for index in range(len(model.task_)):
        ends = []
        for move in (1e-6, -1e-6):
            model.task_[index] += move
            ends.append(function())
            model.task_[index] -= move
        columns.append((ends[0] - ends[1]) / 2e-6)
    return np.stack(columns, axis=-1)


def test_a_fitted_classifier_gives_the_gradient_of_its_cross_entropy(classifier):
    expected = jacobian(classifier, lambda: log_loss(CLASSES, classifier.predict_proba(X)))
    signal = fsm.loss_signal(classifier, X, CLASSES)
    np.testing.assert_allclose(signal.per_weight, expected**2, atol=1e-9)


def test_a_new_model_gives_the_first_step_of_its_fits():
    models = [fsm.HybridRegressor(epochs=1, random_state=seed) for seed in range(30)]
    signal = fsm.loss_signal(models[0], X, X[:, 0], samples=200, seed=0)
    assert not hasattr(models[0], "n_features_in_")
    norms = np.array([model.fit(X, X[:, 0]).history_.gradient_norm[1] for model in models])
    squares = norms**2 / len(signal.per_weight)
    assert abs(squares.mean() - signal.mean_square) < 3 * (squares.std() / 30**0.5 + signal.stderr)


def test_noise_agrees_with_the_noisy_expectation():
    backend, (circuit, inputs, _) = FakeManilaV2(), fsm.ansatz.reuploading(2, 2)
    placed = transpile(circuit, backend, initial_layout=[3, 2], seed_transpiler=0)
    point, labels = RNG.uniform(0, 6, 12), np.sign(X[:, 0] - 1.5)

    def hinge(outputs, targets):
        return torch.relu(1 - outputs[:, 0] * targets).mean()

    options = {"observable": "ZI", "loss": hinge, "weights": point, "noise": backend}
    signal = fsm.loss_signal((placed, inputs), X, labels, **options)
    values = np.hstack([X, np.tile(point, (12, 1))])
    ideal, noisy = (
        -labels
        @ fsm.expectation(placed, "ZI", values, noise=noise, gradient=True).gradient[:, 2:]
        / 12
        for noise in (None, backend)
    )
    assert signal.retained == pytest.approx(noisy @ noisy / (ideal @ ideal))
    assert signal.alignment == pytest.approx(
        noisy @ ideal / np.linalg.norm([noisy, ideal], axis=1).prod()
    )
    unplaced = fsm.loss_signal((circuit, inputs), X, labels, **options, seed=0)
    assert unplaced.mean_square == pytest.approx(signal.mean_square)
    assert 0.5 < unplaced.retained < 1 and "With noise" in str(unplaced)


def test_the_effective_dimension_is_qiskit_machine_learnings():
    networks = pytest.importorskip("qiskit_machine_learning.neural_networks")
    encoding, ansatz = z_feature_map(2, reps=1), real_amplitudes(2, reps=1)
    circuit, points, sizes = encoding.compose(ansatz), RNG.uniform(0, 6, (3, 4)), [100, 5000, 10**6]
    network = networks.EstimatorQNN(
        circuit=circuit,
        observables=SparsePauliOp("ZZ"),
        input_params=encoding.parameters,
        weight_params=ansatz.parameters,
        estimator=StatevectorEstimator(),
        default_precision=0.0,
    )
    expected = networks.EffectiveDimension(network, points, X[:5]).get_effective_dimension(sizes)
    found = fsm.effective_dimension(
        (circuit, encoding.parameters), X[:5], observable="ZZ", weights=points, dataset_size=sizes
    )
    np.testing.assert_allclose(found.value, expected, rtol=1e-6)


def test_a_classifiers_fisher_information_is_that_of_its_probabilities(classifier):
    slopes = jacobian(classifier, lambda: classifier.predict_proba(X))
    fisher = np.einsum("rci,rcj,rc->ij", slopes, slopes, 1 / classifier.predict_proba(X))
    found = fsm.effective_dimension(classifier, X, weights=classifier.task_)
    expected = np.linalg.eigvalsh(fisher) * 6 / fisher.trace()
    np.testing.assert_allclose(found.spectra[0], expected, atol=1e-6)


def test_one_weight_has_one_dimension_and_a_wide_model_is_unresolved():
    kappa = 1e6 / (2 * np.pi * np.log(1e6))
    result = fsm.effective_dimension(one_qubit(), X[:, :1], dataset_size=1e6, samples=16, seed=0)
    assert result.value == pytest.approx(np.log1p(kappa) / np.log(kappa))
    wide = fsm.effective_dimension(fsm.ansatz.reuploading(2, 6), X, samples=8, seed=0)
    assert np.isinf(wide.stderr).all() and "unresolved" in str(wide)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fsm.loss_signal(one_qubit()[0], X, CLASSES), "pair"),
        (lambda: fsm.loss_signal(one_qubit(), X[:, :1], CLASSES[:3]), "12 rows"),
        (lambda: fsm.loss_signal(one_qubit(), X[:, :1], X), "column for each"),
        (lambda: fsm.loss_signal(fsm.HybridRegressor(), X, CLASSES, observable="ZZ"), "its own"),
        (lambda: fsm.effective_dimension(fsm.HybridRegressor(), X), "needs y"),
        (lambda: fsm.effective_dimension(one_qubit(), X[:, :1], dataset_size=10), "at least 19"),
        (lambda: fsm.effective_dimension(one_qubit(), X[:, :1], observable={"Z": 2}), "divide"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(fsm.InputError, match=message):
        call()
