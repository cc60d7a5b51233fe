"""A model's options, checked, and the frozen parts that are built from them."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from .._io.container import Arrays, Header, nest, unnest
from .._ir import SplitCircuit, layout_wires
from .._util.checks import check_choice, check_count, check_number
from .._util.seeds import Stream
from ..ansatz import Ansatz
from ..cost import Cost
from ..errors import InputError
from ..execution import Run
from ..sculpture import OBJECTIVES, FeatureScaling, Sculpture
from ..typing import FeatureScale, GradientRule
from .layer import CircuitLayer
from .losses import Loss


@dataclass(frozen=True, eq=False)
class Design:
    """What a fit will do, apart from where it runs."""

    split: SplitCircuit
    schedule: Schedule
    meta: Sculpture | None
    meta_scale: float
    meta_options: Header
    scaling: FeatureScale | None
    task_start: str
    gradient: GradientRule
    loss: Loss

    @classmethod
    def of(
        cls, options: BaseEstimator, num_features: int, default: Callable[[int], Ansatz], loss: Loss
    ) -> Design:
        """Read a model that has seen its data, which has so many features once it is encoded."""
        schedule = Schedule(
            check_count("epochs", options.epochs),
            check_count("batch_size", options.batch_size),
            *(
                check_number(name, getattr(options, name), positive=True)
                for name in ("learning_rate", "readout_learning_rate", "clip")
            ),
        )
        meta_scale = check_number("meta_scale", options.meta_scale)
        if meta_scale < 0:
            raise InputError(f"meta_scale must be 0 or more, not {meta_scale}.")
        return cls(
            _split(options, num_features, default),
            schedule,
            options.meta,
            meta_scale,
            _meta_options(options, meta_scale),
            FeatureScaling(options.scaling, num_features).kind,
            check_choice("task_start", options.task_start, ("small", "uniform")),
            options.gradient,
            loss,
        )

    def identity(self) -> Header:
        """What a resumed fit must share with the first attempt."""
        plain = ("meta_scale", "meta_options", "scaling", "task_start", "gradient")
        training = ("batch_size", "learning_rate", "readout_learning_rate", "clip")
        return {
            **{name: getattr(self, name) for name in plain},
            **{name: getattr(self.schedule, name) for name in training},
            "ansatz": [self.split.circuit, self.split.input_columns],
            "meta": self.meta and {k: v.numpy() for k, v in self.meta.state_dict().items()},
        }

    def layer(self, run: Run) -> CircuitLayer:
        """Return the circuit's layer, with θ_task at its start."""
        start = None
        if self.task_start == "uniform":
            rng = Stream.TASK_START.generator(run.seed)
            start = rng.uniform(0, 2 * math.pi, len(self.split.weights))
        with run.shared():
            return z_layer(self.split, initial_weights=start, gradient=self.gradient, seed=run.seed)

    def meta_model(self, features: np.ndarray, seed: int) -> Sculpture:
        """Return a copy of the user's meta-model, or fit one to the training rows."""
        if self.meta is not None:
            return copy.deepcopy(self.meta)
        model = Sculpture(self.split.circuit, self.split.inputs, scaling=self.scaling, seed=seed)
        model.fit(features, **self.meta_options)
        return model


def z_observables(split: SplitCircuit) -> list[SparsePauliOp]:
    width = len(layout_wires(split.circuit))
    return [SparsePauliOp.from_sparse_list([("Z", [q], 1)], width) for q in range(width)]


def z_layer(split: SplitCircuit, **options: Any) -> CircuitLayer:
    """Return the layer that reads Z on each logical qubit."""
    observables = z_observables(split)
    return CircuitLayer(
        split.circuit, split.inputs, observables, observable_layout="logical", **options
    )


def _split(
    options: BaseEstimator, num_features: int, default: Callable[[int], Ansatz]
) -> SplitCircuit:
    given, meta = options.ansatz, options.meta
    if meta is not None:
        if not isinstance(meta, Sculpture) or meta.history is None:
            raise InputError(f"meta must be a fitted Sculpture, not {meta!r}.")
        if given is not None:
            raise InputError("Give ansatz or meta, not both: a meta-model brings its own circuit.")
        if len(meta.inputs) != num_features:
            raise InputError(f"meta takes {len(meta.inputs)} features, but X has {num_features}.")
        names = tuple(getattr(options, "feature_names_in_", ()))
        if names and meta.feature_names not in (None, names):
            raise InputError(f"meta takes the columns {meta.feature_names}, but X has {names}.")
        return meta.split
    if given is None:
        given = default(num_features)
    if not (isinstance(given, tuple | list) and given[1:] and isinstance(given[0], QuantumCircuit)):
        raise InputError(
            "ansatz must be a pair (circuit, inputs), inputs being its data Parameters."
        )
    return SplitCircuit(given[0], given[1])


def _meta_options(options: BaseEstimator, meta_scale: float) -> Header:
    steps, fit_scale = options.meta_steps, options.meta_fit_scale
    steps = None if steps is None else check_count("meta_steps", steps, minimum=0)
    if fit_scale is not None:
        fit_scale = check_number("meta_fit_scale", fit_scale, positive=True)
    return {
        "objective": check_choice("objective", options.objective, OBJECTIVES),
        "meta_scale": fit_scale or meta_scale or 1.0,
        # At λ = 0 only the scaling is needed.
        "steps": steps if meta_scale else 0,
    }


@dataclass(frozen=True, eq=False)
class Projection:
    """The identity, or the leading principal components where features outnumber the inputs."""

    origin: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, num_inputs: int) -> Projection:
        count = features.shape[1]
        if count < num_inputs:
            raise InputError(f"The ansatz has {num_inputs} inputs, but X has {count} feature(s).")
        if count == num_inputs:
            return cls(np.zeros(count), np.eye(count))
        origin = features.mean(axis=0)
        unit = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf)
        with np.errstate(invalid="ignore", divide="ignore"):  # Constant data has no ratios.
            pca = PCA(svd_solver="full").fit((features - origin) / unit)
        # Scaling would stretch a component that holds only rounding errors over the whole range.
        axes = pca.components_[pca.singular_values_ > 1e-9 * pca.singular_values_[0]][:num_inputs]
        matrix = np.zeros((count, num_inputs))
        matrix[:, : len(axes)] = (axes / unit).T
        return cls(origin, matrix)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.origin) @ self.matrix


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows as the circuit takes them: input angles, λ·θ_meta(x), and targets if known."""

    angles: torch.Tensor
    offsets: torch.Tensor
    targets: torch.Tensor

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, rows: np.ndarray | torch.Tensor) -> Encoded:
        return Encoded(self.angles[rows], self.offsets[rows], self.targets[rows])


@dataclass(frozen=True, eq=False)
class Encoder:
    """The frozen way from raw features to input angles and λ·θ_meta(x)."""

    projection: Projection
    meta: Sculpture
    meta_scale: float

    def __call__(self, features: np.ndarray, targets: np.ndarray | None = None) -> Encoded:
        projected = self.projection(features)
        return Encoded(
            torch.from_numpy(self.meta.transform(projected)),
            torch.from_numpy(self.meta_scale * self.meta.predict(projected)),
            torch.empty(0) if targets is None else torch.from_numpy(targets),
        )

    def to_parts(self) -> tuple[Header, Arrays]:
        header, arrays = self.meta.to_parts()
        arrays = nest("meta", arrays) | nest("projection", vars(self.projection))
        return {"meta": header, "meta_scale": self.meta_scale}, arrays

    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays) -> Encoder:
        meta = Sculpture.from_parts(header["meta"], unnest("meta", arrays))
        return cls(Projection(**unnest("projection", arrays)), meta, header["meta_scale"])


@dataclass(frozen=True)
class Schedule:
    """How to train."""

    epochs: int
    batch_size: int
    learning_rate: float
    readout_learning_rate: float
    clip: float

    def steps_per_epoch(self, rows: int) -> int:
        return math.ceil(rows / self.batch_size)

    def cost(self, layer: CircuitLayer, rows: int, evaluation_rows: int) -> Cost:
        """What all epochs need of the estimator."""
        whole, rest = divmod(rows, self.batch_size)
        epoch = layer.cost(self.batch_size) * whole + layer.cost(rest)
        return (epoch + layer.cost(evaluation_rows, gradients=False)) * self.epochs
