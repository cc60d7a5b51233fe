"""The gradient signal that a layout is to keep."""

import math
from collections.abc import Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from ..._ir import Program, lower, wire_observable
from ...errors import LimitError
from ...measures import GRADIENT_VARIANCE, GradientVariance, exposure
from ..options import Settings, with_named_parameters
from .circuits import Site
from .model import MODEL_ERROR

_SAMPLES = 128  # Pauli paths, which are cheaper, raise this to their own minimum.
_SAMPLES_FOR_LIVE = 4
_WORK_LIMIT = 5e8


class Signal:
    """The gradient of the settings' observable, for a circuit and its routed forms."""

    def __init__(
        self, circuit: QuantumCircuit, wires: Sequence[int], settings: Settings, seed: int
    ) -> None:
        self._settings, self._seed = settings, seed
        # Earlier stages may have removed or bound some of the Parameters that the settings name.
        self._parameters = with_named_parameters(circuit, settings)
        self._program = self._lower(circuit, wires)

    def exposures(self, sites: list[Site]) -> np.ndarray | None:
        """Return the share of the variance that passes through each site, or None if it is 0."""
        observable = wire_observable(self._program, self._settings.observable, "logical")
        return exposure(self._program, observable, sites, wrt=self._settings.wrt, seed=self._seed)

    def is_live(self) -> bool:
        """Whether the observable may depend on a trainable parameter."""
        if not self._program.circuit.num_parameters:
            return False
        result = self._variance(self._program, _SAMPLES_FOR_LIVE, None)
        return result is None or result.live > 0

    def loss(
        self, circuit: QuantumCircuit, wires: Sequence[int], target: Target, predicted: float
    ) -> float:
        """Estimate −ln(retained) of a finished circuit.

        The measurement and the model's prediction are weighted by their precision, so the model
        counts only where the measurement is rough or out of reach.
        """
        result = self._variance(self._lower(circuit, wires), _SAMPLES, target)
        if result is None or result.retained is None or result.retained_stderr is None:
            return predicted
        if result.retained == 0:
            return math.inf
        measured, error = -math.log(result.retained), result.retained_stderr / result.retained
        doubt = error**2 / (error**2 + (MODEL_ERROR * predicted) ** 2) if error else 0.0
        return measured + doubt * (predicted - measured)

    def _variance(
        self, program: Program, samples: int, noise: Target | None
    ) -> GradientVariance | None:
        options = GRADIENT_VARIANCE.options(self._settings)
        options |= {"samples": samples, "noise": noise, "seed": self._seed}
        try:
            return GRADIENT_VARIANCE.evaluate(program, options, _WORK_LIMIT)
        except LimitError:
            return None

    def _lower(self, circuit: QuantumCircuit, wires: Sequence[int]) -> Program:
        return lower(circuit, logical_wires=wires, parameters=self._parameters)
