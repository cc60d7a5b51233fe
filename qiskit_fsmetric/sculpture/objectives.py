"""Losses on the spectrum of a metric, each with its derivative by the metric's entries."""

from dataclasses import dataclass

import numpy as np

from .._util.threads import map_chunks
from ..measures import DEGENERACY_THRESHOLD, RANK_TOLERANCE


@dataclass(frozen=True)
class SpectralLoss:
    """One loss for each matrix of a batch, d loss / d matrix, and the ascending eigenvalues."""

    value: np.ndarray
    cotangent: np.ndarray
    eigenvalues: np.ndarray


def paper_log_kappa(metrics: np.ndarray) -> SpectralLoss:
    """log κ over the eigenvalues above the paper's threshold (arXiv:2506.21940, Algorithm 1)."""
    eigenvalues, vectors = _decompose(metrics)
    # An eigenvector lies in one block. Without its rounding errors the engine can skip the others.
    vectors[np.abs(vectors) < 1e-12] = 0
    kept = eigenvalues > DEGENERACY_THRESHOLD
    floored = np.maximum(eigenvalues, DEGENERACY_THRESHOLD)
    rows, lowest = np.arange(len(metrics)), kept.argmax(axis=1)
    slopes = np.zeros_like(eigenvalues)
    slopes[:, -1] += 1
    slopes[rows, lowest] -= 1
    value = np.where(kept.any(axis=1), np.log(floored[:, -1] / floored[rows, lowest]), np.inf)
    return SpectralLoss(value, _cotangent(vectors, kept * slopes / floored), eigenvalues)


def soft_log_kappa(metrics: np.ndarray, rank: int, sharpness: float) -> SpectralLoss:
    """A smooth log κ over the `rank` largest eigenvalues: (ln Σ λ^p + ln Σ λ^−p) / p.

    It falls to log κ as the sharpness p grows; at infinity the cotangent is that of Eq. 21-22.
    An eigenvalue that vanishes stays in the sum, so that killing a parameter is never a gain.
    """
    eigenvalues, vectors = _decompose(metrics)
    size = eigenvalues.shape[1]
    counted = np.arange(size) >= size - max(rank, 1)
    floor = RANK_TOLERANCE * np.maximum(eigenvalues[:, -1:], 1e-100)
    floored = np.maximum(eigenvalues, floor)
    top, top_shares = _soft_maximum(np.where(counted, np.log(floored), -np.inf), sharpness)
    bottom, bottom_shares = _soft_maximum(np.where(counted, -np.log(floored), -np.inf), sharpness)
    resolved = eigenvalues > floor
    slopes = (top_shares - bottom_shares) * resolved
    # The floor moves with the largest eigenvalue, so the slopes of a row still sum to zero.
    slopes[:, -1] -= slopes.sum(axis=1)
    return SpectralLoss(top + bottom, _cotangent(vectors, slopes / floored), eigenvalues)


def _soft_maximum(values: np.ndarray, sharpness: float) -> tuple[np.ndarray, np.ndarray]:
    gaps = values - values.max(axis=1, keepdims=True)
    shares = gaps == 0 if np.isinf(sharpness) else np.exp(sharpness * gaps)
    total = shares.sum(axis=1)
    return values.max(axis=1) + np.log(total) / sharpness, shares / total[:, None]


def _decompose(metrics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts = map_chunks(lambda start, stop: np.linalg.eigh(metrics[start:stop]), len(metrics), 2)
    return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])


def _cotangent(vectors: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """dλ = ⟨v|dG|v⟩ (Eq. 22), summed with each eigenvalue's slope."""
    return (vectors * slopes[:, None, :]) @ vectors.transpose(0, 2, 1)
