"""A scikit-learn classifier made of a circuit, a frozen meta-model and a linear readout."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from .._io.container import read_container, restoring, write_container
from .._util.checks import check_count
from ..errors import FSMetricError, InputError
from ..execution import Run
from ..measures import Options
from ..sculpture import Sculpture
from ..typing import BackendLike, FeatureScale, FilePath, GradientRule, Objective, ParametersLike
from .design import Design, Encoder, z_layer
from .layer import CircuitLayer
from .training import Fitted, fit_network

DEVICE_OPTIONS = ("estimator", "backend", "shots", "budget")


class ClassifierNotFittedError(FSMetricError, NotFittedError):
    """The classifier was used before `fit`."""


class HybridClassifier(ClassifierMixin, BaseEstimator):
    """Reads ⟨Z⟩ on each qubit at θ = θ_task + λ·θ_meta(x) (arXiv:2506.21940, section IV.7).

    Args:
        meta_scale: λ. At 0 the meta-model plays no part.
        ansatz: `(circuit, inputs)`. The default is the paper's circuit with one qubit for each
            feature, up to 8. Features that outnumber the inputs are reduced by PCA.
        meta: A fitted Sculpture to use as it is. It brings its own circuit and scaling.
        objective, meta_steps, scaling: Passed to the Sculpture that is fitted otherwise.
        meta_fit_scale: The λ that the meta-model is fitted for. The default is `meta_scale`;
            the paper's is 1.
        task_start: θ_task starts "small", or "uniform" on [0, 2π) as in the paper.
        clip: The largest norm of a step's gradient by θ_task.
        estimator, backend, gradient, shots, checkpoint, budget: As for CircuitLayer. A fit that
            keeps a checkpoint resumes when it is repeated.

    Attributes:
        history_: For each epoch, the means over its batches of loss, accuracy and gradient_norm;
            the median exact log_kappa of a few rows; and eval_loss and eval_accuracy.
        meta_: The Sculpture in use.
        task_: θ_task.
    """

    def __init__(
        self,
        *,
        meta_scale: float = 0.25,
        epochs: int = 20,
        ansatz: Sequence[QuantumCircuit | ParametersLike] | None = None,
        meta: Sculpture | None = None,
        objective: Objective = "block-diag",
        meta_steps: int | None = None,
        meta_fit_scale: float | None = None,
        scaling: FeatureScale | None = "minmax",
        task_start: Literal["small", "uniform"] = "small",
        batch_size: int = 32,
        learning_rate: float = 0.05,
        readout_learning_rate: float = 0.1,
        clip: float = 1.0,
        estimator: BaseEstimatorV2 | None = None,
        backend: BackendLike | None = None,
        gradient: GradientRule = "exact",
        shots: int | None = None,
        checkpoint: FilePath | None = None,
        budget: float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.meta_scale = meta_scale
        self.epochs = epochs
        self.ansatz = ansatz
        self.meta = meta
        self.objective = objective
        self.meta_steps = meta_steps
        self.meta_fit_scale = meta_fit_scale
        self.scaling = scaling
        self.task_start = task_start
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.readout_learning_rate = readout_learning_rate
        self.clip = clip
        self.estimator = estimator
        self.backend = backend
        self.gradient = gradient
        self.shots = shots
        self.checkpoint = checkpoint
        self.budget = budget
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, eval_set: tuple[ArrayLike, ArrayLike] | None = None
    ) -> HybridClassifier:
        """Train from the start. `eval_set=(X, y)` is scored after each epoch, and nothing more."""
        # Work on a copy, so that a fit that fails leaves the last one whole.
        new = copy.copy(self)
        features, labels = check_data(new, X, y, reset=True)
        new.classes_, targets = np.unique(labels, return_inverse=True)
        if len(new.classes_) < 2:
            raise InputError(f"y holds one class, {labels[0]}; a classifier needs two or more.")
        rows = features, targets
        evaluation = None if eval_set is None else new._evaluation_rows(eval_set)
        design = Design.of(new)
        identity = {**design.identity(), "X and y": rows, "eval_set": evaluation}
        device, seed = self._device(), _seed(self.random_state)
        with Run("classifier", identity, checkpoint=self.checkpoint, seed=seed, **device) as run:
            layer = design.layer(run)
            new.fitted_ = fit_network(design, layer, rows, evaluation)
        new._placed = device, layer
        self.__dict__ = new.__dict__
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each row's probabilities, in the order of `classes_`."""
        fitted = self._fitted()
        rows = fitted.encoder(check_data(self, X, reset=False))
        with torch.no_grad():
            weights = torch.tensor(fitted.task) + rows.offsets
            values = self._layer().expectations(rows.angles, weights).numpy()
        return softmax(values @ fitted.readout.T + fitted.bias, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: FilePath) -> None:
        """Write one safetensors file. The estimator and the backend are not part of it."""
        write_classifier(path, self, self._fitted())

    @classmethod
    def load(cls, path: FilePath) -> HybridClassifier:
        """Read a file that `save` wrote. `set_params(backend=...)` moves it to a device."""
        return read_classifier(path, cls)

    @property
    def history_(self) -> pd.DataFrame:
        history = self._fitted().history
        return pd.DataFrame(history, pd.RangeIndex(1, len(history) + 1, name="epoch"))

    @property
    def meta_(self) -> Sculpture:
        return self._fitted().encoder.meta

    @property
    def task_(self) -> np.ndarray:
        return self._fitted().task

    def __sklearn_clone__(self) -> HybridClassifier:
        # No deep copies: a session or a backend stands for a connection, and fit changes nothing.
        return type(self)(**self.get_params(deep=False))

    def __getstate__(self) -> Options:
        return {key: value for key, value in super().__getstate__().items() if key != "_placed"}

    def _fitted(self) -> Fitted:
        if not hasattr(self, "fitted_"):
            raise ClassifierNotFittedError("This HybridClassifier is not fitted yet: call fit.")
        return self.fitted_

    def _device(self) -> Options:
        return {name: getattr(self, name) for name in DEVICE_OPTIONS}

    def _layer(self) -> CircuitLayer:
        """The layer of the fit, with its layout and budget, until another device is set."""
        device, placed = self._device(), getattr(self, "_placed", None)
        if placed is None or any(placed[0][name] is not device[name] for name in device):
            self._placed = device, z_layer(self.meta_.split, seed=self.meta_.seed, **device)
        return self._placed[1]

    def _evaluation_rows(self, eval_set: Sequence[ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(eval_set, tuple | list) or len(eval_set) != 2:
            raise InputError("eval_set must be a pair (X, y).")
        features, labels = check_data(self, *eval_set, reset=False)
        targets = pd.Index(self.classes_).get_indexer(labels)
        if (targets < 0).any():
            raise InputError(
                f"eval_set holds the class {labels[targets.argmin()]}, and y does not."
            )
        return features, targets


def check_data(classifier: HybridClassifier, *data: ArrayLike, reset: bool) -> Any:
    """Return X, or X and y, as arrays. `reset` records the columns; otherwise they must match."""
    try:
        if len(data) == 2 and data[1] is not None and pd.isna(np.asarray(data[1])).any():
            raise ValueError("y has missing labels (NaN or None).")
        validated = validate_data(classifier, *data, reset=reset, dtype=np.float64)
        if len(data) == 2 and len({isinstance(label, str) for label in validated[1]}) > 1:
            raise ValueError("y mixes text with numbers.")
        if len(data) == 2 and type_of_target(validated[1], raise_unknown=True) == "continuous":
            raise ValueError("y holds continuous values, but a classifier needs class labels.")
    except ValueError as error:
        raise InputError(str(error)) from error
    return validated


def _seed(random_state: int | np.random.RandomState | None) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return None if random_state is None else check_count("random_state", random_state, minimum=0)


ARRAYS = ("task", "readout", "bias")
# These say where one run took place, which the next user of the file has to choose anew.
LOCAL_OPTIONS = ("shots", "budget", "checkpoint")


def write_classifier(path: FilePath, classifier: HybridClassifier, fitted: Fitted) -> None:
    encoder, arrays = fitted.encoder.to_parts()
    names = getattr(classifier, "feature_names_in_", None)
    header = {
        "options": {
            name: np.asarray(value).item()
            for name, value in classifier.get_params(deep=False).items()
            if isinstance(value, str | numbers.Real | None) and name not in LOCAL_OPTIONS
        },
        "given": [name for name in ("ansatz", "meta") if getattr(classifier, name) is not None],
        "classes": [np.asarray(label).item() for label in classifier.classes_],
        "class_type": classifier.classes_.dtype.str,
        "feature_names": None if names is None else names.tolist(),
        "encoder": encoder,
        "history": fitted.history,
    }
    arrays |= {name: getattr(fitted, name) for name in ARRAYS}
    write_container(path, "classifier", header, arrays)


def read_classifier(path: FilePath, kind: type[HybridClassifier]) -> HybridClassifier:
    header, arrays = read_container(path, "classifier")
    with restoring(path):
        encoder = Encoder.from_parts(header["encoder"], arrays)
        models: Options = {
            "ansatz": (encoder.meta.circuit, encoder.meta.inputs),
            "meta": encoder.meta,
        }
        classifier = kind(**header["options"], **{name: models[name] for name in header["given"]})
        learned = {name: arrays[name] for name in ARRAYS}
        classifier.fitted_ = Fitted(encoder, history=header["history"], **learned)
        classifier.classes_ = np.array(header["classes"], dtype=header["class_type"])
        classifier.n_features_in_ = len(encoder.projection.origin)
        if header["feature_names"] is not None:
            classifier.feature_names_in_ = np.array(header["feature_names"], dtype=object)
    return classifier
