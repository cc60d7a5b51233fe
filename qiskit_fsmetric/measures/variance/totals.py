"""A mean over samples: its error bar, and whether it deserves one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# `python benchmarks/noise_accuracy.py coverage` measures how well these rules hold.
_FEWEST_DRAWS = 16
_LARGEST_ERROR = 0.3  # relative; beyond it a few draws carry the mean
_SAFE_ERROR = 0.1  # relative; a hundred draws or more share the mean, whatever the tail
_DRAWS_PER_TAIL_RATIO = 12
_KEPT_DRAWS = 4096


class Draws(NamedTuple):
    """Sums over independent draws (rows, count). Row 0 is ideal; with noise, row 1 is noisy."""

    size: int
    mean: np.ndarray
    products: np.ndarray  # (rows, rows): Σ of products of deviations from the mean
    cubes: np.ndarray  # Σ of their cubes
    first: np.ndarray  # some of the ideal draws, for the shape of their distribution

    @classmethod
    def of(cls, draws: np.ndarray) -> Draws:
        mean = draws.mean(axis=1)
        spread = draws - mean[:, None]
        cubes = (spread * spread * spread).sum(axis=1)
        return cls(draws.shape[1], mean, spread @ spread.T, cubes, draws[0, :_KEPT_DRAWS])

    def merge(self, other: Draws) -> Draws:
        """Join two sets, by Pébay's update."""
        a, b, shift = self.size, other.size, other.mean - self.mean
        squares = a * other.products.diagonal() - b * self.products.diagonal()
        return Draws(
            a + b,
            self.mean + shift * (b / (a + b)),
            self.products + other.products + np.outer(shift, shift) * (a * b / (a + b)),
            self.cubes
            + other.cubes
            + shift * (shift**2 * a * b * (a - b) / (a + b) + 3 * squares) / (a + b),
            np.concatenate([self.first, other.first[: _KEPT_DRAWS - len(self.first)]]),
        )

    def plain_error(self, slope: np.ndarray) -> float:
        """The textbook standard error of `slope @ mean`."""
        return math.sqrt(max(slope @ self.products @ slope, 0) / (self.size * (self.size - 1)))

    def widening(self, row: int, relative_error: float) -> float:
        """What a standard error must be multiplied by, for two of them to cover the truth.

        A run that has missed the tail is both too low and too sure. The terms allow for skewness,
        for an error that grows with the value, and for Student's t.
        """
        spread = self.products[row, row] ** 1.5
        skewness = min(max(self.cubes[row] / spread, 0), 1) if spread else 0.0
        return 1 + 1.5 * skewness + min(relative_error, 1) + 4 / self.size

    def reach_their_tail(self) -> bool:
        """Whether there are enough draws for a tail as long as their bulk suggests.

        The sample's variance cannot tell, since it is smallest in the runs that miss the tail.
        """
        middle, high = np.quantile(self.first, [0.5, 0.9])
        return bool(self.size * middle >= _DRAWS_PER_TAIL_RATIO * high)


class Figure(NamedTuple):
    """A value with its standard error or, with None for that, an upper bound."""

    value: float
    stderr: float | None

    @property
    def relative_error(self) -> float:
        if self.stderr is None:
            return math.inf
        return self.stderr / self.value if self.value else 0.0


@dataclass(frozen=True)
class Totals:
    """Unbiased estimates of a sum over the parameters, ideal and noisy."""

    values: np.ndarray
    draws: Draws | None = None
    """None if the values are exact."""
    ceiling: float = 0.0
    """A bound on the ideal value that holds however long the tail is."""
    unseen_loss: float = 0.0
    """The share of the ideal value by which errors too rare to be drawn may move the noisy one."""
    bias: float = 0.0
    """The share of the noisy value by which twirling, or the lack of drift, may have moved it."""
    noise_only_shrinks: bool = False
    floor: float = 0.0
    """What drift may add to the noisy value, beyond that share."""
    truncation: tuple[float, ...] = (0.0, 0.0)
    """The error that propagation's cut-off leaves in each row."""
    dropped: float = 0.0
    """The share of the observable's weight that it cut from the noisy row."""

    @property
    def is_ideal_exact(self) -> bool:
        """Whether the ideal value is 0 to rounding, so that only noise makes a gradient vary."""
        return not self.values[0] and len(self.values) > 1 and bool(self.values[1])

    def sampling_error(self, row: int) -> float:
        """The textbook standard error, as a share of the value."""
        if self.draws is None or (not row and self.is_ideal_exact):
            return 0.0
        error = self.draws.plain_error(np.eye(len(self.values))[row])
        return error / self.values[row] if self.values[row] > 0 else math.inf

    def resolved(self, row: int) -> bool:
        """Whether the row's value deserves an error bar."""
        if self.draws is None:
            return True
        error = self.sampling_error(row)
        if self.draws.size < _FEWEST_DRAWS or error > _LARGEST_ERROR:
            return False
        if self._unsampled_error(row) > _LARGEST_ERROR * max(self.values[row], 0):
            return False
        return error <= _SAFE_ERROR or self.draws.reach_their_tail()

    def figure(self, row: int) -> Figure:
        value = max(float(self.values[row]), 0.0)
        if self.draws is None:
            return Figure(value, 0.0)
        error = self.draws.plain_error(np.eye(len(self.values))[row])
        error *= self.draws.widening(row, self.sampling_error(row))
        error = math.hypot(error, self._unsampled_error(row))
        if self.resolved(row):
            return Figure(value, error)
        if not row or not self.resolved(0):
            return Figure(self.ceiling + row * self.floor, None)
        # The noisy draws come from the ideal ones, whose tail is known to have been reached.
        bound = value + 4 * error + 5 * (self.unseen_loss + self.dropped) * self.values[0]
        if self.noise_only_shrinks:
            ideal = self.figure(0)
            bound = min(bound, (ideal.value + 4 * (ideal.stderr or 0)) * (1 + self.bias))
        return Figure(float(bound), None)

    def ratio(self) -> Figure | None:
        """Noisy over ideal, with its standard error by the delta method."""
        if len(self.values) == 1 or not self.resolved(0) or not self.values[0] > 0:
            return None
        noisy, ideal = self.figure(1), float(self.values[0])
        if noisy.stderr is None:
            bound = noisy.value / ideal * (1 + 2 * self.figure(0).relative_error)
            return Figure(min(bound, 1.0) if self.noise_only_shrinks else bound, None)
        ratio = noisy.value / ideal
        error = 0.0
        if self.draws is not None and ratio:
            error = self.draws.plain_error(np.array([-ratio, 1]))
            error *= self.draws.widening(1, self.sampling_error(1))
            error = math.hypot(error, self._unsampled_error(1), ratio * self.truncation[0]) / ideal
        return Figure(min(ratio, 1.0) if self.noise_only_shrinks else ratio, error)

    def _unsampled_error(self, row: int) -> float:
        modelled = (self.bias / 2 + self.unseen_loss) * max(self.values[row], 0.0) + self.floor / 2
        return self.truncation[row] + float(modelled if row else 0.0)


def distribution_free_bound(mean: float, largest: float, draws: float) -> float:
    """Bound the expectation of draws between 0 and `largest`, wrongly once in 200 at most.

    This inverts Chernoff's bound on the lower tail, exp(−draws·(μ − mean)² / (2·μ·largest)).
    """
    step = largest * math.log(200) / (2 * draws)
    return min((math.sqrt(step) + math.sqrt(max(mean, 0) + step)) ** 2, largest)
