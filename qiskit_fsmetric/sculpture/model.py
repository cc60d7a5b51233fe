"""The meta-model: from a row of data to well-conditioned circuit weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import get_args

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
from .._ir import SplitCircuit, as_program
from .._util.checks import check_array, check_choice, check_count, check_number
from .._util.seeds import Stream, resolve_seed
from ..errors import InputError
from ..typing import FeatureScale, FilePath, Objective, ObservableLike, ParametersLike, ValuesLike
from .evaluation import evaluate, log_kappa_curve
from .family import Family
from .history import MetaHistory, MetaSettings
from .meta_training import meta_settings, train
from .network import MetaNetwork
from .results import Evaluation, LogKappaCurve
from .scaling import FeatureScaling, feature_array, feature_names


class Sculpture(torch.nn.Module):
    """Learns θ_meta(x), weights at which a circuit's metric is well conditioned for the input x.

    From "Sculpting Quantum Landscapes" (arXiv:2506.21940). Methods take raw features (..., inputs).
    Fitted on a family of problems, it learns weights near each member's optimum instead.

    Args:
        circuit: Any circuit. Its Parameters outside `inputs` are the weights.
        inputs: The Parameters that take the data, in the order of its columns. A family of
            problems needs none: its features may go to the observable alone.
        scaling: "minmax" (to half the period with which each input enters the circuit),
            "standard", or None for data that is angles already.
        hidden: The width of the encoder.
        seed: Of the network's start and of its training. By default one is drawn and recorded.

    Raises:
        InputError: If no Parameter is left as a weight.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> circuit, inputs, weights = fsm.ansatz.sculpture(2, layers=1)
        >>> model = fsm.Sculpture(circuit, inputs, seed=0)
        >>> history = model.fit([[0.0, 1.0], [1.0, 0.0], [0.3, 0.6]], steps=5)
        >>> model.predict([[0.5, 0.5]]).shape
        (1, 6)
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        inputs: ParametersLike = (),
        *,
        scaling: FeatureScale | None = "minmax",
        hidden: int = 32,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self.split = SplitCircuit(circuit, inputs)
        if not self.split.weights:
            raise InputError("Every parameter of the circuit is an input, so no weight is left.")
        self.circuit = self.split.circuit
        self.inputs, self.weights = self.split.inputs, self.split.weights
        self.hidden = check_count("hidden", hidden)
        self.seed = resolve_seed(seed)
        self.scaling = FeatureScaling(scaling, len(self.inputs))
        self.network = self._new_network(len(self.inputs))
        self.feature_names: tuple[str, ...] | None = None
        self.history: MetaHistory | None = None

    def fit(
        self,
        X: ArrayLike,
        *,
        observable: Callable[[np.ndarray], ObservableLike] | None = None,
        conditioning_weight: float = 1e-3,
        objective: Objective = "exact",
        meta_scale: float = 1.0,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
    ) -> MetaHistory:
        """Learn the scaling, and train the network from the start to condition λ·θ_meta(x).

        Args:
            X: Raw features, (rows, features).
            observable: A function from one row of X, as an array, to its observable on the logical
                qubits. The loss is then its energy over the family's mean √Σc², plus
                `conditioning_weight` times the exact log κ.
            conditioning_weight: With an `observable`. At 0 no metric is computed, so that circuits
                can be as wide as the observable's light cones allow.
            objective: "exact" conditions the exact metric of each input at its generic rank.
                "block-diag" is the paper's Algorithm 1.
            meta_scale: λ. The conditioning holds only near it, so it becomes the model's default.
            steps: 0 leaves the network untrained, as a control.

        Returns:
            The figures of every step, also kept as `history`.

        Raises:
            InputError: For data or observables that do not fit the circuit.
            LimitError: Before any work, if it would take too much time or memory.

        >>> import numpy as np
        >>> from qiskit.circuit.library import real_amplitudes
        >>> model = Sculpture(real_amplitudes(1, reps=0), seed=0)
        >>> fields = np.linspace(0, 2, 20)[:, None]
        >>> _ = model.fit(fields, observable=lambda x: {"Z": -1, "X": -x[0]}, steps=100)
        >>> model.values([1.0]).round(1)  # the optimum is arctan(1)
        array([0.8])
        """
        kind = check_choice("objective", objective, get_args(Objective))
        count = len(self.inputs) or _count_features(X, observable)
        features = feature_array(X, count).reshape(-1, count)
        family = weight = None
        if observable is not None:
            if objective != "exact":
                raise InputError(f'With an observable the objective must be "exact", not {kind!r}.')
            if (weight := check_number("conditioning_weight", conditioning_weight)) < 0:
                raise InputError(f"conditioning_weight must be 0 or more, not {weight}.")
            kind, family = "energy", Family(as_program(self.circuit), observable, features)
        options = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
        settings = meta_settings(kind, meta_scale, self.seed, len(features), weight, **options)
        # Features that enter no gate have no period to be scaled to.
        scaling = FeatureScaling(self.scaling.kind if self.inputs else "standard", count)
        scaling.fit(features, self.split)
        network, angles = self._new_network(count), scaling(torch.from_numpy(features)).numpy()
        history = train(network, self.split, angles, settings, family)
        # Only now, so that an interrupted fit leaves the model as it was.
        if self.inputs:
            self.scaling.load_state_dict(scaling.state_dict())
            self.network.load_state_dict(network.state_dict())
        else:  # The number of features was not known before.
            self.scaling, self.network = scaling, network
        self.feature_names, self.history = feature_names(X), history
        return history

    @property
    def meta_scale(self) -> float:
        """The λ that the model was fitted for: the default wherever it is used. 1 before a fit."""
        return 1.0 if self.history is None else self.history.settings.meta_scale

    def scale(self, features: torch.Tensor) -> torch.Tensor:
        """`transform` for tensors."""
        if not torch.is_tensor(features) or features.shape[-1:] != (self._num_features,):
            raise InputError(f"Expected a tensor of the shape (..., {self._num_features}).")
        if self.scaling.factor.isnan().any():
            raise InputError("This Sculpture has no feature scaling yet: call fit first.")
        return self.scaling(features.double())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """`predict` for tensors."""
        return self.network(self.scale(features))

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the scaled features: the angles that the circuit's inputs take, if it has any."""
        features = feature_array(X, self._num_features, self.feature_names)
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
        return self.split.rows(self.transform(X)[..., : len(self.inputs)], weights)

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
        fit = None if self.history is None else dataclasses.asdict(self.history.settings)
        header = {
            "inputs": [parameter.name for parameter in self.inputs],
            "options": {"scaling": self.scaling.kind, "hidden": self.hidden, "seed": self.seed},
            "feature_names": self.feature_names,
            "fit": fit and {name: value for name, value in fit.items() if value is not None},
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
        if not inputs:
            count = len(state["network.mean"])
            model.scaling = FeatureScaling(model.scaling.kind, count)
            model.network = model._new_network(count)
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

    @property
    def _num_features(self) -> int:
        if not len(self.scaling.origin):
            raise InputError("This Sculpture is not fitted yet: call fit first.")
        return len(self.scaling.origin)

    def _new_network(self, num_features: int) -> MetaNetwork:
        rng = Stream.NETWORK_WEIGHTS.generator(self.seed)
        return MetaNetwork(num_features, len(self.weights), self.hidden, rng)

    def _table(self, X: ArrayLike, names: tuple[str, ...] | None) -> np.ndarray:
        return feature_array(X, self._num_features, names).reshape(-1, self._num_features)


def _count_features(X: ArrayLike, observable: object) -> int:
    """The number of features of a circuit without inputs."""
    if observable is None:
        raise InputError(
            "inputs is empty. For a circuit without data use sculpt(), or give fit an observable "
            "that depends on X."
        )
    shape = check_array("The data", X).shape
    if len(shape) != 2 or not all(shape):
        raise InputError(f"The data must have the shape (rows, features), not {shape}.")
    return shape[1]
