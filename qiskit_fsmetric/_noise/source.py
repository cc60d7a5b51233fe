"""A model of a device's noise, and the ways in which a run changes that noise."""

from dataclasses import dataclass, replace

from qiskit.transpiler import Target

from ..errors import InputError
from ..typing import NoiseLike
from .calibration import Calibration
from .decay import Decay, Fidelities


@dataclass(frozen=True, eq=False)
class NoiseSource:
    """The noise of each of a device's operations. It pickles, and holds no backend."""

    model: Calibration
    scale: float = 1.0
    """How many times each channel of a gate or a wait is applied."""
    readout_error: bool = True
    twirled_gates: bool = False
    twirled_readout: bool = False

    @property
    def target(self) -> Target:
        return self.model.target

    @property
    def is_noisy(self) -> bool:
        """Whether the device reports any gate error, readout error or coherence time."""
        return self.model.is_noisy

    def without_readout(self) -> "NoiseSource":
        return replace(self, readout_error=False)

    def twirled(self, *, gates: bool = True, readout: bool = True) -> "NoiseSource":
        """Keep only the Pauli part of the noise: of gates and waits, of readout, or of both."""
        gates, readout = gates or self.twirled_gates, readout or self.twirled_readout
        return replace(self, twirled_gates=gates, twirled_readout=readout)

    def scaled(self, factor: float) -> "NoiseSource":
        """Amplify the noise of gates and waits, as extrapolation does. Readout stays as it is."""
        return replace(self, scale=self.scale * factor)

    def gate(self, name: str, wires: tuple[int, ...]) -> Fidelities:
        """A gate's whole error, as one Pauli channel."""
        return Decay(wires, self.model.gate(name, wires)).scaled(self.scale).fidelities

    def idle(self, wire: int, seconds: float) -> Fidelities:
        return self.as_run(self.model.idle(wire, seconds)).fidelities

    def readout(self, wire: int) -> Fidelities:
        return self.misreading(wire, "measure").fidelities

    def duration(self, name: str, wires: tuple[int, ...]) -> float:
        return self.model.duration(name, wires)

    def as_run(self, decay: Decay) -> Decay:
        """One of the model's channels in a gate or a wait, twirled and scaled."""
        return (decay._replace(drift=0.0) if self.twirled_gates else decay).scaled(self.scale)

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
    target = getattr(noise, "target", noise)
    if not isinstance(target, Target):
        raise InputError(f"noise must be a backend or a Target, not {type(noise).__name__}.")
    return NoiseSource(Calibration(target))
