"""The Fubini-Study metric of a program of any width."""

from collections.abc import Sequence

import numpy as np

from ..._ir import Program
from ..._util.recent import REMEMBERED_SIZE, recent
from ...errors import LimitError
from ...typing import Approximation
from ..chunks import map_metrics
from ..protocol import Metric, metric_blocks
from .cones import Block, split_metric
from .derivatives import DerivativeStates
from .shared_parameters import SharedBlock

_SET_UP_MATTERS = 12
"""Up to this many qubits, planning one metric takes about as long as computing it."""


class FubiniStudyMetric(Metric):
    """g = Re(⟨∂ψ|∂ψ⟩ − ⟨∂ψ|ψ⟩⟨ψ|∂ψ⟩), and its derivative."""

    def __init__(
        self, program: Program, columns: Sequence[int] | np.ndarray, approx: Approximation = "full"
    ) -> None:
        self.program = program
        self.columns = np.asarray(columns, np.int64)
        width = len(self.columns)
        column_list, kept = self.columns.tolist(), metric_blocks(program, self.columns, approx)
        blocks = [{column_list[position]: position for position in block} for block in kept]
        if len(program.paulis) < REMEMBERED_SIZE and program.simulated_qubits <= _SET_UP_MATTERS:
            # Equal circuits share their angle map, and keeping the program keeps its id unique.
            key = id(program.angles), program.paulis, blocks
            _, self._pieces = recent(key, lambda: (program, _pieces(program, blocks)))
        else:
            self._pieces = _pieces(program, blocks)
        self.work = sum(piece.work for piece in self._pieces) + width**2
        self.size = max((piece.size for piece in self._pieces), default=1) + 16 * width**2

    def values(self, rows: np.ndarray) -> np.ndarray:
        # Filled in place, since joining the chunks' results would be a long serial step.
        metrics = np.zeros((len(rows), len(self.columns), len(self.columns)))

        def work(start: int, stop: int) -> np.ndarray:
            for piece in self._pieces if stop > start else ():
                piece.fill(rows[start:stop], metrics[start:stop])
            return np.empty(0)

        map_metrics(work, len(rows), self.size, self.work)
        return metrics

    def backward(self, rows: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """Return the gradient of Σ_ij cotangent[row, i, j]·g_ij by every parameter."""

        def work(start: int, stop: int) -> np.ndarray:
            gradient = np.zeros_like(rows[start:stop])
            remaining = cotangent[start:stop]
            for piece in self._pieces if stop > start else ():
                gradient += piece.backward(rows[start:stop], remaining)
                if piece is not self._pieces[-1]:
                    # Light cones overlap, and each entry must count once.
                    remaining = piece.without_own_entries(remaining)
            return gradient

        return map_metrics(work, len(rows), 2 * self.size, 4 * self.work)


def _pieces(program: Program, blocks: list[Block]) -> Sequence[DerivativeStates | SharedBlock]:
    try:
        return [DerivativeStates(program, *piece) for piece in split_metric(program, blocks)]
    except LimitError:
        uses = [c for k in range(len(program.paulis)) for c in program.angles.columns(k)]
        if len(uses) == len(set(uses)):
            raise
        return [SharedBlock(program, block) for block in blocks]
