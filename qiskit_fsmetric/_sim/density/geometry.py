"""The noisy state of the logical qubits: its overlaps and its Bures metric."""

from collections.abc import Sequence

import numpy as np

from ..._ir import Program
from ..._noise import Channel
from ..._util.jit import kernel
from ..._util.limits import require_memory, require_work
from ..chunks import map_metrics, map_samples
from ..protocol import Metric, PairedRows, metric_blocks
from . import kernels
from .blocks import gather_blocks
from .sweep import Cones, too_wide

_EMPTY = 1e-12  # a sum of eigenvalues of ρ below this is rounding error


class LogicalStates:
    """Density matrices with the ancillas traced out. Readout error is no part of a state."""

    def __init__(self, program: Program, channels: Sequence[Channel]) -> None:
        self.program, wires = program, program.logical_wires
        acting = [channel for channel in channels if channel.kind != "readout"]
        pairs, self._factors, self.angles = gather_blocks(program, acting, wires)
        sweep = Cones(pairs).sweep(dict.fromkeys(wires))
        if sweep is None:
            raise too_wide(f"Noisy geometry of {len(program.active_wires)} active qubits")
        self._steps = np.array(sweep.steps, np.int64)
        self._kept = sweep.place(dict.fromkeys(wires, 3))
        self.dimension = 2 ** len(wires)
        self.work = sweep.work + 600.0 * len(self._factors.constants)
        """What one state costs."""
        self.size = 32.0 * sweep.largest + 2 * self._factors.constants.nbytes

    def overlaps(self, paired_rows: PairedRows, pairs: int) -> np.ndarray:
        what = "Noisy expressibility"
        require_work(2 * pairs * self.work, what)

        def work(start: int, stop: int) -> np.ndarray:
            angles, sums = self.angles.evaluate(paired_rows(start, stop)), np.empty(stop - start)
            kernels.pair_overlaps(self._factors, self._steps, self._kept, angles, sums)
            return (sums / self.dimension).clip(0, 1)

        size, shared = self.size, kernels.chunk_bytes(self.size)
        return map_samples(
            work, pairs, size=size, cost=2 * self.work, what=what, chunk_bytes=shared
        )

    def tangents(self, row: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The Pauli coefficients of ∂ρ by each of these parameters, and last those of ρ."""
        slopes = np.ascontiguousarray(self.angles.jacobian(row)[:, columns])
        result = np.zeros((len(columns) + 1, self.dimension**2))
        angles = self.angles.evaluate(row[None])[0]
        kernels.tangents(self._factors, self._steps, self._kept, angles, slopes, result)
        return result


class BuresMetric(Metric):
    """gᵢⱼ = ½ Σₖₗ Re(⟨k|∂ᵢρ|l⟩⟨l|∂ⱼρ|k⟩) / (λₖ + λₗ), which is Fubini-Study for a pure state."""

    def __init__(self, states: LogicalStates, columns: np.ndarray, approx: str) -> None:
        self.program, self.columns, self._states = states.program, columns, states
        blocks = metric_blocks(states.program, columns, approx)
        self._kept = np.zeros((len(columns), len(columns)))
        for block in blocks:
            self._kept[np.ix_(block, block)] = 1
        count, levels = len(columns), states.dimension
        # BLAS does about eight multiplications in the time of one of the engine's operations.
        algebra = levels**2 * ((count + 8) * (levels / 2 + 40) + count**2 / 16)
        self.work = (len(states.angles.terms) + 1) * states.work + algebra + 5e5
        self.size = states.size + 8 * levels**2 * (count + 16)
        require_memory(self.size, "The noisy metric")

    def values(self, rows: np.ndarray) -> np.ndarray:
        def work(start: int, stop: int) -> np.ndarray:
            metrics = [self._at(row) * self._kept for row in rows[start:stop]]
            return np.reshape(metrics, (stop - start, *self._kept.shape))

        return map_metrics(work, len(rows), self.size, self.work)

    def _at(self, row: np.ndarray) -> np.ndarray:
        vectors, levels = self._states.tangents(row, self.columns), self._states.dimension
        scratch, matrix = np.empty(levels**2, complex), np.empty((levels, levels), complex)
        _as_matrix(vectors[-1], vectors[-1], 0.0, scratch, matrix)
        eigenvalues, basis = np.linalg.eigh(matrix / levels)
        sums, inverse = eigenvalues[:, None] + eigenvalues, basis.conj().T
        scale = (sums > _EMPTY) / np.sqrt(2 * sums.clip(_EMPTY)) / levels
        # Two Hermitian matrices A and B change basis together, as A + iB. With an odd number of
        # derivatives, the last one's partner is ρ, which is no longer needed.
        for first in range(0, len(self.columns), 2):
            _as_matrix(vectors[first], vectors[first + 1], 1.0, scratch, matrix)
            np.matmul(inverse, matrix, out=scratch.reshape(matrix.shape))
            np.matmul(scratch.reshape(matrix.shape), basis, out=matrix)
            _split(matrix, scale, vectors[first], vectors[first + 1])
        return vectors[:-1] @ vectors[:-1].T


@kernel
def _as_matrix(
    first: np.ndarray, second: np.ndarray, weight: float, scratch: np.ndarray, matrix: np.ndarray
) -> None:
    """Write Σ_P (first[P] + i·weight·second[P])·P as a matrix."""
    for index in range(len(scratch)):
        scratch[index] = complex(first[index], weight * second[index])
    # One qubit at a time, the digit of a Pauli becomes 2·row + column.
    stride = 1
    while stride < len(scratch):
        for start in range(0, len(scratch), 4 * stride):
            for index in range(np.uint64(start), np.uint64(start + stride)):
                on_x, on_y = index + np.uint64(stride), index + np.uint64(2 * stride)
                on_z = index + np.uint64(3 * stride)
                one, x, y, z = scratch[index], scratch[on_x], scratch[on_y], scratch[on_z]
                turned = complex(-y.imag, y.real)
                scratch[index], scratch[on_x] = one + z, x - turned
                scratch[on_y], scratch[on_z] = x + turned, one - z
        stride *= 4
    columns = (len(scratch) - 1) // 3
    row_bits = column_bits = 0
    for row in range(len(matrix)):
        for column in range(len(matrix)):
            matrix[row, column] = scratch[2 * row_bits + column_bits]
            column_bits = (column_bits - columns) & columns
        row_bits = (row_bits - columns) & columns


@kernel
def _split(matrix: np.ndarray, scale: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    """From A + iB, write Re + Im of A and of B, scaled. That keeps their inner products."""
    for row in range(len(matrix)):
        for column in range(len(matrix)):
            here, mirrored, half = matrix[row, column], matrix[column, row], scale[row, column] / 2
            index = row * len(matrix) + column
            first[index] = half * (here.real + here.imag + mirrored.real - mirrored.imag)
            second[index] = half * (here.imag - here.real + mirrored.real + mirrored.imag)
