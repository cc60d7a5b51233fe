import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import qiskit_fsmetric as fsm
from qiskit_fsmetric.study.sweep_plots import plot_sweep
from qiskit_fsmetric.study.sweep_runs import DataSplit, run_hybrid

X, Y = load_iris(return_X_y=True)
X = X[:, 2:]
OPTIONS = {"meta_scales": [0.5], "splits": 2, "epochs": 2, "meta_steps": 3, "workers": 1}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("sweep")


@pytest.fixture(scope="module")
def sweep(out):
    return fsm.meta_scale_sweep(X, Y, out=out, **OPTIONS)


def test_the_table_holds_every_control(sweep):
    accuracy = sweep.summary.set_index("model").test_accuracy
    assert list(accuracy.index) == [
        "no meta-model",
        "sculpture",
        "untrained meta-model",
        "logistic regression",
        "majority class",
        "λ chosen on validation rows",
    ]
    assert accuracy["majority class"] == pytest.approx(1 / 3)
    assert accuracy["logistic regression"] > 0.85
    assert "0.333 ± 0.000" in str(sweep)


def test_each_split_chooses_by_its_validation_loss(sweep):
    candidates = sweep.results[sweep.results.model.isin(["no meta-model", "sculpture"])]
    lowest = candidates.groupby("split").validation_loss.min()
    assert sorted(sweep.results[sweep.results.chosen].validation_loss) == sorted(lowest)


def test_test_rows_shape_nothing():
    data = DataSplit.draw(X, None, Y, seed=0)
    assert sorted([*data.train, *data.validation, *data.test]) == list(range(150))
    spoiled = X.copy()
    spoiled[data.test] *= -50
    plain, other = (
        run_hybrid(rows, None, [], {"epochs": 2, "meta_steps": 3})["scores"]
        for rows in (data, DataSplit.draw(spoiled, None, Y, seed=0))
    )
    assert plain.pop("test_accuracy") != other.pop("test_accuracy")
    assert plain == other


def test_each_run_has_its_checkpoint(sweep, out):
    saved = pd.read_csv(out / "results.csv").dropna(subset="checkpoint")
    assert len(saved) == 6
    for run in saved.itertuples():
        classifier = fsm.HybridClassifier.load(out / run.checkpoint)
        assert classifier.history_.eval_accuracy.iloc[-1] == pytest.approx(run.test_accuracy)
        assert len(classifier.meta_.history) == (3 if run.model == "sculpture" else 0)


def test_resumes_without_training_again(sweep, out, monkeypatch):
    monkeypatch.setattr(fsm.HybridClassifier, "fit", None)
    again = fsm.meta_scale_sweep(X, Y, out=out, **OPTIONS)
    pd.testing.assert_frame_equal(again.results, sweep.results)


def test_dask_gives_the_same_table(sweep):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",
    ) as client:
        remote = fsm.meta_scale_sweep(X, Y, scheduler=client, **OPTIONS)
    pd.testing.assert_frame_equal(remote.results, sweep.results)


def test_the_figure_shows_the_means(sweep):
    line = plot_sweep(sweep).axes[2].containers[0].lines[0]
    np.testing.assert_allclose(line.get_ydata().astype(float), sweep.summary.test_accuracy[:2])


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (Y, {"epoch": 3}, "Did you mean 'epochs'"),
        (Y, {"epochs": 0}, "epochs"),
        (Y, {"meta_scales": [-1]}, "meta_scales"),
        (Y, {"protocol": "papers"}, "protocol"),
        (np.r_[Y[:-1], 9], {}, "'9', has 1"),
        (X[:, 0], {}, "continuous"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, labels, options, message):
    with pytest.raises(fsm.FSMetricError, match=message):
        fsm.meta_scale_sweep(X, labels, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_too_many_runs_are_refused_before_they_are_built():
    with pytest.raises(fsm.FSMetricError, match="the limit is 100,000"):
        fsm.meta_scale_sweep(np.eye(10), [0, 1] * 5, splits=10**9)
