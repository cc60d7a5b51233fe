"""What either method finds out about a gradient."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..._sim import PATHS
from ...typing import VarianceMethod
from .drift import drift_bias
from .problem import VarianceProblem
from .totals import Figure, Totals

ROUGH = 0.05
"""A relative error at which another method is worth trying."""


@dataclass(frozen=True)
class VarianceEstimate:
    """Unbiased estimates. Row 0 is ideal; with noise, row 1 is noisy."""

    samples: int
    per_parameter: np.ndarray  # (rows, parameters)
    variance: Totals
    mean_square: Totals
    possible: np.ndarray  # (rows, parameters): False where the derivative is known to be 0
    live: np.ndarray  # (parameters,)
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))  # by source of noise
    work: float = 0.0
    scrambled: float = 0.0  # the ideal total if the light cone were a random state
    polarisation: float | None = None  # Σc²·E[⟨P⟩²] / Σc², if the method found it on the way
    method: VarianceMethod = PATHS
    full_noise: bool = False  # whether the noise had all of its drift
    drift_error: float = 0.0  # what its lack adds to the relative error

    @classmethod
    def zero(cls, rows: int, parameters: int) -> VarianceEstimate:
        """The estimate for an observable that provably depends on no parameter."""
        zeros, totals = np.zeros((rows, parameters)), Totals(np.zeros(rows))
        return cls(0, zeros, totals, totals, zeros > 0, zeros[0] > 0)

    def blamed(
        self, problem: VarianceProblem, losses: np.ndarray, bias_per_loss: np.ndarray
    ) -> VarianceEstimate:
        """Add the loss by each source of Pauli noise, and the doubt that twirling it leaves."""
        ideal, noisy = self.mean_square.values
        drift = drift_bias(problem, losses, noisy / ideal if ideal > 0 else 1.0)
        bias = float(losses.clip(0) @ bias_per_loss) + drift.share
        variance, mean_square = (
            replace(totals, bias=bias, floor=drift.floor)
            for totals in (self.variance, self.mean_square)
        )
        return replace(
            self,
            variance=variance,
            mean_square=mean_square,
            losses=losses,
            full_noise=not problem.drifts.any(),
            drift_error=float(drift.share + drift.floor / max(noisy, 1e-150)) / 2,
        )

    @property
    def last(self) -> int:
        """The row that the result describes."""
        return len(self.possible) - 1

    def figure(self, totals: Totals) -> Figure:
        """The noisy figure if there is noise, and else the ideal one."""
        return totals.figure(self.last) if self.possible[-1].any() else Figure(0.0, 0.0)

    def rough_total(self) -> float:
        """The best guess at an unresolved total variance."""
        floor = 0.0 if self.variance.resolved(0) else self.scrambled
        return max(float(self.variance.values[-1]), floor)

    def retained(self) -> Figure | None:
        ratio = self.mean_square.ratio()
        return Figure(0.0, 0.0) if ratio and not self.possible[-1].any() else ratio

    def sampling_error(self) -> float:
        """The largest relative error that more samples would lower."""
        rows = [row for row in range(len(self.possible)) if self.possible[row].any()]
        errors = [self.mean_square.sampling_error(row) for row in rows]
        # Sampled errors drown the variance of a nearly constant gradient, at any sample count.
        if self.variance.values[0] > 0.01 * self.mean_square.values[0]:
            errors += [self.variance.sampling_error(row) for row in rows]
        return max([self.variance.sampling_error(0), *errors])

    def relative_error(self) -> float:
        """The relative error of the gradient's size as it is reported; infinite for a bound."""
        return self.figure(self.mean_square).relative_error

    def variances(self) -> np.ndarray:
        """The total shared out by parameter, with zeros only where they are known."""
        possible, estimates = self.possible[-1], self.per_parameter[-1]
        total, stderr = self.figure(self.variance)
        if stderr is None:
            return possible * (total / possible.sum())
        seen = possible & (estimates > 0)
        if not seen.any():
            return np.zeros(len(possible))
        shares = np.where(seen, estimates, possible * estimates[seen].min())
        return shares * (total / shares.sum())
