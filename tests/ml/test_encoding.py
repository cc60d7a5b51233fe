"""How features reach the circuit: their scale, their categories and their gaps."""

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import real_amplitudes, z_feature_map, zz_feature_map
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

import qiskit_fsmetric as fsm

PI = np.pi


def quick(**options):
    return fsm.HybridClassifier(**{"meta_steps": 2, "random_state": 0} | options)


def encoded(encoding):
    return fsm.ansatz.Ansatz(encoding.compose(real_amplitudes(2, reps=2)), encoding.parameters)


@pytest.mark.parametrize("far", [(10, 10), (10, 0)])
@pytest.mark.parametrize("reps", [1, 2, 3])
@pytest.mark.parametrize("feature_map", [z_feature_map, zz_feature_map])
def test_distant_blobs_stay_apart_in_qiskits_feature_maps(feature_map, reps, far):
    X, y = make_blobs(60, centers=[[0, 0], far], cluster_std=0.5, random_state=0)
    assert quick(ansatz=encoded(feature_map(2, reps=reps))).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("gates", "expected"),
    [
        (lambda x, w: [("rx", x), ("rz", 0.01 * x)], (0, PI)),
        (lambda x, w: [("ry", PI * x)], (0, 1)),
        (lambda x, w: [("rx", x), ("rx", x)], (0, PI / 2)),
        (lambda x, w: [("rx", x), ("ry", w), ("rx", x)], (0, PI)),
        (lambda x, w: [("ry", (1 + w) * x)], (0, PI)),
        (lambda x, w: [("ry", x.arcsin())], (-0.93, 0.93)),
    ],
)
def test_the_range_is_half_the_inputs_period(tmp_path, gates, expected):
    x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
    for name, angle in [*gates(x, w), ("ry", w)]:
        getattr(circuit, name)(angle, 0)
    model = fsm.Sculpture(circuit, [x], seed=0)
    model.fit([[10], [20]], steps=0)
    model.save(tmp_path / "model")
    angles = fsm.Sculpture.load(tmp_path / "model").transform([[0], [10], [20], [30]])
    np.testing.assert_allclose(angles[:, 0], np.repeat(expected, 2), atol=0.005)


def test_the_ranges_of_the_repeated_feature_maps():
    for feature_map, expected in (z_feature_map, [0, PI / 4]), (zz_feature_map, [3 * PI / 4, PI]):
        model = fsm.Sculpture(*encoded(feature_map(2)), seed=0)
        model.fit([[0, 0], [1, 1]], steps=0)
        np.testing.assert_allclose(model.transform([[0, 0], [1, 1]]).T, [expected] * 2)


def test_a_grid_over_circuits():
    X, y = make_blobs(20, centers=2, random_state=0)
    grid = [fsm.ansatz.sculpture(2, 1), fsm.ansatz.reuploading(2, 2)[:2], encoded(z_feature_map(2))]
    search = GridSearchCV(quick(epochs=1), {"ansatz": grid}, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_["ansatz"] is grid[search.best_index_]
    assert len(pd.DataFrame(search.cv_results_)) == 3


TABLE = pd.DataFrame(
    {
        "colour": ["red", "green", "blue", "red"] * 10,
        "size": np.arange(40.0) % 7,
        "sex": pd.Categorical(["f", "m"] * 20),
        "smoker": np.arange(40) % 3 == 0,
    }
)
LABELS = TABLE.colour == "green"


def test_categories_are_encoded_as_in_training_after_loading(tmp_path):
    model = quick().fit(TABLE, LABELS)
    assert model.score(TABLE, LABELS) == 1
    model.save(tmp_path / "model")
    loaded = fsm.HybridClassifier.load(tmp_path / "model")
    one = TABLE[1:2].assign(colour="GREEN", sex="m")
    np.testing.assert_allclose(loaded.predict_proba(one), model.predict_proba(TABLE)[1:2])
    numbers = pd.get_dummies(TABLE.colour).join(TABLE.iloc[:, 1:]).assign(sex=TABLE.sex == "m")
    np.testing.assert_allclose(
        quick().fit(numbers, LABELS).predict_proba(numbers), model.predict_proba(TABLE)
    )
    assert np.isfinite(loaded.predict_proba(one.assign(colour="pink"))).all()


def test_gaps_are_refused_or_filled_from_the_training_rows():
    gaps = TABLE.assign(size=TABLE["size"].mask(TABLE.index == 3))
    with pytest.raises(fsm.InputError, match=r"row 3, column 'size'.*fill"):
        quick().fit(gaps, LABELS)
    model = quick(epochs=1, missing="fill").fit(gaps, LABELS)
    filled = gaps.fillna({"size": gaps["size"].median()})
    np.testing.assert_allclose(model.predict_proba(gaps[3:4]), model.predict_proba(filled[3:4]))


def test_a_word_among_numbers_is_no_category():
    with pytest.raises(fsm.InputError, match="'high' among numbers"):
        quick().fit(TABLE.assign(size=["high", *map(str, range(39))]), LABELS)
