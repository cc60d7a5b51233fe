"""The angles for which a graph is recorded, and how far rows lie outside them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

JITTER = 0.05
"""The least spread, in radians, of a graph that gives gradients or is used again."""

_REACH = 2.0  # spreads


@dataclass(frozen=True, eq=False)
class Region:
    """Independent angles, each a point e^{iφ} of the unit circle with a mean and a spread."""

    centre: np.ndarray
    spread: np.ndarray
    moments: np.ndarray
    """(rotations, 4): the mean and variance of the cosine, then those of the sine."""

    @classmethod
    def around(cls, points: np.ndarray, jitter: np.ndarray) -> Region:
        """The region of `points` (rows, rotations), each widened by its rotation's `jitter`."""
        mean, turned = points.mean(axis=0), jitter**2
        square = (points.real**2).mean(axis=0)
        square += turned * (1 - 2 * square)
        shrunk = mean * np.sqrt(1 - turned)
        columns = [shrunk.real, square - shrunk.real**2, shrunk.imag, 1 - square - shrunk.imag**2]
        moments = np.stack(columns, axis=1)
        moments[:, 1::2] = moments[:, 1::2].clip(0)
        return cls(mean, np.sqrt(moments[:, 1] + moments[:, 3]) + 1e-9, moments)

    def holds(self, points: np.ndarray) -> bool:
        """Whether the rows as a whole still lie in the region, as a batch of shifted rows does."""
        return bool(((abs(points - self.centre) > _REACH * self.spread).mean(axis=0) < 0.25).all())

    def overshoot(self, points: np.ndarray) -> np.ndarray:
        """How far each angle lies outside, from 0 to 1."""
        return (abs(points - self.centre) - _REACH * self.spread).clip(0, 1)
