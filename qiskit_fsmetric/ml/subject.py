"""A model with its data, in the one form that the measures of a model read."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from .._ir import SplitCircuit, as_program, observable_list, wire_observable
from .._util.checks import check_array, check_choice
from ..errors import InputError
from ..optimize import small_angles
from ..sculpture import feature_array
from ..typing import ObservableLike, ParametersLike, ValuesLike
from .design import Encoded, Encoder, Projection, z_observables
from .losses import Loss
from .model import HybridModel, check_data, labelled_rows, prepare
from .training import start_readout

ModelLike: TypeAlias = HybridModel | Sequence[QuantumCircuit | ParametersLike]
"""A HybridClassifier or HybridRegressor, fitted or not, or a pair `(circuit, inputs)`."""
WeightsLike: TypeAlias = Literal["small", "uniform"] | ValuesLike


@dataclass(frozen=True, eq=False)
class Subject:
    """A circuit that takes rows of data, and the way from its observables to the outputs."""

    split: SplitCircuit
    observables: list[SparsePauliOp]
    """On the circuit's wires."""
    rows: Encoded
    start: WeightsLike
    """The model's own weights, or how it draws them."""
    loss: Loss | None = None
    """None for a bare circuit, whose outputs are its observables."""
    readout: tuple[np.ndarray, np.ndarray] | None = None
    batch_size: int = 32

    def draw_weights(
        self, weights: WeightsLike, samples: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return (samples, weights). Given points are taken as they are."""
        count = len(self.split.weights)
        if not isinstance(weights, str):
            several = not hasattr(weights, "keys") and check_array("weights", weights).ndim == 2
            points = list(np.asarray(weights)) if several else [weights]
            if not points:
                raise InputError("weights holds no point.")
            return np.array([self.split.task_values(point) for point in points])
        if check_choice("weights", weights, ("small", "uniform")) == "small":
            return np.array([small_angles(count, rng) for _ in range(samples)])
        return rng.uniform(0, 2 * math.pi, (samples, count))

    def draw_readout(self, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the matrix and the bias: the fitted ones, or those of a new fit."""
        count = len(self.observables)
        matrix, bias = self.readout or (np.eye(count), np.zeros(count))
        if self.draws_readout and self.loss:
            matrix, bias = start_readout(self.loss.outputs, count, rng), np.zeros(self.loss.outputs)
        return torch.tensor(matrix), torch.tensor(bias)

    @property
    def draws_readout(self) -> bool:
        return self.loss is not None and self.readout is None

    def values(self, rows: Encoded, weights: np.ndarray) -> np.ndarray:
        """Return a value for each of the circuit's parameters, for each row."""
        return self.split.rows(rows.angles.numpy(), weights + rows.offsets.numpy())


def read_subject(
    model: ModelLike,
    X: ArrayLike,
    y: ArrayLike | None,
    observable: ObservableLike | Sequence[ObservableLike] | None,
    seed: int,
) -> Subject:
    """Check a model and its data. A model that is not fitted stays so."""
    if isinstance(model, HybridModel):
        if observable is not None:
            raise InputError(
                "observable is for a pair (circuit, inputs): this model reads its own."
            )
        return _fitted(model, X, y) if hasattr(model, "fitted_") else _new(model, X, y, seed)
    if not (isinstance(model, tuple | list) and model[1:] and isinstance(model[0], QuantumCircuit)):
        raise InputError(
            "model must be a HybridClassifier, a HybridRegressor or a pair (circuit, inputs)."
        )
    split = SplitCircuit(model[0], model[1])
    if not split.weights:
        raise InputError("Every parameter of the circuit is an input, so no weight is left.")
    angles = feature_array(X, len(split.inputs)).reshape(-1, len(split.inputs))
    targets = np.zeros(len(angles)) if y is None else np.array(y)
    if targets.shape[:1] != (len(angles),) or targets.dtype.kind not in "biuf":
        raise InputError(f"y must hold numbers for each of the {len(angles)} rows of X.")
    check_array("y", targets)
    program = as_program(split.circuit)
    given = [None] if observable is None else observable_list(observable)
    rows = Encoded(*map(torch.from_numpy, (angles, np.zeros((len(angles), 1)), targets)))
    return Subject(split, [wire_observable(program, each) for each in given], rows, "small")


def _fitted(model: HybridModel, X: ArrayLike, y: ArrayLike | None) -> Subject:
    fitted, split = model.fitted_, model.meta_.split
    if y is None:
        rows = fitted.encoder(model.columns_(check_data(model, X, reset=False)))
    else:
        rows = fitted.encoder(*labelled_rows(model, X, y))
    readout = fitted.readout, fitted.bias
    return Subject(
        split, _z_on_wires(split), rows, fitted.task, model._loss(), readout, model.batch_size
    )


def _new(model: HybridModel, X: ArrayLike, y: ArrayLike | None, seed: int) -> Subject:
    if y is None:
        raise InputError("A model that is not fitted needs y, which shapes its readout.")
    design, (features, targets) = prepare(copy.copy(model), X, y)
    split = design.split
    projection = Projection.fit(features, len(split.inputs))
    encoder = Encoder(projection, design.meta_model(projection(features), seed), design.meta_scale)
    rows = encoder(features, targets)
    return Subject(
        split, _z_on_wires(split), rows, model.task_start, design.loss, None, model.batch_size
    )


def _z_on_wires(split: SplitCircuit) -> list[SparsePauliOp]:
    return [z.apply_layout(split.circuit.layout) for z in z_observables(split)]
