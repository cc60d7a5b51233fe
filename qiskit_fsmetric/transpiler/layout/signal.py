"""The gradient signal that a layout is to keep."""

import contextlib
import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from ..._ir import is_measurement, lower, steps_of, wire_observable
from ...errors import LimitError
from ...measures import GRADIENT_VARIANCE, GradientVariance, exposure
from ...typing import NoiseLike
from ..options import Settings, with_named_parameters
from .circuits import Site
from .model import MODEL_ERROR

_SAMPLES = 128  # Pauli paths, which are cheaper, raise this to their own minimum.
_FEW_QUBITS = 8  # which get four times as many
_WORK_LIMIT = 5e8
_MOST_SITES_PER_QUBIT = 200


class Signal:
    """The gradient of the settings' observable, for a circuit whose qubits end on `wires`.

    Without an observable it is that of all measured qubits or, if none is, of all qubits.
    """

    def __init__(
        self, circuit: QuantumCircuit, wires: Sequence[int], settings: Settings, seed: int
    ) -> None:
        self._least_exposure = 0.0
        if settings.observable is None:
            settings = dataclasses.replace(settings, observable=local_terms(circuit, wires))
            # Whatever is measured in the end may also read the places that these terms do not.
            self._least_exposure = 0.5 / circuit.num_qubits
        # Earlier stages may have removed or bound some of the Parameters that the settings name.
        parameters = with_named_parameters(circuit, settings)
        self.settings, self._seed = settings.spelt_out(parameters), seed
        self._program = lower(circuit, logical_wires=wires, parameters=parameters)
        self.is_live = False
        """Whether `exposures` has found a gradient."""

    def exposures(self, sites: list[Site]) -> np.ndarray:
        """Return the share of the variance that passes through each site; without any, 1."""
        shares = None
        if self._program.circuit.num_parameters:
            observable = wire_observable(self._program, self.settings.observable, "logical")
            wrt = self.settings.wrt
            # In a deep circuit a site may as well take the share of one just before it.
            qubits = len({wire for _, wires in sites for wire in wires})
            stride = 1 + len(sites) // (_MOST_SITES_PER_QUBIT * qubits)
            some = exposure(self._program, observable, sites[::stride], wrt=wrt, seed=self._seed)
            shares = None if some is None else some.repeat(stride)[: len(sites)]
        self.is_live = shares is not None
        return np.ones(len(sites)) if shares is None else np.maximum(shares, self._least_exposure)

    def measure(self, noise: NoiseLike, effort: float = 1.0) -> GradientVariance | None:
        """Return the noisy gradient variance of a circuit on a device, unless it costs too much."""
        options = GRADIENT_VARIANCE.options(self.settings)
        options |= {"noise": noise, "seed": self._seed}
        is_small = self._program.simulated_qubits <= _FEW_QUBITS
        for samples in (4 * _SAMPLES, _SAMPLES) if is_small else (_SAMPLES,):
            with contextlib.suppress(LimitError):
                options["samples"] = samples
                return GRADIENT_VARIANCE.evaluate(self._program, options, effort * _WORK_LIMIT)
        return None


def measured_loss(result: GradientVariance | None) -> tuple[float, float]:
    """Return −ln(retained) and its standard error, which is infinite if it is unknown."""
    if result is None or not result.retained or result.retained_stderr is None:
        return 0.0, math.inf
    return -math.log(result.retained), result.retained_stderr / result.retained


def blended_losses(
    results: Sequence[GradientVariance | None], predicted: Sequence[float]
) -> np.ndarray:
    """Estimate −ln(retained) of several circuits for one task.

    Each measurement and the model's prediction are weighted by their precision, so the model counts
    only where the measurement is rough or out of reach. The bias that the model has for this task
    is taken out first.
    """
    measured, errors = np.array([measured_loss(result) for result in results]).T
    model = np.array(predicted)
    weights = 1 / (errors**2 + (MODEL_ERROR * model) ** 2 + 1e-12)
    if (fit := weights @ (model * measured)) > 0:
        model *= fit / (weights @ model**2)
    spread = (MODEL_ERROR * model) ** 2 + 1e-12
    return model + spread / (spread + errors**2) * (measured - model)


def local_terms(circuit: QuantumCircuit, wires: Sequence[int]) -> SparsePauliOp:
    """Z on each measured qubit, and ZZ where a gate joins two. Without measurements, X too."""
    steps, qubit_on = steps_of(circuit), {wire: qubit for qubit, wire in enumerate(wires)}
    measured = {step.wires[0] for step in steps if is_measurement(step.name)}
    served = (measured & qubit_on.keys()) or set(wires)
    pairs = {tuple(sorted(step.wires)) for step in steps if len(step.wires) == 2}
    terms = [(axis, [wire]) for wire in sorted(served) for axis in ("Z" if measured else "ZX")]
    terms += [("ZZ", list(pair)) for pair in sorted(pairs) if served.issuperset(pair)]
    return SparsePauliOp.from_sparse_list(
        [(label, [qubit_on[wire] for wire in on], 1.0) for label, on in terms], len(wires)
    )
