"""What can be said about a gradient's variance before any sample is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Program, Term, reachable, varying_terms
from ..._noise import Sites
from ..._sim import Expectations, simulator
from ...errors import LimitError
from ..sampling import Sampler

# A derivative below this share of the observable's size is rounding error.
_ROUNDING = 1e-13

# Error bars take the sixth power of a gradient, which must fit a double.
_LARGEST_COEFFICIENT = 1e40


@dataclass(frozen=True, eq=False)
class VarianceProblem:
    """An observable's terms, and the rotations and parameters that may affect them."""

    program: Program
    operator: SparsePauliOp
    columns: np.ndarray
    sampler: Sampler
    sites: Sites | None
    terms: list[Term]
    rotations: list[int]
    possible: np.ndarray
    """Rows (ideal,) or (ideal, noisy): False where a derivative is provably zero."""

    @classmethod
    def of(
        cls,
        program: Program,
        operator: SparsePauliOp,
        columns: np.ndarray,
        sampler: Sampler,
        sites: Sites | None = None,
    ) -> VarianceProblem:
        """Drop constant terms, and rotations that provably have no effect."""
        terms = varying_terms(program, operator)
        largest = max((abs(term.coefficient) for term in terms), default=1.0)
        if not 1 / _LARGEST_COEFFICIENT <= largest <= _LARGEST_COEFFICIENT:
            raise LimitError(
                f"The observable's coefficients reach {largest:.3g}. Rescale it to between "
                f"{1 / _LARGEST_COEFFICIENT:g} and {_LARGEST_COEFFICIENT:g}."
            )
        rotations = [reachable(program.paulis, terms)]
        if sites is not None:
            erased = sites.erased()
            rotations.append(reachable(program.paulis, terms, erased) if erased else rotations[0])
        possible = np.zeros((len(rotations), len(program.parameters)), bool)
        for row, reached in zip(possible, rotations, strict=True):
            row[[column for k in reached for column in program.angles.columns(k)]] = True
        return cls(
            program, operator, columns, sampler, sites, terms, rotations[0], possible[:, columns]
        )

    @cached_property
    def rounding(self) -> np.ndarray:
        """The size up to which each computed derivative counts as zero."""
        angles = self.program.angles
        slopes = np.ones(angles.num_parameters + len(angles.expressions))
        for rotation in self.rotations:
            for source, slope in angles.terms[rotation]:
                slopes[source] = max(slopes[source], abs(slope))
        return _ROUNDING * sum(abs(term.coefficient) for term in self.terms) * slopes[self.columns]

    def expectation(self) -> Expectations:
        """The engine for the ideal value, without constant terms and idle rotations."""
        operator = self.operator[[term.label for term in self.terms]]
        return simulator(self.program.select(self.rotations)).expectations([operator])

    def live_at_random(self, expectation: Expectations) -> np.ndarray:
        """Which derivatives are not zero at a few points with generic trainable values."""
        rows = self.sampler.rows(0, 8).copy()
        rows[:, self.columns] = np.random.default_rng(0).uniform(
            0, 2 * np.pi, (8, len(self.columns))
        )
        return np.abs(expectation.gradients(rows)[:, self.columns]).max(axis=0) > self.rounding
