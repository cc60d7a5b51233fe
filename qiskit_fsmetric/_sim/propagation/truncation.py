"""Estimates the error that truncation leaves in an observable's value.

The one rigorous bound, the sum of all dropped coefficients, is far too wide to use. The estimate
adds three parts, each of which sees a failure that the others miss:

- how far the value moved since the coarser cut-offs, which follows errors of one sign;
- the weight that was dropped, since values at two cut-offs can agree while most of it is gone;
- the largest dropped coefficient, for when only a few branches were dropped and each counts fully.

The factors were set on random circuits with known values; benchmarks/truncation.py checks them.
"""

import numpy as np
from scipy import sparse

_CONVERGENCE = 0.6
"""What a change counts for, against one at half the cut-off."""
_LOST_WEIGHT = 0.25


class TruncationErrors:
    def __init__(self, coefficients: sparse.csr_array) -> None:
        self._signed, self._sizes = coefficients, abs(coefficients)
        self.norms = self._sizes.sum(axis=1)
        """The sum of each observable's absolute coefficients."""
        self._squares = self._sizes.multiply(1 / self.norms.clip(1e-300)[:, None]).tocsr().power(2)

    def __call__(self, levels: np.ndarray, dropped: np.ndarray, strain: np.ndarray) -> np.ndarray:
        """Return the errors (rows, observables).

        Args:
            levels: The terms' values (rows, levels, terms) at 1, 2, 4, … times the cut-off.
            dropped: (terms, 2): all the weight that was dropped, and its largest part.
            strain: (rows, terms): how many times more weight each row may lose than that.
        """
        moved = np.zeros((len(self.norms), len(levels)))
        for level in range(1, levels.shape[1]):
            change = (levels[:, level] - levels[:, 0]).T * _CONVERGENCE ** (level - 1)
            # The terms' changes may cancel by chance.
            moved = np.max([moved, abs(self._signed @ change), self._quadrature(change**2)], axis=0)
        lost, largest = ((strain * column).clip(max=1).T for column in dropped.T)
        errors = moved + _LOST_WEIGHT * (self._sizes @ lost) + self._quadrature(largest)
        return errors.T.clip(max=self.norms)

    def _quadrature(self, squares: np.ndarray) -> np.ndarray:
        return self.norms[:, None] * np.sqrt(self._squares @ squares)
