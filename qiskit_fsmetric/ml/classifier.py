"""A scikit-learn classifier made of a circuit, a frozen meta-model and a linear readout."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from .._io.container import Header
from ..ansatz import Ansatz, sculpture
from ..errors import InputError
from .losses import CrossEntropy
from .model import HybridModel

MOST_QUBITS = 8


class HybridClassifier(ClassifierMixin, HybridModel):
    """Classifies by ⟨Z⟩ on each qubit at θ = θ_task + λ·θ_meta(x) (arXiv:2506.21940, IV.7).

    Args:
        meta_scale: λ. At 0 the meta-model plays no part.
        epochs, batch_size: Passes over the training rows, and the rows of each step.
        ansatz: `(circuit, inputs)` or, for a grid search, `fsm.ansatz.Ansatz(circuit, inputs)`.
            The default is the paper's circuit with one qubit for each feature, up to 8. Features
            that outnumber the inputs are reduced by PCA.
        meta: A fitted Sculpture to use as it is. It brings its own circuit and scaling.
        objective, meta_steps, scaling: Passed to the Sculpture that is fitted otherwise.
        meta_fit_scale: The λ that the meta-model is fitted for. The default is `meta_scale`;
            the paper's is 1.
        missing: "refuse" missing features, or "fill" them from the training rows.
        task_start: θ_task starts "small", or "uniform" on [0, 2π) as in the paper.
        learning_rate, readout_learning_rate: AdamW's, for θ_task and for the readout.
        clip: The largest norm of a step's gradient by θ_task.
        estimator, backend, gradient, shots, checkpoint, budget, allow_uncalibrated, tailor, copies:
            As for CircuitLayer. A fit that keeps a checkpoint resumes when it is repeated.
        random_state: Seeds the start, the meta-model and the order of the rows.

    Attributes:
        classes_: The labels, in the order of `predict_proba`.
        history_: For each epoch, the means over its batches of loss, accuracy and gradient_norm;
            the median exact log_kappa of a few rows; and eval_loss and eval_accuracy.
        meta_: The Sculpture in use.
        task_: θ_task.

    Example:
        >>> X, y = [[0.1], [0.2], [0.8], [0.9]], ["low", "low", "high", "high"]
        >>> HybridClassifier(meta_scale=0, random_state=0).fit(X, y).predict([[0.85]]).tolist()
        ['high']
    """

    _kind = "classifier"

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probabilities (rows, classes), in the order of `classes_`."""
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _default_ansatz(self, num_features: int) -> Ansatz:
        count = min(num_features, MOST_QUBITS)
        return sculpture(max(count, 2), num_inputs=count)

    def _learn_targets(self, y: np.ndarray) -> None:
        if len({isinstance(label, str) for label in y}) > 1:
            raise InputError("y mixes text with numbers.")
        try:
            continuous = type_of_target(y, raise_unknown=True) == "continuous"
        except ValueError as error:
            raise InputError(str(error)) from error
        if continuous:
            raise InputError("y holds continuous values, which are for a HybridRegressor.")
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError(f"y holds one class, {y[0]}; a classifier needs two or more.")

    def _targets(self, y: np.ndarray) -> np.ndarray:
        targets = pd.Index(self.classes_).get_indexer(y)
        if (targets < 0).any():
            raise InputError(f"The class {y[targets.argmin()]} is not among the training rows.")
        return targets

    def _loss(self) -> CrossEntropy:
        return CrossEntropy(len(self.classes_))

    def _target_header(self) -> Header:
        classes = [np.asarray(label).item() for label in self.classes_]
        return {"classes": classes, "class_type": self.classes_.dtype.str}

    def _restore_targets(self, header: Header) -> None:
        self.classes_ = np.array(header["classes"], dtype=header["class_type"])
