"""The noise that a Target's calibration implies."""

import math
from collections.abc import Iterable
from typing import Literal

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from .._ir import Step, non_gate_kind, unsupported_step
from ..errors import UnsupportedCircuitError
from .decay import Decay, Fidelities, depolarising, misreading, relaxing

Kind = Literal["gate", "idle", "readout"]
Placed = tuple[int, Kind, Decay]
"""A channel, with the index of the instruction that follows it."""


class Calibration:
    """Reads a Target, where a missing figure means no noise. Other models override parts of it."""

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    def is_noisy(self) -> bool:
        return any(
            properties and properties.error
            for gates in self.target.values()
            for properties in gates.values()
        ) or any(qubit.t1 or qubit.t2 for qubit in self.target.qubit_properties or ())

    def fault(self, circuit: QuantumCircuit, steps: list[Step]) -> str | None:
        """Say why the model does not cover a circuit, or return None."""
        return unsupported_step(steps, circuit.num_qubits, self.target)

    def error_keys(self, circuit: QuantumCircuit, steps: list[Step]) -> list[Step]:
        """The name and wires under which each instruction's error is found."""
        return steps

    def layer_noise(self, circuit: QuantumCircuit, steps: list[Step]) -> Iterable[Placed]:
        """Noise that belongs to no one gate. Its indices refer to `in_layers(circuit)`."""
        return ()

    def gate(self, name: str, wires: tuple[int, ...]) -> Fidelities:
        """Depolarising by max(0, 1 − e·d/(d − 1)), for an average infidelity e on d levels."""
        error, levels = self._reported(name, wires, "error"), 2 ** len(wires)
        if not error:
            return (1.0,)
        if len(wires) > 2:
            raise self.too_wide(name)
        return depolarising(max(0.0, 1 - error * levels / (levels - 1)), len(wires))

    def gate_parts(self, name: str, wires: tuple[int, ...]) -> list[Decay]:
        """Relaxation for the gate's duration, after the depolarising that makes up its error."""
        seconds = 0.0 if non_gate_kind(name) == "reset" else self.duration(name, wires)
        relaxation = [self.idle(wire, seconds) for wire in wires]
        # Depolarising is its own average, so the two errors compare as mean Pauli fidelities.
        trace = math.prod(sum(part.fidelities) for part in relaxation)
        explained, reported = (trace - 1) / (4 ** len(wires) - 1), self.gate(name, wires)[-1]
        if reported >= explained:
            return relaxation
        rest = reported / explained
        if len(wires) == 1:
            _, (_, x, y, z), drift = relaxation[0]
            return [Decay(wires, (1.0, rest * x, rest * y, rest * z), drift)]
        return [Decay(wires, depolarising(rest, len(wires))), *relaxation]

    def idle(self, wire: int, seconds: float) -> Decay:
        qubit = self.target.qubit_properties[wire] if self.target.qubit_properties else None
        t1, t2 = (figure(qubit.t1), figure(qubit.t2)) if qubit else (0.0, 0.0)
        return relaxing(wire, seconds, t1, t2)

    def readout(self, wire: int, name: str) -> Decay:
        mistakes = [self._reported(name, (wire,), key) for key in _MISTAKES]
        if not any(mistakes):
            mistakes = [self._reported(name, (wire,), "error")] * 2
        return misreading(wire, *mistakes)

    def duration(self, name: str, wires: tuple[int, ...]) -> float:
        return self._reported(name, wires, "duration")

    @staticmethod
    def too_wide(name: str) -> UnsupportedCircuitError:
        return UnsupportedCircuitError(
            f"The noise model covers gates on one and two qubits, not {name!r}."
        )

    def _reported(self, name: str, wires: tuple[int, ...], key: str) -> float:
        gates = self.target[name] if name in self.target else {}  # noqa: SIM401
        return figure(getattr(gates.get(wires) or gates.get(None), key, None))


_MISTAKES = ("prob_meas1_prep0", "prob_meas0_prep1")


def figure(value: float | None) -> float:
    # Calibration data marks a missing figure by None, and now and then by NaN.
    return value if value is not None and 0 < value < math.inf else 0.0
