"""Gradients under Pauli noise, as means over runs with sampled errors."""

import dataclasses

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Program, reachable, varying_terms
from ..._noise import Sites
from .expectation import ConeExpectations
from .sampled_errors import ErrorSampler

RUNS = 8
"""Noisy runs for each row of values. Their spread shows what sampling adds to the variance."""

_NUMBERS_AT_ONCE = 1 << 21


class NoisyGradients:
    """The derivatives of one observable by every parameter."""

    def __init__(self, program: Program, operator: SparsePauliOp, sites: Sites) -> None:
        terms = varying_terms(program, operator)
        rotations = reachable(program.paulis, terms)
        program = program.select(rotations)
        paulis, count, self._angles = program.paulis, len(rotations), program.angles
        by_angle = program.by_angle()  # Errors flip angles one by one.
        self._expectation = ConeExpectations(by_angle, [operator[term.label] for term in terms])
        positions = np.searchsorted(rotations, sites.positions)
        self._errors = ErrorSampler(paulis, terms, dataclasses.replace(sites, positions=positions))
        self._sources = sites.sources()[1]
        width = count + len(terms) + len(self._errors.sites) + len(program.parameters)
        self._batch = max(RUNS, _NUMBERS_AT_ONCE // width)
        self.size = self._expectation.size
        self.work = self._expectation.work + 10 * width

    def gradients(
        self, rows: np.ndarray, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """An unbiased estimate of each row's noisy gradient, and of that estimate's variance."""
        means, variances = np.empty(rows.shape), np.empty(rows.shape)
        for part in _slices(len(rows), self._batch // RUNS):
            repeated = np.repeat(rows[part], RUNS, axis=0)
            signs = self._errors.signs(len(repeated), generator)
            runs = self._signed(repeated, signs, self._errors.readout)
            runs = runs.reshape(-1, RUNS, rows.shape[1])
            means[part], variances[part] = runs.mean(axis=1), runs.var(axis=1, ddof=1) / RUNS
        return means, variances

    def losses(
        self,
        rows: np.ndarray,
        runs: int,
        columns: np.ndarray,
        mean: np.ndarray,
        generator: np.random.Generator,
    ) -> np.ndarray:
        """The share of the variance around `mean` that each source of noise removes.

        It is the source's error rate, times the damage seen in runs with one error from it.
        """
        count = self._sources.max(initial=-1) + 1
        chances, sources = self._errors.chances, self._sources[self._errors.sites]
        if not chances.any():
            return np.zeros(count)
        rates = -np.log1p(-chances.clip(max=1 - 1e-9))
        sites = generator.choice(len(rates), runs, p=rates / rates.sum())
        damage, size = np.empty(runs), np.empty(runs)
        for part in _slices(runs, self._batch):
            values = rows[np.arange(runs)[part] % len(rows)]
            signs = self._errors.single_error_signs(sites[part], generator)
            ideal = self._signed(values, np.abs(signs))[:, columns] - mean
            erring = self._signed(values, signs)[:, columns] - mean
            damage[part], size[part] = (ideal * (ideal - erring)).sum(1), (ideal**2).sum(1)
        hit = sources[sites]
        shares = np.bincount(hit, damage, count) / np.bincount(hit, size, count).clip(1e-300)
        return -np.expm1(-2 * np.bincount(sources, rates, count) * shares.clip(0, 2))

    def _signed(
        self, rows: np.ndarray, signs: np.ndarray, readout: np.ndarray | float = 1.0
    ) -> np.ndarray:
        by_rotation, by_term = np.split(signs, [len(self._angles.offsets)], axis=1)
        angles = self._angles.evaluate(rows) * by_rotation
        by_angle = self._expectation.gradients(angles, by_term * readout)
        return self._angles.pull_back(rows, by_angle * by_rotation)


def _slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
