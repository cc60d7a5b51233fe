"""A model of a device's noise, and the ways in which a run changes that noise."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from .._ir import steps_of, without_boxes
from ..errors import InputError
from ..typing import NoiseLike
from .aer_model import AerNoise
from .calibration import Calibration
from .decay import Decay, Fidelities
from .learned_layers import LearnedNoise


@dataclass(frozen=True, eq=False)
class NoiseSource:
    """The noise of each of a device's operations. It pickles, and holds no backend."""

    model: Calibration
    scale: float = 1.0
    """How many times each channel of a two-qubit gate, a layer or a wait is applied."""
    one_qubit_scale: float = 1.0
    readout_error: bool = True
    twirled_gates: bool = False
    twirled_readout: bool = False
    rep_delay: float | None = None
    """The backend's seconds between shots, which a Target does not hold."""

    @property
    def target(self) -> Target:
        """Without a device, as for learned layers, it is empty."""
        return self.model.target

    @property
    def is_noisy(self) -> bool:
        """Whether the device reports any gate error, readout error or coherence time."""
        return self.model.is_noisy

    def fault(self, circuit: QuantumCircuit) -> str | None:
        """Say why this noise does not cover a circuit, or return None."""
        circuit = without_boxes(circuit)
        return self.model.fault(circuit, steps_of(circuit))

    def without_readout(self) -> "NoiseSource":
        return replace(self, readout_error=False)

    def twirled(self, *, gates: bool = True, readout: bool = True) -> "NoiseSource":
        """Keep only the Pauli part of the noise: of gates and waits, of readout, or of both."""
        gates, readout = gates or self.twirled_gates, readout or self.twirled_readout
        return replace(self, twirled_gates=gates, twirled_readout=readout)

    def scaled(self, factor: float, *, one_qubit_gates: bool = True) -> "NoiseSource":
        """Amplify the noise of gates and waits, as extrapolation does. Readout stays as it is."""
        single = self.one_qubit_scale * (factor if one_qubit_gates else 1)
        return replace(self, scale=self.scale * factor, one_qubit_scale=single)

    def gate(self, name: str, wires: tuple[int, ...]) -> Fidelities:
        """A gate's whole error, as one Pauli channel."""
        return self.as_run(Decay(wires, self.model.gate(name, wires)), len(wires) == 1).fidelities

    def idle(self, wire: int, seconds: float) -> Fidelities:
        return self.as_run(self.model.idle(wire, seconds)).fidelities

    def readout(self, wire: int) -> Fidelities:
        return self.misreading(wire, "measure").fidelities

    def duration(self, name: str, wires: tuple[int, ...]) -> float:
        return self.model.duration(name, wires)

    def as_run(self, decay: Decay, one_qubit_gate: bool = False) -> Decay:
        """One of the model's channels in a gate or a wait, twirled and scaled."""
        decay = decay._replace(drift=0.0) if self.twirled_gates else decay
        return decay.scaled(self.one_qubit_scale if one_qubit_gate else self.scale)

    def misreading(self, wire: int, name: str) -> Decay:
        """The error of the measurement `name`. Its drift holds for whichever Pauli is read."""
        if not self.readout_error:
            return Decay((wire,), (1.0,) * 4)
        decay = self.model.readout(wire, name)
        return decay._replace(drift=0.0) if self.twirled_readout else decay


def noise_source(noise: NoiseLike | NoiseSource) -> NoiseSource:
    """Read what a user gives as `noise`."""
    if isinstance(noise, NoiseSource):
        return noise
    delay = getattr(noise, "default_rep_delay", None) or None
    # Whoever holds one of Aer's objects has imported it, and others need not wait for that.
    if aer := sys.modules.get("qiskit_aer"):
        if isinstance(noise, aer.noise.NoiseModel):
            return NoiseSource(AerNoise(noise, None))
        if isinstance(noise, aer.AerSimulator) and noise.options.noise_model is not None:
            return NoiseSource(AerNoise(noise.options.noise_model, noise.target), rep_delay=delay)
    if isinstance(target := getattr(noise, "target", noise), Target):
        return NoiseSource(Calibration(target), rep_delay=delay)
    if isinstance(noise, Iterable) and not isinstance(noise, str | bytes | Mapping):
        return NoiseSource(LearnedNoise(noise))
    raise InputError(
        "noise must be a backend or a Target, an Aer NoiseModel, or pairs of a layer and its "
        f"PauliLindbladMap, not {type(noise).__name__}."
    )
