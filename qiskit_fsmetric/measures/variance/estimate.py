"""What either method finds out about a gradient's variance."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

# Above this relative error a few samples carry the estimate, and ± would cover too little.
_UNRESOLVED = 0.35


@dataclass(frozen=True)
class VarianceEstimate:
    """Unbiased estimates. Row 0 is ideal; with noise, row 1 is noisy."""

    samples: int
    per_parameter: np.ndarray  # (rows, parameters)
    covariance: np.ndarray  # (rows, rows), of the totals
    third_moments: np.ndarray  # (rows,), of the totals
    possible: np.ndarray  # (rows, parameters): False where the variance is known to be 0
    live: int
    unseen: np.ndarray  # (rows,): what the samples may have missed altogether
    losses: np.ndarray  # by source of noise

    @classmethod
    def zero(cls, rows: int, parameters: int) -> VarianceEstimate:
        """The estimate for an observable that provably depends on no parameter."""
        zeros, by_row = np.zeros((rows, parameters)), np.zeros(rows)
        return cls(0, zeros, np.diag(by_row), by_row, zeros > 0, 0, by_row, np.zeros(0))

    def stderr(self, row: int) -> float:
        """The standard error of a row's total, widened where the samples have a long tail.

        A run that has missed the tail is both too low and too sure. The Cornish-Fisher term moves
        the limit at two standard errors out by three quarters of the skewness.
        """
        plain = math.sqrt(max(self.covariance[row, row], 0))
        if not self.possible[row].any():
            return 0.0
        if not (plain**3):
            return plain
        return plain * (1 + 0.75 * min(max(float(self.third_moments[row]) / plain**3, 0), 1))

    def relative_error(self, row: int) -> float:
        """The standard error as a share of the total."""
        if not self.possible[row].any():
            return 0.0
        total = self.per_parameter[row].sum()
        return self.stderr(row) / total if total > 0 else math.inf

    def worst_error(self) -> float:
        """The larger relative error of the ideal and the noisy total."""
        return max(self.relative_error(0), self.relative_error(-1))

    def resolved(self, row: int) -> bool:
        """Whether the row's total deserves an error bar."""
        # A handful of samples has a wide error bar without being carried by one of them.
        return self.relative_error(row) <= max(_UNRESOLVED, 3 / math.sqrt(self.samples or 1))

    def total(self, row: int) -> float:
        """The row's total variance or, if that is not resolved, an upper bound on it."""
        if not self.possible[row].any():
            return 0.0
        total = float(self.per_parameter[row].sum())
        if self.resolved(row):
            return total
        return max(total, 0) + 4 * self.stderr(row) + float(self.unseen[row])

    def variances(self, row: int) -> np.ndarray:
        """The total shared out by parameter, with zeros only where they are known."""
        possible, estimates = self.possible[row], self.per_parameter[row]
        if not self.resolved(row):
            return possible * (self.total(row) / possible.sum())
        seen = possible & (estimates > 0)
        if not seen.any():
            return np.zeros(len(possible))
        shares = np.where(seen, estimates, possible * estimates[seen].min())
        return shares * (self.total(row) / shares.sum())

    def retained(self) -> tuple[float | None, float | None]:
        """Noisy over ideal variance, and its standard error by the delta method."""
        if len(self.possible) == 1 or not self.resolved(0) or not self.total(0):
            return None, None
        ratio = self.total(1) / self.total(0)
        if not self.resolved(1):
            return ratio, None
        slope = np.array([-ratio, 1]) / self.total(0)
        return ratio, math.sqrt(max(slope @ self.covariance @ slope, 0)) if ratio else 0.0
