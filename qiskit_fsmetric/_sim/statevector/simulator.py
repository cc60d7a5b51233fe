"""The Simulator of pure states."""

import threading
from collections.abc import Sequence

import numpy as np

from ..._ir import Operator, Program
from ..._util.limits import require_work
from ...typing import Approximation
from ..protocol import Expectations, Metric, PairedRows, Simulator
from .batches import map_states
from .expectation import ConeExpectations
from .metric import FubiniStudyMetric
from .operators import inner_products
from .space import Space


class StatevectorSimulator(Simulator):
    def __init__(self, program: Program) -> None:
        self._program = program

    def expectations(self, observables: Sequence[Operator]) -> Expectations:
        return ConeExpectations(self._program, observables)

    def metric(self, columns: np.ndarray, approx: Approximation = "full") -> Metric:
        return FubiniStudyMetric(self._program, columns, approx)

    def overlaps(self, paired_rows: PairedRows, pairs: int) -> np.ndarray:
        program, what = self._program, "Expressibility"
        space = Space(program.paulis, what)
        cost = 2 * (space.size + 32) * (len(program.paulis) + 8)
        require_work(pairs * cost, what)
        own = threading.local()

        def work(start: int, stop: int) -> np.ndarray:
            rows = paired_rows(start, stop)
            # Fresh memory for large states would take half as long as rotating them.
            if len(getattr(own, "states", ())) != len(rows):
                own.states = np.empty((len(rows), space.size), np.complex128)
            states = space.states(program.angles, rows, own.states)
            squares = inner_products(states[: stop - start], states[stop - start :]) ** 2
            return np.minimum(squares[:, 0] + squares[:, 1], 1.0)

        size = 32 * (space.size + 2 * len(program.paulis) + len(program.parameters))
        return map_states(work, pairs, size, cost, what)
