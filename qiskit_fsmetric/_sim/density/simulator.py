"""Density matrices of the logical qubits under a device's noise, and their geometry."""

import numpy as np

from ..._ir import Program
from ..._noise import NoiseSource, circuit_channels
from ..._util.limits import require_memory, require_work
from ..._util.progress import progress
from ..._util.threads import thread_count
from ...errors import LimitError
from ...typing import Approximation
from ..protocol import Metric, PairedRows, Simulator, metric_blocks
from .channel_circuit import channel_circuit

MAX_NOISY_QUBITS = 12

_BATCH_BYTES = 1 << 26
_EMPTY = 1e-12  # a sum of eigenvalues of ρ below this is rounding error


class DensitySimulator(Simulator):
    """A program's states, simulated by Aer with the device's gate and idle channels."""

    def __init__(self, program: Program, noise: NoiseSource) -> None:
        self.program, channels = program, circuit_channels(program.circuit, noise)
        active = len(program.active_wires)
        if active > MAX_NOISY_QUBITS:
            raise LimitError(
                f"Noisy geometry needs a density matrix of {active} active qubits, too wide for "
                f"the limit of {MAX_NOISY_QUBITS}."
            )
        self._circuit, self._angles = channel_circuit(program, channels)
        self._parameters = self._angles.own_parameters
        self._threads, self._small = thread_count(), active <= 8
        self._dimension = 2 ** len(program.logical_wires)
        self._bytes = 16 * self._dimension**2
        self._batch = min(max(_BATCH_BYTES // self._bytes, 1), 256)
        self.work = len(self._circuit) * (10.0 * 4**active + 50_000)
        """What one state costs, in the engine's operations."""
        require_memory(32 * 4**active + 8 * self._batch * self._bytes, "Noisy geometry")

    def metric(self, columns: np.ndarray, approx: Approximation = "full") -> Metric:
        return BuresMetric(self, columns, approx)

    def overlaps(self, paired_rows: PairedRows, pairs: int) -> np.ndarray:
        require_work(2 * pairs * self.work, "Noisy expressibility")
        overlaps = np.empty(pairs)
        with progress("Noisy expressibility", pairs) as advance:
            for start in range(0, pairs, self._batch):
                stop = min(start + self._batch, pairs)
                states = self._simulate(self._angles.evaluate(paired_rows(start, stop)))
                overlaps[start:stop] = np.vecdot(*states.reshape(2, stop - start, -1)).real
                advance(stop - start)
        return overlaps.clip(0, 1)

    def bures_size(self, columns: int) -> int:
        """The bytes that one Bures metric needs."""
        return (columns + 8 * min(self._batch, len(self._parameters))) * self._bytes

    def bures_work(self, columns: int) -> float:
        """What one Bures metric costs."""
        algebra = self._dimension**2 * columns * (4 * self._dimension + columns)
        return (2 * len(self._parameters) + 1) * self.work + algebra

    def bures_metric(self, row: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """gᵢⱼ = ½ Σₖₗ Re(⟨k|∂ᵢρ|l⟩⟨l|∂ⱼρ|k⟩) / (λₖ + λₗ), Fubini-Study for a pure state."""
        angles = self._angles.evaluate(row[None])
        count = angles.shape[1]
        slopes = self._angles.jacobian(row)[:, columns]
        eigenvalues, basis = np.linalg.eigh(self._simulate(angles)[0])
        sums = eigenvalues[:, None] + eigenvalues
        scale = (sums > _EMPTY) / np.sqrt(2 * sums.clip(_EMPTY))

        derivatives = np.zeros((len(columns), *basis.shape), complex)
        moving = np.flatnonzero(slopes.any(axis=1))
        for start in range(0, len(moving), self._batch):
            chosen = moving[start : start + self._batch]
            # ρ is a sinusoid of each angle, so the parameter shift is exact.
            shifts = np.pi / 2 * (chosen[:, None] == np.arange(count))
            states = self._simulate(np.concatenate([angles + shifts, angles - shifts]))
            for angle, ahead, behind in zip(chosen, *np.split(states, 2), strict=True):
                change = basis.conj().T @ (ahead - behind) @ basis * (scale / 2)
                for column in np.flatnonzero(slopes[angle]):
                    derivatives[column] += slopes[angle, column] * change
        flat = derivatives.reshape(len(columns), basis.size).view(float)
        return flat @ flat.T

    def _simulate(self, angles: np.ndarray) -> np.ndarray:
        from qiskit_aer import AerSimulator

        # Aer runs one job at a time, so it is given the threads itself.
        simulator = AerSimulator(
            method="density_matrix",
            max_parallel_threads=self._threads,
            max_parallel_experiments=self._threads if self._small else 1,
        )
        binds = [dict(zip(self._parameters, angles.T.tolist(), strict=True))]
        result = simulator.run(self._circuit, parameter_binds=binds, shots=1).result()
        if not result.success:
            raise LimitError(f"Aer could not simulate the density matrix: {result.status}")
        states = [result.data(k)["density_matrix"].data for k in range(len(result.results))]
        # Without parameters, Aer runs the circuit once.
        return np.broadcast_to(states, (len(angles), self._dimension, self._dimension))


class BuresMetric(Metric):
    """The metric of the noisy state."""

    def __init__(self, states: DensitySimulator, columns: np.ndarray, approx: str) -> None:
        self.program, self.columns, self._states = states.program, columns, states
        blocks = metric_blocks(states.program, columns, approx)
        self._kept = np.zeros((len(self.columns), len(self.columns)))
        for block in blocks:
            self._kept[np.ix_(block, block)] = 1
        self.work = states.bures_work(len(self.columns))
        self.size = states.bures_size(len(self.columns))

    def values(self, rows: np.ndarray) -> np.ndarray:
        metrics = np.empty((len(rows), *self._kept.shape))
        with progress("Noisy conditioning", len(rows)) as advance:
            for metric, row in zip(metrics, rows, strict=True):
                metric[:] = self._states.bures_metric(row, self.columns) * self._kept
                advance()
        return metrics
