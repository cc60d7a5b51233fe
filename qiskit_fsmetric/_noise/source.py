"""The noise of each of a device's operations, as Pauli fidelities."""

import math

from qiskit.transpiler import Target

from ..errors import InputError, UnsupportedCircuitError
from ..typing import NoiseLike

Fidelities = tuple[float, ...]
"""A channel's factors on I, X, Y and Z. On two wires, the first wire's Pauli runs fastest."""


def depolarising(fidelity: float, num_qubits: int) -> Fidelities:
    return (1.0, *[fidelity] * (4**num_qubits - 1))


class NoiseSource:
    """Reads a Target's calibration. A missing figure means no noise."""

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    def is_noisy(self) -> bool:
        """Whether the device reports any gate error, readout error or coherence time."""
        return any(
            properties and properties.error
            for gates in self.target.values()
            for properties in gates.values()
        ) or any(qubit.t1 or qubit.t2 for qubit in self.target.qubit_properties or ())

    def gate(self, name: str, wires: tuple[int, ...]) -> Fidelities:
        """Depolarising by max(0, 1 − e·d/(d − 1)), for an average infidelity e on d levels."""
        error, levels = self._reported(name, wires, "error"), 2 ** len(wires)
        if not error:
            return (1.0,)
        if len(wires) > 2:
            raise UnsupportedCircuitError(
                f"The noise model covers gates on one and two qubits, not {name!r}."
            )
        return depolarising(max(0.0, 1 - error * levels / (levels - 1)), len(wires))

    def idle(self, wire: int, seconds: float) -> Fidelities:
        """Decay with T1 and T2, the latter capped at 2·T1."""
        qubit = self.target.qubit_properties[wire] if self.target.qubit_properties else None
        times = map(_figure, (qubit.t1, qubit.t2) if qubit else (None, None))
        along, across = (1 / time if time else 0.0 for time in times)
        transverse = math.exp(-max(across, along / 2) * seconds)
        return 1.0, transverse, transverse, math.exp(-along * seconds)

    def readout(self, wire: int) -> Fidelities:
        return depolarising(1 - 2 * self._reported("measure", (wire,), "error"), 1)

    def duration(self, name: str, wires: tuple[int, ...]) -> float:
        return self._reported(name, wires, "duration")

    def _reported(self, name: str, wires: tuple[int, ...], figure: str) -> float:
        gates = self.target[name] if name in self.target else {}  # noqa: SIM401
        return _figure(getattr(gates.get(wires) or gates.get(None), figure, None))


def noise_source(noise: NoiseLike) -> NoiseSource:
    """Read what a user gives as `noise`."""
    target = getattr(noise, "target", noise)
    if not isinstance(target, Target):
        raise InputError(f"noise must be a backend or a Target, not {type(noise).__name__}.")
    return NoiseSource(target)


def _figure(value: float | None) -> float:
    # Calibration data marks a missing figure by None, and now and then by NaN.
    return value if value is not None and 0 < value < math.inf else 0.0
