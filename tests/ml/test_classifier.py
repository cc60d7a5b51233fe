import pickle

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import Pauli, Statevector
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qiskit_fsmetric as fsm

IRIS = load_iris(as_frame=True)
X, Y = IRIS.data, IRIS.target.map(dict(enumerate(IRIS.target_names.tolist())))
FEW = X.iloc[::25, 2:].to_numpy(), Y[::25].to_numpy()


def quick(**options):
    return fsm.HybridClassifier(**{"epochs": 2, "meta_steps": 3, "random_state": 0} | options)


def tiny(**options):
    return quick(ansatz=fsm.ansatz.sculpture(2, 1), batch_size=4, **options)


@pytest.fixture(scope="module")
def fitted():
    return fsm.HybridClassifier(random_state=0).fit(X[::2], Y[::2], eval_set=(X[1::2], Y[1::2]))


@parametrize_with_checks([quick(epochs=5)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_learns_string_labels_and_records_each_epoch(fitted):
    history = fitted.history_
    assert fitted.score(X[1::2], Y[1::2]) == history.eval_accuracy.iloc[-1] > 0.85
    assert len(history) == 20 and np.isfinite(history).all(axis=None)
    assert history.loss.iloc[-1] < history.loss.iloc[0] / 2
    assert {"accuracy", "gradient_norm", "log_kappa", "eval_loss"} < set(history)


def test_is_within_two_points_of_logistic_regression():
    features, labels = load_breast_cancer(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    hybrid, linear = (
        cross_val_score(model, features[:, :8], labels, cv=folds).mean()
        for model in (
            fsm.HybridClassifier(meta_steps=10, random_state=0),
            make_pipeline(StandardScaler(), LogisticRegression()),
        )
    )
    assert hybrid >= linear - 0.02


def test_predicts_the_readout_of_qiskits_state(fitted):
    meta, learned = fitted.meta_, fitted.fitted_
    values = meta.values(X.to_numpy()[70], task=fitted.task_, meta_scale=fitted.meta_scale)
    state = Statevector(meta.circuit.assign_parameters(values))
    readings = [state.expectation_value(Pauli("Z"), [qubit]).real for qubit in range(4)]
    expected = softmax(learned.readout @ readings + learned.bias)
    np.testing.assert_allclose(fitted.predict_proba(X[70:71])[0], expected, atol=1e-12)


def test_the_evaluation_set_does_not_shape_the_model():
    plain, watched = quick().fit(X, Y), quick().fit(X, Y, eval_set=(100 * X, Y[::-1]))
    np.testing.assert_array_equal(plain.predict_proba(X), watched.predict_proba(X))


def test_any_ansatz_and_more_features_than_inputs():
    features, labels = load_wine(return_X_y=True)
    encoding = z_feature_map(3, reps=1)
    ansatz = encoding.compose(real_amplitudes(3, reps=2)), encoding.parameters
    assert quick(ansatz=ansatz, epochs=15).fit(features, labels).score(features, labels) > 0.8


def test_the_meta_model_is_fitted_for_the_scale_in_use_or_given():
    assert tiny(meta_scale=0.3).fit(*FEW).meta_.history.settings.meta_scale == 0.3
    meta = tiny(meta_fit_scale=1).fit(*FEW).meta_
    assert meta.history.settings.meta_scale == 1
    reused = quick(meta=meta, random_state=7).fit(2 * FEW[0], FEW[1]).meta_
    np.testing.assert_array_equal(reused.values(FEW[0]), meta.values(FEW[0]))


def test_the_task_starts_small_or_uniform():
    small, uniform = (
        tiny(task_start=s, learning_rate=1e-9).fit(*FEW) for s in ("small", "uniform")
    )
    assert np.abs(small.task_).max() < 0.2 < uniform.task_.std()


def test_an_outside_estimator_gives_the_same_model():
    estimator = StatevectorEstimator()
    outside = clone(tiny(estimator=estimator)).fit(*FEW)
    assert outside.estimator is estimator
    expected = tiny().fit(*FEW).predict_proba(FEW[0])
    np.testing.assert_allclose(outside.predict_proba(FEW[0]), expected, atol=1e-6)


class Counting(StatevectorEstimator):
    def __init__(self, interrupt_at=None):
        super().__init__()
        self.jobs, self.interrupt_at = 0, interrupt_at

    def run(self, pubs, **options):
        if self.jobs == self.interrupt_at:
            raise KeyboardInterrupt
        self.jobs += 1
        return super().run(pubs, **options)


@pytest.mark.parametrize("interrupt_at", [0, 2, 3])
def test_an_interrupted_fit_resumes_without_repeating_a_job(tmp_path, interrupt_at):
    whole, first, second = Counting(), Counting(interrupt_at), Counting()
    expected = tiny(estimator=whole).fit(*FEW, eval_set=FEW)
    with pytest.raises(KeyboardInterrupt):
        tiny(estimator=first, checkpoint=tmp_path).fit(*FEW, eval_set=FEW)
    resumed = tiny(estimator=second, checkpoint=tmp_path).fit(*FEW, eval_set=FEW)
    assert first.jobs + second.jobs == whole.jobs
    np.testing.assert_array_equal(resumed.task_, expected.task_)
    pd.testing.assert_frame_equal(resumed.history_, expected.history_)


def test_a_checkpoint_serves_only_its_own_data(tmp_path):
    tiny(checkpoint=tmp_path).fit(*FEW)
    with pytest.raises(fsm.FSMetricError, match="X and y"):
        tiny(checkpoint=tmp_path).fit(2 * FEW[0], FEW[1])


def test_prediction_follows_a_change_of_device():
    classifier, estimator = tiny().fit(*FEW), Counting()
    expected = classifier.predict_proba(FEW[0])
    moved = classifier.set_params(estimator=estimator).predict_proba(FEW[0])
    assert estimator.jobs == 1
    np.testing.assert_allclose(moved, expected)


def test_saves_and_loads(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for loaded in (
        fsm.HybridClassifier.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(fitted)),
    ):
        np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
        np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))
        assert loaded.get_params() == fitted.get_params()
        assert loaded.history_.equals(fitted.history_)
        with pytest.raises(fsm.FSMetricError, match="same order"):
            loaded.predict(X[X.columns[::-1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs"),
        ({"meta_scale": -1}, "meta_scale"),
        ({"objective": "exakt"}, "Did you mean 'exact'"),
        ({"ansatz": real_amplitudes(2)}, "pair"),
        ({"ansatz": fsm.ansatz.sculpture(3, 1)}, "3 inputs"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(fsm.FSMetricError, match=message):
        quick(**options).fit(*FEW)


def test_bad_data_is_refused_and_the_last_fit_is_kept():
    classifier = tiny().fit(*FEW)
    expected = classifier.predict(FEW[0])
    for arguments in [
        (X * np.nan, Y),
        (X, ["a"] * 150),
        (X, Y[:9]),
        (X, ["a", None] * 75),
        (X, Y, (X, ["new"] * 150)),
    ]:
        with pytest.raises(fsm.FSMetricError):
            classifier.fit(*arguments)
    np.testing.assert_array_equal(classifier.predict(FEW[0]), expected)


@pytest.mark.parametrize("dtype", ["string", "category", object])
def test_a_missing_label_is_refused(dtype):
    labels = pd.Series(["a", "b", None, "a", "b", "a"], dtype=dtype)
    with pytest.raises(fsm.FSMetricError, match="missing labels"):
        tiny().fit(FEW[0], labels)
