"""One elementary channel: how it shrinks each Pauli string, and how far it drifts."""

import math
from typing import NamedTuple

Fidelities = tuple[float, ...]
"""A channel's factors on I, X, Y and Z. On two wires, the first wire's Pauli runs fastest."""


class Decay(NamedTuple):
    """Pauli noise on `wires`. On one wire, the adjoint also adds `drift`·I to the image of Z."""

    wires: tuple[int, ...]
    fidelities: Fidelities
    drift: float = 0.0

    @property
    def is_noisy(self) -> bool:
        return bool(self.drift) or min(self.fidelities) < 1

    def scaled(self, factor: float) -> "Decay":
        """The channel applied `factor` times, which need not be a whole number."""
        if factor == 1:
            return self
        powers = tuple(math.copysign(abs(f) ** factor, f if factor else 1) for f in self.fidelities)
        loss = 1 - self.fidelities[-1]
        return Decay(self.wires, powers, self.drift * ((1 - powers[-1]) / loss if loss else factor))


def depolarising(fidelity: float, num_qubits: int) -> Fidelities:
    return (1.0, *[fidelity] * (4**num_qubits - 1))


def relaxing(wire: int, seconds: float, t1: float, t2: float, excited: float = 0.0) -> Decay:
    """Decay towards the population `excited` of |1⟩. T2 is capped at 2·T1; a time of 0 is none."""
    along, across = (1 / time if time else 0.0 for time in (t1, t2))
    transverse, kept = math.exp(-max(across, along / 2) * seconds), math.exp(-along * seconds)
    return Decay((wire,), (1.0, transverse, transverse, kept), (1 - kept) * (1 - 2 * excited))


def misreading(wire: int, zero_as_one: float, one_as_zero: float) -> Decay:
    """Readout error, from the chances of its two mistakes."""
    contrast = 1 - zero_as_one - one_as_zero
    return Decay((wire,), depolarising(contrast, 1), one_as_zero - zero_as_one)
