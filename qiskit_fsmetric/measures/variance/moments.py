"""Variances of a stream of gradients, and the error of their sum, in constant memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class GradientMoments(NamedTuple):
    """Sums over samples. The first axis of each array is (ideal,) or (ideal, noisy)."""

    samples: int
    mean: np.ndarray  # (rows, parameters)
    squares: np.ndarray  # (rows, parameters): Σ (g − mean)²
    jitter: np.ndarray  # (rows, parameters): Σ of the variance that sampled errors add to g
    largest: np.ndarray  # (parameters,): of the ideal |g|
    shares: np.ndarray  # (rows,): Σ q, where q is one sample's share of the total variance
    share_products: np.ndarray  # (rows, rows): Σ q·q
    share_cubes: np.ndarray  # (rows,): Σ q³

    @classmethod
    def of(cls, gradients: np.ndarray, jitter: np.ndarray) -> GradientMoments:
        """Sum up gradients (rows, samples, parameters), of which there are at least two."""
        count = gradients.shape[1]
        mean = gradients.mean(axis=1)
        squares = np.square(gradients - mean[:, None])
        shares = squares.sum(axis=2) * (count / (count - 1)) - jitter.sum(axis=2)
        return cls(
            count,
            mean,
            squares.sum(axis=1),
            jitter.sum(axis=1),
            np.abs(gradients[0]).max(axis=0),
            shares.sum(axis=1),
            shares @ shares.T,
            (shares * shares * shares).sum(axis=1),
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
            self.shares + other.shares,
            self.share_products + other.share_products,
            self.share_cubes + other.share_cubes,
        )

    def variances(self) -> np.ndarray:
        """The unbiased variance of each derivative."""
        return self.squares / (self.samples - 1) - self.jitter / self.samples

    def covariance(self) -> np.ndarray:
        """The covariance of the rows' total variances."""
        spread = self.share_products - np.outer(self.shares, self.shares) / self.samples
        return spread / (self.samples * (self.samples - 1))

    def third_moments(self) -> np.ndarray:
        """The third central moment of each row's total variance."""
        mean = self.shares / self.samples
        cubes = self.share_cubes - 3 * mean * self.share_products.diagonal()
        return (cubes + 2 * self.samples * mean**3) / self.samples**3
