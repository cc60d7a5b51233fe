"""What the runtime's twirling and error mitigation leave of the noise, and what they cost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import PauliList

from .._compat import final_options, noise_factors
from .._ir import acts_on_qubits, steps_of
from ..errors import InputError
from .channels import Channel, circuit_channels
from .extrapolation import check_extrapolators, extrapolate
from .source import NoiseSource

if TYPE_CHECKING:
    from qiskit_ibm_runtime.options_models import EstimatorOptions

_FOLDED_GATES = frozenset({"cx", "cz", "ecr"})


@dataclass(frozen=True, eq=False)
class Mitigated:
    """How an estimator measures one circuit.

    The estimate of a Pauli term starts from its mean under each of `sources`. `variances` gives
    the shot noise of those, and `combine` makes one figure of them.
    """

    sources: tuple[NoiseSource, ...]
    contrasts: np.ndarray
    """The factor of each wire's readout, where mitigation divides it out, and otherwise 1."""
    noise_factors: tuple[float, ...] = (1.0,)
    extrapolators: tuple[str, ...] = ("fallback",)
    gamma: float = 1.0
    """The factor by which error cancellation multiplies each shot."""
    repeats: float = 1.0
    """The shots that it takes for each that is asked for."""

    @property
    def shot_factor(self) -> float:
        """The shots that are billed for each that is asked for, without calibration."""
        return len(self.sources) * self.repeats

    def gains(self, paulis: PauliList) -> np.ndarray:
        """The size of one shot's outcome for each Pauli string on the wires, 1 if unmitigated."""
        support = paulis.x | paulis.z
        contrast = np.where(support, self.contrasts, 1.0).prod(axis=1)
        if not contrast.all():
            raise InputError("Readout cannot be mitigated on a qubit whose readout error is 1/2.")
        return np.where(support.any(axis=1), self.gamma, 1.0) / np.abs(contrast)

    def variances(self, means: np.ndarray, paulis: PauliList, shots: float) -> np.ndarray:
        """The shot noise of means (sources, ..., terms), when `shots` are asked for."""
        return (self.gains(paulis) ** 2 - means**2).clip(0) / (shots * self.repeats)

    def combine(self, means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From figures (sources, ..., terms) to each term's estimate and its variance."""
        return extrapolate(self.noise_factors, means, variances, self.extrapolators)


def mitigated(
    circuit: QuantumCircuit,
    source: NoiseSource,
    options: "EstimatorOptions | Mapping[str, object]",
) -> Mitigated:
    """Model a run with the runtime's EstimatorOptions, or a dict of them. `{}` is IBM's default."""
    try:
        final = final_options(options)
    except ValueError as error:
        raise InputError(f"These are no options of the runtime's estimator: {error}") from error
    resilience, twirling = final.resilience, final.twirling
    if resilience.zne_mitigation and resilience.pec_mitigation:
        raise InputError("The runtime cannot combine ZNE with PEC.")
    source = source.twirled(gates=twirling.enable_gates, readout=twirling.enable_measure)
    channels = circuit_channels(circuit, source, relaxation=True)
    contrasts = np.ones(circuit.num_qubits)
    if resilience.measure_mitigation:
        for channel in channels:
            if channel.kind == "readout":
                contrasts[channel.wires] = channel.fidelities[3]
        source = source.without_readout()

    if resilience.pec_mitigation:
        kept, gamma, repeats = _cancellation(
            channels, resilience.pec.noise_gain, resilience.pec.max_overhead or math.inf
        )
        return Mitigated((source.scaled(kept),), contrasts, gamma=gamma, repeats=repeats)
    if not resilience.zne_mitigation:
        return Mitigated((source,), contrasts)
    zne = resilience.zne
    factors = tuple(noise_factors(zne))
    names = (zne.extrapolator,) if isinstance(zne.extrapolator, str) else tuple(zne.extrapolator)
    check_extrapolators(names, factors)
    folding = zne.amplifier != "pea"
    for name, wires in set(steps_of(circuit)) if folding else ():
        if len(wires) > 1 and acts_on_qubits(name) and name not in _FOLDED_GATES:
            raise InputError(f"ZNE cannot fold {name} gates. Transpile without them.")
    sources = tuple(source.scaled(factor, one_qubit_gates=not folding) for factor in factors)
    return Mitigated(sources, contrasts, factors, names)


def _cancellation(
    channels: Sequence[Channel], gain: float | str, limit: float
) -> tuple[float, float, float]:
    """The share of the noise that PEC leaves, its γ, and the factor on the shots."""
    # γ = exp(2·Σ rates), and a channel's rates add up to minus its mean log fidelity.
    with np.errstate(divide="ignore"):
        logs = [np.log(np.clip(c.fidelities, 0, 1)).mean() for c in channels if c.kind != "readout"]
    whole = -4 * float(np.sum(logs))
    if isinstance(gain, str):
        spent = min(whole, max(math.log(limit), 0.0))
        gain = 1 - spent / whole if whole else 0.0
    else:
        spent = (1 - gain) * whole if gain < 1 else 0.0
    if spent > 500:
        raise InputError("This noise is too strong to cancel. Set resilience.pec.max_overhead.")
    return gain, math.exp(spent / 2), min(math.exp(spent), limit)
