"""Pauli channels, and the ones that a source of noise puts into a circuit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.transpiler import Target

from .._ir import acts_on_qubits, steps_of, unsupported_step
from ..errors import InputError, UnsupportedCircuitError
from .idle_time import idle_times
from .source import Fidelities, NoiseSource


class Channel(NamedTuple):
    """Pauli noise on `wires`, just before the instruction with the index `before`."""

    before: int
    kind: Literal["gate", "idle", "readout"]
    wires: tuple[int, ...]
    fidelities: Fidelities


def circuit_channels(circuit: QuantumCircuit, source: NoiseSource) -> list[Channel]:
    """List the channels of a circuit in the device's instruction set, in order."""
    steps = steps_of(circuit)
    if fault := unsupported_step(steps, circuit.num_qubits, source.target):
        raise InputError(
            f"Noise needs a circuit in the device's instruction set, but {fault}. "
            "Transpile it for the device first."
        )
    gates = {step: source.gate(*step) for step in set(steps) if acts_on_qubits(step.name)}
    noisy = {step: factors for step, factors in gates.items() if min(factors) < 1}
    channels = [
        Channel(k + 1, "gate", s.wires, noisy[s]) for k, s in enumerate(steps) if s in noisy
    ]
    known = {step: source.duration(*step) for step in set(steps)}
    durations = [
        _delay_seconds(circuit.data[k].operation, source.target) if s.name == "delay" else known[s]
        for k, s in enumerate(steps)
    ]
    for before, wire, seconds in idle_times(steps, durations, source.target.dt):
        channels.append(Channel(before, "idle", (wire,), source.idle(wire, seconds)))
    for wire in range(circuit.num_qubits):
        channels.append(Channel(len(steps), "readout", (wire,), source.readout(wire)))
    return sorted((c for c in channels if min(c.fidelities) < 1), key=lambda c: c.before)


def by_instruction(channels: Iterable[Channel]) -> dict[int, list[Channel]]:
    """The channels before each instruction, by its index."""
    waiting = defaultdict(list)
    for channel in channels:
        waiting[channel.before].append(channel)
    return waiting


def dead_places(channels: Iterable[Channel]) -> tuple[tuple[int, ...], ...]:
    """The qubits and couplers on which a gate erases everything."""
    erasing = (c for c in channels if c.kind == "gate" and not any(c.fidelities[1:]))
    return tuple(sorted({tuple(sorted(channel.wires)) for channel in erasing}))


def _delay_seconds(delay: Delay, target: Target) -> float:
    units = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12, "dt": target.dt or 0.0}
    if delay.unit not in units or delay.is_parameterized():
        raise UnsupportedCircuitError(
            f"Noise needs delays of a known length, but one lasts {delay.params[0]}."
        )
    return float(delay.params[0]) * units[delay.unit]
