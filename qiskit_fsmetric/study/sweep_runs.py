"""The jobs of a λ sweep: one model on one split of the rows."""

from __future__ import annotations

import base64
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from .._io.container import Header
from ..errors import InputError
from ..ml import HybridClassifier
from .jobs import JobKind

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class DataSplit:
    """A data set, with the indices of its training, validation and test rows."""

    features: np.ndarray
    names: tuple[str, ...] | None
    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    seed: int

    stored_fields = "features names labels train validation test seed"

    @classmethod
    def draw(
        cls, features: np.ndarray, names: tuple[str, ...] | None, labels: np.ndarray, seed: int
    ) -> DataSplit:
        """Hold out a fifth of each class for validation and another for the test."""
        size = round(HELD_OUT_SHARE * len(labels))
        try:
            rest, test = train_test_split(
                np.arange(len(labels)), test_size=size, stratify=labels, random_state=seed
            )
            train, validation = train_test_split(
                rest, test_size=size, stratify=labels[rest], random_state=seed
            )
        except ValueError as error:
            raise InputError(f"The rows cannot be split by class: {error}") from error
        return cls(features, names, labels, train, validation, test, seed)

    def rows(self, indices: np.ndarray) -> tuple[ArrayLike, np.ndarray]:
        features = self.features[indices]
        table = pd.DataFrame(features, columns=self.names) if self.names else features
        return table, self.labels[indices]


def run_hybrid(
    data: DataSplit, circuit: QuantumCircuit | None, inputs: list[str], options: Header
) -> Header:
    """Train one classifier. Its checkpoint travels in the result, as a worker may be remote."""
    ansatz = None if circuit is None else (circuit, [circuit.get_parameter(n) for n in inputs])
    classifier = HybridClassifier(ansatz=ansatz, random_state=data.seed, **options)
    # On one thread, sums run in one order, so that every kind of worker gives the same numbers.
    with threadpool_limits(1):
        classifier.fit(*data.rows(data.train), eval_set=data.rows(data.test))
        scores = _scores(classifier, data)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "classifier.safetensors"
        classifier.save(path)
        checkpoint = base64.b64encode(path.read_bytes()).decode()
    epochs = classifier.history_.rename(columns=lambda name: name.replace("eval_", "test_"))
    last = epochs.iloc[-1][["loss", "gradient_norm", "log_kappa"]].to_dict()
    return {
        "scores": last | scores,
        "epochs": epochs.reset_index().to_dict("list"),
        "checkpoint": checkpoint,
    }


def run_classical(data: DataSplit, linear: bool) -> Header:
    """Fit logistic regression on standardised features, or guess the majority class."""
    regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    model = regression if linear else DummyClassifier()
    rows = data.rows(data.train)
    model.fit(*rows)
    return {"scores": {"loss": _loss(model, *rows)} | _scores(model, data)}


def _scores(model: BaseEstimator, data: DataSplit) -> dict[str, float]:
    return {
        "validation_loss": _loss(model, *data.rows(data.validation)),
        "test_accuracy": model.score(*data.rows(data.test)),
    }


def _loss(model: BaseEstimator, features: ArrayLike, labels: np.ndarray) -> float:
    return log_loss(labels, model.predict_proba(features), labels=model.classes_)


HYBRID = JobKind(run_hybrid, "qiskit_fsmetric.study.sweep_runs.run_hybrid")
CLASSICAL = JobKind(run_classical, "qiskit_fsmetric.study.sweep_runs.run_classical")
