"""A scikit-learn regressor made of a re-uploading circuit and a linear readout."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._io.container import Header
from .._util.checks import check_array
from ..ansatz import Ansatz, reuploading
from .losses import SquaredError
from .model import HybridModel

MOST_QUBITS, MOST_INPUTS, LAYERS = 4, 16, 4


@dataclass(kw_only=True, eq=False, repr=False)
class HybridRegressor(RegressorMixin, HybridModel):
    """Fits a number by a linear readout of ⟨Z⟩ on each qubit, trained on the squared error.

    It has the options and the methods of HybridClassifier. These defaults differ:

    Args:
        meta_scale: 0, so that no meta-model is trained.
        epochs: More, since a curve needs more steps than a boundary.
        learning_rate, readout_learning_rate: Lower than the classifier's.
        ansatz: `fsm.ansatz.reuploading` with 4 layers on 2 to 4 qubits. More than 16 features
            are reduced by PCA.

    Attributes:
        history_: As the classifier's, with r2 and eval_r2 in place of the accuracies. The loss is
            the mean squared error over the variance of the training targets.
        target_mean_, target_scale_: The mean and the standard deviation of those targets.
        meta_: The Sculpture that scales the features.
        task_: θ_task.

    Example:
        >>> X = np.linspace(-1, 1, 50)[:, None]
        >>> y = np.sin(3 * X[:, 0])
        >>> HybridRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
        True
    """

    meta_scale: float = 0.0
    epochs: int = 100
    learning_rate: float = 0.02
    readout_learning_rate: float = 0.05

    _kind = "regressor"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's value, in the units of y."""
        return self._outputs(X)[:, 0] * self.target_scale_ + self.target_mean_

    def _default_ansatz(self, num_features: int) -> Ansatz:
        count = min(num_features, MOST_INPUTS)
        return reuploading(min(max(count, 2), MOST_QUBITS), LAYERS, num_inputs=count)

    def _learn_targets(self, y: np.ndarray) -> None:
        values = check_array("y", y)
        self.target_mean_, self.target_scale_ = float(values.mean()), float(values.std())

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return (check_array("y", y) - self.target_mean_) / (self.target_scale_ or 1)

    def _loss(self) -> SquaredError:
        return SquaredError()

    def _target_header(self) -> Header:
        return {"target": [self.target_mean_, self.target_scale_]}

    def _restore_targets(self, header: Header) -> None:
        self.target_mean_, self.target_scale_ = header["target"]
