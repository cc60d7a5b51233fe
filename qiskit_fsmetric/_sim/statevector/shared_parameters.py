"""The metric of parameters that are shared by gates all over a wide circuit."""

import numpy as np

from ..._ir import Program
from .cones import Block, split_metric
from .derivatives import DerivativeStates


class SharedBlock:
    """Jᵀ·G·J, where G is the metric by gate angles, whose light cones are narrow one by one."""

    def __init__(self, program: Program, block: Block) -> None:
        self._angles = program.angles
        self._columns, self._places = list(block), np.array(list(block.values()))
        rotations = range(len(program.paulis))
        moved = [k for k in rotations if not block.keys().isdisjoint(self._angles.columns(k))]
        by_angle = program.by_angle()
        pieces = split_metric(by_angle, [{k: k for k in moved}])
        self._pieces = [DerivativeStates(by_angle, *piece) for piece in pieces]
        self.work = sum(piece.work for piece in self._pieces) + len(rotations) ** 2 * len(block)
        self.size = max((piece.size for piece in self._pieces), default=1)
        self.size += 24 * len(rotations) * (len(rotations) + len(block))

    def fill(self, rows: np.ndarray, metrics: np.ndarray) -> None:
        slopes = self._angles.jacobians(rows, self._columns)
        metrics[:, self._places[:, None], self._places] = slopes.mT @ self._by_angle(rows) @ slopes

    def backward(self, rows: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        own = cotangent[:, self._places[:, None], self._places]
        angles, slopes = self._angles.evaluate(rows), self._angles.jacobians(rows, self._columns)
        remaining, by_angle = slopes @ own @ slopes.mT, np.zeros_like(angles)
        for piece in self._pieces:
            by_angle += piece.backward(angles, remaining)
            remaining = piece.without_own_entries(remaining)
        gradient = self._angles.pull_back(rows, by_angle)
        if not self._angles.is_affine:
            by_slope = self._by_angle(rows) @ slopes @ (own + own.mT)
            for place, column in enumerate(self._columns):
                along = np.ascontiguousarray(by_slope[..., place])
                gradient += self._angles.curvature(rows, along)[:, column]
        return gradient

    def without_own_entries(self, cotangent: np.ndarray) -> np.ndarray:
        """Blocks share no entries."""
        return cotangent

    def _by_angle(self, rows: np.ndarray) -> np.ndarray:
        angles = self._angles.evaluate(rows)
        metrics = np.zeros((*angles.shape, angles.shape[1]))
        for piece in self._pieces:
            piece.fill(angles, metrics)
        return metrics
