"""Variances and mean squares of a stream of gradients, in constant memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .totals import Draws


class GradientMoments(NamedTuple):
    """Sums over samples. The first axis of each array is (ideal,) or (ideal, noisy)."""

    samples: int
    mean: np.ndarray  # (rows, parameters)
    squares: np.ndarray  # (rows, parameters): Σ (g − mean)²
    jitter: np.ndarray  # (rows, parameters): Σ of the variance that sampled errors add to g
    largest: np.ndarray  # (parameters,): of the ideal |g|
    deviations: Draws  # each sample's part of the total variance
    norms: Draws  # each sample's |g|²

    @classmethod
    def of(cls, gradients: np.ndarray, jitter: np.ndarray) -> GradientMoments:
        """Sum up gradients (rows, samples, parameters), of which there are at least two."""
        count = gradients.shape[1]
        mean = gradients.mean(axis=1)
        squares, added = np.square(gradients - mean[:, None]), jitter.sum(axis=2)
        return cls(
            count,
            mean,
            squares.sum(axis=1),
            jitter.sum(axis=1),
            np.abs(gradients[0]).max(axis=0),
            Draws.of(squares.sum(axis=2) * (count / (count - 1)) - added),
            Draws.of(np.vecdot(gradients, gradients) - added),
        )

    def merge(self, other: GradientMoments) -> GradientMoments:
        """Join two sets of samples, by Chan's update, which is safe for a large mean."""
        count = self.samples + other.samples
        shift = other.mean - self.mean
        return GradientMoments(
            count,
            self.mean + shift * (other.samples / count),
            self.squares + other.squares + shift**2 * (self.samples * other.samples / count),
            self.jitter + other.jitter,
            np.maximum(self.largest, other.largest),
            self.deviations.merge(other.deviations),
            self.norms.merge(other.norms),
        )

    def variances(self) -> np.ndarray:
        """The unbiased variance of each derivative."""
        return self.squares / (self.samples - 1) - self.jitter / self.samples
