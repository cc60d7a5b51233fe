"""The channels that a source of noise puts into a circuit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.transpiler import Target

from .._ir import Step, X, Y, Z, acts_on_qubits, is_measurement, steps_of, without_boxes
from ..errors import InputError, UnsupportedCircuitError
from ..typing import NoiseLike
from .calibration import Kind
from .decay import Decay, Fidelities
from .idle_time import idle_times
from .learned_layers import in_layers
from .source import NoiseSource, noise_source


class Channel(NamedTuple):
    """Noise on `wires`, just before the instruction with the index `before`.

    Its adjoint multiplies each Pauli by its fidelity. On one wire it may also drift: it then takes
    the Pauli `axis` to its fidelity times itself, plus `drift`·I. Only readout has another axis
    than Z, since its bias follows whichever Pauli is measured.
    """

    before: int
    kind: Kind
    wires: tuple[int, ...]
    fidelities: Fidelities
    drift: float = 0.0
    axis: int = Z
    layered: bool = False
    """Whether `before` counts in the order of the layers; see `as_numbered`."""


def circuit_channels(
    circuit: QuantumCircuit, source: NoiseSource, *, relaxation: bool = False
) -> list[Channel]:
    """List the channels of a circuit in the device's instruction set, in order.

    By default they are Pauli channels, one for each gate, which suits averages over uniform angles.
    Values at given angles need `relaxation`: a gate's error is then split into relaxation and the
    rest, and channels drift unless the source is twirled.
    """
    circuit = without_boxes(circuit)
    steps = steps_of(circuit)
    if fault := source.model.fault(circuit, steps):
        raise InputError(
            f"Noise needs a circuit in the device's instruction set, but {fault}. "
            "Transpile it for the device first."
        )
    if not relaxation:
        source = source.twirled()
    channels = [
        *_gate_channels(source.model.error_keys(circuit, steps), source, relaxation),
        *_layer_channels(circuit, steps, source),
        *_idle_channels(circuit, steps, source),
        *_readout_channels(circuit.num_qubits, steps, source),
    ]
    return sorted(channels, key=lambda channel: channel.before)


def as_numbered(circuit: QuantumCircuit, channels: Iterable[Channel]) -> QuantumCircuit:
    """The circuit whose instructions the channels' indices refer to. It prepares the same state."""
    circuit = without_boxes(circuit)
    return in_layers(circuit) if any(channel.layered for channel in channels) else circuit


def uncalibrated(
    circuit: QuantumCircuit, noise: NoiseLike | NoiseSource
) -> tuple[tuple[int, ...], ...]:
    """The qubits and couplers on which the circuit has a gate whose reported error is total.

    A two-qubit gate that is yet to be translated counts if that holds for all the coupler's gates.
    """
    model = noise_source(noise).model
    target = model.target

    def erases(name: str, wires: tuple[int, ...]) -> bool:
        return max(model.gate(name, wires)[1:], default=1.0) <= 0

    def is_lost(name: str, wires: tuple[int, ...]) -> bool:
        if len(wires) == 1 or not len(target) or target.instruction_supported(name, wires):
            return erases(name, wires)
        native = [(n, on) for n in target for on in (wires, wires[::-1]) if on in target[n]]
        return bool(native) and all(erases(*gate) for gate in native)

    gates = (s for s in set(steps_of(circuit)) if acts_on_qubits(s.name) and len(s.wires) <= 2)
    return tuple(sorted({tuple(sorted(step.wires)) for step in gates if is_lost(*step)}))


def _gate_channels(steps: list[Step], source: NoiseSource, relaxation: bool) -> list[Channel]:
    def parts(step: Step) -> list[Decay]:
        model = source.model
        found = model.gate_parts(*step) if relaxation else [Decay(step.wires, model.gate(*step))]
        as_run = (source.as_run(part, len(step.wires) == 1) for part in found)
        return [part for part in as_run if part.is_noisy]

    known = {s: parts(s) for s in set(steps) if acts_on_qubits(s.name) or s.name == "delay"}
    return [Channel(k + 1, "gate", *part) for k, s in enumerate(steps) for part in known.get(s, ())]


def _layer_channels(
    circuit: QuantumCircuit, steps: list[Step], source: NoiseSource
) -> list[Channel]:
    found = (
        (before, kind, decay if kind == "readout" else source.as_run(decay))
        for before, kind, decay in source.model.layer_noise(circuit, steps)
        if kind != "readout" or source.readout_error
    )
    return [Channel(k, kind, *decay, layered=True) for k, kind, decay in found if decay.is_noisy]


def _idle_channels(
    circuit: QuantumCircuit, steps: list[Step], source: NoiseSource
) -> list[Channel]:
    known = {step: source.duration(*step) for step in set(steps)}
    durations = [
        _delay_seconds(circuit.data[k].operation, source.target) if s.name == "delay" else known[s]
        for k, s in enumerate(steps)
    ]
    decays = (
        (before, source.as_run(source.model.idle(wire, seconds)))
        for before, wire, seconds in idle_times(steps, durations, source.target.dt)
    )
    return [Channel(before, "idle", *decay) for before, decay in decays if decay.is_noisy]


def _readout_channels(num_wires: int, steps: list[Step], source: NoiseSource) -> list[Channel]:
    names = {wires[0]: name for name, wires in steps if is_measurement(name)}
    channels = []
    for wire in range(num_wires):
        decay = source.misreading(wire, names.get(wire, "measure"))
        if decay.drift:
            for axis in (X, Y, Z):
                own = (1.0, *(decay.fidelities[-1] if a == axis else 1.0 for a in (X, Y, Z)))
                channels.append(Channel(len(steps), "readout", (wire,), own, decay.drift, axis))
        elif decay.is_noisy:
            channels.append(Channel(len(steps), "readout", *decay))
    return channels


def by_instruction(channels: Iterable[Channel]) -> dict[int, list[Channel]]:
    """The channels before each instruction, by its index."""
    waiting = defaultdict(list)
    for channel in channels:
        waiting[channel.before].append(channel)
    return waiting


def _delay_seconds(delay: Delay, target: Target) -> float:
    units = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12, "dt": target.dt or 0.0}
    if delay.unit not in units or delay.is_parameterized():
        raise UnsupportedCircuitError(
            f"Noise needs delays of a known length, but one lasts {delay.params[0]}."
        )
    return float(delay.params[0]) * units[delay.unit]
