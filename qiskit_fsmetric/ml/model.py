"""What the classifier and the regressor share: a circuit, a frozen meta-model and a readout."""

from __future__ import annotations

import copy
import numbers
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._io.container import Header, read_container, restoring, write_container
from .._util.checks import check_choice, check_count
from ..ansatz import Ansatz
from ..errors import FSMetricError, InputError
from ..execution import Run
from ..measures import Options
from ..sculpture import Sculpture
from ..typing import BackendLike, FeatureScale, FilePath, GradientRule, Objective, ParametersLike
from .columns import Columns, coded, find_categories
from .design import Design, Encoder, z_layer
from .layer import CircuitLayer
from .losses import Loss
from .training import Fitted, Rows, fit_network

DEVICE_OPTIONS = (
    "estimator",
    "backend",
    "shots",
    "budget",
    "allow_uncalibrated",
    "tailor",
    "copies",
)
# These say where one run took place, which the next user of the file has to choose anew.
LOCAL_OPTIONS = ("shots", "budget", "checkpoint", "allow_uncalibrated", "tailor", "copies")
ARRAYS = ("task", "readout", "bias")


class ModelNotFittedError(FSMetricError, NotFittedError):
    """The model was used before `fit`."""


@dataclass(kw_only=True, eq=False, repr=False)
class HybridModel(BaseEstimator, ABC):
    """Reads ⟨Z⟩ on each qubit at θ = θ_task + λ·θ_meta(x). See HybridClassifier."""

    meta_scale: float = 0.25
    epochs: int = 20
    ansatz: Sequence[QuantumCircuit | ParametersLike] | None = None
    meta: Sculpture | None = None
    objective: Objective = "block-diag"
    meta_steps: int | None = None
    meta_fit_scale: float | None = None
    scaling: FeatureScale | None = "minmax"
    missing: Literal["refuse", "fill"] = "refuse"
    task_start: Literal["small", "uniform"] = "small"
    batch_size: int = 32
    learning_rate: float = 0.05
    readout_learning_rate: float = 0.1
    clip: float = 1.0
    estimator: BaseEstimatorV2 | None = None
    backend: BackendLike | None = None
    gradient: GradientRule = "exact"
    shots: int | None = None
    checkpoint: FilePath | None = None
    budget: float | None = None
    allow_uncalibrated: bool = False
    tailor: bool = True
    copies: int | None = None
    random_state: int | np.random.RandomState | None = None

    _kind: ClassVar[str]
    """Names the model's runs and files."""

    def fit(
        self, X: ArrayLike, y: ArrayLike, eval_set: tuple[ArrayLike, ArrayLike] | None = None
    ) -> Self:
        """Train from the start.

        Args:
            X: (rows, features). A DataFrame may have columns of text, which are categories.
            y: (rows,).
            eval_set: A pair (X, y) that is scored after each epoch, and does not shape the model.

        Returns:
            The model itself. A fit that fails leaves the last one whole.

        Raises:
            InputError: If an option or the data is not valid.
            BudgetError: If all epochs together would pass the budget. No job has run then.
        """
        new = copy.copy(self)
        design, rows = prepare(new, X, y)
        if eval_set is not None and (not isinstance(eval_set, tuple | list) or len(eval_set) != 2):
            raise InputError("eval_set must be a pair (X, y).")
        evaluation = None if eval_set is None else labelled_rows(new, *eval_set)
        identity = {**design.identity(), "X and y": rows, "eval_set": evaluation}
        device, seed = self._device(), _seed(self.random_state)
        with Run(self._kind, identity, checkpoint=self.checkpoint, seed=seed, **device) as run:
            layer = design.layer(run)
            new.fitted_ = fit_network(design, layer, rows, evaluation)
        new._placed = device, layer
        self.__dict__ = new.__dict__
        return self

    @abstractmethod
    def predict(self, X: ArrayLike) -> np.ndarray: ...

    def save(self, path: FilePath) -> None:
        """Write one safetensors file. The estimator and the backend are not part of it."""
        fitted = self._fitted()
        encoder, arrays = fitted.encoder.to_parts()
        names = getattr(self, "feature_names_in_", None)
        header = {
            "options": {
                name: np.asarray(value).item()
                for name, value in self.get_params(deep=False).items()
                if isinstance(value, str | numbers.Real | None) and name not in LOCAL_OPTIONS
            },
            "given": [name for name in ("ansatz", "meta") if getattr(self, name) is not None],
            "feature_names": None if names is None else names.tolist(),
            "num_features": self.n_features_in_,
            "encoder": encoder,
            "history": fitted.history,
            **self.columns_.to_header(),
            **self._target_header(),
        }
        arrays |= {name: getattr(fitted, name) for name in ARRAYS}
        write_container(path, self._kind, header, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a file that `save` wrote. `set_params(backend=...)` moves it to a device."""
        header, arrays = read_container(path, cls._kind)
        with restoring(path):
            encoder = Encoder.from_parts(header["encoder"], arrays)
            parts: Options = {
                "ansatz": Ansatz(encoder.meta.circuit, encoder.meta.inputs),
                "meta": encoder.meta,
            }
            model = cls(**header["options"], **{name: parts[name] for name in header["given"]})
            learned = {name: arrays[name] for name in ARRAYS}
            model.fitted_ = Fitted(encoder, history=header["history"], **learned)
            model.columns_ = Columns.from_header(header)
            model.n_features_in_ = header.get("num_features", len(encoder.projection.origin))
            if header["feature_names"] is not None:
                model.feature_names_in_ = np.array(header["feature_names"], dtype=object)
            model._restore_targets(header)
        return model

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

    def __sklearn_clone__(self) -> Self:
        # No deep copies: a session or a backend stands for a connection, and fit changes nothing.
        return type(self)(**self.get_params(deep=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "fill"
        return tags

    def __getstate__(self) -> Options:
        return {key: value for key, value in super().__getstate__().items() if key != "_placed"}

    @abstractmethod
    def _default_ansatz(self, num_features: int) -> Ansatz: ...

    @abstractmethod
    def _learn_targets(self, y: np.ndarray) -> None:
        """Record what turns y into targets."""

    @abstractmethod
    def _targets(self, y: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _loss(self) -> Loss: ...

    @abstractmethod
    def _target_header(self) -> Header: ...

    @abstractmethod
    def _restore_targets(self, header: Header) -> None: ...

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        fitted = self._fitted()
        rows = fitted.encoder(self.columns_(check_data(self, X, reset=False)))
        with torch.no_grad():
            weights = torch.tensor(fitted.task) + rows.offsets
            values = self._layer().expectations(rows.angles, weights).numpy()
        return values @ fitted.readout.T + fitted.bias

    def _fitted(self) -> Fitted:
        if not hasattr(self, "fitted_"):
            raise ModelNotFittedError(f"This {type(self).__name__} is not fitted yet: call fit.")
        return self.fitted_

    def _device(self) -> Options:
        return {name: getattr(self, name) for name in DEVICE_OPTIONS}

    def _layer(self) -> CircuitLayer:
        """The layer of the fit, with its layout and budget, until another device is set."""
        device, placed = self._device(), getattr(self, "_placed", None)
        if placed is None or any(placed[0][name] is not device[name] for name in device):
            self._placed = device, z_layer(self.meta_.split, seed=self.meta_.seed, **device)
        return self._placed[1]


def prepare(model: HybridModel, X: ArrayLike, y: ArrayLike) -> tuple[Design, Rows]:
    """Let the model learn the form of its data. Return its checked options, and the rows."""
    codes, labels = check_data(model, X, y, reset=True)
    model._learn_targets(labels)
    features = model.columns_(codes)
    design = Design.of(model, features.shape[1], model._default_ansatz, model._loss())
    return design, (features, model._targets(labels))


def labelled_rows(model: HybridModel, X: ArrayLike, y: ArrayLike) -> Rows:
    """Return further rows in the form that `prepare` found."""
    codes, labels = check_data(model, X, y, reset=False)
    return model.columns_(codes), model._targets(labels)


def check_data(model: HybridModel, X: ArrayLike, *y: ArrayLike, reset: bool) -> Any:
    """Return X, with numbers for its categories, or X and y, as arrays.

    `reset` records the columns; otherwise they must match.
    """
    fill = check_choice("missing", model.missing, ("refuse", "fill")) == "fill"
    categories = find_categories(X) if reset else model.columns_.categories
    try:
        if y and y[0] is not None and pd.isna(np.asarray(y[0])).any():
            raise ValueError("y has missing labels (NaN or None).")
        options = {"dtype": np.float64, "ensure_all_finite": "allow-nan", "reset": reset}
        validated = validate_data(model, coded(X, categories), *y, **options)
    except ValueError as error:
        raise InputError(str(error)) from error
    codes = validated[0] if y else validated
    if not fill and np.isnan(codes).any():
        row, column = np.argwhere(np.isnan(codes))[0]
        name = getattr(model, "feature_names_in_", range(column + 1))[column]
        raise InputError(
            f"X has a missing value (NaN) in row {row}, column {name!r}. "
            'Drop such rows, or pass missing="fill" to use the median of the training rows.'
        )
    if reset:
        model.columns_ = Columns.fit(categories, codes)
    return validated


def _seed(random_state: int | np.random.RandomState | None) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return None if random_state is None else check_count("random_state", random_state, minimum=0)
