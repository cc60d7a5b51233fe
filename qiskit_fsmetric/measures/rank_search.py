"""The rank that a metric has at almost all weights, and the weights that do not add to it."""

from typing import NamedTuple

import numpy as np

from .._sim import Metric
from ..errors import InputError
from .sampling import RANK_SEARCH, Sampler
from .spectrum import rank, smallest_eigenvalue, spectra

DRAWS = 4
"""Random weights tried at a time."""

_MOST_ROUNDS = 16
_CLEAR_GAP = 1e-9


class GenericRank(NamedTuple):
    ranks: np.ndarray
    """For each row, with the parameters outside the metric held at that row's values."""
    point: np.ndarray
    """A row at which the largest rank was reached."""


def generic_rank(metric: Metric, rows: np.ndarray, seed: int | None) -> np.ndarray:
    """Return, for each row, the largest rank of a `Metric` over random weights."""
    return search_generic_rank(metric, rows, spectra(metric, rows), seed).ranks


def search_generic_rank(
    metric: Metric,
    rows: np.ndarray,
    eigenvalues: np.ndarray,
    seed: int | None,
    random: bool = False,
) -> GenericRank:
    """Search from the `eigenvalues` at `rows`, whose weights may be `random` already."""
    search = _Search(metric, rows, seed)
    search.record(np.arange(len(rows)), rows, eigenvalues)
    draws = len(rows) if random else 0
    for _ in range(_MOST_ROUNDS):
        # An eigenvalue near the rounding level hints at more below it.
        if search.best[0] == len(metric.columns) or (draws >= DRAWS and search.is_clear):
            break
        search.try_at(np.arange(draws, draws + DRAWS) % len(rows))
        draws += DRAWS
    if not np.ptp(np.delete(rows, metric.columns, axis=1), axis=0).any():
        return GenericRank(np.full(len(rows), search.best[0]), search.point)
    # Special inputs, such as a feature that is 0, can lower the rank at all weights.
    for _ in range(2 * DRAWS):
        if len(behind := np.flatnonzero(search.ranks < search.best[0])):
            search.try_at(behind)
    return GenericRank(search.ranks, search.point)


def redundant_positions(matrix: np.ndarray, matrix_rank: int) -> list[int]:
    """Return parameters that can all be fixed at once and leave the metric its rank.

    Pivoted elimination on the null space picks them, the later of two equal ones first.
    """
    null = np.linalg.eigh(matrix)[1][:, : len(matrix) - matrix_rank]
    projector = null @ null.T
    factor, weights = np.zeros_like(null.T), projector.diagonal().copy()
    positions = []
    for step in range(len(factor)):
        position = int(np.flatnonzero(weights > 0.01 * weights.max())[-1])
        column = projector[position] - factor[:step, position] @ factor[:step]
        factor[step] = column / np.sqrt(column[position])
        weights -= factor[step] ** 2
        positions.append(position)
    return sorted(positions)


class _Search:
    def __init__(self, metric: Metric, rows: np.ndarray, seed: int | None) -> None:
        self._metric, self._rows, self._drawn = metric, rows, 0
        self._sampler = Sampler(metric.program.parameters, None, seed)
        self.ranks = np.zeros(len(rows), np.int64)
        self.best, self.point = (0, 0.0), rows[0]

    @property
    def is_clear(self) -> bool:
        return self.best[0] == 0 or self.best[1] > _CLEAR_GAP

    def record(self, indices: np.ndarray, points: np.ndarray, eigenvalues: np.ndarray) -> None:
        ranks = rank(eigenvalues)
        np.maximum.at(self.ranks, indices, ranks)
        gaps = smallest_eigenvalue(eigenvalues, ranks) / np.maximum(eigenvalues[:, 0], 1e-300)
        top = np.lexsort((gaps, ranks))[-1]
        if (found := (int(ranks[top]), float(gaps[top]))) > self.best:
            self.best, self.point = found, points[top]

    def try_at(self, indices: np.ndarray) -> None:
        columns, points = self._metric.columns, self._rows[indices]
        uniform = self._sampler.rows(self._drawn, self._drawn + len(points), RANK_SEARCH)[
            :, columns
        ]
        self._drawn += len(points)
        # An angle such as arcsin(θ) is not defined on a whole turn; then stay near the row.
        given = points[:, columns]
        for weights in (uniform, given * (1 - uniform / 13) + uniform / 1e3):
            points[:, columns] = weights
            try:
                return self.record(indices, points, spectra(self._metric, points))
            except InputError:
                continue
        return None
