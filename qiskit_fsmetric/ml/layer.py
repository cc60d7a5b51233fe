"""A circuit as a torch module."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2

from .._ir import SplitCircuit, as_program, observable_list, wire_operator
from .._util.checks import check_array, check_choice, check_count, check_number
from ..cost import Cost
from ..errors import InputError
from ..execution import EngineEvaluator, Pullback, Run, make_evaluator, perturb, shared_run
from ..optimize import small_angles
from ..sculpture import feature_array
from ..typing import (
    BackendLike,
    FilePath,
    GradientRule,
    ObservableLayout,
    ObservableLike,
    ParametersLike,
    ValuesLike,
)
from .autograd import expectation_values

if TYPE_CHECKING:
    from ..sculpture import Sculpture

SPSA_DISTANCE = 0.1
LARGEST_CHOSEN_SEED = 2**40
"""Torch seeds itself with 64 random bits."""


class CircuitLayer(torch.nn.Module):
    """Maps inputs (..., len(inputs)) to expectation values (..., len(observables)).

    The circuit runs at θ = weight + meta_scale · θ_meta(x) (arXiv:2506.21940, Algorithm 1).
    Arithmetic is in double precision, and the output has the input's floating type.

    Args:
        circuit: A circuit with Parameters for the data and for the weights.
        inputs: The Parameters that take the data, in the order of its columns. May be empty.
        observables: One observable or a list. Those of logical width are mapped for you.
        initial_weights: An array or a mapping by Parameter. The default is near zero.
        meta: A fitted Sculpture, of which a frozen copy is kept. With it, x is raw data.
        meta_scale: λ. The default is the one that `meta` was fitted for.
        estimator: Any EstimatorV2. The default is exact, or samples on `backend`.
        backend: A backend, Session or Batch. The circuit is transpiled for it once.
        gradient: "exact" (adjoint on the engine, parameter shift elsewhere) or "spsa".
        shots: For each circuit. The default is the estimator's own.
        checkpoint: Where jobs are recorded. On hardware the default is under `fsmetric-runs`.
        budget: QPU seconds for all calls together. On hardware the default is 600.
        seed: Of the initial weights and SPSA. The default is drawn from torch's generator. If
            that was never seeded, a restart takes the seed that the run's directory records.
        observable_layout: "logical" or "physical", where an observable's width fits both.
        allow_uncalibrated: Run even if gates lie on couplers whose calibration reports an error
            of 1.
        tailor: On a noisy backend, rewrite a logical circuit for these observables, as
            `fsm.tailor` does.
        copies: How many of the circuit run side by side on the chip. The default is as many as
            help, on IBM's devices and fake backends.

    Raises:
        InputError: An argument is not valid; or, later, a second derivative is asked of a layer
            that uses an estimator or SPSA.

    Example:
        >>> from qiskit.circuit import Parameter
        >>> x, w = Parameter("x"), Parameter("w")
        >>> circuit = QuantumCircuit(1)
        >>> _ = circuit.ry(x + w, 0)
        >>> layer = CircuitLayer(circuit, x, "Z", initial_weights=[0.0])
        >>> round(torch.func.hessian(layer)(torch.zeros(1)).item(), 6)
        -1.0
    """

    spsa_state: torch.Tensor

    def __init__(
        self,
        circuit: QuantumCircuit,
        inputs: ParametersLike | None,
        observables: ObservableLike | Sequence[ObservableLike],
        *,
        initial_weights: ValuesLike | None = None,
        meta: Sculpture | None = None,
        meta_scale: float | None = None,
        estimator: BaseEstimatorV2 | None = None,
        backend: BackendLike | None = None,
        gradient: GradientRule = "exact",
        shots: int | None = None,
        checkpoint: FilePath | None = None,
        budget: float | None = None,
        seed: int | None = None,
        observable_layout: ObservableLayout | None = None,
        allow_uncalibrated: bool = False,
        tailor: bool = True,
        copies: int | None = None,
    ) -> None:
        super().__init__()
        self.split = SplitCircuit(circuit, () if inputs is None else inputs)
        self.gradient = check_choice("gradient", gradient, ("exact", "spsa"))
        # A plain attribute, so that the frozen network stays out of parameters() and state_dict().
        self._meta = None if meta is None else _FrozenMeta(meta, self.split)
        if meta_scale is None:
            meta_scale = 1.0 if meta is None else meta.meta_scale
        self.meta_scale = check_number("meta_scale", meta_scale)
        program = as_program(self.split.circuit)
        self.observables = [
            wire_operator(program, observable, observable_layout)
            for observable in observable_list(observables)
        ]
        if not self.observables:
            raise InputError("Give at least one observable.")
        if seed is None:
            own_seed = int(torch.randint(2**31, ()))
        else:
            own_seed = check_count("seed", seed, minimum=0)
        start = None if initial_weights is None else self.split.task_values(initial_weights)
        if (run := shared_run.get()) is None:
            # Records are matched by their content, so any layers may share a given directory.
            identity = {"circuit": circuit, "observables": self.observables, "own seed": seed}
            run = Run(
                "layer",
                identity if checkpoint is None else {},
                estimator=estimator,
                backend=backend,
                shots=shots,
                checkpoint=checkpoint,
                budget=budget,
                fallback_seed=own_seed,
                allow_uncalibrated=allow_uncalibrated,
                tailor=tailor,
                copies=copies,
            )
            run.release()
            # A restart finds its jobs only from the same weights. A script that seeds torch
            # repeats them by itself, and wants other weights for another seed.
            if seed is None and torch.initial_seed() > LARGEST_CHOSEN_SEED:
                own_seed = run.seed
        self.run = run
        if start is None:
            start = small_angles(len(self.split.weights), np.random.default_rng(own_seed))
        self.weight = torch.nn.Parameter(torch.tensor(start))
        if gradient == "spsa":
            self.register_buffer("spsa_state", torch.tensor([own_seed, 0]))
        self._evaluator = make_evaluator(program, self.observables, run)

    def forward(self, x: ArrayLike | None = None) -> torch.Tensor:
        """Evaluate the circuit on a batch. A layer without inputs takes no argument."""
        if self._meta is not None and hasattr(x, "iloc"):
            x = feature_array(x, len(self.split.inputs), self._meta.feature_names)
        x = _as_tensor(np.empty(0) if x is None else x, len(self.split.inputs), "The input")
        angles, weights = x.double(), self.weight.double()
        if self._meta is not None:
            angles, offsets = self._meta.apply(angles)
            weights = weights + self.meta_scale * offsets
        values = self.expectations(angles, weights)
        return values.to(x.dtype) if x.is_floating_point() else values

    def expectations(self, angles: ArrayLike, weights: ArrayLike) -> torch.Tensor:
        """Evaluate at explicit input angles and weights, whose leading shapes broadcast."""
        split = self.split
        angles = _as_tensor(angles, len(split.inputs), "The input")
        weights = _as_tensor(weights, len(split.weights), "The weights")
        return expectation_values(angles, weights, split, self._evaluate, self._differentiate)

    def cost(self, rows: int, gradients: bool = True, input_gradients: bool = False) -> Cost:
        """Return the cost of one call on so many rows, without running anything."""
        rows = check_count("rows", rows, minimum=0)
        columns = self._columns(input_gradients, gradients)
        if columns and self.gradient == "spsa":
            return self._evaluator.cost(3 * rows)
        return self._evaluator.cost(rows, columns)

    def extra_repr(self) -> str:
        return (
            f"inputs={len(self.split.inputs)}, weights={len(self.split.weights)}, "
            f"observables={len(self.observables)}, backend={self.run.device.name}"
        )

    def _columns(self, inputs: bool, weights: bool) -> list[int]:
        split = self.split
        return split.input_columns.tolist() * inputs + split.weight_columns.tolist() * weights

    def _evaluate(
        self, rows: np.ndarray, columns: Sequence[int]
    ) -> tuple[np.ndarray, Pullback | None]:
        if not len(rows):
            return np.empty((0, len(self.observables))), lambda cotangent: rows
        if not columns:
            return self._evaluator.values(rows), None
        if self.gradient == "exact":
            return self._evaluator.linearize(rows, columns)
        state = self.spsa_state
        rng = np.random.default_rng(state.tolist())
        result = perturb(self._evaluator, rows, columns, SPSA_DISTANCE, rng)
        state[1] += 1
        return result

    def _differentiate(self, rows: np.ndarray, blocks: Sequence[Sequence[int]]) -> np.ndarray:
        if self.gradient == "spsa" or not isinstance(self._evaluator, EngineEvaluator):
            raise InputError(
                "Second derivatives need the engine and exact gradients: build the layer without "
                'estimator=, backend=, shots= and gradient="spsa".'
            )
        return self._evaluator.higher_derivatives.tensor(rows, blocks)


class _FrozenMeta:
    """A copy of a Sculpture, with its inputs and weights matched to the layer's by name."""

    def __init__(self, meta: Sculpture, split: SplitCircuit) -> None:
        from ..sculpture import Sculpture

        if not isinstance(meta, Sculpture):
            raise InputError(f"meta must be a Sculpture, not {type(meta).__name__}.")
        inputs, weights = meta.match(split.circuit.parameters)
        if inputs != split.inputs:
            names = ", ".join(parameter.name for parameter in inputs)
            raise InputError(f"The inputs must be the meta-model's, in its order: {names}.")
        position = {weight: index for index, weight in enumerate(weights)}
        self._order = torch.tensor([position[weight] for weight in split.weights])
        self.feature_names = meta.feature_names
        self._model = copy.deepcopy(meta).requires_grad_(False).eval()

    def apply(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        angles = self._model.scale(x)
        return angles, self._model.network(angles)[..., self._order]


def _as_tensor(values: ArrayLike, width: int, name: str) -> torch.Tensor:
    if not isinstance(values, torch.Tensor):
        values = torch.tensor(check_array(name, values))
    if values.shape[-1:] != (width,) or values.is_complex():
        raise InputError(
            f"{name} must be real with the shape (..., {width}), not {values.dtype} "
            f"with the shape {tuple(values.shape)}."
        )
    return values.cpu()
