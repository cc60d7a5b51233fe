"""Exact second and higher derivatives of expectation values, on the engine."""

from collections.abc import Sequence

import numpy as np

from .._ir import Operator, Program
from .._sim import simulator
from .._util.limits import require_memory
from ..errors import UnsupportedCircuitError


class HigherDerivatives:
    """The last derivative is an adjoint pass, and each earlier one a shift of ±π/2 in an angle."""

    def __init__(self, program: Program, observables: Sequence[Operator]) -> None:
        self._angles = program.angles
        self._by_angle = simulator(program.by_angle()).expectations(observables)
        self._count = len(observables)

    def tensor(self, rows: np.ndarray, blocks: Sequence[Sequence[int]]) -> np.ndarray:
        """Return (rows, observables, *lengths): one derivative by a column of each block."""
        if len(blocks) > 2 and not self._angles.is_affine:
            raise UnsupportedCircuitError(
                "Third and higher derivatives need angles that are linear in the Parameters. "
                "Compute the nonlinear angles in torch, and give them to the layer as inputs."
            )
        angles = self._angles.evaluate(rows)
        slopes = [self._angles.jacobians(rows, block) for block in blocks]
        # The adjoint pass costs the same for any number of angles, so the largest block takes it.
        order = np.argsort([each.any(axis=(0, 2)).sum() for each in slopes])
        result = self._chained(angles, [slopes[k] for k in order])
        result = result.transpose(0, 1, *(2 + np.argsort(order)))
        if not self._angles.is_affine:
            first, second = blocks
            for k, gradient in enumerate(self._gradients(angles).swapaxes(0, 1)):
                result[:, k] += self._angles.curvature(rows, gradient)[:, first][:, :, second]
        return result

    def _gradients(self, angles: np.ndarray) -> np.ndarray:
        units = np.eye(self._count)
        return np.stack([self._by_angle.gradients(angles, unit) for unit in units], axis=1)

    def _chained(self, angles: np.ndarray, slopes: list[np.ndarray]) -> np.ndarray:
        """Derivatives by the angles, each contracted with its (rows, angles, columns) slopes."""
        first, *rest = slopes
        if not rest:
            return self._gradients(angles) @ first
        moved = np.flatnonzero(first.any(axis=(0, 2)))
        shape = (len(angles), self._count, len(moved), *(each.shape[2] for each in rest))
        require_memory(24 * np.prod(shape, dtype=float), f"The derivative of order {len(slopes)}")
        differences = np.empty(shape)
        for place, position in enumerate(moved):
            shift = np.pi / 2 * (np.arange(angles.shape[1]) == position)
            up, down = self._chained(angles + shift, rest), self._chained(angles - shift, rest)
            differences[:, :, place] = (up - down) / 2
        flat = differences.reshape(*shape[:3], np.prod(shape[3:]))
        result = first[:, None, moved].swapaxes(2, 3) @ flat
        return result.reshape(*shape[:2], first.shape[2], *shape[3:])
