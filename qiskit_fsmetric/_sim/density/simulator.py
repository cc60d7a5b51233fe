"""The Simulator of mixed states, which is exact under a device's noise."""

from collections.abc import Sequence

import numpy as np

from ..._ir import Operator, Program, as_paulis
from ..._noise import NoiseSource, circuit_channels
from ...typing import Approximation
from ..protocol import Expectations, Metric, PairedRows, Simulator
from .expectation import DensityExpectations
from .geometry import BuresMetric, LogicalStates


class DensitySimulator(Simulator):
    """It runs the program's circuit, not its rotations, so `select` and `by_angle` do not apply."""

    def __init__(self, program: Program, noise: NoiseSource | None) -> None:
        self._program = program
        self._channels = circuit_channels(program.circuit, noise, relaxation=True) if noise else []

    def expectations(self, observables: Sequence[Operator]) -> Expectations:
        return DensityExpectations(self._program, self._channels, [*map(as_paulis, observables)])

    def metric(self, columns: np.ndarray, approx: Approximation = "full") -> Metric:
        return BuresMetric(LogicalStates(self._program, self._channels), columns, approx)

    def overlaps(self, paired_rows: PairedRows, pairs: int) -> np.ndarray:
        return LogicalStates(self._program, self._channels).overlaps(paired_rows, pairs)
