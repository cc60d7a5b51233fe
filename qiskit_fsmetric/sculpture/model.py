"""The meta-model: from a row of data to well-conditioned circuit weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from .._io.container import (
    Arrays,
    Header,
    circuit_from_array,
    circuit_to_array,
    nest,
    read_container,
    restoring,
    unnest,
    write_container,
)
from .._ir import SplitCircuit
from .._util.checks import check_count, check_number
from .._util.seeds import Stream, resolve_seed
from ..errors import InputError
from ..typing import FeatureScale, FilePath, Objective, ParametersLike, ValuesLike
from .evaluation import evaluate, log_kappa_curve
from .history import MetaHistory, MetaSettings
from .meta_training import meta_settings, train
from .network import MetaNetwork
from .results import Evaluation, LogKappaCurve
from .scaling import FeatureScaling, feature_array, feature_names


class Sculpture(torch.nn.Module):
    """Learns θ_meta(x), weights at which a circuit's metric is well conditioned for the input x.

    From "Sculpting Quantum Landscapes" (arXiv:2506.21940). Methods take raw features (..., inputs).

    Args:
        inputs: The Parameters that take the data, in the order of its columns.
        scaling: "minmax" (to half the period with which each input enters the circuit),
            "standard", or None for data that is angles already.
        hidden: The width of the encoder.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        inputs: ParametersLike,
        *,
        scaling: FeatureScale | None = "minmax",
        hidden: int = 32,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self.split = SplitCircuit(circuit, inputs)
        if not self.split.inputs:
            raise InputError("inputs is empty. For a circuit without data, use sculpt().")
        if not self.split.weights:
            raise InputError("Every parameter of the circuit is an input, so no weight is left.")
        self.circuit = self.split.circuit
        self.inputs, self.weights = self.split.inputs, self.split.weights
        self.hidden = check_count("hidden", hidden)
        self.seed = resolve_seed(seed)
        self.scaling = FeatureScaling(scaling, len(self.inputs))
        self.network = self._new_network()
        self.feature_names: tuple[str, ...] | None = None
        self.history: MetaHistory | None = None

    def fit(
        self,
        X: ArrayLike,
        *,
        objective: Objective = "exact",
        meta_scale: float = 1.0,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
    ) -> MetaHistory:
        """Learn the scaling, and train the network from the start to condition λ·θ_meta(x).

        Args:
            objective: "exact" conditions the exact metric of each input at its generic rank.
                "block-diag" is the paper's Algorithm 1.
            meta_scale: λ. The conditioning holds only near it, so it becomes the model's default.
            steps: 0 leaves the network untrained, as a control.
        """
        features = self._table(X, None)
        options = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
        settings = meta_settings(objective, meta_scale, self.seed, len(features), **options)
        scaling = FeatureScaling(self.scaling.kind, len(self.inputs)).fit(features, self.split)
        network = self._new_network()
        history = train(network, self.split, scaling(torch.from_numpy(features)).numpy(), settings)
        # Only now, so that an interrupted fit leaves the model as it was.
        self.scaling.load_state_dict(scaling.state_dict())
        self.network.load_state_dict(network.state_dict())
        self.feature_names, self.history = feature_names(X), history
        return history

    @property
    def meta_scale(self) -> float:
        """The λ that the model was fitted for: the default wherever it is used. 1 before a fit."""
        return 1.0 if self.history is None else self.history.settings.meta_scale

    def scale(self, features: torch.Tensor) -> torch.Tensor:
        """`transform` for tensors."""
        if not torch.is_tensor(features) or features.shape[-1:] != (len(self.inputs),):
            raise InputError(f"Expected a tensor of the shape (..., {len(self.inputs)}).")
        if self.scaling.factor.isnan().any():
            raise InputError("This Sculpture has no feature scaling yet: call fit first.")
        return self.scaling(features.double())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """`predict` for tensors."""
        return self.network(self.scale(features))

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the angles that the circuit's inputs take."""
        features = feature_array(X, len(self.inputs), self.feature_names)
        return self.scale(torch.from_numpy(features)).numpy()

    @torch.no_grad()
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return θ_meta(x), of shape (..., weights)."""
        return self.network(torch.from_numpy(self.transform(X))).numpy()

    def values(
        self, X: ArrayLike, *, task: ValuesLike | None = None, meta_scale: float | None = None
    ) -> np.ndarray:
        """Return whole parameter rows, with the weights θ_task + λ·θ_meta(x) (Eq. 20).

        `meta_scale` defaults to the one that the model was fitted for.
        """
        scale = self.meta_scale if meta_scale is None else check_number("meta_scale", meta_scale)
        weights = self.split.task_values(task) + scale * self.predict(X)
        return self.split.rows(self.transform(X), weights)

    def evaluate(
        self, X: ArrayLike, *, task: ValuesLike | None = None, meta_scale: float | None = None
    ) -> Evaluation:
        """Compare the exact log κ on held-out rows with that of uniform random weights.

        `meta_scale` defaults to the one that the model was fitted for.
        """
        if self.history is None:
            raise InputError("This Sculpture is not fitted yet: call fit first.")
        meta_scale = self.meta_scale if meta_scale is None else meta_scale
        features = self._table(X, self.feature_names)
        rows = self.values(features, task=task, meta_scale=meta_scale)
        return evaluate(self.split, rows, meta_scale, self.history.settings)

    def log_kappa_curve(
        self, X: ArrayLike, meta_scales: ArrayLike | None = None, *, task: ValuesLike | None = None
    ) -> LogKappaCurve:
        """Return each row's exact log κ as a function of λ, with its derivative (Eq. 21-22)."""
        features = self._table(X, self.feature_names)
        origins = self.values(features, task=task, meta_scale=0)
        return log_kappa_curve(self.split, origins, self.predict(features), meta_scales, self.seed)

    def match(
        self, parameters: Iterable[Parameter]
    ) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
        """Return another circuit's own inputs and weights in the model's order, matched by name."""
        return self.split.match(parameters)

    def save(self, path: FilePath) -> None:
        """Write the network, the scaling, the circuit and the history to one safetensors file."""
        write_container(path, "sculpture", *self.to_parts())

    @classmethod
    def load(cls, path: FilePath) -> Sculpture:
        """Read a file that `save` wrote."""
        parts = read_container(path, "sculpture")
        with restoring(path):
            return cls.from_parts(*parts)

    def to_parts(self) -> tuple[Header, Arrays]:
        """Return the header and the arrays of a checkpoint."""
        header = {
            "inputs": [parameter.name for parameter in self.inputs],
            "options": {"scaling": self.scaling.kind, "hidden": self.hidden, "seed": self.seed},
            "feature_names": self.feature_names,
            "fit": None if self.history is None else dataclasses.asdict(self.history.settings),
        }
        return header, {
            "circuit": circuit_to_array(self.circuit),
            **nest("state", {k: v.numpy() for k, v in self.state_dict().items()}),
            **nest("history", {} if self.history is None else self.history.columns()),
        }

    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays) -> Sculpture:
        """Undo `to_parts`."""
        circuit = circuit_from_array(arrays["circuit"])
        inputs = [circuit.get_parameter(name) for name in header["inputs"]]
        model = cls(circuit, inputs, **header["options"])
        state = unnest("state", arrays)
        model.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        if header["feature_names"] is not None:
            model.feature_names = tuple(header["feature_names"])
        if header["fit"] is not None:
            columns = unnest("history", arrays)
            model.history = MetaHistory(MetaSettings(**header["fit"]), **columns)
        return model

    def __repr__(self) -> str:
        sizes = f"{len(self.inputs)} inputs, {len(self.weights)} weights"
        return f"Sculpture({sizes}; {'not fitted' if self.history is None else self.history})"

    def _new_network(self) -> MetaNetwork:
        rng = Stream.NETWORK_WEIGHTS.generator(self.seed)
        return MetaNetwork(len(self.inputs), len(self.weights), self.hidden, rng)

    def _table(self, X: ArrayLike, names: tuple[str, ...] | None) -> np.ndarray:
        return feature_array(X, len(self.inputs), names).reshape(-1, len(self.inputs))
