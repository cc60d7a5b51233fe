"""Estimates the error that truncation leaves in an observable's value."""

import numpy as np
from scipy import sparse


def truncation_errors(
    levels: np.ndarray, dropped: np.ndarray, strain: np.ndarray, coefficients: sparse.csr_array
) -> np.ndarray:
    """Return the errors (rows, observables)."""
    rows, count, terms = levels.shape
    changes = (levels[:, 1:] - levels[:, :1]).reshape(-1, terms)
    together = abs(coefficients @ changes.T).T.reshape(rows, count - 1, -1).max(axis=1)
    return together + (abs(coefficients) @ (strain * dropped[:, 0]).T).T * 0.25
