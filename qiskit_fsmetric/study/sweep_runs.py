"""The jobs of a λ sweep: one model on one split of the rows."""

from __future__ import annotations

import base64
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from .._io.container import Header
from .._util.checks import check_array
from ..errors import InputError
from ..ml import Categories, Columns, HybridClassifier, HybridRegressor
from .jobs import JobKind
from .sweep_result import TASKS

HELD_OUT_SHARE = 0.2
FEWEST_ROWS_OF_A_CLASS = 5
MODELS = {"classification": HybridClassifier, "regression": HybridRegressor}


@dataclass(frozen=True, eq=False)
class DataSplit:
    """A data set, with the indices of its training, validation and test rows."""

    features: np.ndarray
    """With numbers in place of categories."""
    names: tuple[str, ...] | None
    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    seed: int
    categories: Categories
    task: str

    @property
    def stored_fields(self) -> str:
        """The last two count only where they are unusual, so that saved jobs keep their keys."""
        unusual = bool(self.categories) or self.task != "classification"
        return "features names labels train validation test seed" + " categories task" * unusual

    @classmethod
    def draw(
        cls,
        features: np.ndarray,
        names: tuple[str, ...] | None,
        labels: np.ndarray,
        seed: int,
        categories: Categories | None = None,
        task: str = "classification",
    ) -> DataSplit:
        """Hold out a fifth of the rows, or of each class, to validate and another to test."""
        size = round(HELD_OUT_SHARE * len(labels))

        def divide(rows: np.ndarray) -> list[np.ndarray]:
            classes = labels[rows] if task == "classification" else None
            return train_test_split(rows, test_size=size, stratify=classes, random_state=seed)

        try:
            rest, test = divide(np.arange(len(labels)))
            train, validation = divide(rest)
        except ValueError as error:
            raise InputError(f"The rows cannot be split: {error}") from error
        return cls(features, names, labels, train, validation, test, seed, categories or {}, task)

    def rows(self, indices: np.ndarray) -> tuple[ArrayLike, np.ndarray]:
        table = pd.DataFrame(self.features[indices], columns=self.names)
        for position, known in self.categories.items():
            codes = table.iloc[:, position].fillna(-1).astype(int)
            table.isetitem(position, pd.Categorical.from_codes(codes, known))
        return table, self.labels[indices]


def checked_labels(labels: np.ndarray, task: str) -> np.ndarray:
    """Return labels that every part of a split can have its share of."""
    if task == "regression":
        return check_array("y", labels)
    counts = pd.Series(labels).value_counts()
    if len(counts) < 2 or counts.min() < FEWEST_ROWS_OF_A_CLASS:
        raise InputError(
            f"Testing needs two or more classes of at least {FEWEST_ROWS_OF_A_CLASS} rows each. "
            f"The target has {len(counts)} distinct values, and the rarest, "
            f"{str(counts.idxmin())!r}, has {counts.min()}. For a continuous target, the task "
            'is "regression".'
        )
    return labels


def run_hybrid(
    data: DataSplit, circuit: QuantumCircuit | None, inputs: list[str], options: Header
) -> Header:
    """Train one model. Its checkpoint travels in the result, as a worker may be remote."""
    ansatz = None if circuit is None else (circuit, [circuit.get_parameter(n) for n in inputs])
    model = MODELS[data.task](ansatz=ansatz, random_state=data.seed, **options)
    # On one thread, sums run in one order, so that every kind of worker gives the same numbers.
    with threadpool_limits(1):
        model.fit(*data.rows(data.train), eval_set=data.rows(data.test))
        scores = _scores(model, data)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.safetensors"
        model.save(path)
        checkpoint = base64.b64encode(path.read_bytes()).decode()
    epochs = model.history_.rename(columns=lambda name: name.replace("eval_", "test_"))
    last = epochs.iloc[-1][["loss", "gradient_norm", "log_kappa"]].to_dict()
    return {
        "scores": last | scores,
        "epochs": epochs.reset_index().to_dict("list"),
        "checkpoint": checkpoint,
    }


def run_classical(data: DataSplit, linear: bool) -> Header:
    """Fit a linear model on standardised features, or guess the majority class or the mean."""
    features = Columns.fit(data.categories, data.features[data.train])(data.features)
    data = replace(data, features=features, names=None, categories={})
    if data.task == "classification":
        line, constant = LogisticRegression(max_iter=1000), DummyClassifier()
    else:
        line, constant = LinearRegression(), DummyRegressor()
    model = make_pipeline(StandardScaler(), line) if linear else constant
    model.fit(*data.rows(data.train))
    return {"scores": {"loss": _loss(model, data, data.train)} | _scores(model, data)}


def _scores(model: BaseEstimator, data: DataSplit) -> dict[str, float]:
    return {
        "validation_loss": _loss(model, data, data.validation),
        TASKS[data.task].score: model.score(*data.rows(data.test)),
    }


def _loss(model: BaseEstimator, data: DataSplit, indices: np.ndarray) -> float:
    features, labels = data.rows(indices)
    if data.task == "classification":
        return log_loss(labels, model.predict_proba(features), labels=model.classes_)
    variance = data.labels[data.train].var() or 1
    return mean_squared_error(labels, model.predict(features)) / variance


HYBRID = JobKind(run_hybrid, "qiskit_fsmetric.study.sweep_runs.run_hybrid")
RESCALED_HYBRID = HYBRID._replace(since="0.2.0")
"""For a circuit whose inputs are not scaled to [0, π]."""
CLASSICAL = JobKind(run_classical, "qiskit_fsmetric.study.sweep_runs.run_classical")
