"""The one place that chooses a simulator."""

from .._ir import Program
from .._noise import noise_source
from ..typing import NoiseLike
from .density.simulator import DensitySimulator
from .protocol import Simulator
from .statevector.simulator import StatevectorSimulator


def simulator(program: Program, noise: NoiseLike | None = None) -> Simulator:
    """Return the simulator for a program, with or without noise."""
    if noise is None:
        return StatevectorSimulator(program)
    return DensitySimulator(program, noise_source(noise))
