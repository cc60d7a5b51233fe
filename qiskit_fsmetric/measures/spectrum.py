"""Figures of a metric's spectrum, from *Sculpting Quantum Landscapes* (arXiv:2506.21940).

Every function takes eigenvalues in descending order along the last axis.
"""

import math

import numpy as np

from .._sim import Metric, map_metrics
from .._util.threads import single_threaded_blas

RANK_TOLERANCE = 1e-13
"""Eigenvalues below this share of the largest are lost in rounding."""

LOG_KAPPA_CAP = -math.log(RANK_TOLERANCE)

DEGENERACY_THRESHOLD = 1e-10
"""The paper's ε."""

_ZERO_METRIC = 1e-24


def descending_eigenvalues(metrics: np.ndarray) -> np.ndarray:
    with single_threaded_blas():
        eigenvalues = np.maximum(np.linalg.eigvalsh(metrics)[..., ::-1], 0.0)
    return np.where(eigenvalues[..., :1] > _ZERO_METRIC, eigenvalues, 0.0)


def spectrum_work(metric: Metric) -> float:
    """Return the operations for the eigenvalues of one row."""
    return float(metric.work + len(metric.columns) ** 3)


def spectra(metric: Metric, rows: np.ndarray) -> np.ndarray:
    """Return the eigenvalues of a `Metric` at each row, holding few matrices at a time."""
    return map_metrics(
        lambda start, stop: descending_eigenvalues(metric.values(rows[start:stop])),
        len(rows),
        metric.size,
        spectrum_work(metric),
    )


def rank(eigenvalues: np.ndarray) -> np.ndarray:
    return (eigenvalues > RANK_TOLERANCE * eigenvalues[..., :1]).sum(axis=-1)


def smallest_eigenvalue(eigenvalues: np.ndarray, generic_rank: int | np.ndarray) -> np.ndarray:
    """Return λ_r, the smallest eigenvalue that is not zero at generic parameters."""
    index = np.broadcast_to(np.maximum(generic_rank, 1) - 1, eigenvalues.shape[:-1])
    return np.take_along_axis(eigenvalues, index[..., None], axis=-1)[..., 0]


def log_kappa(eigenvalues: np.ndarray, generic_rank: int | np.ndarray) -> np.ndarray:
    """Return ln(λ_max / λ_r) (Eq. 11), capped at LOG_KAPPA_CAP and infinite at rank 0."""
    largest = eigenvalues[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.log(largest / smallest_eigenvalue(eigenvalues, generic_rank))
    return np.where(largest > 0, np.minimum(ratio, LOG_KAPPA_CAP), np.inf)


def is_degenerate(eigenvalues: np.ndarray) -> np.ndarray:
    """Return the paper's flag: more than half of the eigenvalues lie below its threshold."""
    return (eigenvalues < DEGENERACY_THRESHOLD).mean(axis=-1) > 0.5


def spectral_figures(eigenvalues: np.ndarray, generic_rank: np.ndarray) -> dict[str, np.ndarray]:
    """Return every real-valued figure for eigenvalues (rows, W) and ranks (rows,)."""
    largest, trace = eigenvalues[:, 0], eigenvalues.sum(axis=1)
    nonzero = largest > 0
    shares = eigenvalues / np.where(nonzero, trace, 1.0)[:, None]
    capped = np.maximum(eigenvalues, RANK_TOLERANCE * largest[:, None])
    counted = np.arange(eigenvalues.shape[1]) < np.maximum(generic_rank, 1)[:, None]
    conditions = log_kappa(eigenvalues, generic_rank)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "log_kappa": conditions,
            "lambda_min": smallest_eigenvalue(eigenvalues, generic_rank),
            "lambda_max": largest,
            "spectral_entropy": 0.0 - np.sum(shares * np.log(shares), axis=1, where=shares > 0),
            "effective_dimension": np.where(nonzero, 1 / (shares**2).sum(axis=1), 0.0),
            "log_volume": np.sum(np.log(capped), axis=1, where=counted) / 2,
            "contraction": np.tanh(conditions / 2) ** 2,
            "pac_bayes_ratio": np.where(
                nonzero, trace / smallest_eigenvalue(capped, generic_rank), np.inf
            ),
        }
