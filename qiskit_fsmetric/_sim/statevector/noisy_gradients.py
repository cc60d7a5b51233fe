"""Gradients under Pauli noise, as means over runs with sampled errors."""

import dataclasses

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Program, reachable, varying_terms
from ..._noise import Sites
from .expectation import ConeExpectations
from .sampled_errors import ErrorSampler

BLAMING_RUNS = 6
"""Runs for each row that `losses` is given."""

_SUSPECTS = 12
_NUMBERS_AT_ONCE = 1 << 21


class NoisyGradients:
    """The derivatives of one observable by every parameter."""

    def __init__(self, program: Program, operator: SparsePauliOp, sites: Sites) -> None:
        terms = varying_terms(program, operator)
        rotations = reachable(program.paulis, terms)
        self.sites, self.rotations = sites, (program.paulis, rotations)
        program = program.select(rotations)
        paulis, count, self._angles = program.paulis, len(rotations), program.angles
        by_angle = program.by_angle()  # Errors flip angles one by one.
        self._expectation = ConeExpectations(by_angle, [operator[term.label] for term in terms])
        positions = np.searchsorted(rotations, sites.positions)
        self._errors = ErrorSampler(paulis, terms, dataclasses.replace(sites, positions=positions))
        self._strings = count + len(terms)
        self.error_rate = float(self._errors.sampled_chances.sum())
        width = count + len(terms) + len(self._errors.sites) + len(program.parameters)
        self._batch = max(1, _NUMBERS_AT_ONCE // width)
        self.size = self._expectation.size
        self.work = self._expectation.work + 10 * width

    def gradients(
        self, rows: np.ndarray, runs: int, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """An unbiased estimate of each row's noisy gradient, and of that estimate's variance."""
        means, variances = np.empty(rows.shape), np.empty(rows.shape)
        for part in _slices(len(rows), max(self._batch // runs, 1)):
            repeated = np.repeat(rows[part], runs, axis=0)
            signs = self._errors.signs(len(repeated), generator)
            found = self._signed(repeated, signs, self._errors.readout)
            found = found.reshape(-1, runs, rows.shape[1])
            means[part], variances[part] = found.mean(axis=1), found.var(axis=1, ddof=1) / runs
        return means, variances

    def losses(
        self, rows: np.ndarray, columns: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        """The share of the gradient's mean square that each of the worst sources removes alone.

        One erring run for each row finds the suspects. Those are then measured afresh, since the
        worst of many rough estimates is too large.
        """
        chances = self._errors.source_chances
        lost = np.zeros(len(chances))
        if not chances.any():
            return lost
        ideal = self._in_batches(rows, columns)
        size = np.vecdot(ideal, ideal).clip(1e-300)
        # Rare sources get more than their share of the runs, or they could not be ranked.
        odds = np.cumsum(np.sqrt(chances))
        hit = np.searchsorted(odds, (np.arange(len(rows)) + 0.5) / len(rows) * odds[-1])
        damage = np.vecdot(ideal, ideal - self._in_batches(rows, columns, hit, generator))
        # A source counts as somewhat harmful until the runs show otherwise.
        prior = size.mean() / 4
        seen = (np.bincount(hit, damage, len(lost)) + prior / 4) / (
            np.bincount(hit, size, len(lost)) + prior
        )
        suspects = np.argsort(-chances * seen, kind="stable")[
            : min(_SUSPECTS, np.count_nonzero(chances), max(len(rows) // 4, 1))
        ]

        # Under one source the mean gradient is g − p·d, for the mean change d in an erring run.
        each = min(len(rows), max(2 * len(rows) // len(suspects), 2))
        picked = np.tile(np.arange(each), 2 * len(suspects))
        erring = self._in_batches(rows[picked], columns, np.repeat(suspects, 2 * each), generator)
        changes = (ideal[picked] - erring).reshape(len(suspects), 2, -1)
        linear = changes.sum(axis=1) @ ideal[:each].ravel()
        quadratic = np.vecdot(changes[:, 0], changes[:, 1])
        lost[suspects] = chances[suspects] * (linear - chances[suspects] * quadratic)
        return lost / size[:each].sum()

    def _in_batches(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        sources: np.ndarray | None = None,
        generator: np.random.Generator | None = None,
    ) -> np.ndarray:
        """The gradients of ideal runs, or of runs in which each row's source errs at least once."""
        gradients = np.empty((len(rows), len(columns)))
        for part in _slices(len(rows), self._batch):
            signs = np.ones((len(rows[part]), self._strings))
            if sources is not None and generator is not None:
                signs = self._errors.erring_signs(sources[part], generator)
            gradients[part] = self._signed(rows[part], signs)[:, columns]
        return gradients

    def _signed(
        self, rows: np.ndarray, signs: np.ndarray, readout: np.ndarray | float = 1.0
    ) -> np.ndarray:
        by_rotation, by_term = np.split(signs, [len(self._angles.offsets)], axis=1)
        angles = self._angles.evaluate(rows) * by_rotation
        by_angle = self._expectation.gradients(angles, by_term * readout)
        return self._angles.pull_back(rows, by_angle * by_rotation)


def _slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
